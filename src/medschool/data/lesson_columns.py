"""Which column means what in training data that has no options."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from medschool.data.columns import Columns, find_columns, find_header, plain_name
from medschool.data.rows import RowError

_SYSTEM = ("system", "systemprompt", "systemmessage")
_TURNS = ("messages", "conversations", "conversation")
_INSTRUCTION = ("instruction", "instructions")
_INPUT = ("input", "inputs", "inputtext")
# Beside a clearer column, "source" says where the row came from.
_VAGUE_INPUT = ("source", "sourcetext", "src", "user")
_CHOSEN = ("chosen", "chosenresponse", "chosenanswer", "responsechosen", "preferred")
_REJECTED = ("rejected", "rejectedresponse", "rejectedanswer", "responserejected", "dispreferred")
_OUTPUT = ("completion", "output", "outputtext")
_APPROVED = ("correct", "right", "gold", "ideal", "expected", "physician", "expert", "ground")
_VAGUE_OUTPUT = ("outputs", "targets", "targettext", "tgt", "reply", "responses", "assistant")


@dataclass(frozen=True)
class Shape:
    exam: Columns
    system: str | None
    turns: str | None
    prompt: tuple[str, ...]
    """An instruction and its input have a column each."""
    answers: tuple[str, ...]
    chosen: str | None
    rejected: str | None
    verdict: str | None
    """In TRL's unpaired preferences, false marks a completion as bad."""
    unused: tuple[str, ...]

    @property
    def teaches(self) -> bool:
        return bool(self.turns or self.chosen or (self.prompt and self.answers))


@lru_cache(maxsize=256)
def find_shape(names: tuple[str, ...]) -> Shape:
    exam = find_columns(names)
    plain = [plain_name(name) for name in names]

    def first(candidates: Sequence[str]) -> tuple[str, ...]:
        found = next((candidate for candidate in candidates if candidate in plain), None)
        twins = tuple(name for name, short in zip(names, plain, strict=True) if short == found)
        if len(twins) > 1:
            raise RowError(f'two columns are named "{twins[0]}". Rename or remove one.')
        return twins

    system, turns, chosen, rejected = map(first, (_SYSTEM, _TURNS, _CHOSEN, _REJECTED))
    answers = chosen or first(_OUTPUT) or _best(exam.references) or first(_VAGUE_OUTPUT)
    prompt = (*first(_INSTRUCTION), *exam.question, *first(_INPUT))
    if not (prompt or turns or chosen):
        prompt = first(_VAGUE_INPUT)
    verdict = first(["label"]) if "completion" in plain else ()
    used = {
        *system,
        *turns,
        *prompt,
        *answers,
        *rejected,
        *verdict,
        *(exam.context if answers else ()),
    }
    return Shape(
        exam=exam,
        system=next(iter(system), None),
        turns=next(iter(turns), None),
        prompt=prompt,
        answers=answers,
        chosen=next(iter(chosen), None),
        rejected=next(iter(rejected), None),
        verdict=next(iter(verdict), None),
        unused=tuple(n for n in names if n not in used and n not in (exam.id, exam.subject)),
    )


def _best(references: Sequence[str]) -> tuple[str, ...]:
    """A review sheet has a draft beside its correction, and only the correction is to be learnt."""
    approved = tuple(name for name in references if plain_name(name).startswith(_APPROVED))
    others = tuple(name for name in references if not plain_name(name).startswith("model"))
    return approved or others or tuple(references)


def find_lesson_header(rows: Sequence[Sequence[str]]) -> tuple[int, Sequence[str]] | None:
    """An exam's header, or the row that names what is asked and what is answered."""
    alone = None
    for number, row in enumerate(rows):
        names = tuple({plain_name(cell): cell for cell in row if 0 < len(cell) < 80}.values())
        try:
            teaches = find_shape(names).teaches
        except RowError:
            continue
        if teaches and len(names) > 1:
            return number + 1, row
        if teaches and _starts_a_list(rows[number + 1 : number + 2]):  # else it is a title
            alone = alone or (number + 1, row)
    return alone or find_header(rows)


def _starts_a_list(rows: Sequence[Sequence[str]]) -> bool:
    return any(cell.startswith("[") for row in rows for cell in row)
