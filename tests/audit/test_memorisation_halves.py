import pytest

from medschool.data.question import Question
from medschool.data.sources import load_datasets
from medschool.school.audit.checks import Drawn
from medschool.school.audit.memorisation.halves import halves_of, likeness

CASE = (
    "A 61-year-old farmer has had a swollen left knee since the harvest. Fluid from the joint "
    "shows rhomboid crystals, and his ferritin is four times the upper limit."
)


def halves(*texts, **fields):
    drawn = [Drawn("bank", n, Question(text, (), (), **fields)) for n, text in enumerate(texts)]
    return list(halves_of(drawn).values())


@pytest.mark.parametrize(
    "ending",
    [
        "",
        " Which of the following is the most likely diagnosis?",
        "\nThe next step in management is:",
        " Quel est le diagnostic le plus probable ?",
    ],
)
def test_it_is_cut_between_words_near_the_middle_without_its_lead_in(ending):
    ((start, rest),) = halves(CASE + ending)
    assert start + rest == CASE
    assert rest[0] == " " != start[-1]
    assert abs(len(start) - len(rest)) < 20


def test_short_and_stock_second_halves_are_left_out():
    assert not halves(
        "A boy has a barking cough at night and stridor, so which of the following is the most "
        "appropriate next step in the management of this patient?"
    )
    formula = "He has no history of serious illness, takes no medications and does not smoke."
    openings = [f"A man of {age} comes to the clinic with a week of pain." for age in (30, 41, 52)]
    assert halves(f"{openings[0]} {formula}")
    assert not halves(*(f"{opening} {formula}" for opening in openings))
    assert not halves(f"{CASE} {CASE}")


def test_a_script_without_spaces_is_cut_too():
    case = "患者男性六十一岁左膝关节肿痛三天伴低热。关节液检查可见菱形结晶且血清铁蛋白明显升高。"
    ((start, rest),) = halves(f"{case}最可能的诊断是")
    assert (start + rest, len(start)) == (case, len(case) // 2)


def test_a_case_in_the_context_is_used_but_a_published_abstract_is_not():
    assert "".join(halves("What next?", context=CASE)[0]) == CASE
    assert not halves("Does it help?", context=CASE, yes_no=True)


def test_the_ratio_is_levenshteins_on_like_lengths():
    # "kitten" and "sitting" share four letters in order.
    assert likeness("sitting", "kitten") == pytest.approx(2 * 4 / 13)
    assert likeness(CASE, f"Certainly: {CASE} And so on, at length. " * 2) == 1
    assert likeness(CASE, CASE[:20]) < 0.25
    assert likeness(CASE, "") == 0


def test_nearly_all_of_medqa_can_be_tested(public_data):
    (medqa,) = load_datasets([public_data / "medqa/us_4_options/phrases_no_exclude_test.jsonl"])
    found = halves_of([Drawn("medqa", n, question) for n, question in enumerate(medqa.questions)])
    assert len(found) > 0.95 * len(medqa.questions)
    assert sum("hich of the following" in rest for _, rest in found.values()) < 0.03 * len(found)
