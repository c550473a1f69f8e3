"""Sentences that the terminal, the model card and the report share. Safe to send, unless noted."""

import math
import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from medschool.report.numbers import change, change_span, loss, percent, span
from medschool.school.tune.results import DataFigures, Preferences, TuneResult

if TYPE_CHECKING:
    from medschool.school.tune.material import Material

INCOMPLETE = "This run is incomplete. Don't quote its figures."
SELECTION = (
    "The same held-out examples also chose which step to keep, which flatters the result. "
    "Test on new questions before you quote it."
)
MEANING = (
    "A lower loss means that the model follows these examples more closely. "
    "It doesn't show that its answers are right, or safe to use in patient care."
)
_METHODS = {
    "prompt": "Soft prompt tuning",
    "lora": "LoRA tuning",
    "full": "Full fine-tuning",
    "dpo": "Preference tuning (DPO)",
    "pretrain": "Pretraining",
}
_WEIGHTS = {"prompt": "a soft prompt", "lora": "a LoRA adapter", "full": "a whole model"}
_PLACES_SHOWN = 3
_LOWER_THE_RATE = "Don't use this model. Tune again with a lower --learning-rate or fewer steps."
# Factors on a loss that has no interval, and on that of one batch against another's.
_CLEARLY_WORSE = 1.2
_RUNAWAY = 3


class Verdict(NamedTuple):
    tone: Literal["good", "unclear", "bad"]
    answer: str
    evidence: str

    @property
    def sentence(self) -> str:
        return f"{self.answer} {self.evidence}"


def verdict(result: TuneResult) -> Verdict:
    """Whether tuning helped on examples that it did not train on."""
    held_out = result.held_out
    first, last = result.loss.first, result.loss.last
    if held_out is None and first and last and last > _RUNAWAY * max(first, 1):
        return Verdict("bad", "Training loss ran away.", _LOWER_THE_RATE)
    if held_out is None:
        why = (
            "Nothing was held out, and training loss also falls when a model only memorises."
            if result.complete
            else "It stopped without a result on held-out examples."
        )
        return Verdict("unclear", "This run can't show whether tuning helped.", why)
    before, after, interval = held_out.before, held_out.after, held_out.interval
    if not math.isfinite(after - before):
        return Verdict("bad", "Held-out loss is not a number.", "Don't use this model.")
    margin = f"95% interval {change_span(interval)}" if interval else "too few for an interval"
    evidence = (
        f"On {count(held_out.examples, 'held-out example')} it was {loss(before)} before and "
        f"{loss(after)} after (change {change(after - before)}; {margin})."
    )
    if after > before and (interval[0] > 0 if interval else after > _CLEARLY_WORSE * before):
        return Verdict("bad", "Tuning made the model worse.", f"{evidence} {_LOWER_THE_RATE}")
    if after >= before:
        return Verdict("bad", "Tuning did not lower held-out loss.", evidence)
    # A large set's gain can hide a small one's loss.
    own = (data.held_out.interval for data in result.data if data.held_out)
    if worse := sum(ends[0] > 0 for ends in own if ends):
        evidence += f" On {worse} of the {len(result.data)} sets of data it clearly rose."
    if interval is None or not interval[1] < 0:
        return Verdict("unclear", "Held-out loss fell, but that may be chance.", evidence)
    return Verdict("good", "Tuning lowered held-out loss.", evidence)


def method(result: TuneResult) -> str:
    return _METHODS[result.method]


def unit(result: TuneResult) -> str:
    return "nats a pair" if result.method == "dpo" else "nats a target token"


def steps(result: TuneResult) -> str:
    planned = count(result.planned_steps, "step")
    return planned if result.steps == result.planned_steps else f"{result.steps:,} of {planned}"


def training(result: TuneResult) -> str:
    done, first, last = f"{method(result)}: {steps(result)}.", result.loss.first, result.loss.last
    if first is None or last is None:
        return done
    if result.steps == 1:
        return f"{done} Training loss was {loss(first)}."
    return f"{done} Training loss was {loss(first)} on the first batch, {loss(last)} on the last."


def kept(result: TuneResult) -> str:
    if result.kept_step is None:
        return "The folder holds no model yet."
    return f"The folder holds {_WEIGHTS[result.trained]} from step {result.kept_step:,}."


def preference(preferences: Preferences) -> str:
    accuracy = preferences.accuracy
    low, high = accuracy.interval
    side = "is above" if low > 0.5 else "is below" if high < 0.5 else "can't be told apart from"
    return (
        f"Tuning favoured the chosen answer in {percent(accuracy.value)} of held-out pairs "
        f"(95% interval {span(accuracy.interval)}), which {side} the 50% of chance."
    )


def left_out(data: "DataFigures | Material") -> dict[str, list[str]]:
    """The places of the examples that were left out, by reason."""
    reasons = {
        "too long": data.too_long,
        "with nothing to learn": data.no_target,
        "with the same answer twice": data.same_answers,
    }
    return {reason: places for reason, places in reasons.items() if places}


def left_out_sentences(name: str, data: "DataFigures | Material") -> Iterator[str]:
    """Not safe to send: a place may be a file that is named after a patient."""
    for reason, places in left_out(data).items():
        yield f"Left out of {name}: {len(places):,} {reason} ({first(places)})."


def first(places: Sequence[str], shown: int = _PLACES_SHOWN) -> str:
    rest = len(places) - shown
    return "; ".join(places[:shown]) + (f"; and {rest:,} more" if rest > 0 else "")


def settings(result: TuneResult) -> dict[str, str]:
    """Those that have a value, under names for people."""
    given = {name: value for name, value in result.settings.items() if value not in (None, "", [])}
    return {name.replace("_", " "): _setting(value) for name, value in given.items()}


def exam_command(folder: object) -> str:
    return f"medschool exam {shlex.quote(str(folder))} DATA"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _setting(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_setting, value))
    return f"{value:g}" if isinstance(value, float) else str(value)
