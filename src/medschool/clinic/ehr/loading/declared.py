"""Fitting loaded tables to those that a schema file declares."""

from dataclasses import replace

from medschool.clinic.ehr.loading.results import LoadedTable
from medschool.clinic.ehr.loading.schemas import SchemaFile
from medschool.clinic.ehr.loading.work import Work, counted, quoted
from medschool.errors import InputError


def as_declared(work: Work, schema: SchemaFile, tables: list[LoadedTable]) -> list[LoadedTable]:
    """All the tables that the database will have. Nothing in a file is left out to make it fit."""
    loaded = {table.name.lower(): table for table in tables}
    if not loaded.keys() & schema.tables.keys():
        raise InputError(f"No file is named after a table of {schema.path}. Rename the files.")
    if extra := [name for name in loaded if name not in schema.tables]:
        work.notes.append(f"Not in the schema, so typed from their rows: {', '.join(extra)}.")
    result = [loaded[name] for name in extra]
    for name, declared in schema.tables.items():
        if name not in loaded:
            work.notes.append(f"{declared.name} has no file, and is empty.")
            result.append(LoadedTable(declared.name, 0, declared.columns, declared.joins))
            continue
        table, kinds = loaded[name], declared.kinds()
        if unknown := [column for column in table.columns if column.lower() not in kinds]:
            raise InputError(
                f"The file of {name} has columns that {schema.path} doesn't declare: "
                f"{', '.join(unknown)}. Add them to the schema, or remove them."
            )
        given = {column.lower() for column in table.columns}
        if absent := [column for column in declared.columns if column.lower() not in given]:
            work.notes.append(f"The file of {name} has no column {', '.join(absent)}.")
        result.append(
            replace(table, name=declared.name, columns=declared.columns, joins=declared.joins)
        )
    return result


def note_dangling(work: Work, tables: list[LoadedTable]) -> None:
    """Joins are declared and not enforced, so say where one would lose rows."""
    filled = {
        table.name.lower(): {name.lower() for name in work.types(quoted(table.name))}
        for table in tables
        if table.rows
    }
    for table in tables:
        for column in dict.fromkeys(join.column for join in table.joins):
            joins = [
                join
                for join in table.joins
                if join.column == column and join.key.lower() in filled.get(join.table.lower(), ())
            ]
            if not joins or column.lower() not in filled.get(table.name.lower(), ()):
                continue
            keys = " UNION ALL ".join(
                f"SELECT {quoted(join.key)}::VARCHAR FROM {quoted(join.table)}" for join in joins
            )
            count = work.one(f"""
                SELECT count({quoted(column)}) FROM {quoted(table.name)} AS child
                ANTI JOIN ({keys}) AS parent(key)
                    ON child.{quoted(column)}::VARCHAR = parent.key""")
            if count:
                targets = " or ".join(join.table for join in joins)
                work.notes.append(
                    f"{table.name}.{column}: no match in {targets} for {counted(count, 'row')}."
                )
