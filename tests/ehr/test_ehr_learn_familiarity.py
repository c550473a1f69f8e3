"""What stops a tuned model's query, however sure it is. The questions are model-written."""

import pytest
from ehr_databases import make_database
from ehr_learning import WARD, made_cases

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.engines import open_database
from medschool.clinic.ehr.learning.familiarity import Familiarity, Reading, terms_of
from medschool.clinic.ehr.learning.lessons import draw_up
from medschool.clinic.ehr.learning.notation import prompt_of
from medschool.clinic.ehr.memory.senses import asks_for, gives_of
from medschool.clinic.ehr.outline import Outline
from medschool.clinic.ehr.values import Values

ORDERS = "SELECT count(*) FROM orders WHERE orders.drug = 'aspirin'"


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    with open_database(make_database("sqlite", tmp_path_factory.mktemp("ward"), WARD)) as database:
        yield database


@pytest.fixture(scope="module")
def ignored(ward):
    """The words that a count of one drug's orders would leave out."""
    cases = made_cases(200)
    padded = [Case(f"{c.question} kindly", c.sql) for c in cases if "max(" in c.sql][:10]
    syllabus = draw_up(
        [Case("Count aspirin orders", ORDERS), *cases, *padded], ward, Values(ward), 0
    )
    book = syllabus.phrasebook
    taught = [Reading(p, terms, book.read(reply)) for p, reply, terms in syllabus.all_lessons]
    query = next(one.query for one in taught if one.prompt.startswith("count "))
    familiarity = Familiarity(taught)

    def ignored(question):
        mentions = syllabus.reader.mentions(question)
        prompt, terms = (
            prompt_of(question, mentions, book.values),
            terms_of(question, mentions, query),
        )
        return familiarity.verdict(Reading(prompt, terms, query)).unaccounted

    return ignored


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Show the count of heparin orders that there have been", []),
        ("Show the count of heparin orders kindly", []),
        ("Show the count of cancelled heparin orders", ["cancel"]),
        ("Show the highest count of heparin orders", ["highest"]),
        ("Show the count of heparin orders for 70003", ["<identifier>", "=70003"]),
        ("Show the count of heparin orders since 2021", ["sinc", "sinc <year>", "<year>", "=2021"]),
    ],
)
def test_a_word_counts_if_it_is_new_or_stands_for_something_that_the_query_lacks(
    ignored, question, words
):
    found = ignored(question)
    assert set(found) <= set(words)
    assert bool(found) == bool(words)


@pytest.mark.parametrize(
    ("shown", "fitting"),
    [("count(*)", {"How often", "Has"}), ("count(*) > 0", {"Has"}), ("taken", {"When has"})],
)
def test_the_kind_of_answer_must_be_the_one_asked_for(ward, shown, fitting):
    gives = gives_of(Outline(f"SELECT {shown} FROM orders", "sqlite"), ward.schema)
    starts = "How often", "Has", "When has"
    assert {start for start in starts if asks_for(f"{start} 70001 had aspirin?", gives)} == fitting
