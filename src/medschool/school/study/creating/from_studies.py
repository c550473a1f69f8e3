"""A source from the answers that people wrote in a `write` study."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from medschool.data.question import Message
from medschool.errors import InputError
from medschool.school.study.creating.offers import Entry, Offer
from medschool.school.study.records import Answer, Source
from medschool.school.study.storage import Study


def read_written(path: Path) -> Offer:
    with Study(path) as study:
        if study.design.rubric.kind != "write":
            raise InputError(
                f"{path} is a study in which people rate, so it has no answers of its own. "
                "Name the runs or files that it was made from."
            )
        contents, folder = study.contents(), study.folder
    written = defaultdict(list)
    for rating in contents.ratings:
        turns = (Message("assistant", rating.response.written),)
        written[rating.item.case].append(Answer(turns, author=contents.raters[rating.rater]))
    entries = []
    for number, case in enumerate(contents.cases):
        entry = Entry(case.dataset, case.label, case.label, case.turns, case.context)
        entries += [
            replace(entry, answer=answer, state="answered", authors=(answer.author or "",))
            for answer in written[number]
        ] or [entry]
    return Offer(Source(folder.resolve().name, origin=str(path)), entries)
