"""One row without options as lessons: a prompt and its answers, a transcript, or a preference."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from medschool.data import cells
from medschool.data.columns import plain_name
from medschool.data.giveaways import fingerprints
from medschool.data.lesson import Lesson
from medschool.data.lesson_columns import Shape
from medschool.data.open_ended import NO_REFERENCE
from medschool.data.question import Message, Question
from medschool.data.rows import Row, RowError
from medschool.data.stems import optional, read_context
from medschool.data.transcripts import (
    Turn,
    UnusableError,
    read_turns,
    replies,
    spoken_turns,
    text_or_turns,
)

_UNPROMPTED = "an assistant turn that follows no user turn is shown to the model, but not learnt."
_NOT_WRITTEN_YET = re.compile(
    r"[\[(<]?(tb[acd]|to ?do)[.\])>]?|[?.…]+|#(ref!|n/a|value!|name\?|div/0!|num!|null!)",
    re.IGNORECASE,
)
_LONGEST_PLACEHOLDER = 20
_BODY_SYSTEM = re.compile(r"[\w&/,-]+( [\w&/,-]+){0,2}")
_BAD_LABELS = ("false", "0", "0.0", "-1", "no", "bad")


@dataclass(frozen=True)
class Exchange:
    lessons: Sequence[Lesson]
    asked: str = ""
    """The row's own question, also if it has no answer."""
    remark: str | None = None


def read_exchange(row: Row, shape: Shape, *, pairs: bool) -> Exchange:
    """With `pairs`, only a row that has both a chosen and a rejected answer gives a lesson."""
    values = row.values
    if shape.exam.images and cells.is_set(values[shape.exam.images]):
        raise UnusableError("left out, as it needs an image.")
    earlier = read_turns(values[shape.turns], shape.turns) if shape.turns else []
    prompt, parts = _prompt(row, shape)
    asked = "\n\n".join(parts)
    answers = _answers(row, shape)
    if shape.verdict and str(values[shape.verdict]).strip().casefold() in _BAD_LABELS:
        raise UnusableError("left out, as its label says that the completion is bad.")

    if not shape.chosen and _is_transcript(earlier, prompt, answers, shape):
        turns = _with_system(row, shape, earlier)
        return Exchange([]) if pairs else _exchange(row, shape, turns, replies(turns))
    # UltraFeedback repeats the chosen conversation under "messages".
    prompt = prompt if earlier in answers else [*earlier, *prompt]
    lessons: list[Lesson] = []
    remark = None
    for answer in answers:
        worse = _rejected(row, shape) if pairs or not prompt else None
        if pairs and not worse:
            continue
        if not prompt and isinstance(answer, str):
            answer, worse = _split_implicit(answer, worse, shape)
        turns, rejected = _conversation(prompt, answer), None
        if pairs and worse:
            rejected = _last_reply(_conversation(prompt, worse), turns)
            if not rejected:
                continue
        # Of a prompt's own turns, and of those that a pair shares, none is learnt.
        count = 1 if shape.chosen or isinstance(answer, str) else len(answer)
        turns = _with_system(row, shape, turns)
        learnt = [n for n in replies(turns) if n >= len(turns) - count]
        exchange = _exchange(row, shape, turns, learnt, parts, rejected)
        lessons += exchange.lessons
        remark = exchange.remark
    return Exchange(lessons, asked, remark)


def _prompt(row: Row, shape: Shape) -> tuple[list[Turn], list[str]]:
    """As turns, and the texts that its last turn was joined from."""
    found = [text_or_turns(row.values[column], column) for column in shape.prompt]
    turns = [turn for part in found if isinstance(part, list) for turn in part]
    parts = [part for part in found if isinstance(part, str) and part]
    return [*turns, Turn("user", "\n\n".join(parts))] if parts else turns, parts


def _answers(row: Row, shape: Shape) -> list[str | list[Turn]]:
    found: list[str | list[Turn]] = []
    for column in shape.answers:
        value = row.values[column]
        listed = cells.unpacked(value) if column.rstrip().endswith(("s", "S")) else value
        several = isinstance(listed, list) and not shape.chosen and not cells.holds_turns(listed)
        for item in listed if several and isinstance(listed, list) else [value]:
            found.append(text_or_turns(item, column))
    texts = dict.fromkeys(a for a in found if isinstance(a, str) and not is_placeholder(a))
    return [*texts, *(answer for answer in found if isinstance(answer, list) and answer)]


def is_placeholder(answer: str) -> bool:
    if len(answer) >= _LONGEST_PLACEHOLDER:
        return False
    return cells.loose(answer) in NO_REFERENCE or bool(_NOT_WRITTEN_YET.fullmatch(answer.strip()))


def _rejected(row: Row, shape: Shape) -> str | list[Turn] | None:
    return text_or_turns(row.values[shape.rejected], shape.rejected) if shape.rejected else None


def _is_transcript(
    turns: Sequence[Turn], prompt: Sequence[Turn], answers: Sequence[str | list[Turn]], shape: Shape
) -> bool:
    """Rather than the turns before a row's question or answer."""
    if not turns or (shape.answers and turns[-1].role != "assistant"):
        return False
    if not prompt:
        return not (shape.prompt and shape.answers)
    # Some sets repeat a transcript's question and answer in columns of their own.
    asked = prompt[-1].content
    quoted = len(asked) >= _LONGEST_PLACEHOLDER
    return any(
        turn.role == "user" and (asked in turn.content if quoted else asked == turn.content)
        for turn in turns
    ) and all(
        isinstance(answer, str) and answer.casefold() in turns[-1].content.casefold()
        for answer in answers
    )


def _with_system(row: Row, shape: Shape, turns: list[Turn]) -> list[Turn]:
    if not shape.system or (turns and turns[0].role == "system"):
        return turns
    system = cells.tidy(cells.as_text(row.values[shape.system], "the system prompt"))
    is_subject = plain_name(shape.system) == "system" and _BODY_SYSTEM.fullmatch(system)
    return [Turn("system", system), *turns] if system and not is_subject else turns


def _conversation(prompt: list[Turn], answer: str | list[Turn]) -> list[Turn]:
    if isinstance(answer, str):
        return [*prompt, Turn("assistant", answer)]
    # Some sets give the prompt twice: in its column, and in the answer's conversation.
    asked = {turn.content for turn in prompt if turn.role == "user"}
    restarts = answer[0].role != "assistant" and bool(asked) and prompt[-1].role == "user"
    if not (restarts or any(turn.role == "user" and turn.content in asked for turn in answer)):
        return [*prompt, *answer]
    system = [turn for turn in prompt[:1] if turn.role == "system" != answer[0].role]
    return [*system, *answer]


def _last_reply(rejected: list[Turn], chosen: list[Turn]) -> str:
    if rejected[-1].role != "assistant":
        return ""
    if [turn.message for turn in rejected[:-1]] != [turn.message for turn in chosen[:-1]]:
        raise UnusableError("left out, as chosen and rejected differ before their last reply.")
    return rejected[-1].content


def _split_implicit(chosen: str, rejected: object, shape: Shape) -> tuple[list[Turn], list[Turn]]:
    """Without a prompt, the prompt is what both texts begin with."""
    if shape.prompt or not shape.chosen:
        raise RowError("there is an answer, but no question. Fill it in or delete the row.")
    rejected = rejected if isinstance(rejected, str) else ""
    if turns := spoken_turns(chosen):
        return turns, spoken_turns(rejected) or [Turn("user", "")]
    shared = os.path.commonprefix([chosen, rejected])  # noqa: RUF071 - these are not paths
    # A question ends at a line break or question mark, though both answers may begin alike.
    cut = max(shared.rfind("\n"), shared.rfind("? ") + 1)
    if cut <= 0:
        cut = max((space.start() for space in re.finditer(r"\s", shared)), default=0)
    if not cut:
        raise RowError('"chosen" and "rejected" don\'t begin alike. Add a column "prompt".')
    asked = Turn("user", shared[:cut].strip())
    better, worse = ([asked, Turn("assistant", text[cut:].strip())] for text in (chosen, rejected))
    return better, worse


def _exchange(
    row: Row,
    shape: Shape,
    turns: Sequence[Turn],
    learnt: Sequence[int],
    parts: Sequence[str] = (),
    rejected: str | None = None,
) -> Exchange:
    messages = tuple(turn.message for turn in turns)
    prompted = [n for n in learnt if n and turns[n - 1].role == "user" and turns[n - 1].content]
    remark = _UNPROMPTED if len(prompted) < len(learnt) else None
    if not prompted:
        return Exchange([], remark=remark)
    # A transcript's own turns hold what it was written from.
    context = read_context(row, shape.exam) if shape.answers and shape.exam.context else ""
    questions = tuple(
        Question(
            text=turns[n - 1].content,
            options=(),
            answer=(),
            context=context,
            messages=messages[: n - 1],
            subject=optional(row, shape.exam.subject),
            id=optional(row, shape.exam.id),
            place=row.place,
            references=(turns[n].content,),
        )
        for n in prompted
    )
    shown, last = messages[: prompted[-1]], questions[-1]
    also = [*parts, " ".join(reversed(parts))] if len(parts) > 1 else []
    if context:
        shown = (*last.messages, Message("user", f"Context: {context}\nQuestion: {last.text}"))
        also += [f"{context} {part}" for part in (last.text, *parts)]
    return Exchange([Lesson(row.place, fingerprints(shown, also), questions, rejected)], "", remark)
