import asyncio
import io
import json
import stat
from dataclasses import replace
from functools import partial

import pytest
from advisors import GUIDES, advisor, talk
from libraries import word_library, write_files
from PIL import Image

from medschool.clinic.ask.conversation import Conversation
from medschool.clinic.ask.notebook import Notebook
from medschool.clinic.ask.options import Style
from medschool.clinic.ask.results import Words
from medschool.data.pictures import decode_picture
from medschool.errors import ItemError
from medschool.models.protocol import Reply
from medschool.reasoning.strategies import READY

ALLERGY = "Remember that I am allergic to penicillin."


def agreeable(_):
    return "It depends."


def calls(asked):
    return asked.speaker.model.calls


def test_notes_and_instructions_go_into_every_turn_until_deleted():
    asked = advisor(agreeable)
    *_, listed, _, _ = talk(
        asked, ALLERGY, "Always answer in verse.", "Q1?", "Q2?", "/notes", "/forget 1", "Q3?"
    )
    assert "1. (note) I am allergic to penicillin.\n2. (instruction) Always" in listed.answer
    prompts = ["\n".join(call.turns) for call in calls(asked)]
    assert ["penicillin" in prompt for prompt in prompts] == [True, True, False]
    assert all("in verse" in prompt for prompt in prompts)


def test_a_note_with_a_question_is_kept_and_answered():
    (result,) = talk(advisor(agreeable), f"{ALLERGY} Can I take cefalexin?")
    assert (result.answer, len(result.notes)) == ("It depends.", 1)


def test_an_unclear_deletion_deletes_nothing():
    notes = ["Remember that I take aspirin", "Remember that I take digoxin"]
    *_, vague, absent, listed = talk(advisor([]), *notes, "/forget take", "/forget 0", "/notes")
    assert vague.error.kind == absent.error.kind == "bad_input"
    assert len(listed.notes) == 2


def test_two_people_on_one_advisor_share_nothing():
    asked = advisor(agreeable)
    talk(asked, ALLERGY, "My question?")
    talk(asked, "Another's question?")
    assert calls(asked)[-1].turns == ["Another's question?"]


def test_stored_notes_are_private_last_and_leave_the_disk_when_deleted(tmp_path):
    path = tmp_path / "new" / "notes.json"
    talk(Conversation(advisor([]), notebook=Notebook(path)), ALLERGY)
    assert {stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()} == {0o600}
    later = Conversation(asked := advisor(agreeable), notebook=Notebook(path))
    talk(later, "Q?", "Forget that I am allergic to penicillin")
    assert "penicillin" in calls(asked)[0].turns[0]
    assert not any("penicillin" in file.read_text() for file in path.parent.iterdir())


def test_another_file_is_never_overwritten_with_notes(tmp_path):
    (path := tmp_path / "chart.json").write_text('{"name": "Okafor"}')
    (result,) = talk(Conversation(advisor([]), notebook=Notebook(path)), ALLERGY)
    assert result.error.kind == "bad_input"
    assert "Okafor" not in str(result.error)
    assert path.read_text() == '{"name": "Okafor"}'


def chart(path, patient):
    resources = [
        {"resourceType": "Patient", "id": patient, "name": [{"family": patient}]},
        {
            "resourceType": "Condition",
            "subject": {"reference": f"Patient/{patient}"},
            "code": {"text": "Gout"},
            "recordedDate": "2020-01-02",
        },
    ]
    entries = [{"resource": resource} for resource in resources]
    path.write_text(json.dumps({"resourceType": "Bundle", "entry": entries}))
    return path


def test_nothing_relevant_says_what_was_not_seen(tmp_path):
    (folder := tmp_path / "record").mkdir()
    chart(folder / "chart.json", "Adeyemi")
    (folder / "scan.pdf").write_text("damaged")
    (result,) = talk(advisor(agreeable, word_library(folder)), "Any tulips?")
    assert result.status == "nothing_relevant"
    assert "may still be in the chart" in result.notices[0]
    assert "1 file could not be read" in result.notices[1]


def test_a_note_survives_pasted_spaces_and_an_editors_byte_order_mark(tmp_path):
    notebook = Notebook(path := tmp_path / "notes.json")
    conversation = Conversation(advisor(agreeable), notebook=notebook)
    talk(conversation, "Remember\xa0that\xa0I take warfarin.")
    path.write_text(path.read_text(), encoding="utf-8-sig")
    assert [note.text for note in conversation.notes] == ["I take warfarin."]


def test_notes_and_turns_never_reach_another_patient(tmp_path):
    notebook, path = Notebook(tmp_path / "notes.json"), chart(tmp_path / "chart.json", "Adeyemi")
    first = Conversation(asked := advisor(agreeable, word_library(path)), notebook=notebook)
    talk(first, ALLERGY, "When did gout begin, given the divorce?")
    chart(path, "Brown")
    (replaced,) = talk(first, "Any gout?")
    assert "patient has changed" in replaced.notices[0]
    (prompt,) = calls(asked)[-1].turns
    assert not any(word in prompt for word in ("penicillin", "divorce", "Adeyemi"))
    for library in (None, word_library(write_files(tmp_path / "guides", GUIDES))):
        (listed,) = talk(Conversation(advisor([], library), notebook=notebook), "/notes")
        assert not listed.notes
        assert "1 note for another" in listed.answer
    chart(path, "Adeyemi")
    assert len(talk(first, "/notes")[0].notes) == 1


def test_whole_old_turns_are_dropped_and_named_but_never_notes():
    asked = advisor(agreeable, window=80)
    questions = [f"Question{n} has these six words here?" for n in range(14)]
    _, *results = talk(asked, ALLERGY, *questions)
    gone = []
    for result, call in zip(results, calls(asked), strict=True):
        gone += result.dropped
        assert bool(result.dropped) == any("no longer sees" in n for n in result.notices)
        standing, *turns = call.turns
        assert "penicillin" in standing
        assert turns[::2] == questions[len(gone) : result.turn + 1]
        assert set(turns[1::2]) <= {"It depends."}
    assert gone == list(range(len(gone)))
    assert len(gone) > 5


def test_a_follow_up_keeps_its_subject_when_that_turn_is_dropped(tmp_path):
    library = word_library(write_files(tmp_path, GUIDES))
    asked = advisor(["Well. " * 200, "Yes."], library, window=150)
    _, second = talk(asked, "How is metformin taken?", "Is it safe?")
    assert (second.dropped, [hit.file for hit in second.sources]) == ((0,), ["diabetes.md"])


@pytest.mark.parametrize(
    "bad", ["word " * 99, "x" * 100_001, "Fail?", "/nonsense", "\udcb5g", "\0W\0h\0y"], ids=range(6)
)
def test_a_turn_that_fails_costs_no_earlier_one(bad):
    asked = advisor(lambda call: ItemError("No.") if call.last == "Fail?" else "Yes.", window=50)
    _, failed, last = talk(asked, "One?", bad, "Two?")
    assert failed.error
    assert (calls(asked)[-1].turns, last.turn) == (["One?", "Yes.", "Two?"], 1)


def test_a_cancelled_turn_is_forgotten():
    conversation = Conversation(asked := advisor(agreeable))

    async def scenario():
        task = asyncio.create_task(
            conversation.say("One?", lambda event: isinstance(event, Words) and task.cancel())
        )
        with pytest.raises(asyncio.CancelledError):
            await task
        await conversation.say("Two?")

    asyncio.run(scenario())
    assert calls(asked)[-1].turns == ["Two?"]


def test_urgent_advice_comes_first_also_without_an_answer(tmp_path):
    library = word_library(write_files(tmp_path, GUIDES))
    for asked in (advisor(agreeable), advisor([ItemError("No.")]), advisor([], library)):
        events = []
        (result,) = talk(asked, "I have crushing chest pain", listen=events.append)
        assert events[0] == result.urgent
        assert result.to_dict()["answer"].startswith("Seek urgent care")


@pytest.mark.parametrize(
    ("messages", "options"),
    [(["Dose of X?"], {"twice": True}), (["Dose of X?", "/again"], {})],
    ids=["twice", "again"],
)
def test_asking_twice_shows_the_disagreement(messages, options):
    said = "Rest helps the joint. Give allopurinol {} mg daily."
    asked = advisor([said.format(100), said.format(300)])
    result = talk(asked, *messages, **options)[-1]
    first, second = calls(asked)
    assert first.prompt == second.prompt
    assert (first.sampling.temperature, second.sampling.temperature) == (0, 1)
    assert result.answer == said.format(100)
    assert result.comparison.outcome == "disagree"
    ours, _ = result.to_dict()["comparison"]["differences"]
    assert (ours["text"], ours["instead"]) == (
        "Give allopurinol 100 mg daily.",
        "Give allopurinol 300 mg daily.",
    )


def test_yes_and_no_disagree():
    replies = ["Yes, naproxen treats gout.", "No. Naproxen treats gout."]
    (result,) = talk(advisor(replies), "Can I take naproxen?", twice=True)
    assert (result.comparison.outcome, result.comparison.clashes) == ("disagree", [("Yes,", "No.")])


def test_a_repeated_question_is_compared_but_a_repeated_follow_up_is_not():
    replies = [f"Give allopurinol {dose} mg daily." for dose in (100, 200, 300, 400)]
    results = talk(advisor(replies), "How is gout treated?", "Why?", "how is gout treated?", "Why?")
    assert [bool(result.comparison) for result in results] == [False, False, True, False]
    assert results[2].comparison.other == replies[0]


def test_the_other_answer_is_marked_too(tmp_path):
    library = word_library(write_files(tmp_path, GUIDES))
    replies = [f"Allopurinol is started at {dose} mg daily [1]." for dose in (100, 900)]
    (result,) = talk(advisor(replies, library), "How is gout treated?", twice=True)
    assert result.comparison.other == "[[CONTRADICTED: Allopurinol is started at 900 mg daily.]]"


def test_style_is_a_system_turn_that_keeps_the_askers_language():
    asked = advisor(agreeable)
    talk(Conversation(asked, Style(audience="patient", length="brief")), "¿Qué es la gota?")
    talk(Conversation(asked, Style(language="Polish")), "What is gout?")
    (styled, question), (named, _) = (call.turns for call in calls(asked))
    assert all(words in styled for words in ("a patient", "three sentences", "language of the"))
    assert (question, named) == ("¿Qué es la gota?", "Answer in Polish.")


@pytest.mark.parametrize("name", ["ensemble-refinement", "experts", "retrieval"])
def test_a_strategy_streams_only_its_last_reply(name, tmp_path):
    count = iter(range(999))
    library = word_library(write_files(tmp_path, GUIDES))
    asked = advisor(lambda _: f"Answer: A. This is reply {next(count)}.", library)
    strategy = partial(READY[name], samples=1) if name.startswith("ens") else READY[name]
    events = []
    (result,) = talk(replace(asked, strategy=strategy), "What is gout?", listen=events.append)
    assert len(calls(asked)) > 1
    assert result.reply == f"Answer: A. This is reply {next(count) - 1}."
    assert "".join(event.text for event in events if isinstance(event, Words)) == result.reply


def test_a_picture_stays_with_its_turn_and_is_never_left_out():
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "PNG")
    picture = decode_picture(file.getvalue(), "scan")
    conversation = Conversation(asked := advisor(agreeable), Style(tone="warm"))
    talk(conversation, "What is this?", pictures=[picture])
    talk(conversation, "Which side?")
    assert calls(asked)[-1].prompt.pictures_by_turn() == [[], [picture], [], []]
    (blind,) = talk(advisor([], blind="It can't see."), "What is this?", pictures=[picture])
    assert (blind.error.kind, str(blind.error)) == ("bad_input", "It can't see.")


def test_a_servers_own_limit_on_replies_is_mistaken_for_its_window_only_once():
    capped = advisor(lambda _: Reply("Rest and", "length", tokens=100, prompt_tokens=1000))
    results = talk(capped, *(f"What helps case {n}?" for n in range(4)))
    assert [result.dropped for result in results] == [(), (0,), (), ()]
