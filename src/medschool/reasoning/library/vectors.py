"""Passages' vectors on disk, found by a hash of the text, so that nothing is embedded twice."""

import hashlib
import uuid
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

import numpy as np

from medschool.reasoning.nearest import Embeds, Vectors, read_arrays, write_arrays
from medschool.runs.progress import Reporter

_SAVED_EVERY = 256
_SUFFIX = ".vectors"


def stored_vectors(
    folder: Path, texts: Sequence[str], embedder: Embeds, reporter: Reporter
) -> Vectors:
    """A row a text. What any embedder left in `folder` for other texts is deleted."""
    keys = [_hashed(text) for text in texts]
    wanted, model = dict(zip(keys, texts, strict=True)), _hashed(embedder.revision).decode()
    for other in {path.name.partition("-")[0] for path in folder.glob(f"*{_SUFFIX}")} - {model}:
        _tidied(folder, other, wanted)
    rows = _tidied(folder, model, wanted)
    # Texts of one length need no padding.
    missing = sorted(wanted.keys() - rows.keys(), key=lambda key: (len(wanted[key]), key))
    if missing:
        with reporter.counting("Indexing", len(rows), len(wanted)) as advance:
            for start in range(0, len(missing), _SAVED_EVERY):
                some = missing[start : start + _SAVED_EVERY]
                vectors = embedder.embed([wanted[key] for key in some])
                _save(folder, model, dict(zip(some, vectors, strict=True)))
                for key, vector in zip(some, vectors, strict=True):
                    rows[key] = vector
                    advance()
        _tidied(folder, model, wanted)
    return np.array([rows[key] for key in keys], np.float32)


def _hashed(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32].encode()


def _tidied(folder: Path, model: str, wanted: Container[bytes]) -> dict[bytes, Vectors]:
    """One model's wanted rows, which are left in a single file."""
    paths = list(folder.glob(f"{model}-*{_SUFFIX}"))
    found: dict[bytes, Vectors] = {}
    for arrays in map(read_arrays, paths):
        if arrays.keys() == {"keys", "vectors"}:
            found.update(zip(arrays["keys"].tolist(), arrays["vectors"], strict=True))
    rows = {key: vector for key, vector in found.items() if key in wanted}
    if len(paths) > 1 or len(rows) < len(found) or not rows:
        if rows:
            _save(folder, model, rows)
        for path in paths:
            path.unlink()
    return rows


def _save(folder: Path, model: str, rows: Mapping[bytes, Vectors]) -> None:
    arrays = {"keys": list(rows), "vectors": list(rows.values())}
    write_arrays(folder / f"{model}-{uuid.uuid4().hex}{_SUFFIX}", arrays)
