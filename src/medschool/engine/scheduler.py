"""Packs waiting branches into one step, without padding and without repeats."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from medschool.engine.requests import Branch, EchoRequest, Wanted, deliver, wanted_at
from medschool.engine.tree import Ints, PrefixTree

# Kernels may copy each segment's whole path, so many short segments on a long prefix are bounded.
PATH_TOKENS_PER_STEP_TOKEN = 32


@dataclass(frozen=True)
class Segment:
    """Consecutive tokens that a step computes. They are the last ones of `path`."""

    tokens: Ints
    path: Ints
    """The slot of every position from 0 to the segment's end."""

    @property
    def start(self) -> int:
        return len(self.path) - len(self.tokens)


@dataclass
class Step:
    """Its rows are its segments' tokens, end to end. A row depends on earlier rows only."""

    segments: list[Segment] = field(default_factory=list)
    wanted: list[Wanted] = field(default_factory=list)
    stored: list[tuple[Branch, Ints]] = field(default_factory=list)
    """The branches that it completes, with their slots."""
    size: int = 0

    def rows(self, first: int, end: int) -> "Step":
        """Some of the rows, as a step that can run once the earlier ones are stored."""
        part, offset = Step(size=end - first), 0
        for segment in self.segments:
            low, high = max(first - offset, 0), min(end - offset, len(segment.tokens))
            if low < high:
                path = segment.path[: segment.start + high]
                part.segments.append(Segment(segment.tokens[low:high], path))
            offset += len(segment.tokens)
        part.wanted = [w._replace(row=w.row - first) for w in self.wanted if first <= w.row < end]
        return part


def max_head_rows(step_tokens: int) -> int:
    """Each costs a float32 vector as long as the vocabulary, so they shrink with the step."""
    return max(1, min(256, step_tokens // 16))


def plan_step(tree: PrefixTree, waiting: Iterable[Branch], step_tokens: int) -> Step:
    """Take branches in order until the step is full. The last may be cut, and goes on next time."""
    step = Step()
    row_of: dict[int, int] = {}
    head_rows: set[int] = set()
    path_tokens = 0
    for branch in waiting:
        tokens, variant = branch.tokens(), branch.request.variant
        stored = tree.match(tokens, variant)
        if isinstance(branch.request, EchoRequest) and _recall(tree, branch, stored):
            continue
        # The store has keys and values but no outputs, so a stored token whose output is wanted is
        # computed again, unless this step already has it.
        start = min(branch.next_wanted, len(stored))
        while start < len(stored) and stored[start] in row_of:
            start += 1
        if branch.request.cached is None and (start or step.size < step_tokens):
            branch.request.cached = start
        head_end = branch.next_wanted + max_head_rows(step_tokens) - len(head_rows)
        path = tree.extend(tokens[: min(start + step_tokens - step.size, head_end)], variant)
        if start < len(path):
            step.segments.append(Segment(tokens[start : len(path)], path))
            for row, slot in enumerate(path[start:].tolist(), step.size):
                row_of[slot] = row
            step.size += len(path) - start
            path_tokens += len(path)
        for position in range(branch.next_wanted, len(path)):
            row = row_of[int(path[position])]
            head_rows.add(row)
            step.wanted += wanted_at(branch, position, row)
        if len(path) == branch.length:
            step.stored.append((branch, path))
        if len(path) < branch.length or path_tokens > PATH_TOKENS_PER_STEP_TOKEN * step_tokens:
            break
    return step


def _recall(tree: PrefixTree, branch: Branch, stored: Ints) -> bool:
    """Give an echo the odds that an earlier one found. True if it then needs no more."""
    for position in range(branch.next_wanted, len(stored)):
        (item,) = wanted_at(branch, position, row=0)
        if (odds := tree.recalled.get(int(stored[position]), item.token)) is None:
            return False
        if position == branch.length - 1 and branch.request.cached is None:
            branch.request.cached = branch.length
        deliver([item], [odds])
    return branch.finished
