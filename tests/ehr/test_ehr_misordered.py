"""Numbers that are stored as text. The rows and questions are model-written."""

import asyncio

import pytest
from ehr_agents import asking, mending, sql
from ehr_databases import ENGINES
from mock_server import MockServer

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.desk import Desk
from medschool.clinic.ehr.engines import open_database
from medschool.clinic.ehr.misordered import misordered
from medschool.clinic.ehr.values import Values

RESULTS = """
CREATE TABLE results (patient_id INTEGER, test TEXT, value TEXT, icd_code TEXT, day TEXT);
INSERT INTO results VALUES
    (1, 'height', '91.1', '0389', '20240102'), (1, 'height', '181.2', '250', '20240305'),
    (2, 'height', '170', '99', '20231130'), (2, 'smoker', 'never', '4019', '20231130');
"""
HIGHEST = "SELECT max({}) FROM results WHERE test = 'height' AND patient_id = 1"


@pytest.fixture(scope="module", params=ENGINES)
def database(request, new_database):
    with open_database(new_database(request.param, RESULTS)) as database:
        yield database


@pytest.mark.parametrize(
    ("query", "wrong"),
    [
        (HIGHEST.format("value"), True),
        ("SELECT min(r.value) FROM results r", True),
        ("SELECT day FROM results ORDER BY patient_id, value DESC LIMIT 1", True),
        ("SELECT rank() OVER (ORDER BY value) FROM results", True),
        ("SELECT count(*) FROM results WHERE value > '100'", True),
        ("SELECT count(*) FROM results WHERE '100' <= results.value", True),
        ("SELECT count(*) FROM results WHERE value BETWEEN '90' AND '180'", True),
        (HIGHEST.format("CAST(value AS REAL)"), False),
        ("SELECT value FROM results WHERE value = '170' ORDER BY test", False),
        ("SELECT max(day) FROM results WHERE icd_code BETWEEN '140' AND '239'", False),
    ],
)
def test_what_is_ordered_as_text(database, query, wrong):
    assert str(misordered(query, database)) == ("results.value" if wrong else "None")


def test_a_persons_own_query_is_warned_of_and_the_memory_does_not_repeat_it(database):
    case = Case("How tall has patient 1 been?", HIGHEST.format("value"))
    desk = Desk(database, Values(database), [case])
    assert "91 counts as more than 181" in desk.run(case.question, case.sql).steps[-1].text
    assert "as text" in asyncio.run(desk.ask("How tall has patient 2 been?")).reason


def test_a_model_is_told_and_mends_its_query(database):
    cast = HIGHEST.format("CAST(value AS DOUBLE PRECISION)")
    with MockServer() as server, asking(database, server.url) as ask:
        server.reply = mending(sql(HIGHEST.format("value")), sql(cast))
        assert ask("What is the greatest height of patient 1?").rows == [[181.2]]
        assert any("holds numbers as text" in request.text for request in server.requests)
