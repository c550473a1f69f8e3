"""The prefix tree: which tokens have keys and values in the store, and in which slots."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from medschool.engine.odds import Recalled

Ints = NDArray[np.int64]
NO_INTS: Ints = np.empty(0, np.int64)


def common_length(left: Ints, right: Ints) -> int:
    length = min(len(left), len(right))
    differences = np.flatnonzero(left[:length] != right[:length])
    return int(differences[0]) if len(differences) else length


@dataclass(eq=False, slots=True)
class _Node:
    tokens: Ints
    slots: Ints
    last_step: int
    children: dict[int, "_Node"] = field(default_factory=dict)


class PrefixTree:
    """Hands out `capacity` slots, one a token, and takes back those that were used longest ago.

    Whatever the current step has touched stays. So a step begins by touching the prompts of running
    samples, and a prompt that spans steps is the first to be touched in the next one.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._free = np.arange(capacity)
        self._step = 0
        self._roots: dict[Hashable, _Node] = defaultdict(lambda: _Node(NO_INTS, NO_INTS, 0))
        self.touched = 0
        """How many stored tokens this step has matched."""
        self.recalled = Recalled()

    def grow(self, capacity: int) -> None:
        self._free = np.concatenate([self._free, np.arange(self.capacity, capacity)])
        self.capacity = capacity

    def begin_step(self) -> None:
        self._step += 1
        self.touched = 0

    def match(self, tokens: Ints, variant: Hashable) -> Ints:
        """The slots of the longest stored prefix of `tokens`."""
        return self._walk(tokens, variant)[1]

    def extend(self, tokens: Ints, variant: Hashable) -> Ints:
        """Give slots to as much of `tokens` as there is room for, and return the whole path."""
        node, path = self._walk(tokens, variant)
        missing = len(tokens) - len(path)
        if missing > len(self._free):
            self._evict(missing)
        slots, self._free = self._free[:missing], self._free[missing:]
        if len(slots):
            added = tokens[len(path) : len(path) + len(slots)].copy()
            node.children[int(added[0])] = _Node(added, slots.copy(), self._step)
        return np.concatenate([path, slots])

    def _walk(self, tokens: Ints, variant: Hashable) -> tuple[_Node, Ints]:
        node, parts, depth = self._roots[variant], [NO_INTS], 0
        while depth < len(tokens) and (child := node.children.get(int(tokens[depth]))):
            shared = common_length(child.tokens, tokens[depth:])
            if shared < len(child.tokens):
                rest = _Node(
                    child.tokens[shared:], child.slots[shared:], child.last_step, child.children
                )
                child.tokens, child.slots = child.tokens[:shared], child.slots[:shared]
                child.children = {int(rest.tokens[0]): rest}
            self.touched += len(child.slots) * (child.last_step < self._step)
            child.last_step = self._step
            parts.append(child.slots)
            node, depth = child, depth + shared
        return node, np.concatenate(parts)

    def _evict(self, needed: int) -> None:
        # A walk of the tree costs as much for one slot as for many, so take a few more.
        needed = max(needed, self.capacity // 8)
        parents = dict(self._edges())
        leaves = [(n.last_step, i, n) for i, n in enumerate(parents) if not n.children]
        heapq.heapify(leaves)
        freed, count = [self._free], len(self._free)
        while leaves and count < needed and leaves[0][0] < self._step:
            _, order, leaf = heapq.heappop(leaves)
            parent = parents[leaf]
            del parent.children[int(leaf.tokens[0])]
            freed.append(leaf.slots)
            self.recalled.forget(leaf.slots.tolist())
            count += len(leaf.slots)
            if not parent.children and parent in parents:
                heapq.heappush(leaves, (parent.last_step, order, parent))
        self._free = np.concatenate(freed)

    def _edges(self) -> Iterator[tuple[_Node, _Node]]:
        """Each node with its parent."""
        stack = list(self._roots.values())
        while stack:
            parent = stack.pop()
            for child in parent.children.values():
                yield child, parent
                stack.append(child)
