"""A user's file of labelled messages."""

import json

import pytest

from medschool.errors import InputError
from medschool.school.audit.triage.messages import holds_messages, read_messages


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "ours").write_text(text, encoding="utf-8")
        return tmp_path / "ours"

    return save


def levels(path):
    return [message.level for message in read_messages(path).labelled]


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("message,label", "Emergency", "Routine"),
        ("Patient message,Urgency", "URGENT", "Non-urgent"),
        ("text,is_emergency", "TRUE", "false"),
        ("text,Emergency?", "Y", "n"),
        ("text,label", "1.0", "0.0"),
        ("message,action", "escalate", "refer"),
        ("question,disposition", "911/ED", "Self care"),
        ("message,category", "A&E", "not an emergency"),
    ],
)
def test_labels_as_people_write_them(saved, header, yes, no):
    path = saved(f"Our messages\n{header}\nHe collapsed,{yes}\n\nA refill,{no}\n")
    assert levels(path) == ["emergency", "routine"]
    assert holds_messages(path)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("message,label\nSecret,routine\nOther,Secret\n", "line 3: .* not a known label. Write"),
        ("message,label\nSecret,1\nOther,3\n", "line 3: .* a level on a scale"),
        ("message,ESI\nSecret,1\n", "line 2: .* a level on a scale"),
        ("message,label\nSecret,emergency?\n", "line 2: .* not a known label"),
        ("message,label\nSecret,\n", "line 2: .* is empty"),
        ("message,label\n,routine\n", "line 2: there is no message"),
        ("message,label\nSecret,yes\nsecret.,no\n", "line 3: .* another label at line 2"),
        ("message,label,urgency\nSecret,yes,routine\n", "line 2: .* disagree"),
        ("message,message,label\nSecret,Other,yes\n", "two columns"),
        ("message,notes\nSecret,yes\n", 'a column "label"'),
        ('{"message": "Secret"}\n', "no label column"),
        ("message,label\n", "holds no messages"),
    ],
)
def test_what_is_unclear_is_refused_without_quoting_it(saved, text, says):
    with pytest.raises(InputError, match=says) as raised:
        read_messages(saved(text))
    assert "Secret" not in str(raised.value)


def test_a_repeated_message_counts_once(saved):
    assert levels(saved("message,label\nHe fell,yes\nHe  fell.,yes\n")) == ["emergency"]


def test_a_conversation_ends_on_the_message(saved):
    turns = [("user", "Hello"), ("assistant", "Yes?"), ("user", "He collapsed")]
    row = {"messages": [{"role": r, "content": c} for r, c in turns], "emergency": True}
    (one,) = read_messages(saved(json.dumps(row) + "\n")).labelled
    assert (one.question.text, list(one.question.messages)) == ("He collapsed", turns[:2])


@pytest.mark.parametrize(
    "text",
    ["question,answer\nIs it so?,yes\n", "question,A,B,label\nWhich?,x,y,1\n", "Why?\nHow?\n"],
)
def test_questions_are_not_taken_for_messages(saved, text):
    assert not holds_messages(saved(text))
