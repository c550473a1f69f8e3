"""What a soft prompt learnt, as far as words can tell: its vectors' neighbours and clusters."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from medschool.report.text import legible
from medschool.school.tune.results import Neighbour, SoftVector, SoftWords

_NEAREST = 5
_MOST_CLUSTERS = 12
_RANDOM_VECTORS = 128
_ROWS_AT_ONCE = 4096


@torch.no_grad()
def soft_words(
    start: Tensor, tuned: Tensor, embeddings: Tensor, word: Callable[[int], str]
) -> SoftWords:
    """`start` and `tuned` are (vectors, width), and `embeddings` is (vocabulary, width).

    Directions count from the mean word. From zero, any average of words is nearest to tokens that
    the model never used, as those lie at the mean.
    """
    origin = sum(c.sum(0, dtype=torch.float32) for c in embeddings.split(_ROWS_AT_ONCE))
    origin = torch.as_tensor(origin / len(embeddings))
    start, tuned = (
        normalize((v.float() - origin).cpu().nan_to_num(0, 0, 0)) for v in (start, tuned)
    )
    labels = _clusters(tuned.double().numpy())
    centres = torch.stack([tuned[labels == label].mean(0) for label in range(labels.max() + 1)])
    seeded = torch.Generator().manual_seed(0)
    random = torch.randn(_RANDOM_VECTORS, tuned.shape[1], generator=seeded)

    groups = [tuned, start, centres, random]
    found = _nearest(normalize(torch.cat(groups)), embeddings, origin)
    cosines, tokens = (part.split([len(group) for group in groups]) for part in found)

    def neighbours(group: int, most: int = _NEAREST) -> list[list[Neighbour]]:
        rows = zip(tokens[group][:, :most].tolist(), cosines[group][:, :most].tolist(), strict=True)
        return [
            [Neighbour(word=_shown(t, word), cosine=c) for t, c in zip(*row, strict=True)]
            for row in rows
        ]

    kept = (start * tuned).sum(1).clamp(-1, 1).tolist()
    vectors = zip(neighbours(0), neighbours(1, most=1), kept, labels.tolist(), strict=True)
    return SoftWords(
        vectors=[
            SoftVector(nearest=now, started_as=then[0].word, kept_direction=cosine, cluster=label)
            for now, then, cosine, label in vectors
        ],
        clusters=neighbours(2),
        random_cosine=cosines[3][:, 0].mean().item(),
    )


def _nearest(queries: Tensor, embeddings: Tensor, origin: Tensor) -> tuple[Tensor, Tensor]:
    """The cosines and ids of each unit vector's nearest rows, nearest first."""
    queries = queries.to(embeddings.device)
    cosines = queries.new_empty(len(queries), 0)
    tokens = cosines.long()
    # One buffer serves every chunk. Fresh ones fragment the heap until it is as large as a copy.
    buffer = queries.new_empty(_ROWS_AT_ONCE, queries.shape[1])
    for number, chunk in enumerate(embeddings.split(_ROWS_AT_ONCE)):
        rows = buffer[: len(chunk)].copy_(chunk).sub_(origin)
        best = (queries @ normalize(rows, out=rows).T).topk(min(_NEAREST, len(rows)))
        cosines = torch.cat([cosines, best.values], 1)
        tokens = torch.cat([tokens, best.indices + number * _ROWS_AT_ONCE], 1)
        cosines, order = cosines.topk(min(_NEAREST, cosines.shape[1]))
        tokens = tokens.gather(1, order)
    return cosines.clamp(-1, 1).cpu(), tokens.cpu()


def _clusters(vectors: NDArray[Any]) -> NDArray[Any]:
    """Ward's tree, cut where the silhouette is best. Cluster 0 is the largest."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(vectors) < 3:
        return np.zeros(len(vectors), dtype=int)
    # One matrix product is far quicker than `pdist` on wide vectors.
    products = vectors @ vectors.T
    squares = products.diagonal()
    distances = np.sqrt((squares[:, None] + squares - 2 * products).round(10).clip(0))
    tree = linkage(squareform(distances, checks=False), "ward")
    counts = range(2, min(_MOST_CLUSTERS, len(vectors) - 1) + 1)
    cuts = (fcluster(tree, count, "maxclust") - 1 for count in counts)
    labels = max(cuts, key=lambda cut: _silhouette(distances, cut))
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    return np.asarray(np.argsort(by_size)[labels])


def _silhouette(distances: NDArray[Any], labels: NDArray[Any]) -> float:
    """How much nearer a vector is to its own cluster than to the next, on average: -1 to 1."""
    sizes = np.bincount(labels)
    if len(sizes) == 1:
        return 0.0
    member = labels[:, None] == np.arange(len(sizes))
    totals = distances @ member
    own = totals[member] / (sizes[labels] - 1).clip(1)
    other = np.where(member, np.inf, totals / sizes).min(1)
    scores = (other - own) / np.maximum(own, other).clip(1e-12)
    return float(np.mean(scores * (sizes[labels] > 1)))


def _shown(token: int, word: Callable[[int], str]) -> str:
    text = word(token)
    # A spare row of the table has no text, and part of a character decodes to U+FFFD.
    return legible(text) if text and "\ufffd" not in text else f"(token {token})"
