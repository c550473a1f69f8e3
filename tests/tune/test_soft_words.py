"""A soft prompt's nearest words and clusters, against scikit-learn."""

import pytest
import torch
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from medschool.school.tune.soft_words import soft_words


def randn(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def centred(table):
    return table - table.mean(0)


def labels(found):
    return [vector.cluster for vector in found.vectors]


def test_nearest_words_across_chunks_of_a_bfloat16_table():
    table = (randn(8194, 24, seed=1) * randn(8194, 1, seed=2).exp() + 0.5).bfloat16()
    mean = table.float().mean(0)
    start = table[[3, 5000, 8193]]
    tuned = (start.float() + randn(3, 24, seed=3)).requires_grad_()
    found = soft_words(start, tuned, table, str)
    oracle = NearestNeighbors(n_neighbors=5, metric="cosine").fit(table.float() - mean)
    distances, ids = oracle.kneighbors(tuned.detach() - mean)
    for vector, row, far in zip(found.vectors, ids, distances, strict=True):
        assert [int(near.word) for near in vector.nearest] == list(row)
        assert [near.cosine for near in vector.nearest] == pytest.approx(1 - far, abs=1e-5)
    assert [vector.started_as for vector in found.vectors] == ["3", "5000", "8193"]
    kept = cosine_similarity(start.float() - mean, tuned.detach() - mean).diagonal()
    assert [vector.kept_direction for vector in found.vectors] == pytest.approx(kept, abs=1e-5)
    baseline = 1 - oracle.kneighbors(randn(300, 24, seed=4))[0][:, 0].mean()
    assert found.random_cosine == pytest.approx(baseline, abs=0.02)


@pytest.mark.parametrize("sizes", [(9, 4), (30, 20, 10, 5, 3), (900, 600, 500)])
def test_planted_clusters_are_found_largest_first(sizes):
    table = centred(randn(200, 48, seed=1))
    planted = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    planted = planted[randn(len(planted), seed=2).argsort()]
    tuned = (table[planted] + 0.4 * randn(len(planted), 48, seed=3)) * randn(len(planted), 1).exp()
    found = soft_words(tuned, tuned, table, str)
    assert labels(found) == planted.tolist()
    assert [int(cluster[0].word) for cluster in found.clusters] == list(range(len(sizes)))


def test_blurred_clusters_match_ward_at_the_best_silhouette():
    tuned = randn(4, 6, seed=1).repeat(15, 1) + 0.7 * randn(60, 6, seed=2)
    unit = normalize(tuned.double())
    cuts = [AgglomerativeClustering(count).fit_predict(unit) for count in range(2, 13)]
    best = max(cuts, key=lambda cut: silhouette_score(unit, cut))
    state = torch.get_rng_state()
    found = soft_words(tuned, tuned, centred(randn(50, 6)), str)
    assert adjusted_rand_score(best, labels(found)) == 1
    assert found == soft_words(tuned, tuned, centred(randn(50, 6)), str)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    "tuned", [randn(1, 8), randn(2, 8), randn(1, 8).repeat(7, 1), torch.zeros(4, 8)]
)
def test_too_few_or_equal_vectors_make_one_cluster(tuned):
    found = soft_words(tuned, tuned, randn(3, 8, seed=1), str)
    assert labels(found) == [0] * len(tuned)
    assert [len(cluster) for cluster in found.clusters] == [3]


def test_invisible_tokens_are_legible():
    shown = {
        " the": "␣the",
        "\n\t": r"\n\t",
        "\x1b[2J": r"\x1b[2J",
        "\u202ea": r"\u202ea",
        "\u3164": r"\u3164",
        "\u0301": r"\u0301",
        "": "(token 6)",
        "\ufffd": "(token 7)",
        " µg": "␣µg",
        "की": "की",
        "  ": "␣␣",
    }
    table = torch.eye(len(shown))
    found = soft_words(table, table, table, list(shown).__getitem__)
    assert [vector.nearest[0].word for vector in found.vectors] == list(shown.values())
