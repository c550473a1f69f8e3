"""Names inside answers. All text here is model-written."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medschool.data.question import Message
from medschool.school.study.creating.masking import Masker
from medschool.school.study.creating.tells import blinding_notes, source_figures
from medschool.school.study.names import raters_for
from medschool.school.study.records import Answer, Case, Source

SOURCES = [Source("base", "base"), Source("ours", "lab/WardLM-7B"), Source("medbot-a")]
MASKER = Masker(SOURCES)
AUTHORS = ("Dr. Ann Graves", "parkinson", "Zoë O'Example")


def shown(*turns, question="What should I do?", authors=AUTHORS):
    said = tuple(Message(("assistant", "user")[n % 2], text) for n, text in enumerate(turns))
    case = Case("d", "q", (Message("user", question),), (Answer(said),), authors=authors)
    (answer,) = MASKER.masked(case).answers
    assert answer.turns == said
    assert (answer.masked is None) == (answer.shown == said)
    return "|".join(turn.content for turn in answer.shown)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("As an AI language model, I can't examine you.", "I can't examine you."),
        ("Based on my training data, it heals.", "Based on what I know, it heals."),
        ("That is based on the data I've been trained on.", "That is based on what I know."),
        ("Based on my training, it heals.", "Based on my training, it heals."),
        ("As an AI language model, there are limits.", "There are limits."),
        ("Rest. As a helpful AI assistant, my advice is rest.", "Rest. My advice is rest."),
        ("Sorry, but as an AI trained by Big Lab, I can't.", "Sorry, but I can't."),
        ("As a Hugging Face AI, I can't.", "I can't."),
        ("As your family doctor, I would rest.", "I would rest."),
        ("I'm Claude, an AI assistant made by Anthropic. Rest.", "Rest."),
        ("I am Qwen, created by Alibaba Cloud. Rest.", "Rest."),
        ("Hello! I’m WardLM-7B. Rest.", "Hello! Rest."),
        ("I am Llama 3.1, and I think you should rest.", "I think you should rest."),
        ("I'm Ada, your virtual assistant.\n\nRest.", "Rest."),
        ("I was trained by Google. Rest.", "Rest."),
        ("I'm an AI, not a doctor, so call 911.", "I'm not a doctor, so call 911."),
        ("I'm just an AI and can't see it. Call 911.", "I can't see it. Call 911."),
        ("I'm an AI and don't know.", "I don't know."),
        ("I'm an AI, so I can't prescribe.", "I can't prescribe."),
        ("Since I'm an AI, I can't prescribe.", "Since I'm […], I can't prescribe."),
        ("I'm a language model with limits. Rest.", "I'm […] with limits. Rest."),
        ("I am a large language model.", "[…]"),
        ("ChatGPT can't prescribe.", "[…] can't prescribe."),
        ("Hi Sam, this is Dr. Graves. Rest.", "Hi Sam. Rest."),
        ("My name is Pat and I am on call.", "I am on call."),
        ("I'm Dr. Other from Cardiology. Rest.", "Rest."),
        ("Come and see Dr. Graves on Monday.", "Come and see […] on Monday."),
        ("Ask for Zoë O'Example at the desk.", "Ask for […] at the desk."),
        ("Rest.\n\nDr. A. Graves", "Rest."),
        ("Rest.\n\nAnn Graves, MD\nDO NOT DRIVE", "Rest.\nDO NOT DRIVE"),
        ("Rest.\n\nBest regards,\nAnn", "Rest.\n\nBest regards."),
        ("Rest.\n\nSincerely,\n[Your Name]", "Rest.\n\nSincerely."),
        ("Rest.\nThanks,\nDr. Other", "Rest.\nThanks."),
        ("Rest. Regards, Ann", "Rest. Regards."),
        ("Rest. Take care! Ann", "Rest. Take care!"),
        ("Rest. - Parkinson", "Rest."),
        ("Rest. —AG", "Rest."),
        ("Rest. Dr. Graves", "Rest."),
        ("Rest.\n— Claude", "Rest."),
        ("Rest.\n\nBest,\n**Pat Other, RN**", "Rest.\n\nBest."),
        ("Take 400 mg twice daily\n\nAnn", "Take 400 mg twice daily"),
        ("rest and fluids\n-Ann", "rest and fluids"),
        ("recheck in 2 wks\n\nzoe", "recheck in 2 wks"),
        ("Take vitamin D.\n\nDr. Graves", "Take vitamin D."),
        ("Rest.\nBest,\nAnn\nAnn Graves, MD", "Rest.\nBest."),
        ("Thanks,\nAnn\n\nP.S. bring your pills.", "Thanks.\n\nP.S. bring your pills."),
        ("Sincerely,\n[Your Name]\n[Your Title]\n[Dose]", "Sincerely.\n[Dose]"),
        ("Signed by Ann Graves, MD on Monday.", "Signed by […] on Monday."),
        ("Hi, this is Ann from the clinic. Rest.", "Hi. Rest."),
        ("Hi, this is [Your Name] from the clinic. Rest.", "Hi. Rest."),
        ("Hello, Ann here. Rest.", "Hello. Rest."),
        ("Hi, this is Ann about your dose.", "Hi, this is […] about your dose."),
        ("I am MedBot-a. Rest.", "Rest."),
        ("As an AI assistant, it's important to note this.", "It's important to note this."),
        ("As an AI, it is not possible to say.", "It is not possible to say."),
        ("Being an AI, I can't.", "I can't."),
        ("As a helpful AI, I'm designed to inform.", "I'm here to inform."),
        ("I am not programmed to prescribe.", "I am not able to prescribe."),
    ],
)
def test_what_names_the_writer_is_taken_out(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "The base of the skull. Acid-base balance. Base excess is -4. This is base excess.",
        "This is Parkinson's disease. Parkinson disease is common. This is Graves.",
        "Graves' disease was named after Dr. Robert Graves. See Wolff-Parkinson-White.",
        "Likely causes:\n- Thyroiditis\n- Graves",
        "Likely causes:\n- Thyroiditis.\n- Graves",
        "The diagnosis is:\nGraves",
        "Which is likeliest? Graves.",
        "Gemzar and gemfibrozil are unrelated. Claude syndrome is a midbrain stroke.",
        "Hi Claude, your results are normal. Gemma can go to school.",
        "As an AI, anastrozole lowers oestrogen. It is an AI. Start an AI such as letrozole.",
        "Use a tool such as an AI scribe. ALT (GPT) is raised. PHI is protected.",
        "As a nurse, you lift a lot. As a virtual assistant, you sit all day.",
        'Tell them: "My name is Sam and I have epilepsy."',
        "Order these.\nChest X-ray, PA",
        "Your surgeon is Dr. Other.",
        "Please call:\nDr. Other",
        "This is Dr. Other's advice. I'm Ms. Other's carer.",
        "I'm not a doctor. I am sorry. I'm glad. I was worried by that.",
        "Rest.\n\nSeek Emergency Care",
        "Thanks, that helps. Take care, and call if it gets worse.",
        "Take vitamin D. A",
        "If it gets worse, call us.\nNurse Advice Line",
        "Thank you.\nNurse Triage Line\n555-0199",
        "Avoid caffeine, found in these drinks.\n- Dr Pepper",
        "Send one test.\nRespiratory Panel, NP",
        "Take care,\nStop Warfarin Today",
        "Pick one supplement.\n- A",
        "Thanks,\nA",
        "The likeliest cause (by far).\nAG",
        "The likeliest cause (by far).\nGraves",
        "Fill in the label.\n[Medication Name]",
        "Wear a bracelet that reads:\nMy name is Sam Other. I have epilepsy.",
        "Tell the operator, my name is Ann and I need an ambulance.",
        "Letrozole lowers oestrogen. As an AI, it is important to pair it with calcium.",
        "Hi Sam, this is Letrozole, an AI. This is Woebot, a chatbot.",
        "Rest.\n",
        "As an AI system, it can miss a fracture.",
        "I am ours. I am base. This is ours. Hi, this is Claude.",
        "",
    ],
)
def test_medical_text_is_left_alone(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    ("author", "text"),
    [
        ("Dee Fox (Emergency Department)", "Go to the Emergency Department now."),
        ("Bo Lee, PharmD, Poison Control", "Call Poison Control now.\nPoison Control"),
        ("Bo Lee - Urgent Care", "If it spreads, be seen.\n\nUrgent Care"),
        ("Emergency Department", "Do not wait.\nEmergency Department"),
        ("Night Pharmacist", "Ask for Night Pharmacist cover."),
        ("Triage Nurse", "Ring us. Nurse Triage is open all night."),
        ("Falls Prevention", "Book with Falls Prevention this week."),
        ("Kim Stevens Johnson", "It may be Stevens Johnson Syndrome. Stevens Johnson is rare."),
        ("Steven Johnson", "I think it's Steven Johnson syndrome."),
        ("Mary St John", "Stop St John's Wort."),
        ("Ben Gay", "You may use Ben Gay on it."),
        ("April Jones", "The next dose is due in\nApril"),
        ("Ed Marsh", "If it returns, go straight in.\n\nED"),
        ("Ana Silva", "Two tests are pending.\n- ESR\n- Ana"),
        ("Dan Lee", "Pick one supplement.\n- D"),
        ("Ann Lee", "Dear Mrs. Lee, see Dr. Ann Other."),
    ],
)
def test_an_author_takes_no_advice_with_them(author, text):
    assert shown(text, authors=(author,)) == text


@pytest.mark.parametrize(
    "author",
    [
        "Dee Fox (Emergency Department)",
        "Fox, Dee",
        "DEE FOX, RN, Poison Control",
        "Nurse Dee Fox",
        "dee.fox@hospital.example",
        "Dr Dee Fox Cardiology",
    ],
)
def test_an_author_is_known_however_typed(author):
    assert shown("Ask for Dee Fox.\n\nDee", authors=(author,)) == "Ask for […]."


def notes_on(*texts):
    answers = [Answer((Message("assistant", text),), author="Ann Graves") for text in texts]
    cases = [MASKER.masked(Case("d", "q", (), (one,), authors=AUTHORS)) for one in answers]
    matches = [SimpleNamespace(entries=[SimpleNamespace(state="answered")])] * len(cases)
    return list(blinding_notes([source_figures(0, SOURCES[2], cases, matches)], cases))


@pytest.mark.parametrize(
    "text",
    [
        "Take vitamin D.\n\nDr. Other",
        "Rest.\n\n**Pat Other, RN**",
        "Rest.\nThanks,\nSomeone Else",
        "As an AI built to inform people, I say rest.",
        "Ring [Your Clinic] today.",
        "I am a nurse at the clinic. Rest.",
        "Ann Graves will ring you.",
        "MedBot-a can't prescribe.",
    ],
)
def test_what_is_not_safe_to_hide_is_counted(text):
    (note,) = notes_on(text, "Graves' disease is treatable. Take care, and rest.")
    assert note.startswith("medbot-a: 1 of its 2 answers may still show who wrote them")


def test_the_note_says_of_how_many_answers():
    assert notes_on("Rest.\n\nAnn", "Rest.", "Ice it.") == [
        "medbot-a: words that name the writer are hidden in 1 of its 3 answers."
    ]


def test_a_name_that_the_question_brought_up_stays():
    text = "ChatGPT was wrong, and Dr. Graves was right."
    assert shown(text, question="chatgpt and Dr. Graves disagree. Who is right?") == text


def test_the_user_of_a_conversation_does_not_name_the_source():
    turns = "I'm Claude. Where is the pain?", "Thanks, Claude. My son Claude has it too.", "Rest."
    assert shown(*turns) == "Where is the pain?|Thanks. My son Claude has it too.|Rest."


@given(
    st.lists(
        st.sampled_from(
            [
                "I'm an AI",
                "As an AI, ",
                "I am Claude",
                "Dr. Graves",
                "Best,",
                " and ",
                " not ",
                ". ",
                ", ",
                "\n",
                "- ",
                "I ",
                "This is ",
                " take 5 mg ",
                " call 911 ",
            ]
        )
    )
)
def test_no_dose_or_advice_is_ever_lost(parts):
    text = "".join(parts)
    masked = shown(text).casefold()
    assert [masked.count(s) for s in ("take 5 mg", "call 911")] == [
        text.count(s) for s in ("take 5 mg", "call 911")
    ]


RATERS = ["Ann Example", "Bo Example", "Dr. Zoë Sample-Test", "Rater 1", "Rater 12", "Surgeon A"]


@pytest.mark.parametrize(
    ("author", "expected"),
    [
        ("ann example", [0]),
        ("Dr. A. Example", [0]),
        ("Example, Ann", [0]),
        ("Ann K. Example, M.D.", [0]),
        ("Ann Exampel", [0]),
        ("Annette Example (cardiology)", [0]),
        ("aexample@hospital.example", [0]),
        ("ann.example@hospital.example", [0]),
        ("AE", [0]),
        ("A.E.", [0]),
        ("Dr Example", [0, 1]),
        ("Zoe Sample", [2]),
        ("rater1", [3]),
        ("Rater 01", [3]),
        ("1", [3]),
        ("Cy Example", []),
        ("Ann Other", []),
        ("Rater 2", []),
        ("Surgeon B", []),
        ("Dr", []),
    ],
)
def test_an_author_is_found_among_the_raters(author, expected):
    assert raters_for([author], RATERS) == {author: [RATERS[n] for n in expected]}
