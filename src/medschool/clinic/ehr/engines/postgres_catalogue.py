"""A PostgreSQL database's own tables, and the functions that a query may call there."""

import re
from collections.abc import Callable
from typing import Any

from medschool.clinic.ehr.engines.catalogue import Catalogue, Field
from medschool.clinic.ehr.records import Kind

_FIRST_OWN_OID = 16384
_OWN = f"""c.oid >= {_FIRST_OWN_OID} AND n.nspname !~ '^pg_|^information_schema$'
    AND NOT EXISTS (SELECT FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')"""
_RELATIONS = """pg_class c JOIN pg_namespace n
    ON n.oid = c.relnamespace AND c.relkind IN ('r', 'v', 'm', 'p', 'f')"""
_FIELDS = f"""
    SELECT n.nspname, c.relname, pg_table_is_visible(c.oid), a.attname,
        format_type(a.atttypid, a.atttypmod), t.typcategory, t.typname
    FROM {_RELATIONS} JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
    WHERE {_OWN} AND NOT c.relispartition AND a.attnum > 0 AND NOT a.attisdropped
        AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
    ORDER BY 3 DESC, 1, 2, a.attnum"""
_PARTITIONS = f"SELECT n.nspname, c.relname FROM {_RELATIONS} WHERE {_OWN} AND c.relispartition"
_INTERNAL = f"""
    SELECT c.relname FROM {_RELATIONS} WHERE NOT ({_OWN}) AND pg_table_is_visible(c.oid)
    UNION SELECT typname FROM pg_type WHERE oid < {_FIRST_OWN_OID} AND typname ~ '^_?(reg|aclitem)'
    UNION SELECT 'information_schema'"""
_KEYS = """
    SELECT n.nspname, c.relname, a.attname, m.nspname, d.relname, b.attname
    FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) pair(here, there)
    JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_class d ON d.oid = k.confrelid JOIN pg_namespace m ON m.oid = d.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = pair.here
    JOIN pg_attribute b ON b.attrelid = d.oid AND b.attnum = pair.there
    WHERE k.contype = 'f' ORDER BY 1, 2, 3"""
_FUNCTIONS = f"""
    SELECT proname, p.oid < {_FIRST_OWN_OID}, provolatile = 'i',
        pronargs >= 1 AND pronargs - pronargdefaults <= 1,
        e.extname
    FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
    LEFT JOIN pg_depend d ON d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e'
    LEFT JOIN pg_extension e ON e.oid = d.refobjid
    WHERE n.nspname = ANY (current_schemas(true))"""
# An immutable built-in function only computes. So do these, though they depend on the time zone,
# the locale, the clock or chance.
_ALSO_HARMLESS = re.compile(
    r"age|date|time(tz|stamp|stamptz|zone)?|date_(part|trunc|add|subtract)|extract|overlaps|now|"
    r"(clock|statement|transaction)_timestamp|make_timestamptz|to_(char|date|number|timestamp)|"
    r"generate_series|concat(_ws)?|format|length|name|text|numeric|money|convert(_from|_to)?|"
    r"quote_(literal|nullable)|array_to_(string|json)|row_to_json|to_jsonb?|jsonb?_\w+|"
    r"random(_normal)?|array_(sample|shuffle)|gen_random_uuid|bernoulli|system|pg_typeof|"
    r"(to|plainto|phraseto|websearch_to)_ts(vector|query)|ts_headline|enum_(first|last|range)"
)
_TEXT_EXTENSIONS = ("pg_trgm", "fuzzystrmatch", "citext", "hstore")
_KINDS: dict[str, Kind] = {"S": "text", "E": "text", "N": "number", "D": "time"}
_EXCEPTIONS: dict[str, Kind] = {"uuid": "text", "time": "other", "timetz": "other"}


def read_catalogue(run: Callable[[str], list[list[Any]]]) -> Catalogue:
    fields = [
        Field._make([*described, _EXCEPTIONS.get(type_) or _KINDS.get(category, "other")])
        for *described, category, type_ in run(_FIELDS)
    ]
    functions = run(_FUNCTIONS)
    built_in = {name for name, is_built_in, *_ in functions if is_built_in}
    forbidden, unary = set(), set()
    for name, is_built_in, immutable, takes_one, extension in functions:
        if is_built_in:
            harmless = _ALSO_HARMLESS.fullmatch(name) or (immutable and not name.startswith("pg_"))
        elif immutable and extension in _TEXT_EXTENSIONS:
            harmless = True
        else:
            # Such as citext's max, or a round for floats. Refusing them would refuse the name.
            harmless = name in built_in and (immutable or extension)
        if not harmless:
            forbidden.add(name)
            if takes_one:
                unary.add(name)
    keywords = {word for (word,) in run("SELECT word FROM pg_get_keywords()")}
    return Catalogue(
        "postgres",
        run("SELECT current_database()")[0][0],
        fields,
        run(_KEYS),
        [name for (name,) in run(_INTERNAL)],
        harmless=sorted({name for name, *_ in functions} | keywords),
        forbidden=sorted(forbidden),
        unary=sorted(unary),
        parts=run(_PARTITIONS),
    )
