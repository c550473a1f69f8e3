"""The messages are model-written."""

import pytest

from medschool.clinic.ask.commands import command_in
from medschool.clinic.ask.notebook import Note

NOTES = [Note("note", "I take warfarin."), Note("note", "My mother has gout.")]
KEPT = [
    ("Remember that I'm allergic to penicillin.", "I'm allergic to penicillin.", False),
    ("remember: eGFR is 28", "eGFR is 28", False),
    ("Please remember I weigh 61.5 kg", "I weigh 61.5 kg", False),
    ("Can you remember that my son is 4?", "my son is 4", False),
    ("Don’t forget that she is on dialysis.", "she is on dialysis.", False),
    ("Keep in mind, I'm 30 weeks pregnant", "I'm 30 weeks pregnant", False),
    ("Remember that I take aspirin. I also smoke.", "I take aspirin. I also smoke.", False),
    ("Remember that I take aspirin. Can I add ibuprofen?", "I take aspirin.", True),
    ("Remember that I have asthma, is atenolol safe?", "I have asthma", True),
    ("What helps a cough? Bear in mind I have asthma.", "I have asthma.", True),
    ("Remember that he is 80. Tell me the dose.", "he is 80.", True),
    ("Recuerda que soy diabética.", "soy diabética.", False),
    ("请记住：我对青霉素过敏", "我对青霉素过敏", False),
    ("I'd like you to remember that I am vegan.", "I am vegan.", False),
    ("I am allergic to latex. Please remember that.", "I am allergic to latex.", False),
    ("I have one kidney, remember that", "I have one kidney", False),
    ("Note for later: our formulary has no apixaban", "our formulary has no apixaban", False),
    ("Hi, remember that my INR target is 2.5 to 3.5.", "my INR target is 2.5 to 3.5.", False),
    ("/remember Bed 4 is nil by mouth", "Bed 4 is nil by mouth", False),
]
INSTRUCTIONS = [
    "From now on, give doses in mg/kg.",
    "Always answer in Spanish.",
    "Please never mention brand names",
    "Remember to name your doubts.",
    "Always use generic names.",
    "Always include the paediatric dose.",
]
QUESTIONS = [
    "I can't remember that drug's name. What treats gout?",
    "Do you remember that rash I had?",
    "Remember that drug you named?",
    "How can I remember to take my pills?",
    "Remembering names has become hard",
    "Always tired and thirsty, what could it be?",
    "Never had a vaccine. Which do I need?",
    "Forget about the rash.",
    "Forget the dose, what are the side effects?",
    "I forget that I took it and take another",
    "From now on, should I avoid grapefruit?",
    "Going forward is painful when I bend",
    "What should I keep in mind when flying?",
    "My doctor said: remember that insulin needs a fridge. Is that so?",
    "Simplify this leaflet. Gout hurts. Remember to drink water. Rest the joint.",
    "1/2 a tablet or a whole one?",
    "Show me the notes from the last admission",
]


@pytest.mark.parametrize(("message", "note", "asks"), KEPT)
def test_what_is_to_be_remembered(message, note, asks):
    assert command_in(message, NOTES) == ("remember", note, asks)


@pytest.mark.parametrize("message", INSTRUCTIONS)
def test_standing_instructions_are_kept_whole(message):
    assert command_in(message, NOTES) == ("instruct", message, False)


@pytest.mark.parametrize("message", QUESTIONS)
def test_a_question_is_no_command(message):
    assert command_in(message, NOTES) is None


@pytest.mark.parametrize(
    ("message", "name", "argument"),
    [
        ("What do you remember about me?", "notes", ""),
        ("show my notes", "notes", ""),
        ("Forget that I take warfarin.", "forget", "I take warfarin"),
        ("Please forget about the warfarin", "forget", "the warfarin"),
        ("delete note 2", "forget", "2"),
        ("Delete all my notes.", "forget", "all"),
        ("Forget everything.", "forget", "all"),
    ],
)
def test_reading_and_deleting_in_plain_words(message, name, argument):
    assert command_in(message, NOTES) == (name, argument, False)
