"""The index against scikit-learn, and the file that keeps vectors between runs."""

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from medschool.errors import MedschoolError
from medschool.reasoning.nearest import NearestTexts, embed_cached


def random_vectors(count, width=384):
    return normalize(np.random.default_rng(0).normal(size=(count, width))).astype(np.float32)


class Counting:
    def __init__(self, revision="one"):
        self.revision, self.calls = revision, 0

    def embed(self, texts):
        self.calls += 1
        return random_vectors(len(texts), 4)


def test_the_order_is_scikit_learns():
    vectors = random_vectors(101)
    oracle = NearestNeighbors(n_neighbors=100, metric="cosine").fit(vectors[1:])
    distances, order = oracle.kneighbors(vectors[:1])
    index = NearestTexts(vectors[1:])
    assert index.ranked(vectors[0]).tolist() == order[0].tolist()
    np.testing.assert_allclose(index.similarities(vectors[0])[order], 1 - distances, atol=1e-6)


@pytest.mark.parametrize("width", [7, 384])
def test_copies_keep_their_order(width):
    near, far = random_vectors(2, width)
    ranked = NearestTexts(np.array([far, near] * 51)).ranked(near)
    assert ranked.tolist() == [*range(1, 102, 2), *range(0, 102, 2)]


def test_vectors_are_kept_for_their_owner_and_reused(tmp_path):
    embedder, path = Counting(), tmp_path / "vectors"
    for _ in range(2):
        np.testing.assert_array_equal(
            embed_cached(embedder, ["a", "b"], path), random_vectors(2, 4)
        )
    assert embedder.calls == 1
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("revision", "texts"), [("two", ["a", "bc"]), ("one", ["bc", "a"]), ("one", ["ab", "c"])]
)
def test_nothing_stale_is_reused(tmp_path, revision, texts):
    embed_cached(Counting(), ["a", "bc"], tmp_path / "vectors")
    embedder = Counting(revision)
    embed_cached(embedder, texts, tmp_path / "vectors")
    assert embedder.calls == 1


def test_no_damage_gives_wrong_vectors(tmp_path):
    path, expected = tmp_path / "vectors", random_vectors(2, 4)
    embed_cached(Counting(), ["a", "b"], path)
    whole = path.read_bytes()
    for n in range(0, len(whole), 3):
        for damaged in (whole[:n], whole[:n] + bytes([whole[n] ^ 0x41]) + whole[n + 1 :]):
            path.write_bytes(damaged)
            np.testing.assert_array_equal(embed_cached(Counting(), ["a", "b"], path), expected)


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(MedschoolError, match="Can't write"):
        embed_cached(Counting(), ["a"], tmp_path / "missing/vectors")
