"""Answer keys: read where the file settles them, asked about where it doesn't."""

import pytest

from medschool.data.bank import read_bank
from medschool.errors import InputError

DRUGS = ["Aspirin", "Heparin", "Insulin", "Digoxin"]
GROUPS = ["O", "AB", "A", "B"]


@pytest.fixture
def keys_of(write_rows):
    def read(*answers, told=None):
        """Each answer is a key to DRUGS, or options and a key."""
        pairs = [answer if isinstance(answer, tuple) else (DRUGS, answer) for answer in answers]
        rows = [{"question": "Which?", "options": options, "answer": key} for options, key in pairs]
        return [question.key for question in read_bank(write_rows(rows), told).questions]

    return read


@pytest.mark.parametrize(
    "key", ["B", "b", " (B) ", "B.", "b)", "Option B", "Heparin", "heparin.", "B. Heparin", ["B"]]
)
def test_one_key(keys_of, key):
    assert keys_of(key) == ["B"]


@pytest.mark.parametrize("key", ["A, C", "c;a", "A and C", "AC", ["a", "c"], "Aspirin; Insulin"])
def test_several_right_answers(keys_of, key):
    assert keys_of(key) == ["AC"]


@pytest.mark.parametrize("key", ["E", "Warfarin", "A or B", "bad", 7, -1, 1.5, True])
def test_a_key_that_names_no_option(keys_of, key):
    with pytest.raises(InputError, match="line 2: the answer key names no single option"):
        keys_of("A", key)


def test_a_letter_with_another_options_text(keys_of):
    with pytest.raises(InputError, match="letter and text don't name the same option"):
        keys_of("B. Aspirin")


def test_a_position_that_is_also_another_options_text_is_pointed_out(write_rows):
    rows = [{"question": "Which?", "options": o, "answer": 4} for o in (DRUGS, list("4321"))]
    assert "line 2: the key is read like" in read_bank(write_rows(rows)).notes[0]


def test_numbers_that_could_count_either_way_are_a_question(keys_of):
    with pytest.raises(InputError, match=r"--keys from-0.*--keys from-1"):
        keys_of(1, 2, "3")
    assert keys_of(1, 2, "3", told="from-0") == ["B", "C", "D"]
    assert keys_of(1, 2.0, "3", told="from-1") == ["A", "B", "C"]


def test_numbers_that_can_only_count_one_way(keys_of):
    assert keys_of(1, 0, 3) == ["B", "A", "D"]
    assert keys_of(1, 4, 3) == ["A", "D", "C"]


@pytest.mark.parametrize(
    ("answers", "told", "line"),
    [((1, 4, 4, 0), None, 4), ((1, 0), "from-1", 2), (("A", "B", 4), None, 3)],
)
def test_a_number_that_contradicts_the_file_is_broken(keys_of, answers, told, line):
    with pytest.raises(InputError, match=f"line {line}: this key doesn't fit"):
        keys_of(*answers, told=told)


def test_a_number_may_be_an_options_text(keys_of):
    doses = ["2", "4", "1", "8"]
    assert keys_of((doses, "2"), "Heparin") == ["A", "B"]
    assert keys_of((doses, 2), 4) == ["B", "D"]
    with pytest.raises(InputError, match="--keys text"):
        keys_of((doses, 2), (doses, 4))


def test_a_letter_may_be_an_options_text(keys_of):
    assert keys_of((GROUPS, "A"), "C") == ["A", "C"]
    assert keys_of((GROUPS, "A"), (GROUPS, "AB"), "Insulin") == ["C", "B", "C"]
    with pytest.raises(InputError, match="line 1: the key is both"):
        keys_of((GROUPS, "A"), "C", "Insulin")


def test_case_decides_only_between_options_that_differ_in_it(keys_of):
    assert keys_of((["5 Mg", "5 mg"], "5 mg")) == ["B"]


def test_a_number_that_labels_an_option_is_no_guess(keys_of):
    assert keys_of(({"1": "x", "2": "y", "3": "z"}, 2)) == ["B"]


def test_two_key_columns_must_agree(write_rows):
    row = {"question": "Which?", "options": DRUGS, "answer_index": 1}
    assert read_bank(write_rows([row | {"answer": "Heparin"}])).questions[0].key == "B"
    with pytest.raises(InputError, match="name different options"):
        read_bank(write_rows([row | {"answer": "Digoxin"}]))
