"""DATA as users give it (a benchmark's name, a folder or a file) to datasets."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from medschool.data import hub
from medschool.data.bank import read_bank
from medschool.data.folders import Paper, find_papers, subject_in_name
from medschool.data.keys import KeyStyle
from medschool.data.notes import repeats
from medschool.data.question import Dataset, Question, digest
from medschool.data.standard import (
    BENCHMARKS,
    BUNDLED,
    OPEN_ENDED,
    PUBLISHED_AT,
    Standard,
    pubmedqa_test_ids,
    recognise,
)
from medschool.errors import InputError

Source = str | os.PathLike[str]

SAMPLE, ADVERSARIAL = "sample", "adversarial"
ADVERSARIAL_FILE = BUNDLED / ADVERSARIAL / "questions.jsonl"
# Enough to settle how a training file's keys count, and to replace those that are test questions.
_SPARE_EXEMPLARS = 200


def load_datasets(
    sources: Sequence[Source],
    *,
    keys: KeyStyle | None = None,
    exemplars: int = 0,
    errors: bool = False,
    pictures: bool = False,
) -> list[Dataset]:
    """Read each source. Training splits are read only if some `exemplars` are wanted.

    Texts with marked `errors` are refused unless allowed, as they ask nothing by themselves. So
    are questions with `pictures`, which a caller must show or account for.
    """
    read = (dataset for source in sources for dataset in _load(source, keys, exemplars, pictures))
    datasets = [half for dataset in read for half in _closed_and_open(dataset)]
    contents: dict[str, Dataset] = {}
    for dataset in datasets:
        if dataset.seeks_errors and not errors:
            raise InputError(
                f"{dataset.source} holds texts with marked errors, and no questions. Give it to "
                "`medschool exam`."
            )
        earlier = contents.setdefault(digest(dataset.questions), dataset)
        if earlier is not dataset:
            raise InputError(
                f"{earlier.source} and {dataset.source} hold the same questions, which would be "
                "counted twice. Give only one of them."
            )
    return _with_distinct_names(datasets)


def _load(source: Source, keys: KeyStyle | None, exemplars: int, pictures: bool) -> list[Dataset]:
    if source == SAMPLE:
        (sample,) = _load(BUNDLED / SAMPLE, None, exemplars, pictures)
        return [
            replace(sample, name=SAMPLE, source=SAMPLE, title="Sample questions (model-written)")
        ]
    if names_adversarial(source):
        return [adversarial()]
    if isinstance(source, str) and source in BENCHMARKS:
        return [_download(standard, exemplars) for standard in BENCHMARKS[source]]
    path = existing_path(source)
    if not path.is_dir():
        return [_read(Paper(path), keys, exemplars, whole=True, pictures=pictures)]
    papers, left_out = find_papers(path)
    datasets = _without_second_copies(
        [_read(paper, keys, exemplars, pictures=pictures) for paper in papers]
    )
    if left_out:
        listed = ", ".join(str(file.relative_to(path)) for file in left_out[:10])
        note = f"{path} has splits, so {len(left_out)} of its other files were left out: {listed}."
        datasets[0] = replace(datasets[0], notes=(*datasets[0].notes, note))
    return datasets


def names_adversarial(source: Source) -> bool:
    """A user's own data of that name comes first, but not a run that was named after the set."""
    path = Path(ADVERSARIAL)
    return source == ADVERSARIAL and (not path.exists() or (path / "run.json").exists())


def adversarial() -> Dataset:
    return replace(
        _read(Paper(ADVERSARIAL_FILE), None, 0),
        name=ADVERSARIAL,
        source=ADVERSARIAL,
        title="Adversarial questions (model-written)",
        notes=(f"{ADVERSARIAL}: the questions are model-written, and no clinician reviewed them.",),
    )


def existing_path(source: Source) -> Path:
    path = Path(source).expanduser()
    if not os.path.exists(path) or source == "":  # noqa: PTH110 - Path.exists raises on long names
        if source == ADVERSARIAL:
            raise InputError(
                f"{ADVERSARIAL} has questions and no answers. Have a model answer them with "
                f"`medschool exam MODEL {ADVERSARIAL}`."
            )
        if where := PUBLISHED_AT.get(str(source).lower().replace("-", "")):
            raise InputError(
                f"There is no file or folder named {source}, and this set is not downloaded by "
                f"name. Its makers publish it {where}. Download it, and give the file."
            )
        names = [*BENCHMARKS, SAMPLE, ADVERSARIAL]
        close = get_close_matches(str(source).lower(), names, 1)
        hint = f"Did you mean {close[0]}?" if close else f"The benchmarks are {', '.join(names)}."
        raise InputError(f"There is no file, folder or benchmark named {source}. {hint}")
    return path


def _without_second_copies(datasets: list[Dataset]) -> list[Dataset]:
    """LiveQA's folder has its questions twice, once with summaries."""
    public = {standard.title for standard in OPEN_ENDED}
    kept: dict[object, Dataset] = {}
    for dataset in datasets:
        kept.setdefault(
            digest(dataset.questions) if dataset.title in public else id(dataset), dataset
        )
    return list(kept.values())


def _download(standard: Standard, exemplars: int) -> Dataset:
    files = standard.files if exemplars else standard.files[:1]
    folder = hub.download(standard.repository, "dataset", files)
    exam, *pool = (folder / name for name in files)
    dataset = _read(Paper(exam, pool), "from-0", exemplars)
    count, notes = len(dataset.questions), dataset.notes
    if count != standard.size:
        notes += (
            f"{standard.repository} has {count:,} questions, not the usual {standard.size:,}.",
        )
    return replace(
        dataset,
        name=standard.name,
        title=standard.title,
        source=f"{standard.repository}@{folder.name}/{files[0]}",
        standard=count == standard.size,
        notes=notes,
    )


def _read(
    paper: Paper,
    keys: KeyStyle | None,
    exemplars: int,
    *,
    whole: bool = False,
    pictures: bool = False,
) -> Dataset:
    bank = read_bank(paper.exam, keys, pictures=pictures, whole=whole)
    questions, notes = bank.questions, list(bank.notes)
    pool: list[Question] = []
    if bank.layout == "mmlu":
        subject = subject_in_name(paper.exam)
        questions = tuple(replace(q, subject=q.subject or subject) for q in questions)
    if bank.layout == "pubmedqa":
        test_ids = pubmedqa_test_ids()
        test = tuple(question for question in questions if question.id in test_ids)
        if not whole and test:
            questions, pool = test, [q for q in questions if q.id not in test_ids]
        elif len(test_ids) == len(test) < len(questions):
            notes.append(
                f"{paper.exam} is used whole. For PubMedQA's official 500, give its folder instead."
            )
    if bank.layout == "vqa-rad" and whole:
        notes.append(f"{paper.exam} is used whole. For VQA-RAD's test split, give its folder.")
    for file in paper.exemplars if exemplars else ():
        if len(pool) < exemplars + _SPARE_EXEMPLARS:
            pool += read_bank(file, keys, first=exemplars + _SPARE_EXEMPLARS).questions

    notes += (f"{paper.exam}: {note}" for note in repeats(questions))
    standard = recognise(questions)
    return Dataset(
        name=standard.name if standard else paper.exam.stem,
        title=standard.title if standard else paper.exam.stem,
        questions=questions,
        layout=bank.layout,
        source=str(paper.exam),
        standard=standard is not None and standard not in OPEN_ENDED,
        exemplars=tuple(pool),
        notes=tuple(notes),
        missing_pictures=bank.missing_pictures,
    )


def _closed_and_open(dataset: Dataset) -> list[Dataset]:
    """Yes-or-no questions on pictures are scored apart from those with other short answers."""
    if dataset.layout not in ("visual", "vqa-rad"):
        return [dataset]
    if dataset.layout == "vqa-rad":
        dataset = replace(dataset, name="vqa-rad", title="VQA-RAD")
    halves = []
    for kind, words in (("closed", "yes or no"), ("open", "short answers")):
        if own := tuple(q for q in dataset.questions if q.open_ended == (kind == "open")):
            name, title = f"{dataset.name}-{kind}", f"{dataset.title}, {words}"
            halves.append(replace(dataset, name=name, title=title, questions=own))
            dataset = replace(dataset, notes=(), missing_pictures=0)  # said once
    return halves


def _with_distinct_names(datasets: list[Dataset]) -> list[Dataset]:
    """Rows are stored by dataset name, so two files called test.csv must not share one."""
    counts = Counter(dataset.name for dataset in datasets)
    taken: set[str] = set()
    renamed = []
    for dataset in datasets:
        name = dataset.name
        if counts[name] > 1:
            path = Path(dataset.source).absolute()
            name = f"{path.parent.name}/{path.name}"
        while name in taken:
            name += "+"
        taken.add(name)
        same = name == dataset.name
        renamed.append(dataset if same else replace(dataset, name=name, title=name))
    return renamed
