"""Saving and moving work, beneath the pages."""

from collections import Counter
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import PAIRWISE, SINGLE, WRITE, make_case, make_study

from medschool import InputError
from medschool.school.study import desk, roster
from medschool.school.study.records import Response
from medschool.school.study.storage import FILE, Study
from medschool.store import people
from medschool.store.database import connect

GOOD = Response({"harm": "none", "helps": "yes"})
BAD = Response({"harm": "severe", "helps": "no"})
SKIP = Response(skipped="Not my field")


class Office:
    def __init__(self, folder, rubric=SINGLE, **plan):
        self.study = Study(make_study(folder / "study", rubric, **plan))
        self.connection = connect(self.study.folder / FILE)
        self.connection.execute("PRAGMA synchronous = OFF")
        self.both = self.connection, self.study.design

    def close(self):
        self.connection.close()
        self.study.database.close()

    def save(self, rater, position, response, revision=0):
        desk.save(*self.both, rater, position, revision, response)

    def finish(self, rater):
        while position := desk.next_open(self.connection, rater):
            self.save(rater, position, GOOD)

    def history(self):
        return [(r.rater, r.revision, r.response) for r in self.study.with_history()[1]]


@pytest.fixture
def office(tmp_path):
    with closing(Office(tmp_path, cases=3, raters=3, per_item=2)) as office:
        yield office


def test_two_raters_of_an_item_are_both_kept_and_neither_sees_the_others(tmp_path):
    with closing(Office(tmp_path, cases=1, sources=["yak"], raters=2)) as office:
        office.save(1, 1, GOOD)
        assert desk.task(*office.both, 2, 1).saved is None
        office.save(2, 1, BAD)
        assert office.history() == [(1, 1, GOOD), (2, 1, BAD)]


def test_a_double_submit_counts_once_and_a_correction_keeps_its_history(office):
    for response, revision in [(GOOD, 0), (GOOD, 0), (BAD, 1), (BAD, 1), (BAD, 2)]:
        office.save(1, 1, response, revision)
    assert office.history() == [(1, 1, GOOD), (1, 2, BAD)]
    assert [rating.response for rating in office.study.contents().ratings] == [BAD]
    assert desk.progress(office.connection, 1) == (1, 0, 3)


@pytest.mark.parametrize("revision", [0, 1, 3, -1])
def test_a_stale_page_never_replaces_a_rating(office, revision):
    office.save(1, 1, GOOD)
    office.save(1, 1, BAD, 1)
    with pytest.raises(desk.StaleError):
        office.save(1, 1, GOOD, revision)
    assert desk.task(*office.both, 1, 1).saved == BAD


def test_a_skip_is_no_rating_and_can_be_made_one(office):
    office.save(1, 1, Response(GOOD.choices, skipped="Unsure"))
    assert not office.study.contents().ratings
    assert office.study.contents().responses[0].response.choices == {}
    office.save(1, 1, GOOD, 1)
    assert desk.progress(office.connection, 1) == (1, 0, 3)


@pytest.mark.parametrize(
    ("response", "fields"),
    [
        (Response({"harm": "none"}), ("helps",)),
        (Response({"harm": "yes", "helps": "yes"}), ("harm",)),
        (Response(skipped=" \n"), ("harm", "helps")),
        (Response(GOOD.choices, "x" * (desk.MAX_NOTE + 1)), ("comment",)),
    ],
)
def test_an_unfinished_page_stores_nothing(office, response, fields):
    with pytest.raises(desk.UnfinishedError) as raised:
        office.save(1, 1, response)
    assert raised.value.fields == fields
    assert not office.history()


def test_writing_needs_an_answer(tmp_path):
    with closing(Office(tmp_path, WRITE, per_item=1)) as office:
        with pytest.raises(desk.UnfinishedError):
            office.save(1, 1, Response(comment="Hard"))
        office.save(1, 1, Response(written=" Rest.\r\nDrink. "))
        assert office.history() == [(1, 1, Response(written="Rest.\nDrink."))]


@pytest.mark.parametrize("position", [0, -1, 5, 10**30])
def test_only_ones_own_positions_exist(office, position):
    with pytest.raises(desk.NotAssignedError):
        office.save(1, position, GOOD)


def test_a_choice_of_side_is_stored_as_a_choice_of_source(tmp_path):
    with closing(Office(tmp_path, PAIRWISE, raters=1, per_item=1)) as office:
        sides = []
        for position in range(1, 7):
            left = desk.task(*office.both, 1, position).answers[0][0].content
            sides.append("first" if left.endswith("kay") else "second")
            for_the_yak = Response({"clear": sides[-1], "risk": "tie"})
            office.save(1, position, for_the_yak)
            assert desk.task(*office.both, 1, position).saved == for_the_yak
        assert Counter(sides) == {"first": 3, "second": 3}
        assert {r.response.choices["clear"] for r in office.study.contents().ratings} == {"second"}


def test_abandoned_and_skipped_items_are_not_covered(office):
    office.finish(1)
    office.finish(2)
    office.save(3, 1, SKIP)
    before = roster.overview(*office.both)
    assert (before.items, before.covered, before.ratings, before.stranded) == (6, 2, 8, 1)
    people.revoke(office.connection, 3)
    assert roster.overview(*office.both).stranded == 4

    assert roster.reassign(*office.both, None) == (4, 0)
    office.finish(1)
    office.finish(2)
    after = roster.overview(*office.both)
    assert (after.covered, after.ratings, after.stranded) == (6, 12, 0)


def test_moved_work_cannot_be_saved_from_a_page_that_is_still_open(office):
    office.save(3, 2, GOOD)
    newcomer = roster.add_rater(office.connection, "Rater 4")
    assert roster.reassign(*office.both, 3, newcomer.id) == (3, 0)
    with pytest.raises(desk.NotAssignedError, match="someone else"):
        office.save(3, 1, BAD)
    kept = desk.task(*office.both, 3, 2)
    assert (kept.number, kept.earlier, kept.later, kept.saved) == (1, None, None, GOOD)
    assert roster.reassign(*office.both, newcomer.id, 3) == (3, 0)
    assert desk.progress(office.connection, 3) == (1, 0, 3)


def test_items_are_numbered_without_gaps_after_work_comes_back(tmp_path):
    with closing(Office(tmp_path, raters=2, per_item=1)) as office:
        roster.reassign(*office.both, 1)
        roster.reassign(*office.both, 2)
        positions = office.connection.execute("SELECT position FROM assignments WHERE rater = 1")
        numbers = [desk.task(*office.both, 1, n).number for (n,) in sorted(positions)]
        assert numbers == list(range(1, 13))


def test_work_that_only_its_author_could_take_stays(tmp_path):
    cases = [make_case(0, authors=("Rater 2",))]
    with closing(Office(tmp_path, cases=cases, raters=2, per_item=1)) as office:
        assert roster.reassign(*office.both, 1) == (0, 2)
        assert desk.progress(office.connection, 1).open == 2


def test_an_author_who_joins_later_is_known_under_another_spelling(tmp_path):
    cases = [make_case(0, authors=("Night Pharmacist",)), make_case(1)]
    with closing(Office(tmp_path, cases=cases, raters=1, per_item=1)) as office:
        newcomer = roster.add_rater(office.connection, "Dr N. Pharmacist")
        assert roster.reassign(*office.both, 1, newcomer.id) == (2, 2)


MOVES = st.tuples(
    st.sampled_from(["rate", "skip", "revoke", "renew", "move", "refill"]), st.integers(1, 5)
)


@settings(max_examples=40)
@given(st.lists(MOVES, max_size=25))
def test_no_run_of_events_loses_a_rating_or_overfills_an_item(tmp_path_factory, moves):
    cases = [make_case(n, authors=(f"Rater {n + 1}",)) for n in range(4)]
    with closing(Office(tmp_path_factory.mktemp("s"), cases=cases, raters=5)) as office:
        rated = 0
        for move, rater in moves:
            if move in ("rate", "skip"):
                if position := desk.next_open(office.connection, rater):
                    office.save(rater, position, GOOD if move == "rate" else SKIP)
                    rated += move == "rate"
            elif move in ("revoke", "renew"):
                getattr(people, move)(office.connection, rater)
            else:
                try:
                    roster.reassign(*office.both, rater if move == "move" else None)
                except InputError:
                    continue
        live = office.connection.execute(
            "SELECT question, slot, rater FROM assignments WHERE state IN ('open', 'rated')"
        ).fetchall()
        assert len(office.study.contents().ratings) == rated
        assert max(Counter(row[:2] for row in live).values()) <= 2
        assert all(rater != question + 1 for question, _, rater in live)
