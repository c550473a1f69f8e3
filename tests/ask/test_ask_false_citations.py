"""A passage that only names a subject is not cited for what is known of it. Model-written cases."""

import pytest

from medschool.clinic.ask.citing import cite
from medschool.models.entailment import Entailment, Relation
from medschool.reasoning.checking import document
from medschool.reasoning.checking.checker import Checker
from medschool.reasoning.library import Hit

TOES = "Severe arthritis can cause toe problems. Gout often causes pain in the big toe."
SIDES = (
    "Left heart failure causes breathlessness and right heart failure causes ankle swelling.",
    "Left heart failure causes ankle swelling.",
)


class Scoring:
    """Gives every pair one score, and keeps what it was asked."""

    def __init__(self, entails):
        self.entails, self.pairs = entails, []

    def relations(self, pairs):
        self.pairs += pairs
        return [Relation(self.entails, 0.0)] * len(pairs)


def is_cited(model, passage, sentence, title="Guide"):
    (claim,) = cite(Checker(model), sentence, [Hit("guide.md", title, "", "", passage, 1.0)]).claims
    return claim.sources == (0,)


def test_what_is_only_likely_passes_a_check_but_is_not_cited():
    sentence = "Gout is a severe arthritis."
    assert Checker(Scoring(0.9)).check(TOES, sentence).faithful
    assert not is_cited(Scoring(0.9), TOES, sentence)
    assert is_cited(Scoring(0.99), TOES, sentence)


def test_the_words_of_one_sentence_and_its_title_need_no_certainty():
    passage, sentence = "Give 100 mg daily.", "Give allopurinol 100 mg daily."
    assert is_cited(Scoring(0.6), passage, sentence, title="Allopurinol")


@pytest.mark.parametrize(
    ("sentence", "explained"),
    [("Cirrhosis is scarring of the liver.", False), ("Liver scarring causes ascites.", True)],
)
def test_jargon_is_explained_only_where_the_claim_does_without_it(sentence, explained):
    is_cited(model := Scoring(0.0), "Cirrhosis of the liver causes ascites.", sentence)
    assert {"scarring" in premise for premise, _ in model.pairs} == {explained}


def test_the_model_is_not_told_a_subject_that_both_name():
    is_cited(model := Scoring(0.0), TOES, "Gout hurts the big toe.")
    assert {("gout" in p.lower(), h.split()[0] in p) for p, h in model.pairs} == {(False, True)}


def test_what_fails_a_check_is_not_cited_for_the_word_that_was_hidden():
    class Sighted:
        def relations(self, pairs):
            hidden = ("Left" not in hypothesis for _, hypothesis in pairs)
            return [Relation(0.99, 0.0) if one else Relation(0.0, 0.99) for one in hidden]

    assert not Checker(Sighted()).check(*SIDES).faithful
    assert not is_cited(Sighted(), *SIDES)


def test_a_reply_is_read_once_for_all_passages(monkeypatch):
    read, facts_in = [], document.facts_in
    monkeypatch.setattr(document, "facts_in", lambda *a: read.append(a[0]) or facts_in(*a))
    hits = [Hit("guide.md", "Guide", "", "", f"Rest for {n} days.", 1.0) for n in range(2, 7)]
    cite(Checker(Scoring(0.0)), "Ice soothes.", hits)
    assert read.count("Ice soothes.") == 1


@pytest.mark.real_model
def test_a_real_model_cites_a_rewording_and_not_a_mention():
    model, swelling = Entailment(), "Swollen ankles can come from heart failure or cirrhosis."
    assert not is_cited(model, TOES, "Gout is a common, painful form of arthritis.")
    assert not is_cited(model, swelling, "Cirrhosis is scarring of the liver.")
    assert not is_cited(model, *SIDES)
    assert is_cited(model, TOES, "Gout frequently makes the big toe hurt.")


def test_a_passage_on_another_subject_does_not_refute_a_figure_that_one_gives():
    passages = "The maximum dose is 900 mg daily.", "If eGFR is below 30, start at 50 mg daily."
    hits = [Hit("guide.md", "Guide", "", "", passage, 1.0) for passage in passages]
    verdicts = [
        cite(Checker(Scoring(0.1)), f"The answer is: {dose} mg daily.", hits).claims[0].verdict
        for dose in (900, 800)
    ]
    assert verdicts == ["unsupported", "contradicted"]
