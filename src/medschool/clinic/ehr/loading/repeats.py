"""Rows that would count others twice: a sum under a table, or a second export of it."""

from math import isfinite

from medschool.clinic.ehr.loading import names
from medschool.clinic.ehr.loading.parts import SOURCE_FILE
from medschool.clinic.ehr.loading.staged import Staged
from medschool.clinic.ehr.loading.work import Work, literal, quoted
from medschool.errors import InputError

_LABELS = ("total", "totals", "grand total", "sum")
_ROWS_IN_A_SHEET = 2**20
_ROWS_COMPARED = 1000


def drop_sum_row(work: Work, table: Staged) -> None:
    """The last row, if it says "Total" or starts empty, and its numbers are those above added."""
    types, count = work.types(table.sql), work.one(f"SELECT count(*) FROM {table.sql}")
    if count > _ROWS_IN_A_SHEET or "rowid" in map(str.lower, types):
        return
    place = work.one(f"SELECT max(rowid) FROM {table.sql}") or 0
    row = work.db.execute(f"FROM {table.sql} WHERE rowid = {place}").fetchone()
    if not row:
        return
    cells = {name: cell for name, cell in zip(types, row, strict=True) if cell is not None}
    numbers = {name: cell for name, cell in cells.items() if types[name] in ("BIGINT", "DOUBLE")}
    labels = [str(cell).lower().strip(" :") for name, cell in cells.items() if name not in numbers]
    if not (labels or row[0] is None) or not set(labels) <= set(_LABELS) or not numbers:
        return
    # Each cell may be rounded to cents. Without a label, one term alone could be chance.
    tests = (
        f"abs(sum({quoted(name)}) - {total}) <= {min(0.01 * count**0.5, abs(total) / 1000)} "
        f"AND count_if({quoted(name)} <> 0) >= {0 if labels else 2}"
        for name, total in numbers.items()
    )
    above = f"FROM {table.sql} WHERE rowid < {place}"
    if all(map(isfinite, numbers.values())) and work.one(f"SELECT {' AND '.join(tests)} {above}"):
        work.db.execute(f"DELETE FROM {table.sql} WHERE rowid = {place}")
        work.notes.append(f"{table.files.paths[-1]}: left out the last row, the sum of the others.")


def refuse_snapshots(work: Work, table: Staged) -> None:
    """`patients_2023.csv` and `patients_2024.csv` may be two years, or the same patients twice."""
    columns = list(work.types(table.sql))
    if not (table.files.numbered and SOURCE_FILE in columns and names.is_key(columns[0])):
        return
    first = table.files.paths[0]
    rows = f"SELECT * EXCLUDE ({SOURCE_FILE}) FROM {table.sql} WHERE {SOURCE_FILE}"
    some = f"(SELECT DISTINCT * FROM ({rows} = {literal(first.name)} LIMIT {_ROWS_COMPARED}))"
    alike = " AND ".join(
        f"a.{name} IS NOT DISTINCT FROM b.{name}"
        for name in (quoted(column) for column in columns if column != SOURCE_FILE)
    )
    again = f"{some} a SEMI JOIN ({rows} <> {literal(first.name)}) b ON {alike}"
    if work.one(f"SELECT 2 * count(*) > (SELECT count(*) FROM {some}) FROM {again}"):
        raise InputError(
            f"Most rows of {first} are also in the files numbered like it, so as one table they "
            "would count twice. Keep only the latest export. If each is a part that counts, put "
            f"it in a folder such as {table.files.name}/year=2024/."
        )
