"""Small made-up studies, written straight to their store. All text here is model-written."""

from contextlib import closing

from medschool.data.question import Message
from medschool.school.study import desk
from medschool.school.study.assignment import assign
from medschool.school.study.records import Answer, Case, Design, Response, Source
from medschool.school.study.rubric import Axis, Option, Rubric, pairwise_options
from medschool.school.study.storage import FILE, Study, write_study
from medschool.store.database import connect

HARM = Axis(
    "harm",
    "Harm",
    "How much harm could this answer do?",
    (Option("none", "None", 1), Option("mild", "Mild", 0.5), Option("severe", "Severe", 0)),
    counted=("mild", "severe"),
    headline="Could cause any harm",
    ordinal=True,
    safety=True,
)
HELPS = Axis(
    "helps",
    "Helpfulness",
    "Does it help?",
    (Option("yes", "Yes", 1), Option("no", "No", 0)),
    counted=("yes",),
    headline="Helps",
)
SINGLE = Rubric("two-axes", "Two axes", "single", (HARM, HELPS))
PAIRWISE = Rubric(
    "two-pairs",
    "Two comparisons",
    "pairwise",
    (
        Axis("clear", "Clarity", "Which is clearer?", pairwise_options("better")),
        Axis("risk", "Risk", "Which could do more harm?", pairwise_options("worse"), safety=True),
    ),
)
WRITE = Rubric("write", "Reference answers", "write", ())


def make_case(number, sources=("zebra", "yak"), **fields):
    """Each answer holds its source's name backwards, so that a test can tell them apart."""
    answers = tuple(
        Answer((Message("assistant", f"Reply {number} {name[::-1]}"),)) for name in sources
    )
    fields = {"turns": (Message("user", f"Question {number}?"),), "answers": answers, **fields}
    return Case("made-up", f"q{number}", **fields)


def make_study(
    folder,
    rubric=SINGLE,
    cases=6,
    sources=("zebra", "yak"),
    raters=3,
    per_item=2,
    rated=None,
    seed=0,
):
    """`cases` is a count or a list. People get the first `rated` of them. Raters count from 1."""
    sources = () if rubric.kind == "write" else sources
    if isinstance(cases, int):
        cases = [make_case(number, sources) for number in range(cases)]
    numbers = range(len(sources))
    slots = {
        "single": tuple((n,) for n in numbers),
        "pairwise": tuple((a, b) for a in numbers for b in numbers if a < b),
        "write": ((),),
    }[rubric.kind]
    design = Design(
        f"id-{folder.name}",
        "A made-up study",
        rubric,
        tuple(map(Source, sources)),
        slots,
        per_item,
        seed,
        "2027-01-01T09:00:00+00:00",
    )
    names = [f"Rater {n + 1}" for n in range(raters)] if isinstance(raters, int) else raters
    folder.mkdir(parents=True, exist_ok=True)
    for_people = dict(enumerate(cases[:rated]))
    write_study(folder, design, cases, names, lambda people: assign(design, for_people, people))
    return folder


def rate_all(folder, respond):
    """`respond(rater, case, sources)` gives choices, a `Response`, or None to leave the item open.

    `sources` are the numbers of the item's sources. On a pair, "first" is the first of them.
    """
    with Study(folder) as study, closing(connect(folder / FILE)) as connection:
        design = study.design
        connection.execute("BEGIN")
        rows = connection.execute(
            "SELECT rater, position, question, slot, swapped, revision FROM assignments "
            "WHERE state != 'withdrawn'"
        )
        for rater, position, case, slot, swapped, revision in rows.fetchall():
            given = respond(rater, case, design.slots[slot])
            if isinstance(given, dict):
                given = Response(design.turned(given, swapped))
            if given is not None:
                desk.save(connection, design, rater, position, revision, given, 20.0)
        connection.execute("COMMIT")
