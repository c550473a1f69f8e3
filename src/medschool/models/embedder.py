"""Texts as unit vectors, from a sentence-transformers model."""

import hashlib
import json
import math
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from medschool.data import hub
from medschool.errors import InputError, MedschoolError
from medschool.models.locate import Files, ModelSpec, find_files, hash_folder

if TYPE_CHECKING:
    from medschool.models.bert import Bert

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_DEFAULT_WINDOW = 256

# A model names the classes to build it from, so any other could run code of its own.
_STEPS = ("Transformer", "Pooling", "Dense", "Normalize")
_STEPS_WITH_WEIGHTS = ("Transformer", "Dense")
_TEXTS_AT_ONCE = 1024
_LONGEST_WORD = 40


class Embedder:
    """Making one finds its files. The first `embed` loads them."""

    def __init__(self, name: str = DEFAULT_EMBEDDER, *, device: str = "cpu") -> None:
        self._files = _locate(name)
        self.revision = self._files.revision
        """The Hub's commit, or a hash of a local folder."""
        self.name = self._files.folder.resolve().name if _is_local(self._files) else name
        """Safe to show: it is never a whole path."""
        self._device = device
        self._one_at_a_time = threading.Lock()  # a fast tokenizer can't serve two threads

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A unit row a text. One that outgrows the model's window is the mean of its parts."""
        with self._one_at_a_time:
            starts = range(0, len(texts), _TEXTS_AT_ONCE)
            blocks = [self._embed(texts[start : start + _TEXTS_AT_ONCE]) for start in starts]
            return np.concatenate(blocks or [self._embed([""])[:0]])

    def _embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        parts = [(row, *part) for row, text in enumerate(texts) for part in self._windows(text)]
        rows, windows, lengths = map(list, zip(*parts, strict=True))
        vectors = self._encode(windows)
        pooled = np.zeros((len(texts), vectors.shape[1]), np.float32)
        np.add.at(pooled, rows, vectors * np.array(lengths, np.float32)[:, None])
        norms = np.linalg.norm(pooled, axis=1, keepdims=True)
        if not (np.isfinite(norms).all() and norms.all()):
            raise MedschoolError(f"{self.name} gives unusable vectors. Copy or download it again.")
        pooled /= norms
        return pooled

    def _windows(self, text: str) -> Iterator[tuple[str, int]]:
        """Parts of about one size that each fit, with their lengths in tokens."""
        length, window = self._measure(text)
        if length <= window or len(text) < 2:
            yield text, max(length, 1)
            return
        count = min(math.ceil(length / window), len(text))
        cuts = [_between_words(text, len(text) * n // count) for n in range(1, count)]
        for start, end in pairwise(sorted({0, *cuts, len(text)})):
            yield from self._windows(text[start:end])

    def _measure(self, text: str) -> tuple[int, int]:
        """Its length in tokens, and the most that the model reads."""
        if self._bert:
            return len(self._bert.tokenizer.encode(text)), _DEFAULT_WINDOW
        tokens = self._model.tokenizer(text, verbose=False)["input_ids"]
        return len(tokens), self._model.max_seq_length

    def _encode(self, windows: list[str]) -> Any:
        if self._bert:
            return self._bert.means([self._bert.tokenizer.encode(text) for text in windows]).numpy()
        return self._model.encode(
            windows, prompt="", normalize_embeddings=True, show_progress_bar=False
        )

    @cached_property
    def _bert(self) -> "Bert | None":
        from medschool.models.bert import load_bert

        is_default = self.name == DEFAULT_EMBEDDER
        return load_bert(self._files.folder, self._device) if is_default else None

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        from medschool.models.hardware import choose_device
        from medschool.models.weights import loading

        with loading(ModelSpec(self.name, self._files)):
            model: Any = SentenceTransformer(
                str(self._files.folder),
                device=choose_device(self._device),
                local_files_only=True,
                trust_remote_code=False,
                model_kwargs={"use_safetensors": True, "dtype": "float32"},
            )
            # Gaps are filled with random numbers, and only transformers' own loader tells of them.
            encoder = model[0].auto_model
            _, found = type(encoder).from_pretrained(
                self._files.folder, use_safetensors=True, output_loading_info=True
            )
        if missing := sorted(key for key in found["missing_keys"] if "pooler" not in key):
            raise InputError(
                f"{self.name} lacks {len(missing)} of its weights, such as {missing[0]}. "
                "Copy or download it again."
            )
        return model


def _between_words(text: str, position: int) -> int:
    space = text.rfind(" ", max(1, position - _LONGEST_WORD), position + 1)
    return space if space > 0 else position


def _is_local(files: Files) -> bool:
    return files.revision.startswith("sha256:")


def _locate(name: str) -> Files:
    files = find_files(name, Path(), None)
    steps = _steps(name, files.folder)
    subfolders = [path for _, path in steps if path]
    if not _is_local(files):
        wanted = [f"{path}/*.{kind}" for path in subfolders for kind in ("json", "safetensors")]
        hub.download(name, "model", wanted, revision=files.revision)
    for step, path in steps:
        if step in _STEPS_WITH_WEIGHTS and not any(
            (files.folder / path).glob("model*.safetensors")
        ):
            raise InputError(
                f"{name} has no weights in safetensors format. Pickles (.bin) are never loaded: "
                "convert a copy that you trust with save_pretrained()."
            )
    if not _is_local(files):
        return files
    parts = [files.revision, steps, *(hash_folder(files.folder / path) for path in subfolders)]
    return Files(files.folder, "sha256:" + hashlib.sha256(json.dumps(parts).encode()).hexdigest())


def _steps(name: str, folder: Path) -> list[tuple[str, str]]:
    """Each step's class, and the subfolder that holds its files."""
    try:
        modules = json.loads((folder / "modules.json").read_bytes())
        listed = [(module["type"].split("."), str(module["path"])) for module in modules]
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(
            f"{name} has no readable modules.json, so it is not a sentence-transformers model. "
            f"Choose one that is, such as {DEFAULT_EMBEDDER}."
        ) from error
    steps = [(kind[-1], path) for kind, path in listed]
    if steps[:1] != [("Transformer", "")] or not all(
        kind[0] == "sentence_transformers" and kind[-1] in _STEPS for kind, _ in listed
    ):
        raise InputError(
            f"{name} is not built from the standard steps ({', '.join(_STEPS)}), and a model's own "
            f"code is never run. Choose another, such as {DEFAULT_EMBEDDER}."
        )
    return steps
