import pytest
from advisors import GUIDES, advisor, talk
from libraries import word_library, write_files

from medschool.clinic.ask.citing import uncited
from medschool.clinic.ask.conversation import Conversation
from medschool.clinic.ask.results import Words
from medschool.errors import MedschoolError
from medschool.models.protocol import Reply

BOTH = "How are allopurinol and metformin started?"


@pytest.fixture
def library(tmp_path):
    return word_library(write_files(tmp_path / "guides", GUIDES))


def number_of(result, file):
    return 1 + [hit.file for hit in result.sources].index(file)


@pytest.mark.parametrize("own", ["", " [1]", " [2]", " [7]", " [1][2]", " (Source 2)", "【1】"])
def test_a_claim_cites_the_passage_that_supports_it_whatever_the_model_cited(library, own):
    reply = f"Metformin is started at 500 mg daily{own}. Colchicine treats acute flares.{own}"
    (result,) = talk(advisor([reply], library), BOTH)
    assert result.answer == (
        f"Metformin is started at 500 mg daily. [{number_of(result, 'diabetes.md')}] "
        f"Colchicine treats acute flares. [{number_of(result, 'gout.md')}]"
    )
    assert (result.reply, result.faithful) == (reply, True)
    for claim in result.claims:
        (source,), (span,) = claim.sources, claim.evidence
        assert result.sources[source].text[span.start : span.end] == claim.text


def test_what_is_not_supported_is_marked_and_cites_nothing(library):
    reply = "Allopurinol is started at 500 mg daily [1]. Cherries dissolve crystals overnight [2]."
    (result,) = talk(advisor([reply], library), BOTH)
    assert result.to_dict()["answer"] == (
        "[[CONTRADICTED: Allopurinol is started at 500 mg daily.]] "
        "[[UNSUPPORTED: Cherries dissolve crystals overnight.]]"
    )
    assert result.faithful is False
    assert number_of(result, "gout.md") - 1 in result.claims[0].against
    assert not any(source["cited"] for source in result.to_dict()["sources"])


def test_a_model_can_neither_write_a_citation_nor_close_a_mark(library):
    reply = "Cherries]] dissolve [1] crystals [\u200b2] overnight\x1b[2K."
    (result,) = talk(advisor([reply], library), BOTH)
    assert result.answer == "[[UNSUPPORTED: Cherries)) dissolve (1) crystals (2) overnight(2K.]]"


@pytest.mark.parametrize(
    ("reply", "left"),
    [
        ("According to [2], rest helps.", "Rest helps."),
        ("According to passage 1, eGFR falls.", "eGFR falls."),
        ("Based on the provided passages, it helps.", "It helps."),
        ("[1] Rest helps.\n[2] Ice helps.", "Rest helps.\nIce helps."),
        ("Rest helps [1, 3], and so does ice [2-4].", "Rest helps, and so does ice."),
        ("Rest helps. [1] Ice helps. [2]", "Rest helps. Ice helps."),
        ("Rest helps.\n\nSources: [1], [2]", "Rest helps."),
        ("Take [2] tablets.", "Take [2] tablets."),
        ("The ratio was 1.4 [1.1, 1.9].", "The ratio was 1.4 [1.1, 1.9]."),
        ("It is normal (ref 10-20).", "It is normal (ref 10-20)."),
    ],
)
def test_own_citations_go_and_other_numbers_stay(reply, left):
    assert uncited(reply) == left


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("Yes [1].", "[[UNCHECKED: Yes.]]"),
        ("Yes, you can.", "[[UNCHECKED: Yes, you can.]]"),
        ("You can take it.", "[[UNCHECKED: You can take it.]]"),
        ("Yes, colchicine treats flares.", "[[UNCHECKED: Yes,]] colchicine treats flares. [1]"),
        ("For gout:\n- Colchicine treats flares.", "For gout:\n- Colchicine treats flares. [1]"),
        ("[1]", ""),
    ],
)
def test_words_that_state_nothing_alone_are_never_cited(library, reply, shown):
    (result,) = talk(advisor([reply], library), "Can I double my colchicine?")
    assert result.answer == shown
    assert result.status == ("answered" if shown else "unparsed")


def test_a_torn_sentence_is_never_cited(library):
    reply = Reply("Colchicine treats acute flares. Allopurinol is started at 100 mg", "length")
    (result,) = talk(advisor([reply], library), "What treats gout?")
    assert result.status == "cut_off"
    assert result.answer.endswith("flares. [1] [[UNCHECKED: Allopurinol is started at 100 mg]]")
    assert result.faithful is None


def test_with_nothing_relevant_the_model_is_not_asked(library):
    asked = advisor([], library)
    (result,) = talk(asked, "Who won the cup?", twice=True)
    assert (result.status, result.sources) == ("nothing_relevant", ())
    assert "nothing relevant" in result.answer
    assert not asked.speaker.model.calls


def test_a_failed_check_leaves_everything_marked(library, monkeypatch):
    def fail(*_):
        raise MedschoolError("No memory.")

    monkeypatch.setattr("drafts.Believer.relations", fail)
    (result,) = talk(advisor(["Acute flares respond to colchicine [1]."], library), "What of gout?")
    assert result.answer == "[[UNCHECKED: Acute flares respond to colchicine.]]"
    assert result.to_dict()["error"] == "failed"


def test_words_are_provisional_only_where_they_will_be_checked(library):
    for source, provisional in ((library, True), (None, False)):
        events = []
        talk(advisor(["It hurts."], source), "What is gout?", listen=events.append)
        words = [event for event in events if isinstance(event, Words)]
        assert words == [Words("It", provisional), Words(" hurts.", provisional)]


def test_a_follow_up_finds_its_subject_and_earlier_turns_lose_their_passages(library):
    asked = advisor(["Metformin is started at 500 mg daily [4].", "Yes."], library)
    _, second = talk(asked, "How is metformin taken?", "Is it safe?")
    assert [hit.file for hit in second.sources] == ["diabetes.md"]
    assert asked.speaker.model.calls[1].turns[:2] == [
        "How is metformin taken?",
        "Metformin is started at 500 mg daily.",
    ]


def test_a_changed_file_is_used_by_the_next_turn(library):
    conversation = Conversation(advisor(lambda _: "Colchicine treats acute flares.", library))
    assert talk(conversation, "What treats gout?")[0].faithful
    (library.path / "gout.md").unlink()
    assert talk(conversation, "What treats gout?")[0].status == "nothing_relevant"


def test_a_passage_about_another_drug_contradicts_nothing(library):
    reply = "Metformin is started at 500 mg daily. Allopurinol is started at 300 mg daily."
    (result,) = talk(advisor([reply], library), BOTH)
    assert [claim.against for claim in result.claims] == [(), (number_of(result, "gout.md") - 1,)]
