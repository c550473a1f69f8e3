"""Libraries with helper models that need no weights: texts that share words are near."""

import re
import zlib

import numpy as np

from medschool.reasoning.library import open_library


def _words(text):
    return set(re.findall(r"\w{4,}", text.lower()))


class WordEmbedder:
    def __init__(self, revision="words"):
        self.revision, self.seen = revision, []

    def embed(self, texts):
        self.seen += texts
        vectors = np.full((len(texts), 256), 1e-3, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            vector[[zlib.crc32(word.encode()) % 256 for word in _words(text)]] = 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class WordReranker:
    """A passage is relevant if it shares a word of four letters or more with the question."""

    revision = "words"

    def scores(self, question, passages):
        shared = [len(_words(question) & _words(passage)) for passage in passages]
        return [20.0 + count if count else -40.0 for count in shared]


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def word_library(path, **options):
    return open_library(path, **{"embedder": WordEmbedder(), "reranker": WordReranker()} | options)


def use_word_helpers(monkeypatch):
    """For code that opens a library itself."""
    helpers = "medschool.reasoning.library.helpers"
    monkeypatch.setattr(f"{helpers}.Embedder", lambda *_, **__: WordEmbedder())
    monkeypatch.setattr(f"{helpers}.Reranker", lambda *_, **__: WordReranker())
