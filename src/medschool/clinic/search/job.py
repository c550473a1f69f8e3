"""`medschool.search`: from a user's arguments to a result for each query."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, overload

from pydantic import BaseModel, Field

from medschool.clinic.search.results import SearchResult
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.reasoning.library import open_library
from medschool.reasoning.library.searching import LONGEST_QUERY
from medschool.runs.options import validated
from medschool.runs.progress import Reporter

_LONGEST_LINE = 4 * (LONGEST_QUERY + 2)  # in bytes
_NOT_ENGLISH = (
    "The query seems not to be in English, which is all that this library's helper models read. "
    "Put it into English, or add --multilingual."
)


class Options(BaseModel):
    top: int = Field(ge=1, le=1000)
    passages: bool
    multilingual: bool
    embedder: str | Path | None
    reranker: str | Path | None
    device: str


@overload
def search(path: Source, query: str, **options: Any) -> SearchResult: ...
@overload
def search(path: Source, query: Iterable[str], **options: Any) -> list[SearchResult]: ...
def search(  # type: ignore[misc]  # the overloads leave the options unnamed
    path: Source,
    query: str | Iterable[str],
    *,
    top: int = 5,
    passages: bool = False,
    multilingual: bool = False,
    embedder: Source | None = None,
    reranker: Source | None = None,
    device: str = "auto",
    progress: bool = True,
) -> SearchResult | list[SearchResult]:
    """Search a folder of documents, or one file. What is new in it is indexed first.

    One query gives one result, and several give a list. The keywords are the options of
    `medschool search`, which docs/search.md describes. Raises `InputError` for bad input.
    """
    options = validated(Options, locals())
    queries = list(query) if isinstance(query, Iterable) and not isinstance(query, str) else [query]
    if not all(isinstance(text, str) for text in queries):
        raise InputError("Give the query as a string, or several in a list.")
    results = []
    for result in search_each(path, queries, options, Reporter(progress)):
        if result.error:
            raise result.error
        results.append(result)
    return results[0] if isinstance(query, str) else results


def search_each(
    path: Source, queries: Iterable[str | InputError], options: Options, reporter: Reporter
) -> Iterator[SearchResult]:
    """A bad query gets a result with an error, and the rest go on."""
    helpers = options.model_dump(exclude={"top", "passages"})
    library = open_library(path, **helpers, reporter=reporter, several_patients=True)
    for index, query in enumerate(queries):
        library.refresh()  # a person may keep the command open for hours
        try:
            if isinstance(query, InputError):
                raise query
            hits = library.search(query, options.top, one_per_file=not options.passages)
        except InputError as error:
            yield SearchResult(index, (), library.unread, error=error)
        else:
            note = None if library.understands(query) else _NOT_ENGLISH
            yield SearchResult(index, tuple(hits), library.unread, note)


def query_lines(stream: BinaryIO) -> Iterator[str | InputError]:
    while line := stream.readline(_LONGEST_LINE):
        rest, errors = line, "strict"
        while len(rest) == _LONGEST_LINE and not rest.endswith(b"\n"):
            # Too long to search, and perhaps cut inside a character.
            rest, errors = stream.readline(_LONGEST_LINE), "replace"
        try:
            # UTF-16 would pass for UTF-8 but for its zeros.
            yield line.replace(b"\0", b"\xff").decode("utf-8-sig", errors).rstrip("\r\n")
        except UnicodeDecodeError:
            yield InputError("The query is not UTF-8. Convert it.")
