"""Who answers, and when nobody does. The questions are model-written."""

import asyncio
from datetime import datetime

import pytest
from ehr_asking import FIRST, FIRST_SQL, STAYS, STAYS_SQL

from medschool.clinic.ehr.answers import Case, Proposal
from medschool.clinic.ehr.desk import Desk
from medschool.clinic.ehr.engines.present import with_present
from medschool.clinic.ehr.memory import growing
from medschool.clinic.ehr.suitable import faults_of
from medschool.clinic.ehr.values import Values

KNOWN = Case(STAYS, STAYS_SQL)
UNSTORED = "SELECT count(*) FROM prescriptions WHERE drug = 'Heparine'"


class Proposing:
    def __init__(self, proposal):
        self.proposal, self.examples = proposal, []

    async def propose(self, question, examples, guess=None):
        self.examples.append(list(examples))
        return self.proposal


@pytest.fixture
def asked(hospital_on):
    def asked(question, cases, model=None, **options):
        database = hospital_on("sqlite")
        return asyncio.run(Desk(database, Values(database), cases, model, **options).ask(question))

    return asked


def test_the_memory_answers_before_a_model_on_each_engine(hospital_db):
    model = Proposing(Proposal("SELECT 99", chance=1))
    desk = Desk(hospital_db, Values(hospital_db), [KNOWN], model)
    answer = asyncio.run(desk.ask(STAYS.replace("1", "3")))
    assert (answer.rows, answer.source, answer.follows) == ([[1]], "memory", STAYS)
    assert answer.steps
    assert model.examples == []


def test_what_is_confirmed_unanswerable_is_not_put_to_a_model(asked):
    model = Proposing(Proposal("SELECT 99", chance=1))
    assert asked(FIRST, [KNOWN, Case(FIRST, None)], model).abstained
    assert model.examples == []


@pytest.mark.parametrize(
    ("proposal", "without", "rows"),
    [
        (Proposal("SELECT 7", chance=0.95), (), [[7]]),
        (Proposal("SELECT 7", chance=0.9), (), None),
        (Proposal("SELECT 7", chance=0.1), ("abstention",), [[7]]),
        (Proposal(chance=1), (), None),
        (Proposal("DROP TABLE patients", chance=1), (), None),
        (Proposal(UNSTORED, chance=1), (), None),
        (Proposal(UNSTORED, chance=1), ("values",), [[0]]),
        (Proposal(code="…", queries=[UNSTORED], rows=[[0]], chance=1), (), None),
    ],
)
def test_a_models_proposal_must_be_sure_run_and_name_stored_values(asked, proposal, without, rows):
    answer = asked(FIRST, [KNOWN], Proposing(proposal), without=without)
    assert (None if answer.abstained else answer.rows) == rows
    assert not (answer.abstained and (answer.sql or answer.rows or answer.steps))


@pytest.mark.parametrize(("without", "shown"), [((), [KNOWN]), (("examples",), [])])
def test_a_model_is_shown_the_nearest_cases(asked, without, shown):
    asked(FIRST, [KNOWN], model := Proposing(Proposal()), without=without)
    assert model.examples == [shown]


@pytest.mark.parametrize(
    "added",
    [
        [Case(FIRST, FIRST_SQL)],
        [Case(STAYS, STAYS_SQL + " AND age > 73")],
        [Case(STAYS, None)],
        [Case(STAYS.replace("1", "2"), STAYS_SQL.replace("1", "2") + " AND age > 73")],
    ],
    ids=["new", "replaced", "unanswerable", "at odds"],
)
def test_recent_cases_answer_as_if_the_memory_were_fitted_again(hospital_on, monkeypatch, added):
    monkeypatch.setattr(growing, "_LARGE", 1)
    database = hospital_on("sqlite")
    values, cases = Values(database), [KNOWN, *added]
    before = growing.Growing.of([KNOWN], database, values, None)
    grown, whole = (growing.Growing.of(cases, database, values, old) for old in (before, None))
    assert (grown.settled is before.settled) == (added[0].question != STAYS)
    for question in (text.replace("1", n) for text in (STAYS, FIRST) for n in "123"):
        quick, fitted = grown.recall(question), whole.recall(question)
        assert (quick.chance and quick.sql) == (fitted.chance and fitted.sql), question


def test_an_answers_sql_has_the_present_that_it_ran_with(hospital_on, monkeypatch):
    database = hospital_on("sqlite")
    clock = (datetime(2024, 1, day) for day in range(1, 29))
    monkeypatch.setattr(
        database, "pinned", lambda sql: with_present(sql, "sqlite", database.schema, next(clock))
    )
    answer = Desk(database, Values(database), []).run("Today?", "SELECT date('now')")
    assert answer.rows[0][0] in answer.sql


def test_a_confirmed_query_that_is_too_tangled_is_left_out_at_once(hospital_on):
    tangled = Case(FIRST, "SELECT " + "date(" * 28 + "dob" + ")" * 28 + " FROM patients")
    assert list(faults_of({"1": KNOWN, "2": tangled}, hospital_on("sqlite")).values()) == [["2"]]
