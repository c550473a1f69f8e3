"""The one nearest-text index: exact cosine search, and vectors kept between runs."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from medschool.errors import writing_to
from medschool.runs.log import owner_only

Vectors = NDArray[np.float32]


class Embeds(Protocol):
    revision: str

    def embed(self, texts: Sequence[str]) -> Vectors: ...


class NearestTexts:
    """`vectors` has a unit row a text, as an embedder gives them."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors

    def __len__(self) -> int:
        return len(self._vectors)

    def similarities(self, query: Vectors) -> Vectors:
        """Each text's cosine with one unit vector."""
        # A matrix product rounds a row by its position, which would break ties between copies.
        cosines: Vectors = np.einsum("td,d->t", self._vectors, query)
        return cosines

    def ranked(self, query: Vectors) -> NDArray[np.intp]:
        """Every text's index, nearest first. Of two that are as near, the earlier comes first."""
        return np.argsort(-self.similarities(query), kind="stable")


def embed_cached(embedder: Embeds, texts: Sequence[str], path: Path | None) -> Vectors:
    """The texts' vectors, from `path` if this embedder left them there. None keeps nothing."""
    if path is None:
        return embedder.embed(texts)
    key = _key(embedder.revision, texts)
    vectors = read_arrays(path).get(key)
    if vectors is None:
        vectors = embedder.embed(texts)
        write_arrays(path, {key: vectors})
    return vectors


def _key(revision: str, texts: Sequence[str]) -> str:
    hashed = hashlib.sha256()
    for text in (revision, *texts):
        hashed.update(json.dumps(text).encode())
    return hashed.hexdigest()


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Empty if the file is missing or damaged."""
    # Damage shows as a wrong checksum, or as whatever the zip and array parsers raise.
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        return {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            for name in archive.namelist()
        }
    return {}


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """A write that is cut short leaves a damaged file, which costs only the time to embed again."""
    with writing_to(path):
        path.unlink(missing_ok=True)  # it would keep its permissions
        # Vectors give away much of their text.
        with open(path, "xb", opener=owner_only) as file:
            np.savez(file, **arrays)
