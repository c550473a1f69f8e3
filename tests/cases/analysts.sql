-- Model-written queries on the tests' hospital, one a line, under the engines that they are for.
-- sqlite duckdb postgres
SELECT gender, count(*) FILTER (WHERE dod IS NOT NULL) FROM patients GROUP BY 1 ORDER BY 1
WITH a AS (SELECT * FROM admissions), b (id, n) AS (SELECT subject_id, count(*) FROM a GROUP BY 1) SELECT max(n) FROM b
WITH a AS MATERIALIZED (SELECT * FROM admissions), b AS NOT MATERIALIZED (SELECT * FROM a) SELECT count(*) FROM b
WITH RECURSIVE days(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM days WHERE n < 7) SELECT sum(n) FROM days
SELECT hadm_id, lag(hadm_id) OVER w, ntile(2) OVER w FROM admissions WINDOW w AS (PARTITION BY subject_id ORDER BY admittime) ORDER BY 1
SELECT sum(age) OVER (ORDER BY hadm_id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE CURRENT ROW) FROM admissions ORDER BY hadm_id
SELECT count(*) FROM patients p WHERE NOT EXISTS (SELECT 1 FROM admissions a WHERE a.subject_id = p.subject_id)
SELECT count(*) FROM patients LEFT JOIN admissions USING (subject_id) NATURAL JOIN diagnoses
SELECT count(*) FROM (patients p JOIN admissions a ON a.subject_id = p.subject_id) LEFT JOIN diagnoses d ON d.hadm_id = a.hadm_id
SELECT title FROM diagnoses WHERE title LIKE '%''s%' OR title LIKE '%\_%' ESCAPE '\' OR title = ';'
SELECT CASE WHEN age < 18 THEN 'child' ELSE 'adult' END AS "Age group", count(*) FROM admissions GROUP BY 1 ORDER BY 1
SELECT 1.5e2, .5, 7 / 2, 7 % 2, -(-1), 'a' || 'b', nullif(1, 1), coalesce(NULL, 2), 'é ≥ 漢'
SELECT hadm_id FROM open_stays INTERSECT SELECT hadm_id FROM admissions WHERE (subject_id, age) IN (SELECT 4, 12)
SELECT subject_id AS user_id, gender AS "user", 1 AS version, 2 AS "table", 3 AS stats FROM patients ORDER BY version, 1
SELECT subject_id FROM patients WHERE dod IS NOT DISTINCT FROM NULL ORDER BY dob DESC NULLS LAST LIMIT 2 OFFSET 1
WITH stats(n) AS (SELECT count(*) FROM patients), tables AS (SELECT 1 AS columns) SELECT n, columns FROM stats, tables
VALUES (1, 'a'), (2, 'b')
SELECT count(ALL age), count(DISTINCT age) FROM admissions /* a; b */ -- c; d
SELECT 1 AS begin, 2 AS "end", 3 AS comment, 4 AS load, 5 AS copy, 6 AS replace, 7 AS show, 8 AS start, 9 AS key
-- sqlite
SELECT strftime('%Y', admittime), round(avg(julianday(dischtime) - julianday(admittime)), 2) FROM admissions GROUP BY 1
SELECT date(admittime, 'start of month', '+1 month', '-1 day'), unixepoch(admittime) FROM admissions
SELECT group_concat(DISTINCT drug), total(dose), printf('%.1f', max(dose)), iif(1, 2, 3), typeof(1), hex(x'00ff') FROM prescriptions
SELECT [drug], `route`, "dose", rowid FROM main.prescriptions WHERE drug GLOB 'H*' AND route == 'sc' COLLATE NOCASE LIMIT 1, 1
SELECT key, value, '{"a": 1}' ->> '$.a', json_extract('[1]', '$[0]') FROM json_each('[4, 5]')
SELECT count(*) FROM patients WHERE dod ISNULL OR dod NOT NULL OR dod NOTNULL OR gender IS 'F' OR gender NOT GLOB 'x'
SELECT CAST(age AS INTEGER), instr('ab', 'b'), max(age, 50), 0x1F FROM admissions NOT INDEXED
SELECT count(*) 'number of patients' FROM patients
SELECT age, title FROM admissions a, patients p ON a.subject_id = p.subject_id, diagnoses USING (hadm_id)
-- duckdb postgres
(SELECT subject_id FROM patients ORDER BY 1 LIMIT 1) UNION ALL (SELECT max(age) FROM admissions) ORDER BY 1
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY age), mode() WITHIN GROUP (ORDER BY age) FROM admissions
SELECT DISTINCT ON (subject_id) subject_id, hadm_id FROM admissions ORDER BY subject_id, admittime DESC
SELECT gender, admission_type, grouping(gender), count(*) FROM patients JOIN admissions USING (subject_id) GROUP BY ROLLUP (gender, admission_type) ORDER BY 1, 2
SELECT age, count(*) FROM admissions GROUP BY GROUPING SETS ((age), ()), CUBE (subject_id) ORDER BY 1, 2
SELECT date_trunc('month', admittime)::date::text, extract(epoch FROM dischtime - admittime) / 86400, date_part('dow', admittime) FROM admissions ORDER BY hadm_id
SELECT count(*) FROM admissions a JOIN admissions b ON b.subject_id = a.subject_id AND b.admittime BETWEEN a.dischtime AND a.dischtime + INTERVAL '30 days'
SELECT extract(year FROM age(admittime, dob)) AS age FROM patients JOIN admissions USING (subject_id) ORDER BY hadm_id
SELECT string_agg(DISTINCT drug, '; ' ORDER BY drug), array_agg(dose ORDER BY dose), bool_or(route = 'IV') FROM prescriptions
SELECT stddev_samp(age), var_pop(age), corr(age, subject_id), regr_slope(age, subject_id) FROM admissions
SELECT p.subject_id, latest.hadm_id FROM patients p LEFT JOIN LATERAL (SELECT * FROM admissions a WHERE a.subject_id = p.subject_id ORDER BY admittime DESC LIMIT 1) latest ON true ORDER BY 1
SELECT count(*) FROM generate_series(DATE '2024-01-01', DATE '2024-12-01', INTERVAL '1 month') AS months(month)
SELECT * FROM (VALUES (1, 'a'), (2, 'b')) AS codes(id, name) ORDER BY id FETCH FIRST 1 ROWS ONLY
SELECT x FROM unnest(ARRAY[3, 4]) WITH ORDINALITY AS t(x, place) WHERE x = ANY (ARRAY[3]) AND x < ALL (SELECT age FROM admissions)
SELECT substring(icd_code FROM 1 FOR 3), position('5' IN icd_code), trim(BOTH '0' FROM icd_code), left(title, 2), split_part(title, ' ', 1), lpad(icd_code, 6, '0') FROM diagnoses ORDER BY hadm_id
SELECT count(*) FROM diagnoses WHERE title ILIKE '%HEART%' OR icd_code ~ '^I50.*' OR icd_code !~ 'x' OR icd_code SIMILAR TO 'I.*' OR title ^@ 'H'
SELECT regexp_replace(title, '\s+', '_', 'g'), concat_ws('-', hadm_id, icd_code), md5(title), E'a\'b\n', $$it's$$ FROM diagnoses ORDER BY hadm_id
SELECT (admittime AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Oslo')::text, make_date(2024, 1, 2)::text, greatest(age, 50), 2 ^ 3 FROM admissions ORDER BY hadm_id
SELECT count(*) OVER (ORDER BY admittime RANGE BETWEEN INTERVAL '30' DAY PRECEDING AND CURRENT ROW) FROM admissions ORDER BY hadm_id
SELECT CAST(age AS DOUBLE PRECISION), age::numeric(5, 1), TIMESTAMP WITH TIME ZONE '2024-01-01 00:00+00' < admittime, (age > 1) IS TRUE FROM admissions ORDER BY hadm_id
SELECT ARRAY(SELECT age FROM admissions ORDER BY 1), (ARRAY[1, 2, 3])[2:3], ARRAY[1] <@ ARRAY[1, 2], ARRAY[1] && ARRAY[1], ('{"a": {"b": 1}}'::json -> 'a') ->> 'b'
SELECT count(*) FROM patients WHERE random() < 2 AND dob < now() - INTERVAL '1 year' AND dob < current_date
TABLE diagnoses ORDER BY hadm_id
-- duckdb
FROM admissions SELECT subject_id, count(*), GROUP BY ALL ORDER BY ALL
FROM patients SELECT * EXCLUDE (dob, dod) REPLACE (lower(gender) AS gender) RENAME (subject_id AS id)
SELECT max(COLUMNS('.*_id')), min(COLUMNS(lambda c: c LIKE 'ag%')) FROM admissions
SELECT hadm_id FROM admissions QUALIFY row_number() OVER (PARTITION BY subject_id ORDER BY admittime) = 1 ORDER BY 1
SELECT median(age), quantile_cont(age, [0.25, 0.75]), arg_max(hadm_id, admittime), count_if(age > 65), first(age ORDER BY hadm_id), count(), mad(age) FROM admissions
SELECT date_diff('day', admittime, dischtime), datediff('hour', admittime, dischtime), year(admittime), strftime(admittime, '%Y-%m'), epoch(admittime), dayname(admittime) FROM admissions
SELECT time_bucket(INTERVAL 1 WEEK, admittime)::text, (admittime + INTERVAL (age) DAY)::text, date_add(admittime, INTERVAL 2 MONTH)::text, strptime('01/02/2024', '%d/%m/%Y')::text FROM admissions
SELECT try_cast(icd_code AS INTEGER), try(icd_code::INT), icd_code[1:3], title.lower().replace(' ', '_'), regexp_matches(title, 'H'), hadm_id // 10, 2 ** 3 FROM diagnoses
SELECT [x * 2 FOR x IN [1, 2] IF x > 1], list_transform([1], lambda x: x + 1), {'a': 1}.a, struct_pack(b := 2), MAP {'k': 1}, list(age ORDER BY age) FROM admissions
SELECT count(*) FROM prescriptions p ASOF JOIN admissions a ON p.hadm_id = a.hadm_id AND p.starttime >= a.admittime
SELECT count(*) FROM patients ANTI JOIN admissions USING (subject_id)
SELECT count(*) FROM patients POSITIONAL JOIN diagnoses
SELECT 1 AS a UNION ALL BY NAME SELECT 2 AS b ORDER BY a
PIVOT admissions ON admission_type IN ('URGENT', 'ELECTIVE') USING count(*) GROUP BY subject_id ORDER BY subject_id
SELECT * FROM (SELECT subject_id, admission_type FROM admissions) PIVOT (count(*) FOR admission_type IN ('URGENT')) ORDER BY 1
UNPIVOT (SELECT hadm_id, age, subject_id FROM admissions) ON age, subject_id INTO NAME measure VALUE amount
WITH wide AS (PIVOT admissions ON admission_type IN ('URGENT') USING max(age) GROUP BY subject_id ORDER BY 1 LIMIT 2) UNPIVOT wide ON subject_id ORDER BY ALL
SELECT n: count(*), oldest: max(age) FROM admissions USING SAMPLE 100 PERCENT (bernoulli, 1)
SELECT count(*) FROM range(3) r(i), main.patients TABLESAMPLE 2 ROWS
SELECT last_value(dose IGNORE NULLS) OVER (ORDER BY starttime), jaro_winkler_similarity(drug, 'Heparin'), format('{:.1f}', dose), 1_000 FROM prescriptions
SELECT unnest(string_split(title, ' ')) AS word FROM diagnoses ORDER BY word LIMIT 50%
SELECT histogram(admission_type), bar(max(age), 0, 100, 5), ifnull(NULL, 1), if(true, 1, 2), typeof(1) FROM admissions
SELECT d.title, w.word FROM diagnoses d, unnest(string_split(d.title, ' ')) AS w(word) ORDER BY ALL
SELECT count(*) FILTER (age > 50), sum(age).round(1), columns.n FROM admissions, (SELECT 1 AS n) columns GROUP BY ALL
-- postgres
SELECT to_char(admittime, 'YYYY-MM'), to_date('2024', 'YYYY')::text, to_number('1', '9'), width_bucket(age, 0, 100, 10), initcap(admission_type) FROM public.admissions
SELECT count(*) FROM admissions WHERE (admittime, dischtime) OVERLAPS (DATE '2024-01-01', DATE '2025-01-01') AND age BETWEEN SYMMETRIC 90 AND 10
SELECT count(*) FROM admissions WHERE tsrange(admittime, dischtime, '[)') @> TIMESTAMP '2024-06-02' AND daterange('2024-01-01', NULL) && daterange(NULL, NULL)
SELECT date_bin('7 days', admittime, '2020-01-01')::text, make_interval(days => age)::text, justify_hours(dischtime - admittime)::text, date(admittime)::text FROM admissions
SELECT json_agg(json_build_object('id', subject_id) ORDER BY subject_id), jsonb_object_agg(subject_id, gender), max(row_to_json(p)::text) FROM patients p
SELECT e.value, '{"a": [1]}'::jsonb #>> '{a,0}', '{"a": 1}'::jsonb ? 'a', '{"a": 1}'::jsonb ?| ARRAY['a'], jsonb_path_exists('{}', '$.a') FROM jsonb_array_elements_text('["x"]') e
SELECT * FROM jsonb_to_recordset('[{"a": 1}]') AS r(a int), regexp_split_to_table('a b', ' ') word, LATERAL jsonb_each('{"k": 1}') kv
SELECT count(*) FROM diagnoses WHERE to_tsvector('english', title) @@ plainto_tsquery('english', 'failures') OR title ~* 'ASTHMA' OR title ILIKE ANY (ARRAY['%knee%'])
SELECT rank(50) WITHIN GROUP (ORDER BY age), percentile_disc(ARRAY[0.25, 0.75]) WITHIN GROUP (ORDER BY age), every(age > 1), round(avg(age), 1) FROM admissions
SELECT count(*) FROM ONLY patients TABLESAMPLE SYSTEM (100) REPEATABLE (1)
SELECT age FROM admissions ORDER BY age DESC FETCH FIRST 3 ROWS WITH TIES
SELECT format('%s (%s)', drug, route), overlay(drug PLACING 'x' FROM 1), array_to_string(ARRAY[dose], ','), num_nulls(dose), |/ 4.0, @ -2, drug COLLATE "C" FROM prescriptions
SELECT (p).gender, p.subject_id, pg_typeof(dob)::text, U&'\00e9', B'101'::int, 'a'::character varying(3), int4(1.2) FROM patients p
SELECT * FROM ROWS FROM (generate_series(1, 2), unnest(ARRAY['a'])) AS t(n, letter)
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n % 3 + 1 FROM t) CYCLE n SET seen USING path SELECT count(*) FROM t
SELECT count(*) FROM admissions a WHERE EXISTS (SELECT FROM diagnoses d WHERE d.hadm_id = a.hadm_id) AND a.admittime::date <> ALL ('{2024-01-01}'::date[])
SELECT INTERVAL '1-2' YEAR TO MONTH > INTERVAL '1 day', extract(isodow FROM DATE '2024-01-01'), substring('a12' FROM '\d+'), normalize('é', NFC), cardinality(ARRAY[1])
SELECT count(*) FROM admissions WHERE age > 50 AND pg_catalog.lower(admission_type) = 'urgent'
