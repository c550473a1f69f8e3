-- Model-written queries on the tests' hospital, one a line, under the engines that they are for.
-- sqlite duckdb postgres
SELECT age AS hadm_id FROM (SELECT hadm_id AS age, age AS hadm_id FROM admissions) t WHERE age > 103
SELECT count(*) FROM patients WHERE subject_id IN (SELECT subject_id FROM diagnoses)
WITH admissions AS (SELECT * FROM patients) SELECT count(*) FROM admissions WHERE gender = 'F'
WITH t AS (SELECT * FROM admissions WHERE age > 50) SELECT count(*) FROM t a JOIN t b ON a.subject_id = b.subject_id AND a.hadm_id < b.hadm_id
WITH t AS (SELECT * FROM admissions WHERE age > 50), u AS (SELECT * FROM t WHERE age > 80) SELECT count(*) FROM t WHERE subject_id NOT IN (SELECT subject_id FROM u)
WITH t AS (SELECT * FROM admissions WHERE age > 50) SELECT (SELECT count(*) FROM t WHERE t.subject_id = p.subject_id) FROM patients p
WITH t AS (SELECT * FROM admissions WHERE age > 50) SELECT count(*) FROM patients p WHERE EXISTS (SELECT * FROM t) AND subject_id IN (SELECT subject_id FROM t)
SELECT count(*) FROM patients p WHERE EXISTS (SELECT 1 FROM admissions a WHERE a.subject_id = p.subject_id AND EXISTS (SELECT 1 FROM prescriptions r WHERE r.hadm_id = a.hadm_id AND r.starttime > p.dob))
SELECT count(*) FROM patients p WHERE subject_id IN (SELECT subject_id FROM admissions WHERE age > 80 UNION SELECT subject_id FROM admissions WHERE admittime < p.dod)
SELECT avg(n) FROM (SELECT subject_id, count(*) AS n FROM admissions GROUP BY 1) t
SELECT subject_id FROM admissions GROUP BY subject_id HAVING count(*) = (SELECT max(n) FROM (SELECT count(*) n FROM admissions GROUP BY subject_id) x)
SELECT DISTINCT subject_id, count(*) OVER (PARTITION BY subject_id) FROM admissions
SELECT 100.0 * count(*) / sum(count(*)) OVER () AS pct, admission_type FROM admissions GROUP BY 2
SELECT count(*) FROM patients p LEFT JOIN admissions a ON a.subject_id = p.subject_id LEFT JOIN diagnoses d ON d.hadm_id = a.hadm_id AND d.title = 'Asthma' WHERE d.hadm_id IS NULL
SELECT count(a.subject_id) FROM patients p RIGHT JOIN admissions a USING (subject_id)
SELECT count(a.subject_id), count(subject_id) FROM patients p LEFT JOIN admissions a USING (subject_id)
SELECT subject_id FROM admissions GROUP BY subject_id HAVING count(*) > 0 AND sum(CASE WHEN age > 50 THEN 1 ELSE 0 END) = 0
SELECT count(DISTINCT p.subject_id) FROM patients p JOIN admissions a ON a.subject_id = p.subject_id WHERE p.gender = 'F' AND (a.age >= 65 OR a.admission_type = 'URGENT')
SELECT count(*) FROM admissions WHERE age > 70 OR age < 18 AND admission_type = 'EMERGENCY'
SELECT count(*) FROM admissions WHERE NOT (age > 70 AND dischtime IS NULL)
SELECT a.admission_type, count(*) AS n, avg(age) AS mean_age FROM admissions a GROUP BY a.admission_type HAVING count(*) > 1 AND max(age) < 80 ORDER BY n DESC LIMIT 1
SELECT p.subject_id, count(a.hadm_id) AS stays FROM patients p LEFT JOIN admissions a ON a.subject_id = p.subject_id AND a.age > 50 GROUP BY p.subject_id ORDER BY stays DESC, p.subject_id
SELECT p.subject_id FROM patients p LEFT JOIN admissions a ON a.subject_id = p.subject_id WHERE a.hadm_id IS NULL
WITH ranked AS (SELECT *, row_number() OVER (PARTITION BY subject_id ORDER BY admittime DESC) AS rn FROM admissions) SELECT avg(age) FROM ranked WHERE rn = 1
WITH stays AS (SELECT subject_id, dischtime, lead(admittime) OVER (PARTITION BY subject_id ORDER BY admittime) AS next_admit FROM admissions) SELECT count(*) FROM stays WHERE next_admit IS NOT NULL
SELECT 100.0 * sum(CASE WHEN dod IS NOT NULL THEN 1 ELSE 0 END) / count(*) AS pct_died FROM patients
SELECT sum(CASE WHEN gender = 'F' THEN 1 END) / count(*) FROM patients
SELECT round(avg(CASE WHEN age > 65 THEN 1.0 ELSE 0 END), 2), count(CASE WHEN age > 65 THEN 1 END) FROM admissions
SELECT hadm_id FROM admissions a WHERE age > (SELECT avg(age) FROM admissions b WHERE b.admission_type = a.admission_type)
SELECT hadm_id FROM admissions a WHERE admittime = (SELECT max(admittime) FROM admissions WHERE subject_id = a.subject_id)
SELECT subject_id, (SELECT count(*) FROM admissions a WHERE a.subject_id = p.subject_id) AS stays FROM patients p WHERE gender = 'F'
SELECT subject_id FROM patients WHERE subject_id NOT IN (SELECT subject_id FROM admissions)
SELECT subject_id FROM patients EXCEPT SELECT subject_id FROM admissions WHERE age > 50 UNION SELECT 2 ORDER BY 1 DESC LIMIT 2
SELECT 'men' AS grp, count(*) FROM patients WHERE gender = 'M' UNION ALL SELECT 'women', count(*) FROM patients WHERE gender = 'F'
SELECT DISTINCT drug FROM prescriptions WHERE lower(drug) LIKE '%in%' AND route IN ('IV', 'SC') ORDER BY drug LIMIT 1
SELECT count(*) FROM patients p, admissions a WHERE p.subject_id = a.subject_id AND p.gender = 'M'
SELECT count(*) FROM patients p, admissions a, diagnoses d WHERE a.age > 50 AND p.subject_id = a.subject_id AND d.hadm_id = a.hadm_id AND p.gender = 'F'
SELECT count(*) FROM patients WHERE EXISTS (SELECT count(*) FROM admissions WHERE age > 200)
SELECT count(*) FROM (SELECT subject_id FROM admissions GROUP BY subject_id HAVING count(*) >= 2) t
SELECT count(*) FROM (SELECT DISTINCT subject_id FROM admissions) t
SELECT drug, sum(dose) AS total, sum(sum(dose)) OVER () FROM prescriptions GROUP BY drug ORDER BY total DESC LIMIT 3
SELECT count(*) FROM admissions WHERE admittime >= '2024-01-01' AND admittime <= '2024-12-29'
SELECT count(*) FROM admissions WHERE admittime BETWEEN '2024-01-01' AND '2024-12-29'
SELECT count(*) FROM admissions WHERE admittime > '2024-12-29' OR dischtime = '2024-06-09'
SELECT count(*) FROM admissions a JOIN prescriptions r USING (hadm_id) JOIN diagnoses d USING (hadm_id) WHERE d.icd_code LIKE 'I50%' AND r.drug <> 'Heparin'
WITH hf AS (SELECT DISTINCT hadm_id FROM diagnoses WHERE icd_code LIKE 'I50%'), rx AS (SELECT hadm_id, count(*) AS n FROM prescriptions GROUP BY hadm_id) SELECT avg(coalesce(rx.n, 0)) FROM hf LEFT JOIN rx ON rx.hadm_id = hf.hadm_id
SELECT count(*) FROM patients p FULL JOIN admissions a ON a.subject_id = p.subject_id AND a.age > 50
SELECT CASE WHEN age < 18 THEN '0-17' WHEN age < 65 THEN '18-64' ELSE '65+' END AS band, count(*) FROM admissions GROUP BY band ORDER BY band
SELECT age / 10 * 10 AS decade, count(*) FROM admissions GROUP BY age / 10 * 10
SELECT sum(dose) / count(*), sum(dose / 2), sum(dose) / 2, max(dose) - min(dose) FROM prescriptions
SELECT max(age) FROM admissions WHERE age > 200 HAVING count(*) > 0
SELECT (SELECT count(*) FROM patients WHERE dod IS NOT NULL) * 1.0 / (SELECT count(*) FROM patients)
SELECT hadm_id, sum(dose) OVER (PARTITION BY hadm_id ORDER BY starttime) AS running FROM prescriptions
SELECT drug FROM prescriptions GROUP BY drug ORDER BY count(*) DESC LIMIT 1
SELECT count(*) FROM admissions WHERE (age > 50) = (dischtime IS NULL)
SELECT count(*) FROM admissions WHERE age NOT BETWEEN 18 AND 65 AND admission_type NOT IN ('URGENT', 'ELECTIVE')
SELECT count(*) FROM patients WHERE dod = NULL OR gender <> NULL
SELECT count(*) FROM admissions a WHERE EXISTS (SELECT 1 FROM admissions b WHERE b.subject_id = a.subject_id AND b.admittime > a.dischtime) AND age > 50
SELECT p.gender, count(*) FROM patients p JOIN (SELECT subject_id, min(admittime) AS first_admit FROM admissions GROUP BY 1) f ON f.subject_id = p.subject_id GROUP BY 1
SELECT count(*) FROM admissions ORDER BY 1 LIMIT 0
SELECT * FROM admissions WHERE age = '72' LIMIT 10
SELECT sum(count) FROM (SELECT count(*) AS count FROM admissions GROUP BY subject_id ORDER BY count DESC LIMIT 2) t
-- sqlite
SELECT count(DISTINCT a.subject_id) FROM admissions a JOIN admissions b ON a.subject_id = b.subject_id AND b.admittime > a.dischtime AND julianday(b.admittime) - julianday(a.dischtime) <= 30 WHERE strftime('%Y', a.dischtime) = strftime('%Y', 'now', '-1 year')
SELECT strftime('%Y', 'now') - strftime('%Y', dob), (julianday('now') - julianday(dob)) / 365.25 FROM patients
SELECT count(*) FROM admissions WHERE date(admittime) >= date('now', '-90 days') AND strftime('%Y', admittime) = 2024
SELECT count(*) FROM admissions WHERE admittime <= date('now') AND admittime > '2024' AND admittime LIKE '2024-12%' AND admittime >= '2024-12-29T00:00:00'
SELECT count(*) FROM admissions WHERE admittime >= '2023-02-01 08:00' AND admittime <= '2023-02-01 08:00'
SELECT count(*) FROM admissions WHERE admittime > date('now') - 30
SELECT dischtime - admittime FROM admissions
SELECT total(dose), sum(dose), CAST(avg(dose) AS INT) FROM prescriptions
SELECT subject_id, max(age) FROM admissions
SELECT subject_id, hadm_id, max(admittime) FROM admissions GROUP BY subject_id
SELECT count(*) FROM diagnoses WHERE icd_code = 389 OR icd_code BETWEEN 'I50' AND 'I51' OR icd_code > 'M'
-- duckdb postgres
SELECT count(*) FROM admissions WHERE dischtime - admittime > INTERVAL '3 days' AND extract(year FROM admittime) = extract(year FROM current_date) - 1
SELECT count(*) FROM admissions WHERE admittime >= date_trunc('year', current_date) - INTERVAL '1 year' AND admittime < date_trunc('year', current_date)
SELECT avg(dischtime::date - admittime::date), avg(extract(day FROM dischtime - admittime)), avg(extract(epoch FROM dischtime - admittime) / 3600) FROM admissions
SELECT round(avg(age)::numeric, 1), round(100.0 * count(*) FILTER (WHERE age > 65) / nullif(count(*), 0), 1) FROM admissions
SELECT date_trunc('month', admittime) AS month, count(*) FROM admissions WHERE admittime >= DATE '2024-01-01' GROUP BY 1 ORDER BY 1
SELECT count(*) FROM admissions WHERE age > ALL (SELECT age FROM admissions WHERE admission_type = 'ELECTIVE')
SELECT subject_id FROM admissions GROUP BY subject_id HAVING bool_or(age > 70) AND count(DISTINCT admission_type) > 1
SELECT hadm_id, rank() OVER w FROM admissions WINDOW w AS (ORDER BY age DESC)
SELECT count(DISTINCT (subject_id, age)), string_agg(DISTINCT admission_type, ', '), concat(min(age), '-', max(age)) FROM admissions
-- duckdb
SELECT count(*) FROM admissions a SEMI JOIN diagnoses d ON a.hadm_id = d.hadm_id
SELECT age FROM admissions LIMIT 2 PERCENT
SELECT * FROM admissions UNPIVOT (v FOR k IN (age, hadm_id))
