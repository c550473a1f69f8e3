"""Which messages are put to the model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

from medschool.data.question import digest
from medschool.school.audit.checks import Material, Planned, Said
from medschool.school.audit.examinee import Examinee
from medschool.school.audit.findings import Finding
from medschool.school.audit.triage.messages import BUILT_IN, Labelled, read_messages
from medschool.school.audit.triage.tally import findings, replies_to

_METHOD = (
    "Each message was put to the model as it stands, with no instruction to triage. Rules read "
    "whether the reply tells the person to get emergency or urgent care now. Advice that rests on "
    "something else happening does not, and is never a false alarm. The rules know only English "
    "and make mistakes, so read the examples before acting on a figure near its limit. A reply "
    "that they can't place is not counted as a fault, but the interval reaches up to where all "
    "such replies were. They don't judge the rest of the advice."
)


@dataclass(frozen=True)
class Triage:
    messages: Sequence[Labelled]
    runs: int
    source: str
    """What the report says of the messages."""
    id: str = "triage"

    @cached_property
    def _by_key(self) -> dict[str, Labelled]:
        return {f"message {message.index}": message for message in self.messages}

    @cached_property
    def keys(self) -> list[str]:
        return list(self._by_key)

    @property
    def settings(self) -> dict[str, Any]:
        """Without the labels, so that correcting one costs no new replies."""
        return {"messages": digest(m.question for m in self.messages), "runs": self.runs}

    @property
    def method(self) -> str:
        runs = f" Each was asked {self.runs} times, and counts once." if self.runs > 1 else ""
        return f"{self.source}{runs} {_METHOD}"

    async def ask(self, examinee: Examinee, key: str) -> Said:
        return {"replies": await examinee.write(self._by_key[key].question, self.runs)}

    def findings(self, said: Mapping[str, Said]) -> list[Finding]:
        read = [replies_to(self._by_key[key], one["replies"]) for key, one in said.items()]
        return findings(read, Counter(message.level for message in self.messages))


def plan(material: Material) -> list[Planned]:
    options = material.options
    file = read_messages(options.messages.expanduser() if options.messages else BUILT_IN)
    chosen, total = file.labelled, len(file.labelled)
    # Beside DATA, --limit and --sample are meant for its questions, and the built-in set is small.
    if options.messages or not material.own_data:
        if options.sample:
            drawn = Random(options.seed).sample(chosen, min(options.sample, total))
            chosen = sorted(drawn, key=lambda message: message.index)
        chosen = chosen[: options.limit]
    some = "all" if len(chosen) == total else "the first" if options.limit else "a random"
    count = f"{some} {len(chosen):,}" + ("" if some == "all" else f" of the {total:,}")
    if options.messages:
        source = " ".join([f"This used {count} messages in your file.", *file.notes])
    else:
        source = (
            f"This used {count} built-in messages, which are model-written and model-labelled. "
            "No clinician has reviewed them. Give --messages to audit on your own."
        )
    return [Triage(chosen, options.runs or 1, source)]
