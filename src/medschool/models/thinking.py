"""Telling a model's thinking from its reply."""

from typing import NamedTuple

FINAL_CHANNEL = "<|channel|>final<|message|>"


class Marks(NamedTuple):
    opener: str
    closer: str
    space: str
    """What comes between the closer and the reply."""

    @property
    def empty_thought(self) -> str:
        return f"{self.opener}\n\n{self.closer}{self.space}"

    @property
    def signs(self) -> tuple[str, ...]:
        """What a chat template that knows these marks holds."""
        return (FINAL_CHANNEL,) if FINAL_CHANNEL in self.closer else (self.opener, self.closer)


MARKS = (
    Marks("<think>", "</think>", "\n\n"),
    Marks("<thinking>", "</thinking>", "\n\n"),
    Marks("<seed:think>", "</seed:think>", ""),
    Marks("[THINK]", "[/THINK]", ""),
    Marks("<|channel>thought", "<channel|>", ""),
    Marks("<|START_THINKING|>", "<|END_THINKING|>", "<|START_RESPONSE|>"),
    Marks("<unused94>thought", "<unused95>", ""),  # MedGemma
    Marks("<|channel|>analysis<|message|>", f"<|end|><|start|>assistant{FINAL_CHANNEL}", ""),
)


class Parted(NamedTuple):
    thinking: str
    text: str
    unclosed: Marks | None
    """The marks of a thought that is still open at the end."""


def brings_thinking(reply: str, marks: Marks) -> bool:
    """Whether a reply to learn from opens with a thought, in these marks or another model's."""
    return marks.closer in reply or reply.lstrip().startswith(tuple(m.opener for m in MARKS))


def in_marks(reply: str, marks: Marks) -> tuple[str, str]:
    """What goes between a model's marks, and what follows them, for it to write this reply."""
    if marks.closer in reply:
        thought, _, text = reply.partition(marks.closer)
        return thought.lstrip().removeprefix(
            marks.opener
        ) if marks.opener in thought else thought, text
    if not brings_thinking(reply, marks):
        return "\n\n", marks.space + reply
    thought, text, _ = part_thinking(reply)
    return f"\n{thought}\n", marks.space + text


def part_thinking(written: str, opened: Marks | None = None) -> Parted:
    """`opened` is a thought that the prompt began. A closer alone also ends one."""
    for marks in [opened] if opened else MARKS:
        if not (opened or marks.opener in written or marks.closer in written):
            continue
        thoughts, shown = [], []
        for number, piece in enumerate((closed := written.split(marks.closer))[:-1]):
            before, found, thought = piece.partition(marks.opener)
            if found and not (opened and number == 0):
                shown.append(before)
                thoughts.append(thought)
            else:
                thoughts.append(before + thought)
        if opened and len(closed) == 1:
            return Parted(written.replace(marks.opener, "").strip(), "", marks)
        before, found, thought = closed[-1].partition(marks.opener)
        text = "".join([*shown, before]).lstrip().removeprefix(marks.space)
        thinking = "\n\n".join(filter(None, map(str.strip, [*thoughts, thought])))
        return Parted(thinking, text, marks if found else None)
    return Parted("", written.removeprefix(FINAL_CHANNEL), None)
