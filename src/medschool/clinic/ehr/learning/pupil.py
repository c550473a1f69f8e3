"""Asking a model that `ehr learn` tuned."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from math import log
from pathlib import Path
from typing import NamedTuple

from medschool.clinic.ehr.answers import Case, Proposal
from medschool.clinic.ehr.ehrsql import read_folder
from medschool.clinic.ehr.learning.confidence import Confidence, Outcome, Signs
from medschool.clinic.ehr.learning.familiarity import Familiarity, Reading, terms_of
from medschool.clinic.ehr.learning.lessons import Lesson
from medschool.clinic.ehr.learning.notation import LETTERS, are_alike, asked, prompt_of, sql_of
from medschool.clinic.ehr.learning.phrasebook import NO_QUERY, Phrasebook
from medschool.clinic.ehr.learning.results import CASES, JOB, LESSONS, MODEL, PHRASEBOOK, Learned
from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.memory.reading import Reader, read_cases
from medschool.clinic.ehr.memory.recall import Recalled
from medschool.clinic.ehr.memory.senses import asks_for, gives_of
from medschool.clinic.ehr.memory.vocabulary import words_behind
from medschool.clinic.ehr.opening import suited
from medschool.clinic.ehr.outline import Outline
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.values import Values
from medschool.errors import InputError, TooLongError
from medschool.models.locate import ModelSpec, locate
from medschool.models.opening import OpenModels, Resources, Wanted
from medschool.models.protocol import Model, Sampling
from medschool.runs.folder import StoredRun
from medschool.runs.progress import Reporter

_UNSURE = "The tuned model is not sure enough of its query."
_NO_QUERY = "The tuned model wrote no query for this."
_LEAST_DOUBT = 1e-4


class Attempt(NamedTuple):
    sql: str | None = None
    signs: Signs | None = None
    reason: str = _UNSURE


class Writer:
    """The model's one query for a question, and the signs of whether it is right."""

    def __init__(
        self,
        model: Model,
        reader: Reader,
        book: Phrasebook,
        lessons: Sequence[Lesson],
        database: Database,
    ) -> None:
        self._model, self._reader, self._book = model, reader, book
        self._dialect, self._schema = database.dialect, database.schema
        self._familiarity = Familiarity(
            Reading(lesson.prompt, lesson.terms, query)
            for lesson in lessons
            if (query := book.read(lesson.completion))
        )
        # The limit stops a reply that loops.
        longest = max(len(lesson.completion.split()) for lesson in lessons)
        self._sampling = Sampling(max_tokens=longest + 4, thinking="off", logprobs=0)

    async def attempt(self, question: str, guess: Recalled | None) -> Attempt:
        mentions = self._reader.mentions(question)
        if len(mentions) > len(LETTERS):
            return Attempt(reason="It names more values than the tuned model can tell apart.")
        prompt = prompt_of(question, mentions, self._book.values)
        try:
            (reply,) = await self._model.generate(asked(prompt), self._sampling)
        except TooLongError:
            return Attempt(reason="It is too long for the tuned model.")
        if reply.text.strip() == NO_QUERY:
            return Attempt(reason="It is like questions that this record can't answer.")
        words = self._book.read(reply.text) if reply.finish == "stop" else None
        if not words or not (sql := sql_of(words, mentions, self._dialect)):
            return Attempt(reason=_NO_QUERY)
        reading = Reading(prompt, terms_of(question, mentions, words), words)
        verdict = self._familiarity.verdict(reading)
        veto = _ignored(verdict.unaccounted, question, mentions)
        if not asks_for(question, gives_of(Outline(sql, self._dialect), self._schema)):
            veto = "The tuned model's query gives another kind of answer."
        doubts = [-(token.logprob or 0) for token in reply.logprobs]
        likelihood = [log(doubt + _LEAST_DOUBT) for doubt in (sum(doubts), max(doubts))]
        signs = Signs(
            own=[*likelihood, *verdict.signs],
            vetoed=bool(veto),
            memory=guess.chance if guess else None,
            agrees=bool(guess and guess.sql and are_alike(sql, guess.sql, self._dialect)),
        )
        return Attempt(sql, signs, veto or _UNSURE)


def _ignored(terms: Sequence[str], question: str, mentions: Sequence[Mention]) -> str | None:
    if not terms:
        return None
    named = words_behind([term for term in terms if term[0] != "="], question)
    named += [mention.text for mention in mentions if f"={mention.text}" in terms]
    return f"The tuned model's query may ignore “{'”, “'.join(named)}”." if named else _UNSURE


class Pupil:
    """A `Proposer`. It has learnt its examples, so it is shown none."""

    def __init__(self, writer: Writer, confidence: Confidence) -> None:
        self._writer, self._confidence = writer, confidence

    def connected(self) -> AbstractAsyncContextManager[object]:
        return nullcontext()

    async def propose(
        self, question: str, examples: Sequence[Case], guess: Recalled | None = None
    ) -> Proposal:
        """`guess` is what the memory made of the question."""
        sql, signs, reason = await self._writer.attempt(question, guess)
        return Proposal(sql, chance=self._confidence.chance(signs) if signs else 0, reason=reason)


@contextmanager
def open_pupil(
    learned: Learned,
    database: Database,
    values: Values,
    *,
    dtype: str = "auto",
    device: str = "auto",
) -> Iterator[Pupil]:
    if learned.dialect != database.dialect:
        raise InputError(
            f"{learned.folder} was tuned on {learned.dialect} queries, and this database is "
            f"{database.dialect}. Run `medschool ehr learn` for this database."
        )
    folder = learned.folder
    with _undamaged(folder):
        run = StoredRun(folder, JOB)
        outcomes = [Outcome.model_validate(row) for _, row in run.rows("answers.jsonl")]
        book = Phrasebook.model_validate_json((folder / PHRASEBOOK).read_bytes())
        lessons = [Lesson(**row) for _, row in run.rows(LESSONS)]
        if (len(lessons), len(outcomes)) != (learned.lessons, learned.held_out):
            raise ValueError(LESSONS)
    cases = suited(read_folder(folder / CASES), database, Reporter(False))
    reader, _ = read_cases(cases, database, values)
    with open_model(folder / MODEL, dtype, device) as model:
        yield Pupil(Writer(model, reader, book, lessons, database), Confidence(outcomes))


@contextmanager
def open_model(folder: Path, dtype: str, device: str) -> Iterator[Model]:
    from medschool.models import hardware  # imports torch, which bad input need not wait for

    spec, device = locate(folder).spec, hardware.choose_device(device)
    assert isinstance(spec, ModelSpec)
    wanted = Wanted(spec, False, hardware.choose_dtype(spec.wanted_dtype(dtype), device))
    with OpenModels([wanted], Resources(device, None, 1, 0)) as models:
        yield models[0]


@contextmanager
def _undamaged(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, KeyError):
        # The cause may quote a question.
        raise InputError(f"A file in {folder} is damaged or missing. Copy it again.") from None
