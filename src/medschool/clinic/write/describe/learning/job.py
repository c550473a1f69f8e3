"""`medschool.write.learn`: from a user's arguments to a folder that `describe` takes as MODEL."""

from collections.abc import Sequence

from medschool.clinic.write.describe.facts import Facts, Record
from medschool.clinic.write.describe.learning.course import Course, inputs_for
from medschool.clinic.write.describe.learning.options import Options
from medschool.clinic.write.describe.learning.recombining import usual_order
from medschool.clinic.write.describe.learning.results import (
    JOB,
    READER,
    TEMPLATES,
    Learned,
    find_learned,
)
from medschool.clinic.write.describe.records import read_records, refuse_unknown
from medschool.clinic.write.describe.templates import read_templates
from medschool.data.sources import Source
from medschool.data.tables import read_text
from medschool.errors import InputError, Interrupted, MedschoolError
from medschool.models.locate import ModelSpec, locate
from medschool.models.profile import library_unused
from medschool.runs.folder import RunFolder, hashed
from medschool.runs.options import validated
from medschool.runs.progress import Reporter

FEWEST_LABELLED = 10
"""So that `tune` has one to hold out."""
# Not `rounds`, which a later call may raise.
_SETTINGS = {"rows", "drafts", "recombine", "epochs", "learning_rate", "seed"}


def learn(
    model: Source,
    file: Source,
    *,
    out: Source,
    unlabelled: Source | None = None,
    text: str = "text",
    templates: Source | None = None,
    ignore: Sequence[str] | None = None,
    rounds: int = 3,
    rows: int = 256,
    drafts: int = 2,
    recombine: bool = True,
    epochs: float | None = None,
    learning_rate: float | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    progress: bool = True,
) -> Learned:
    """Teach `model` to describe rows like those of `file`, some of which have a good text.

    The keywords are the options of `medschool write learn`, which docs/write-describe.md describes.
    The same call resumes a run that stopped, and one with more `rounds` adds to it.

    Raises `InputError` for bad input, `RefusedError` if `out` holds other work, and
    `MedschoolError` for any other failure.
    """
    options, reporter = validated(Options, locals()), Reporter(progress)
    labelled, inputs = _read(options, reporter)
    sentences = read_templates(own := options.templates and options.templates.expanduser())
    if find_learned(model):
        raise InputError("MODEL is the model to start from. Name this folder as --out to go on.")
    spec = (located := locate(model)).spec
    if located.library:
        reporter.say(f"Note: {library_unused('write learn')}")
    if not isinstance(spec, ModelSpec):
        raise InputError("A server's model can't be tuned from here. Give its folder or Hub id.")

    from medschool.models import hardware  # imports torch, which bad input need not wait for

    options.device = hardware.choose_device(options.device)
    dtype = hardware.choose_dtype(spec.wanted_dtype(options.dtype), options.device)
    settings = options.model_dump(include=_SETTINGS) | {
        "model": spec.identity,
        "dtype": dtype,
        "labelled": hashed([(record.facts, record.text) for record in labelled]),
        "templates": hashed(list(sentences.own.items())),
        "unlabelled": hashed(inputs),
    }
    with RunFolder(options.out.expanduser(), JOB, settings, ("writer-*", READER)) as folder:
        folder.write(TEMPLATES, [read_text(own) if own else ""])
        learned = Learned(
            folder=folder.path,
            labelled=len(labelled),
            unlabelled=len(inputs),
            text=options.text,
            ignore=list(options.ignore or ()),
            names=usual_order([*(record.facts for record in labelled), *inputs]),
            longest=max(len(record.text.encode()) for record in labelled),
            rounds=folder.record.get("result", {}).get("rounds", []),
        )
        course = Course(options, labelled, inputs, sentences, learned, folder, dtype, reporter)
        try:
            course.run(model)
        except KeyboardInterrupt as error:
            learned.incomplete = "The same command continues it."
            raise Interrupted(learned) from error
        except MedschoolError as error:
            learned.incomplete = str(error)
            error.result = learned if learned.rounds else None  # it may be one of `tune`'s
            raise
    return learned


def _read(options: Options, reporter: Reporter) -> tuple[list[Record], list[Facts]]:
    """The labelled rows, and the distinct unlabelled ones."""
    paths, ignore = filter(None, (options.file, options.unlabelled)), options.ignore or ()
    files = [read_records(path.expanduser(), options.text, ignore) for path in paths]
    refuse_unknown(ignore, *files)
    for note in (note for file in files for note in file.notes):
        reporter.say(f"Note: {note}")
    rows = [row for file in files for row in file.rows]
    labelled = [row for row in rows if row.text]
    if (distinct := len({row.facts for row in labelled})) < FEWEST_LABELLED:
        raise InputError(
            f"{options.file} has {distinct} different rows with a description in the column "
            f"{options.text}. Name that column with --text, and fill it in for at least "
            f"{FEWEST_LABELLED} rows: a few hundred are better."
        )
    inputs = list(dict.fromkeys(row.facts for row in rows if not row.text))
    if options.rounds and not next(inputs_for(options, labelled, inputs), None):
        raise InputError(
            "There are no rows to practise on. Add some without a description, or give a file of "
            "them as --unlabelled."
        )
    return labelled, inputs
