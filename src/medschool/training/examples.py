"""Training examples as token ids, and how a step's examples are packed into passes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medschool.engine.scheduler import Segment
from medschool.engine.tree import Ints, PrefixTree, common_length

Tokens = NDArray[Any]
"""Integers. Examples keep theirs in 32 bits, as a corpus is held in memory."""


@dataclass(frozen=True, eq=False, slots=True)
class Row:
    tokens: Tokens
    targets: Tokens
    """The ascending places in `tokens` that are predicted. The last token is one, the first not."""

    @classmethod
    def of(cls, prompt: Sequence[int], reply: Sequence[int]) -> "Row":
        tokens = np.array([*prompt, *reply], np.int32)
        return cls(tokens, np.arange(len(prompt), len(tokens), dtype=np.int32))

    @property
    def read(self) -> Tokens:
        return self.tokens[:-1]


@dataclass(frozen=True, eq=False)
class Example:
    """Rows that have one loss: an answer, a conversation's replies, or chosen and rejected."""

    rows: tuple[Row, ...]

    @cached_property
    def targets(self) -> int:
        return sum(len(row.targets) for row in self.rows)

    @cached_property
    def size(self) -> int:
        """At most this many tokens are computed for it."""
        reads = [row.read for row in self.rows]
        return sum(map(len, reads)) - sum(common_length(a, b) for a, b in pairwise(reads))


@dataclass(frozen=True)
class Pack:
    """One pass: each distinct prefix of its rows once. Slots count from the start of the stem."""

    segments: list[Segment]
    predicting: Ints
    """For each target, the token of the pass that it follows."""
    targets: Ints
    counts: list[int]
    """Of each row's targets."""

    @property
    def tokens(self) -> Ints:
        return np.concatenate([segment.tokens for segment in self.segments])

    @property
    def positions(self) -> Ints:
        return np.concatenate([np.arange(s.start, len(s.path)) for s in self.segments])


def pack(rows: Sequence[Row], stem: int) -> Pack:
    """The first `stem` tokens of all rows have been computed already."""
    tree = PrefixTree(sum(len(row.read) for row in rows))
    tree.extend(rows[0].read[:stem], None)
    segments, predicting, used = [], [], stem
    for row in rows:
        path = tree.extend(row.read, None)  # it hands out slots in order
        if new := int((path >= used).sum()):
            segments.append(Segment(row.read[-new:].astype(np.int64), path))
            used += new
        predicting.append(path[row.targets - 1] - stem)
    targets = np.concatenate([row.tokens[row.targets] for row in rows]).astype(np.int64)
    return Pack(segments, np.concatenate(predicting), targets, [len(row.targets) for row in rows])


def shared_stem(examples: Sequence[Example]) -> Tokens:
    """What all rows begin with, up to the first token that predicts a target."""
    rows = [row for example in examples for row in example.rows]
    stem = rows[0].tokens[: min(int(row.targets[0]) for row in rows) - 1]
    for row in rows[1:]:
        stem = stem[: common_length(stem, row.tokens)]
    return stem


def families(examples: Sequence[Example], stem_cost: int) -> list[list[Example]]:
    """Examples that share much more than all do, such as one system prompt of several, go apart."""
    common = len(shared_stem(examples))
    runs: list[list[Example]] = []
    for example in _in_order(examples):
        if runs and len(shared_stem([runs[-1][-1], example])) > common + stem_cost:
            runs[-1].append(example)
        else:
            runs.append([example])
    apart, rest = [], []
    for run in runs:
        # A family's stem begins with the common one, which it then computes again.
        if (len(run) - 1) * (len(shared_stem(run)) - common) > common + 2 * stem_cost:
            apart.append(run)
        else:
            rest += run
    return [*apart, rest] if rest else apart


def _in_order(examples: Sequence[Example]) -> list[Example]:
    """Those that begin alike become neighbours."""
    return sorted(examples, key=lambda example: example.rows[0].tokens.tobytes())


def deal(sizes: Sequence[int], hands: int) -> list[list[int]]:
    """Share indexes out evenly by size: the largest goes to whoever has least."""
    dealt: list[list[int]] = [[] for _ in range(hands)]
    totals = [0] * hands
    for index in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
        hand = totals.index(min(totals))
        dealt[hand].append(index)
        totals[hand] += sizes[index]
    return dealt


def fill_passes(examples: Sequence[Example], stem: int, limit: int) -> list[list[Example]]:
    """Passes of about equal size, with at most `limit` tokens unless one example has more."""
    ordered = _in_order(examples)
    total = sum(example.size - stem for example in ordered)
    even = total / max(1, math.ceil(total / limit))
    passes: list[list[Example]] = []
    used = 0
    for example in ordered:
        size = example.size - stem
        if passes:
            added = example.size - common_length(passes[-1][-1].rows[0].read, example.rows[0].read)
            if used + added <= limit and used < even:
                passes[-1].append(example)
                used += added
                continue
        passes.append([example])
        used = size
    return passes
