"""An open library: keeping up with its files, and searching them."""

import asyncio
import hashlib
import os
from pathlib import Path

from medschool.data.sources import Source
from medschool.errors import InputError, RefusedError
from medschool.reasoning.language import is_foreign
from medschool.reasoning.library.contents import Contents
from medschool.reasoning.library.files import UNSUPPORTED, Unread, read_files
from medschool.reasoning.library.helpers import Helpers, Reranks, Wishes
from medschool.reasoning.library.place import forget_deleted_libraries, holding, index_folder
from medschool.reasoning.library.ranking import Hit, Ranker
from medschool.reasoning.library.synonyms import glossed
from medschool.reasoning.library.vectors import stored_vectors
from medschool.reasoning.nearest import Embeds
from medschool.runs.progress import Reporter

LONGEST_QUERY = 100_000
_UNSUPPORTED_NAMED = 10


def open_library(
    path: Source,
    *,
    embedder: Source | Embeds | None = None,
    reranker: Source | Reranks | None = None,
    multilingual: bool = False,
    device: str = "auto",
    reporter: Reporter | None = None,
    several_patients: bool = False,
) -> "Library":
    """Index what is new in a folder or file, which may take minutes.

    `reporter` shows the progress, and names the files that could not be read. Charts of
    `several_patients` are refused unless asked for, as an answer would mix them.
    """
    if not os.fspath(path):
        raise InputError("Name the library: a folder or a file.")
    wishes = Wishes(embedder, reranker, multilingual, device)
    given = Path(os.path.expanduser(path))  # noqa: PTH111 - Path's raises on an unknown user
    # A link to one file keeps its own name, which says what kind of file it is.
    is_file = os.path.isfile(given)  # noqa: PTH113 - Path.is_file raises on long names
    root = given.parent.resolve() / given.name if is_file else Path(os.path.realpath(given))
    forget_deleted_libraries()
    return Library(root, wishes, reporter or Reporter(False), several_patients)


class Library:
    """Any number of threads and tasks may search at once, also during a `refresh`."""

    helpers: Helpers
    ranker: Ranker

    def __init__(
        self, path: Path, wishes: Wishes, reporter: Reporter, several_patients: bool
    ) -> None:
        self.path, self.index = path, index_folder(path)
        self._reporter, self._several_patients = reporter, several_patients
        with holding(self.index, path, reporter):
            contents = self._updated(Contents.load(self.index / "passages"))
            if not contents.entries:
                for vectors in self.index.glob("*.vectors"):
                    vectors.unlink()
                reasons = " ".join(map(str, contents.unread[:3])) or "It has no files with text."
                raise InputError(f"There is nothing to search in {path}. {reasons}")
            self._name(contents.unread)
            self.helpers = wishes.helpers(contents.entries)
            self._embed(contents)

    def __len__(self) -> int:
        """In passages."""
        return len(self.ranker.contents.entries)

    @property
    def unread(self) -> tuple[Unread, ...]:
        return self.ranker.contents.unread

    @property
    def patient(self) -> str:
        """The id of the patient whose chart it has, if any."""
        return " ".join(sorted(self.ranker.contents.patients))

    @property
    def fingerprint(self) -> str:
        """Of the passages and the helper models, wherever the library lies."""
        embedder, reranker, _ = self.helpers
        parts = f"{self.ranker.contents.digest} {embedder.revision} {reranker.revision}"
        return "sha256:" + hashlib.sha256(parts.encode()).hexdigest()

    def understands(self, query: str) -> bool:
        """If not, the query is better put into English first."""
        return not (self.helpers.english_only and is_foreign(query))

    def refresh(self) -> None:
        """Follow the files that were added, changed or deleted since it last looked."""
        with holding(self.index, self.path, self._reporter):
            before = self.ranker.contents
            if (contents := self._updated(before)) is not before:
                self._name(tuple(sorted(set(contents.unread) - set(before.unread))))
                self._embed(contents)

    def search(self, query: str, top: int = 5, one_per_file: bool = False) -> list[Hit]:
        """The best passages, best first, whether or not they are relevant."""
        return self._ranked(query, top, one_per_file)[:top]

    async def relevant(self, query: str, top: int = 5) -> list[Hit]:
        """The passages that bear on the query, which may be none."""
        hits = await asyncio.to_thread(self._ranked, query, top, False)
        return [hit for hit in hits if hit.relevant][:top]

    def _ranked(self, query: str, top: int, one_per_file: bool) -> list[Hit]:
        if len(query) > LONGEST_QUERY:
            raise InputError(f"A query may have {LONGEST_QUERY:,} characters. Shorten it.")
        ranker = self.ranker
        query = query.encode(errors="replace").decode()  # tokenizers refuse half a surrogate pair
        if not ranker.contents.entries or not any(map(str.isalnum, query)):
            return []
        query = glossed(query, ranker.contents.words.has)
        [vector] = self.helpers.embedder.embed([query])
        shortlist = ranker.shortlist(query, vector, top, one_per_file)
        return ranker.reranked(query, shortlist, self.helpers.reranker, one_per_file)

    def _updated(self, contents: Contents) -> Contents:
        if (files := read_files(self.path, contents.files, self._reporter)) != contents.files:
            contents = contents.changed_to(files)
            contents.save(self.index / "passages")
        if len(contents.patients) > 1 and not self._several_patients:
            raise RefusedError(
                f"{self.path} has the charts of {len(contents.patients)} patients, which an answer "
                "would mix. Give one patient's file, or a folder with no other patient's."
            )
        return contents

    def _embed(self, contents: Contents) -> None:
        texts = [entry.indexed for entry in contents.entries]
        vectors = stored_vectors(self.index, texts, self.helpers.embedder, self._reporter)
        self.ranker = Ranker(contents, vectors)

    def _name(self, unread: tuple[Unread, ...]) -> None:
        """As Python spells them, since a file's name must not steer the terminal."""
        for file, reason in unread:
            if reason != UNSUPPORTED:
                self._reporter.say(f"Unread: {file!r}: {reason}")
        if others := [repr(file) for file, reason in unread if reason == UNSUPPORTED]:
            more = len(others) - _UNSUPPORTED_NAMED
            names = ", ".join(others[:_UNSUPPORTED_NAMED]) + f" and {more:,} more" * (more > 0)
            self._reporter.say(f"Unread: {names}: {UNSUPPORTED}")
