"""Runs a step of prompt tokens, packed on the prefix tree."""

from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from medschool.engine.attention import TreePass, tree_attention
from medschool.engine.head import Head
from medschool.engine.lanes import Lanes
from medschool.engine.odds import Odds
from medschool.engine.requests import Branch, EchoRequest, Wanted
from medschool.engine.scheduler import Step, plan_step
from medschool.engine.store import KeyValueStore
from medschool.engine.tree import Ints, PrefixTree

_GROWTH = 1.5


class Outcome(NamedTuple):
    computed: int
    wanted: list[Wanted]
    odds: list[Odds]
    stored: Sequence[tuple[Branch, Ints]] = ()
    """The branches that are now wholly in the store, with their slots."""


class TreePath:
    """Computes each distinct prefix once. The store grows as needed, up to `limit` tokens.

    After a failure the store is half written, and this object is spent.
    """

    def __init__(self, head: Head, lanes: Lanes, store: KeyValueStore, limit: int) -> None:
        self.head, self.lanes, self.store, self.limit = head, lanes, store, limit
        self.spare = 0
        """Room to keep beyond what a step needs, for tokens that may be wanted again."""
        self.reserve = 0
        """How large the store is expected to grow."""
        self.least = 0
        """Room that is taken at once, so that a server's memory does not creep up to it."""
        self._tree = PrefixTree(store.capacity)

    def begin_step(self, held: Iterable[tuple[Ints, Hashable]], room: int) -> PrefixTree:
        """Protect the `held` prefixes, and try to have `room` slots beside them."""
        tree = self._tree
        tree.begin_step()
        for tokens, variant in held:
            tree.match(tokens, variant)
        needed = tree.touched + room + self.spare
        if self.least > tree.capacity:
            self.store.grow(self.least, self.reserve)
            for stored in self.store.layers.values():
                stored[tree.capacity :].zero_()
            tree.grow(self.least)
        if min(needed, self.limit) > tree.capacity:
            capacity = min(self.limit, max(needed + self.spare, int(_GROWTH * tree.capacity)))
            self.store.grow(capacity, self.reserve)
            tree.grow(capacity)
        return tree

    def run(self, waiting: Iterable[Branch], step_tokens: int) -> Outcome:
        """Run one step, after `begin_step`. All of `waiting` are of one variant."""
        step = plan_step(self._tree, waiting, step_tokens)
        if not step.size:
            return Outcome(0, [], [], step.stored)
        model, count = self.head.model, self.lanes.count_for(step.size)
        layers = model.config.get_text_config().num_hidden_layers
        passes: list[TreePass] = []
        for first, end in pairwise(step.size * n // count for n in range(count + 1)):
            earlier = passes[-1] if passes else None
            passes.append(
                TreePass(step.rows(first, end), self.store, model.device, layers, earlier)
            )
        with tree_attention(model):
            parts = self.lanes.run([partial(self._forward, tree_pass) for tree_pass in passes])
        wanted = [item for tree_pass in passes for item in tree_pass.step.wanted]
        found = [odds for part in parts for odds in part]
        for tree_pass, part in zip(passes, parts, strict=True):
            self._remember(tree_pass.step, part)
        return Outcome(step.size, wanted, found, step.stored)

    def _remember(self, step: Step, found: list[Odds]) -> None:
        slots = np.concatenate([segment.path[segment.start :] for segment in step.segments])
        for item, odds in zip(step.wanted, found, strict=True):
            if isinstance(item.branch.request, EchoRequest):
                self._tree.recalled.note(int(slots[item.row]), item.token, odds)

    def _forward(self, tree_pass: TreePass) -> list[Odds]:
        try:
            return self.head.read(
                tree_pass.step.wanted,
                input_ids=tree_pass.tokens[None],
                position_ids=tree_pass.positions[None],
                tree_pass=tree_pass,
            )
        finally:
            tree_pass.end()
