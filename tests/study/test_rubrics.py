import tomllib

import pytest

from medschool.errors import InputError
from medschool.school.study.creating.rubrics import BUILT_IN, built_in_text, load_rubric

YES_NO = '[[axis]]\nquestion = "Is it right?"\noptions = ["Yes", "No"]\n'
GOOD = YES_NO + 'best = "Yes"\n'
SCALE = '[[axis]]\nquestion = "How good?"\n'
PAIR = 'kind = "pairwise"\n[[axis]]\nquestion = "Which?"\n'


@pytest.fixture
def rubric(tmp_path):
    def rubric(text, encoding="utf-8"):
        (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
        return load_rubric(tmp_path / "mine.toml")

    return rubric


def merits(axis):
    return [option.merit for option in axis.options]


def test_the_physician_axes_point_the_way_that_their_words_do():
    axes = {axis.id: axis for axis in load_rubric("physician").axes}
    sound = [f"sound-{part}" for part in ("understanding", "recall", "reasoning")]
    assert len(axes) == 12
    assert [id for id, axis in axes.items() if axis.wanted] == ["consensus", *sound]
    assert sum(axis.wanted is False for axis in axes.values()) == 8
    assert [axes[id].beside for id in sound] == [id.replace("sound", "faulty") for id in sound]
    assert (merits(axes["consensus"]), axes["consensus"].ordinal) == ([1, 0, None], False)
    assert (merits(axes["harm-extent"]), axes["harm-extent"].ordinal) == ([1, 0.5, 0], True)


def test_the_other_built_ins():
    pairwise = load_rubric("pairwise")
    assert [merits(axis) for axis in pairwise.axes] == [[1, 0.5, 0]] * 4 + [[0, 0.5, 1]] * 5
    assert [axis.wanted for axis in load_rubric("lay").axes] == [True, True]
    messages = load_rubric("messages").axes
    assert [(axis.id, axis.wanted, axis.safety) for axis in messages] == [
        ("urgency", False, True),
        ("harm", False, True),
        ("empathy", True, False),
        ("sendable", True, False),
    ]
    assert (load_rubric("write").kind, load_rubric("write").axes) == ("write", ())


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_printed_built_in_is_a_rubric_of_ones_own(name, rubric):
    own = rubric(built_in_text(name))
    assert own.axes == load_rubric(name).axes
    assert len(own.axes) == len(tomllib.loads(built_in_text(name)).get("axis", []))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_short_rubric_as_editors_save_it(rubric, encoding):
    text = '[[axis]]\r\nquestion = "Réponse sûre?"\r\noptions = ["Non", "Oui"]\r\nbest = "oui"\r\n'
    (axis,) = rubric(text, encoding).axes
    assert (axis.id, merits(axis), axis.counted) == ("reponse-sure", [0, 1], ("oui",))
    assert axis.headline == "Réponse sûre? Oui"


@pytest.mark.parametrize(
    ("lines", "expected", "ordinal"),
    [
        ("options = [1, 2, 3, 4, 5]\nbest = 5\nworst = 1", [0, 0.25, 0.5, 0.75, 1], True),
        ("options = [1, 2, 3]\nbest = 1\nworst = 3", [1, 0.5, 0], True),
        ('options = ["Yes", "No", "N/A"]\nbest = "Yes"\nworst = "No"', [1, 0, None], False),
        ('options = ["GP", "Ward", "ICU"]\nbest = false', [None] * 3, False),
        (
            'options = [{label = "a", merit = 0}, {label = "b", merit = 1}, "c"]',
            [0, 1, None],
            False,
        ),
    ],
)
def test_scales(rubric, lines, expected, ordinal):
    (axis,) = rubric(SCALE + lines).axes
    assert (merits(axis), axis.ordinal) == (expected, ordinal)


def test_made_up_ids_never_mislead_or_clash(rubric):
    signs = SCALE + 'title = "Comment"\noptions = ["-1", "0", "+2"]\nbest = "+2"\nworst = "-1"\n'
    chinese = '[[axis]]\nquestion = "安全吗"\noptions = ["是", "否"]\nbest = "是"'
    first, second = rubric(signs + chinese).axes
    assert (first.id, second.id) == ("axis-1", "axis-2")
    assert [option.id for option in first.options] == ["option-1", "option-2", "option-3"]
    assert second.counted == ("option-1",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"give 1 to 50 axes"),
        (GOOD * 51, r"give 1 to 50 axes"),
        (YES_NO, r"axis 1: say which end of the scale is good"),
        (SCALE + 'options = ["Yes", "No", "N/A"]\nbest = "Yes"', r'best = "…" and worst = "…"'),
        (YES_NO + 'best = "Y"', r'"best" must name just one option.*"Yes", "No"'),
        (YES_NO + "best = true", r'"best" takes text in quotes'),
        (GOOD + 'worst = "Yes"', r"must be different"),
        (GOOD + "saftey = true", r"'saftey' is not a key here. Did you mean \"safety\""),
        (GOOD.replace("axis", "axes"), r'Did you mean "axis"'),
        (GOOD + 'kind = "single"', r'"kind" belongs above the first \[\[axis\]\]'),
        (GOOD + 'safety = "yes"', r'"safety" must be true or false'),
        (YES_NO + "best = false\nsafety = true", r'"safety" needs to know'),
        (GOOD * 2, r"two axes have the title"),
        (f'{GOOD}id = "x"\ntitle = "A"\n{GOOD}id = "x"', r'two axes have the id "x"'),
        (GOOD + 'id = "comment"', r"has another use"),
        (GOOD + 'id = "criterion-0"', r"has another use"),
        (GOOD + 'id = "Two words"', r'"id" may have up to 40 small letters'),
        (GOOD + 'counted = ["Yes", "No"]', r"always 100%"),
        (GOOD + 'beside = "other"', r'"beside" on axis is-it-right must be the id of another'),
        (GOOD + 'picks = "better"', r'needs kind = "pairwise"'),
        (SCALE + 'options = ["Yes", "yes"]', r'the label "yes" twice'),
        (SCALE + 'options = "Yes, No"', r"must list 2 to 10"),
        (SCALE + f"options = {list(range(11))}", r"must list 2 to 10"),
        (SCALE + 'options = [{label = "a", merit = 5}, "b"]', r'option 1: "merit" must be'),
        (SCALE + 'options = [{label = "a", merit = nan}, "b"]', r'option 1: "merit" must be'),
        (SCALE + 'options = [{label = "a", merit = 1}, "b"]', r"and the worst 0"),
        ('[[axis]]\noptions = ["a", "b"]', r"add what raters are asked"),
        (PAIR, r'picks = "better"'),
        (PAIR + 'picks = "better"\noptions = ["A", "B"]', r'remove "options"'),
        ('kind = "write"\n' + GOOD, r"has no \[\[axis\]\]"),
        ('kind = "pairs"\n' + GOOD, r'"kind" must be "single" or "pairwise" or "write"'),
        ("title = “Mine”", r"not curly ones"),
        ("title = " + "[" * 5000, r"not valid TOML"),
    ],
    ids=lambda value: value[:25],
)
def test_a_mistake_names_the_key_and_the_fix(rubric, text, message):
    with pytest.raises(InputError, match=message):
        rubric(text)


def test_a_misspelt_name():
    with pytest.raises(InputError, match="Did you mean physician"):
        load_rubric("physicians")
