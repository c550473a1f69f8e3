"""The joins that a schema file declares."""

import pytest

from medschool.clinic.ehr.loading.schema_parsing import read_schema

SCHEMA = """
CREATE TABLE wards (site INT, ward INT, CONSTRAINT pk PRIMARY KEY (ward, site));
CREATE TABLE people (name TEXT, id INT PRIMARY KEY);
CREATE TABLE keyless (id INT);
CREATE TABLE sqlites (
    person INT, w INT, s INT, other INT REFERENCES keyless,
    CONSTRAINT who FOREIGN KEY (person) REFERENCES people, FOREIGN KEY (w, s) REFERENCES wards
);"""


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_named_and_composite_keys(tmp_path, engine):
    (path := tmp_path / "schema.sql").write_text(SCHEMA)
    joins = read_schema(path, engine).tables["sqlites"].joins
    assert {(join.column, join.table, join.key) for join in joins} == {
        ("person", "people", "id"),
        ("w", "wards", "ward"),
        ("s", "wards", "site"),
    }
