"""Lessons lose nothing of a query. The oracle is the engine's result for the confirmed query."""

import random

import pytest
from ehr_learning import KINDS, PERIODS, WARD, made_case, made_cases
from hypothesis import given, settings
from hypothesis import strategies as st

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.engines import open_database
from medschool.clinic.ehr.learning.lessons import draw_up
from medschool.clinic.ehr.learning.notation import LETTERS, sql_of
from medschool.clinic.ehr.learning.phrasebook import NO_QUERY, Phrasebook, abbreviated
from medschool.clinic.ehr.values import Values

ORDERS = "SELECT count(*) FROM orders WHERE "


@pytest.fixture(scope="module", params=["sqlite", "duckdb"])
def ward(request, new_database):
    with open_database(new_database(request.param, WARD)) as database:
        yield database, Values(database)


def written(syllabus, lesson, question, dialect):
    words = syllabus.phrasebook.read(lesson.completion)
    return sql_of(words, syllabus.reader.mentions(question), dialect)


@settings(max_examples=30)
@given(st.sampled_from(list(KINDS)), st.sampled_from(list(PERIODS)), st.integers())
def test_a_lesson_gives_the_query_of_any_question_that_is_worded_like_it(ward, sql, period, seed):
    (database, values), draw = ward, random.Random(seed)
    wording = draw.choice(KINDS[sql])
    taught, asked = (made_case(draw, sql, wording, period) for _ in range(2))
    syllabus = draw_up([taught], database, values, 0)
    query = written(syllabus, *syllabus.lessons, asked.question, database.dialect)
    assert database.run(query).rows == database.run(asked.sql).rows


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM orders A WHERE A.drug = 'aspirin' AND (A.dose > A.person_id % 900)",
        "SELECT count(*) AS B FROM orders WHERE orders.drug = 'aspirin' ORDER BY B",
        ORDERS + "drug = 'aspirin' AND 'A  B' = 'A  B' -- SELECT\n",
        ORDERS + "orders.drug = 'aspirin' AND EXISTS "
        "(SELECT 1 FROM results WHERE results.value = orders.dose)",
        "WITH mine AS (SELECT * FROM orders WHERE orders.drug = 'aspirin') "
        "SELECT count(mine.dose) FROM mine",
        'SELECT count(*) FROM "orders" WHERE "orders"."drug" = \'aspirin\'',
        ORDERS + "drug LIKE '%aspirin%'",
    ],
    ids=["alias", "label", "text", "correlated", "with", "quoted", "like"],
)
def test_queries_as_analysts_write_them_come_back(ward, sql):
    database, values = ward
    syllabus = draw_up([Case("Count the aspirin orders", sql)], database, values, 0)
    query = written(syllabus, *syllabus.lessons, "Count the heparin orders", database.dialect)
    assert database.run(query).rows == database.run(sql.replace("aspirin", "heparin")).rows


WORDS = st.sampled_from([" SELECT", " AND", " x", "(", " y z", "#0", *LETTERS[:2]])


@settings(max_examples=40)
@given(st.lists(st.lists(WORDS, min_size=1, max_size=12).map(tuple), min_size=1, max_size=6))
def test_phrases_spell_the_queries_that_they_were_found_in(queries):
    phrases, replies = abbreviated(queries * 20)
    book = Phrasebook.model_validate_json(Phrasebook(phrases=phrases, values=[]).model_dump_json())
    assert list(map(book.read, replies)) == queries * 20


def test_no_reply_puts_a_value_where_it_does_not_belong(ward):
    database, values = ward
    sql = "SELECT max(value) FROM results WHERE test = 'urea' AND person_id = 70001"
    syllabus = draw_up([Case("Top urea of 70001", sql)], database, values, 0)
    (lesson,) = syllabus.lessons
    for question in ("Top aspirin of 70001", "Top urea", "For 70001, top urea"):
        assert written(syllabus, lesson, question, database.dialect) is None


def test_held_out_cases_are_taught_only_later_and_no_lesson_names_a_patient(ward):
    cases = list({case.question: case for case in made_cases(150)}.values())
    syllabus = draw_up([*cases, Case("Who is on call?", None)], *ward, 0)
    assert len(syllabus.held_out) >= len(cases) // 10
    assert syllabus.later_lessons
    assert ("who is on call", NO_QUERY) in [lesson[:2] for lesson in syllabus.all_lessons]
    assert "7000" not in str([syllabus.all_lessons, syllabus.phrasebook])


def test_a_threshold_that_the_question_does_not_give_is_not_taught(ward):
    sql = "SELECT count(*) FROM results WHERE test = 'glucose' AND value > 140"
    syllabus = draw_up([Case("How many high glucose results?", sql)], *ward, 0)
    assert (syllabus.lessons, syllabus.unfit) == ([], 1)
