"""Packs waiting branches into one forward pass, without padding and without repeats."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from medschool.engine.requests import Branch, Readout
from medschool.engine.tree import Ints, PrefixTree

# Each row of the output head costs a float32 vector as long as the vocabulary.
MAX_HEAD_ROWS = 128
# Kernels may copy each segment's whole path, so many short segments on a long prefix are bounded.
PATH_TOKENS_PER_STEP_TOKEN = 32


@dataclass(frozen=True)
class Segment:
    """Consecutive tokens that a pass computes. They are the last ones of `path`."""

    tokens: Ints
    path: Ints
    """The slot of every position from 0 to the segment's end."""

    @property
    def start(self) -> int:
        return len(self.path) - len(self.tokens)


@dataclass
class Step:
    segments: list[Segment] = field(default_factory=list)
    readout: Readout = field(default_factory=Readout)
    size: int = 0


def plan_step(tree: PrefixTree, waiting: Iterable[Branch], step_tokens: int) -> Step:
    """Take branches in order until the pass is full. The last may be cut, and goes on next time."""
    tree.begin_step()
    step = Step()
    row_of: dict[int, int] = {}
    path_tokens = 0
    for branch in waiting:
        tokens = branch.tokens()
        stored = tree.match(tokens)
        # The store has keys and values but no outputs, so a stored token whose output is wanted is
        # computed again, unless this pass already has it.
        start = min(branch.next_wanted, len(stored))
        while start < len(stored) and stored[start] in row_of:
            start += 1
        head_end = branch.next_wanted + MAX_HEAD_ROWS - len(step.readout.rows)
        path = tree.extend(tokens[: min(start + step_tokens - step.size, head_end)])
        if start < len(path):
            step.segments.append(Segment(tokens[start : len(path)], path))
            for row, slot in enumerate(path[start:].tolist(), step.size):
                row_of[slot] = row
            step.size += len(path) - start
            path_tokens += len(path)
        for position in range(branch.next_wanted, len(path)):
            step.readout.want(branch, position, row_of[int(path[position])])
        if len(path) < branch.length or path_tokens > PATH_TOKENS_PER_STEP_TOKEN * step_tokens:
            break
    return step
