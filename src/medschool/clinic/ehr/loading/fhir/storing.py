"""FHIR's tables: each resource once, with references as plain ids."""

from pathlib import Path

from medschool.clinic.ehr.loading import shapes
from medschool.clinic.ehr.loading.fhir.fields import Field
from medschool.clinic.ehr.loading.fhir.flattening import ALIASES, RESOURCES, flatten
from medschool.clinic.ehr.loading.fhir.layouts import BORROWED, LAYOUTS, TABLE_OF
from medschool.clinic.ehr.loading.readings import zone_note
from medschool.clinic.ehr.loading.results import Join, LoadedTable
from medschool.clinic.ehr.loading.work import Work, counted, quoted
from medschool.errors import InputError

WHOLE, EARLIER = "fhir_resource", "fhir_earlier_version"
_NEWEST = "try_cast(updated AS TIMESTAMPTZ) DESC, try_cast(version AS BIGINT) DESC, serial DESC"
_ZONED = r".*T.*[+-].*"
_NEGATIONS = "('refuted', 'not-done', 'not-taken', 'cancelled')"


def load_fhir(work: Work, paths: list[Path], taken: set[str]) -> list[LoadedTable]:
    used = flatten(work, paths)
    names = [name for name in LAYOUTS if name in used]
    if clashes := sorted(taken & {*names, WHOLE, EARLIER}):
        raise InputError(
            f"A file and FHIR resources would both be the table {clashes[0]}. Rename the file."
        )
    _choose_versions(work)
    tables = [_flat(work, name, names) for name in names]
    for table in tables:
        _borrow(work, table)
        _note_negations(work, table)
    for name, test in {WHOLE: "latest", EARLIER: "NOT latest AND NOT repeated"}.items():
        if work.one(f"SELECT 1 FROM versions WHERE {test} LIMIT 1"):
            work.db.execute(f"""
                CREATE TABLE {name} AS SELECT type AS resource_type, id,
                    {_resolved("patient", "Patient")} AS patient_id, json::JSON AS json
                FROM raw.{RESOURCES} SEMI JOIN (FROM versions WHERE {test}) USING (serial)""")
            joins = [Join("patient_id", "patient", "id")] * ("patient" in names)
            tables.append(_described(work, name, joins, {}))
    work.db.execute("DROP SCHEMA raw CASCADE; DROP TABLE targets; DROP TABLE versions")
    return tables


def _choose_versions(work: Work) -> None:
    work.db.execute(f"""
        CREATE TEMP TABLE targets AS SELECT alias, min(target) AS target FROM raw.{ALIASES}
            GROUP BY alias HAVING min(target) = max(target);
        CREATE TEMP TABLE versions AS SELECT *,
            row_number() OVER newest = 1 AS latest,
            row_number() OVER (PARTITION BY type, id, digest ORDER BY {_NEWEST}) > 1 AS repeated
        FROM (SELECT * EXCLUDE (json) REPLACE ({_resolved("patient", "Patient")} AS patient),
            md5(json) AS digest FROM raw.{RESOURCES})
        WINDOW newest AS (PARTITION BY type, id ORDER BY {_NEWEST})""")
    # Two servers, or bundles that each count from 1, give one id to different things.
    clash = work.db.execute("""
        SELECT min(place), max(place), type FROM versions GROUP BY type, id, version
        HAVING count(DISTINCT patient) > 1
            OR (count(DISTINCT born) > 1 AND (version IS NOT NULL OR count(updated) = 0))
        ORDER BY 1 LIMIT 1""").fetchone()
    if clash:
        raise InputError(
            "{} and {} give one {} id to different patients. ".format(*clash)
            + "Load each source into a database of its own."
        )
    said = {
        "repeated": "Loaded once, though the files repeat them: {}.",
        "NOT latest AND NOT repeated": f"Replaced by a later version, and kept in {EARLIER}: {{}}.",
        "latest AND void::BOOLEAN": f"Entered in error, so kept in {WHOLE} only: {{}}.",
    }
    for test, note in said.items():
        if count := work.one(f"SELECT count(*) FROM versions WHERE {test}"):
            work.notes.append(note.format(counted(count, "resource")))


def _resolved(cell: str, target: str) -> str:
    """A search that finds nothing stays as written: its identifier might be another's id."""
    return f"""(
        SELECT CASE WHEN starts_with(found, '{target}/') THEN found[{len(target) + 2}:]
            WHEN starts_with(found, 'urn:') THEN regexp_replace(found, '^urn:\\w+:', '')
            WHEN starts_with(found, '{target}?') THEN found END
        FROM (SELECT coalesce((SELECT target FROM targets WHERE alias = {cell}), {cell}) AS found)
    )"""


def _flat(work: Work, name: str, present: list[str]) -> LoadedTable:
    columns = LAYOUTS[name].columns
    cells, decisions = ["id"], {}
    work.db.execute(f"""
        CREATE TEMP TABLE texts AS FROM raw.{name}
        SEMI JOIN (FROM versions WHERE latest AND NOT void::BOOLEAN) USING (serial)""")
    for column, field in columns.items():
        cell = f"texts.{quoted(column)}"
        cells.append(f"{_typed(work, cell, field)} AS {quoted(column)}")
        if field.type not in ("DATE", "TIMESTAMP"):
            continue
        notes = []
        if work.one(f"SELECT bool_or({shapes.matches(cell, _ZONED)}) FROM texts"):
            notes.append(zone_note(work.conventions))
        if work.one(f"SELECT bool_or(length({cell}) < 10) FROM texts"):
            cells.append(f"{cell} AS {column}_as_written")
            notes.append("a year or month alone read as its first day")
        if notes:
            decisions[column] = "; ".join(notes)
    work.db.execute(
        f"CREATE TABLE {quoted(name)} AS SELECT {', '.join(cells)} FROM texts ORDER BY serial, id"
    )
    work.db.execute("DROP TABLE texts")
    targets = {column: TABLE_OF[field.target] for column, field in columns.items() if field.target}
    joins = [Join(column, table, "id") for column, table in targets.items() if table in present]
    return _described(work, name, joins, decisions)


def _typed(work: Work, cell: str, field: Field) -> str:
    if field.target:
        return _resolved(cell, field.target)
    if field.type not in ("DATE", "TIMESTAMP"):
        return f"{cell}::{field.type}"
    whole = f"({cell} || '-01-01'[length({cell}) - 3:])::{field.type}"
    if field.type == "DATE":
        return whole
    converted = shapes.in_zone(f"{cell}::TIMESTAMPTZ", work.conventions.zone)
    return f"CASE WHEN {shapes.matches(cell, _ZONED)} THEN {converted} ELSE {whole} END"


def _borrow(work: Work, table: LoadedTable) -> None:
    """So that a query finds a drug or a reason by name, however the server wrote it."""
    for join in table.joins:
        if columns := BORROWED.get(join.column):
            changes = (f"{to} = coalesce(other.{of}, own.{to})" for to, of in columns.items())
            work.db.execute(f"""
                UPDATE {quoted(table.name)} AS own SET {", ".join(changes)}
                FROM {quoted(join.table)} AS other
                WHERE other.id = own.{join.column} AND own.{next(iter(columns))} IS NULL""")


def _note_negations(work: Work, table: LoadedTable) -> None:
    for column in sorted({"status", "verification_status"} & table.columns.keys()):
        rows = f"FROM {quoted(table.name)} WHERE {column} IN {_NEGATIONS}"
        if count := work.one(f"SELECT count(*) {rows}"):
            work.notes.append(
                f"{table.name}.{column} says refuted, not done or cancelled in "
                f"{counted(count, 'row')}. Leave those out when you count."
            )


def _described(work: Work, name: str, joins: list[Join], decisions: dict[str, str]) -> LoadedTable:
    rows = work.one(f"SELECT count(*) FROM {quoted(name)}")
    return LoadedTable(name, rows, work.types(quoted(name)), joins, decisions)
