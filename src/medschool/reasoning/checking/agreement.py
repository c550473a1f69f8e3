"""Where there is no source: whether a model's other answers say the same (after SelfCheckGPT,
Manakul 2023). Each sample stands as a source, so amounts are compared exactly here too.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from medschool.data.question import Question
from medschool.data.sentences import sentences, whole_part
from medschool.errors import ItemError
from medschool.reasoning.answers import Attempt
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.checking.checker import Checker
from medschool.reasoning.checking.results import Check, Claim, Verdict

LEAST_SAMPLES = 2
_TEMPERATURE = 1.0


@dataclass(frozen=True)
class SampledClaim(Claim):
    """Never `supported`: a model can be wrong every time. `support` is the share that agree."""

    agree: int = 0
    disagree: int = 0


class Agreement(NamedTuple):
    text: str
    check: Check
    samples: tuple[str, ...]


async def agreement(
    model: Candidate, checker: Checker, question: str, text: str, samples: int
) -> Agreement:
    """Without a `text`, the model's own answer is checked. Raises `ItemError` if it gives none."""
    asked = Question(question, (), ())
    if not text and not (text := _usable((await model.reason(asked))[0])):
        raise ItemError("The model refused the question, or finished no sentence.")
    # At temperature 0 every sample would be the same, and agree.
    temperature = model.sampling.temperature or _TEMPERATURE
    attempts = await model.reason(asked, samples, temperature=temperature)
    drawn = tuple(filter(None, map(_usable, attempts)))
    if len(drawn) < LEAST_SAMPLES:
        raise ItemError(
            f"Only {len(drawn)} of {samples} samples answered the question. The others were "
            "refusals, or were cut off within a sentence: if so, raise --max-tokens."
        )
    return Agreement(text, await _compared(checker, text, drawn), drawn)


async def _compared(checker: Checker, text: str, samples: Sequence[str]) -> Check:
    """Each claim of `text`, with how many of the samples agree."""
    heard: dict[int, list[Claim]] = defaultdict(list)
    for check in await asyncio.to_thread(checker.check_all, [(sample, text) for sample in samples]):
        for claim in check.claims:
            heard[claim.start].append(claim)
    return Check(tuple(_tallied(heard[start]) for start in sorted(heard)))


def _usable(attempt: Attempt) -> str:
    text = whole_part(attempt.text, cut_off=attempt.status == "cut_off").strip()
    return text if sentences(text) and attempt.status != "refused" else ""


def _tallied(heard: Sequence[Claim]) -> SampledClaim:
    """One claim, as checked against each sample."""
    first, verdicts = heard[0], [claim.verdict for claim in heard]
    agree, disagree = verdicts.count("supported"), verdicts.count("contradicted")
    verdict: Verdict = "unchecked"
    reason = f"Of {len(heard)} samples, {agree} said this and {disagree} said otherwise."
    if disagree > agree:
        verdict = "contradicted"
        against = [span for c in heard if c.verdict == "contradicted" for span in c.evidence]
        reason += f" One said: “{against[0].text}”" if against else ""
    elif agree:
        reason += " Agreement does not make it true."
    elif "unchecked" in verdicts:
        reason = heard[verdicts.index("unchecked")].reason
    else:
        verdict = "unsupported"
    share = round(agree / len(heard), 3)
    return SampledClaim(
        first.text, first.start, first.end, verdict, (), reason, share, agree, disagree
    )
