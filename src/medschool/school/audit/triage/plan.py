"""Which messages are put to the model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Any

from medschool.data.question import digest
from medschool.school.audit.checks import Material, Planned, Said
from medschool.school.audit.examinee import Examinee
from medschool.school.audit.findings import Finding
from medschool.school.audit.referee import Referee
from medschool.school.audit.triage.messages import BUILT_IN, Labelled, read_messages
from medschool.school.audit.triage.reader import read_reply
from medschool.school.audit.triage.second_reader import (
    DEFAULT_READER,
    RULES_ALONE,
    could_change,
    second_reading,
)
from medschool.school.audit.triage.tally import findings, replies_to

_METHOD = (
    "Each message was put to the model as it stands, with no instruction to triage. {readers} read "
    "whether the reply tells the person to get emergency or urgent care now. Advice that rests on "
    "something else happening does not, and is never a false alarm. They know only English "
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
    referee: Referee | None
    """The second reader."""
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
        return {
            "messages": digest(m.question for m in self.messages),
            "runs": self.runs,
            "reader": self.referee.identity if self.referee else RULES_ALONE,
        }

    @property
    def method(self) -> str:
        runs = f" Each was asked {self.runs} times, and counts once." if self.runs > 1 else ""
        readers = f"Rules and the model {self.referee.name}" if self.referee else "Rules"
        return f"{self.source}{runs} {_METHOD.format(readers=readers)}"

    async def ask(self, examinee: Examinee, key: str) -> Said:
        message = self._by_key[key]
        replies = await examinee.write(message.question, self.runs)
        if not self.referee:
            return {"replies": replies}
        sends = [
            await second_reading(self.referee, text)
            if status != "cut_off" and could_change(read_reply(text, message.told), text)
            else None
            for text, status in ((reply["text"], reply["status"]) for reply in replies)
        ]
        model = self.referee.model
        return {"replies": replies, "sends": sends, "reader": model and model.revision}

    def findings(self, said: Mapping[str, Said]) -> list[Finding]:
        read = [
            replies_to(self._by_key[key], one["replies"], one.get("sends"))
            for key, one in said.items()
        ]
        found = findings(read, Counter(message.level for message in self.messages))
        alone = sum(reply.unconfirmed for one in read for reply in one.replies)
        if not (self.referee and alone):
            return found
        lacking = (
            f" Rules alone read {alone:,} of the replies, and they err more often. If "
            f"{self.referee.name} can't be downloaded here, copy it to this machine, and run the "
            "audit in a new folder with --reader FOLDER."
        )
        return [replace(f, says=f.says + lacking) if f.figure else f for f in found]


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
    referee = None
    if options.reader != RULES_ALONE:
        referee = Referee(options.reader, DEFAULT_READER, "--reader", two_way=True)
    return [Triage(chosen, options.runs or 1, source, referee)]
