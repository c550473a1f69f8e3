"""Questions with pictures: whether they are shown, and the scores with and without."""

import asyncio
import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

from medschool.data.pictures import Picture, read_picture
from medschool.data.question import PictureFile, Question
from medschool.errors import InputError, ItemError
from medschool.reasoning.candidate import Candidate
from medschool.school.exam.scores import Marked, Score, plain_score

_PREVIEW_SIDE = 512
# More would make answers.html too slow to open.
_PREVIEW_CHARACTERS = 20_000_000


async def why_unseen(candidate: Candidate) -> str | None:
    """A team is shown the pictures only if all of it sees, or a row's answer might be either."""
    for sitter in (candidate, *candidate.members.values()):
        if reason := await sitter.model.blindness():
            return reason
        if not sitter.steps.prompter.chat:
            return "Pictures are shown only in a chat, and this prompt is plain text."
    return None


async def with_its_pictures(question: Question) -> Question:
    pictures = [await asyncio.to_thread(_read, file) for file in question.picture_files]
    return replace(question, pictures=tuple(pictures))


def _read(file: PictureFile) -> Picture:
    try:
        picture = read_picture(file.path)
    except InputError as error:
        raise ItemError(str(error)) from error
    if picture.digest != file.digest:
        raise ItemError(f"{file.path} has changed since the exam began. Restore it.")
    return picture


@dataclass(frozen=True)
class Group:
    questions: int
    score: Score | None
    """None if there are no questions, or they want long answers."""


@dataclass(frozen=True)
class ByPicture:
    """A dataset's questions, by what the model had before it."""

    seen: Group
    unseen: Group
    without: Group
    """Those that have no picture."""

    @property
    def scored(self) -> list[tuple[str, Score]]:
        named = {"picture seen": self.seen, "picture not seen": self.unseen}
        named["has no picture"] = self.without
        return [(name, group.score) for name, group in named.items() if group.score]


def by_picture(marked: Marked) -> ByPicture:
    def group(seen: bool | None) -> Group:
        own = [(question, row) for question, row in marked if row.picture_seen is seen]
        scored = own and all(row.correct is not None for _, row in own)
        return Group(len(own), plain_score(own) if scored else None)

    return ByPicture(group(True), group(False), group(None))


class Previews:
    """Small copies for a page, while there is room."""

    def __init__(self) -> None:
        self._room = _PREVIEW_CHARACTERS
        self._made: dict[str, str] = {}

    def __call__(self, files: Sequence[PictureFile]) -> list[tuple[str, str]]:
        """Each one's name, and a `data:` address or else nothing."""
        return [(file.path.name, self._address(file) if self._room > 0 else "") for file in files]

    def _address(self, file: PictureFile) -> str:
        if file.digest not in self._made:
            try:
                image = _read(file).pixels()
            except ItemError:
                return ""
            image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
            image.save(saved := io.BytesIO(), "JPEG", quality=80)
            encoded = base64.b64encode(saved.getvalue()).decode()
            self._made[file.digest] = f"data:image/jpeg;base64,{encoded}"
        self._room -= len(self._made[file.digest])
        return self._made[file.digest]
