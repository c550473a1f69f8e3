"""`medschool.overlap`: from questions and a corpus to those that occur in it, and the pages."""

import time
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from importlib.metadata import version

from pydantic import BaseModel, Field

from medschool.data.keys import KeyStyle
from medschool.data.question import Dataset
from medschool.data.sources import Source, load_datasets
from medschool.errors import InputError, MedschoolError
from medschool.report.html import render
from medschool.runs.folder import RunFolder
from medschool.runs.options import flattened, folder_path, validated
from medschool.runs.progress import Reporter
from medschool.runs.sitting import see_through
from medschool.school.audit.overlap.accuracy import Marks, read_marks
from medschool.school.audit.overlap.results import OverlapResult
from medschool.school.audit.overlap.scan import CHARS, JOB, Scan
from medschool.school.audit.overlap.tally import tally


class _Options(BaseModel):
    chars: int = Field(ge=20, le=100_000)
    workers: int | None = Field(ge=1, le=1024)
    keys: KeyStyle | None


def overlap(
    *data: Source | Sequence[Source],
    corpus: Source | Sequence[Source],
    chars: int = CHARS,
    run: Source | None = None,
    keys: str | None = None,
    workers: int | None = None,
    out: Source | None = None,
    progress: bool = True,
) -> OverlapResult:
    """Find the questions whose whole stem, or `chars` characters of it, is in a corpus's document.

    `run` is an exam's folder, whose accuracy is then split by overlap. The same call resumes a scan
    that stopped. Check the result's `complete`: it is false if a file could not be read in full.

    Raises `InputError` for bad input, `RefusedError` if `out` holds another run or is in use, and
    `MedschoolError` for any other failure.
    """
    options, started = validated(_Options, locals()), time.perf_counter()
    if not (sources := flattened(data)):
        raise InputError("Name the questions to look for: a benchmark, a folder or a file.")
    roots = [folder_path(root) for root in flattened([corpus])]
    datasets = load_datasets(sources, keys=options.keys)
    marks = None if run is None else read_marks(folder_path(run), datasets)
    scan = Scan([q for dataset in datasets for q in dataset.questions], roots, options.chars)
    scan.check_corpus()
    with RunFolder(
        scan.folder() if out is None else folder_path(out), JOB, scan.settings
    ) as folder:
        sitting = _Sitting(
            scan, datasets, marks, folder, Reporter(progress), options.workers, started
        )
        return see_through(sitting, started)


@dataclass
class _Sitting:
    scan: Scan
    datasets: Sequence[Dataset]
    marks: Marks | None
    folder: RunFolder
    reporter: Reporter
    workers: int | None
    started: float

    @property
    def rows(self) -> Sized:
        return range(self.scan.files)

    def ask_missing(self, started: float) -> None:
        self.scan.run(self.folder, self.reporter, self.workers)

    def finish(self) -> OverlapResult:
        seconds = time.perf_counter() - self.started
        result = tally(self.scan, self.datasets, self.marks, self.folder.path, seconds)
        try:
            for page in "report.html", "answers.html":
                parts = render(__package__, page, result=result, version=version("medschool"))
                self.folder.write(page, parts)
        except MedschoolError as error:
            error.result = result
            raise
        return result
