"""What a long run will cost: from its plan, its first seconds and its first questions."""

import asyncio
import time
from collections.abc import Callable, Sequence

from medschool.runs.progress import Reporter
from medschool.school.exam.paper import Paper
from medschool.school.exam.plan import Part
from medschool.school.exam.rows import AnswerRow

LONG_RUN_REPLIES = 100
USUAL_REPLY_TOKENS, USUAL_THOUGHT_TOKENS = 300, 2000
# The first questions as asked, not as answered: the shortest would be the first to finish.
FIRST_SECONDS = 10.0
_PILOT, _PILOT_AWAITED = 8, 0.75


class Projection:
    def __init__(
        self, paper: Paper, missing: Sequence[tuple[Part, int]], reporter: Reporter
    ) -> None:
        self._reporter, self._questions = reporter, len(missing)
        self._pilot: set[tuple[str, int]] = set()
        self._measured: list[int] = []
        self._planned_tokens = 0
        self._asks = 1 + paper.options.shuffles
        members, method = max(1, len(paper.members)), paper.method
        each = [method.replies(members, open_ended=part.dataset.open_ended) for part, _ in missing]
        routing = {p.dataset.name: len(p.solved) for p, _ in missing if method.by_topic}
        replies = self._asks * sum(each) + sum(routing.values()) * max(each)
        if paper.only_scores or (replies < LONG_RUN_REPLIES and not method.own):
            return
        self._pilot = {(part.dataset.name, index) for part, index in missing[:_PILOT]}
        sampling = paper.entrants[0].sampling
        thinks = sampling.thinking not in ("auto", "off")
        if method.own or (
            method.name == "direct" and not thinks and not missing[0][0].dataset.open_ended
        ):
            return  # its replies' number or length can't be guessed
        thought = USUAL_THOUGHT_TOKENS if sampling.thinking == "on" else sampling.thinking
        length = USUAL_REPLY_TOKENS + (thought if isinstance(thought, int) else 0)
        length = max(sampling.min_tokens, min(length, sampling.max_tokens or length))
        self._planned_tokens = replies * length
        may_think = sampling.thinking == "auto" and not sampling.max_tokens
        caveat = ", and several times that if the model thinks" if may_think else ""
        reporter.say(
            f"Projected: {replies:,} replies, or {_rounded(replies * length)} tokens at {length:,} "
            f"a reply{caveat}. The time follows once the model has begun."
        )

    def start(self, generated: Callable[[], int]) -> None:
        self._generated, self._before, self._started = generated, generated(), time.monotonic()
        asyncio.get_running_loop().call_later(FIRST_SECONDS, self._first_time)

    def _progress(self) -> tuple[int, float]:
        """Tokens so far, and tokens a second."""
        so_far = self._generated() - self._before
        return so_far, max(so_far, 1) / max(time.monotonic() - self._started, 1e-3)

    def _first_time(self) -> None:
        """A strategy of many stages may take minutes to finish any question."""
        if not (self._pilot and self._planned_tokens):
            return
        so_far, rate = self._progress()
        if so_far < USUAL_REPLY_TOKENS:
            asyncio.get_running_loop().call_later(FIRST_SECONDS, self._first_time)
            return
        self._reporter.say(
            f"Projected time: {_duration(self._planned_tokens / rate)}, at the {rate:,.0f} tokens "
            "a second so far. Ctrl-C stops, and the same command resumes."
        )

    def note(self, row: AnswerRow) -> None:
        if (row.dataset, row.index) not in self._pilot or not (row.tokens and row.tokens.generated):
            return
        self._measured.append(row.tokens.generated * self._asks)
        if len(self._measured) < _PILOT_AWAITED * len(self._pilot):
            return
        self._pilot.clear()
        so_far, rate = self._progress()
        total = max(so_far, sum(self._measured) * self._questions // len(self._measured))
        self._reporter.say(
            f"Projected from the first questions: {_rounded(total)} tokens, and "
            f"{_duration((total - so_far) / rate)} more at {rate:,.0f} tokens a second."
        )


def _rounded(count: int) -> str:
    return f"about {float(f'{count:.2g}'):,.0f}"


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} seconds"
