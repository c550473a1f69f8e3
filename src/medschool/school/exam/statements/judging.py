"""Having the checker judge the answers that it has not judged yet."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import cast

from medschool.data.question import Question
from medschool.errors import InputError, MedschoolError, TooLongError
from medschool.models.entailment import DEFAULT_ENTAILMENT, Entailment
from medschool.reasoning.checking.checker import Checker, refuse_unfit
from medschool.reasoning.checking.glossary import own_abbreviations
from medschool.reasoning.checking.opening import open_checker
from medschool.reasoning.checking.results import Claim, worst_of
from medschool.reasoning.language import is_foreign
from medschool.runs.folder import RunFolder
from medschool.runs.log import Log
from medschool.runs.progress import Reporter
from medschool.school.exam.options import Options
from medschool.school.exam.scores import Marked
from medschool.school.exam.statements.judgements import (
    JUDGED,
    Judge,
    Judged,
    Judgement,
    Judgements,
    has_statements,
    is_answer,
    recorded_judge,
    texts_key,
)

# An upgrade that changes any of these may change a verdict.
_RULES = (
    "models/entailment/*.py",
    "reasoning/checking/*.py",
    "reasoning/checking/*.csv",
    *(f"reasoning/{name}.py" for name in ("amounts", "language", "numerals")),
    "data/sentences.py",
)


class Judging:
    """Making one finds the model's files, so that a mistyped name is known before any question."""

    def __init__(self, options: Options, reporter: Reporter) -> None:
        self._reporter, self._name = reporter, options.entailment or DEFAULT_ENTAILMENT
        own = [a for path in options.abbreviations for a in own_abbreviations(path.expanduser())]
        self._rules = _rules_hash(map(repr, own))
        self._checker: Checker | None = None
        self.judgements = Judgements(None)
        try:
            model = cast("Entailment", open_checker(self._name, None, options.device).model)
        except MedschoolError as error:
            if options.entailment and isinstance(error, InputError):
                raise
            self._do_without(error)
        else:
            self._checker = Checker(model, own)
            judge = Judge(model=model.name, revision=model.revision, rules=self._rules)
            self.judgements = Judgements(judge)

    @property
    def has_model(self) -> bool:
        return self._checker is not None

    def recall(self, folder: RunFolder) -> None:
        """Where the model is not to be had, what it judged before still stands."""
        judge, before = self.judgements.judge, recorded_judge(folder.record)
        if not judge and before and (before.model, before.rules) == (self._name, self._rules):
            judge = before
        with closing(Log(folder.path / JUDGED)) as log:
            self.judgements = Judgements(judge, log.rows)

    def judge_missing(self, folder: RunFolder, marked: Marked) -> None:
        known, checker = self.judgements, self._checker
        if not (checker and known.judge):
            return
        folder.record["judge"] = known.judge.model_dump()
        folder.save_record()
        answers = [(q, row) for q, row in marked if has_statements(q) and is_answer(row)]
        missing = [pair for pair in answers if known.of(*pair) is None]
        if missing:
            self._reporter.say(f"Judging {len(missing):,} answers with {known.judge.model}")
        counting = self._reporter.counting("Judging", len(answers) - len(missing), len(answers))
        with closing(Log(folder.path / JUDGED)) as log, counting as advance:
            for question, row in missing:
                try:
                    statements = judge_answer(checker, question, row.answer or "")
                except MedschoolError as error:  # the model loads only now
                    self._do_without(error)
                    return
                judgement = Judgement(
                    dataset=row.dataset,
                    index=row.index,
                    judge=known.judge.key,
                    texts=texts_key(question, row),
                    statements=statements,
                )
                log.append(judgement.model_dump())
                known.add(judgement)
                advance()

    def _do_without(self, error: MedschoolError) -> None:
        self._checker = None
        self._reporter.say(f"Note: no long answer can be judged now. {error}")


def judge_answer(checker: Checker, question: Question, answer: str) -> list[Judged]:
    """The answer is the source, and each statement a text to be checked against it."""
    statements = (*question.must_have, *question.nice_to_have)
    unread = {text: why for text in statements if (why := _why_unreadable(answer, text))}
    readable = [text for text in statements if text not in unread]
    try:
        checks = checker.check_all([(answer, text) for text in readable])
        claims = {text: check.claims for text, check in zip(readable, checks, strict=True)}
    except TooLongError as error:
        claims, unread = {}, dict.fromkeys(statements, str(error))
    return [
        _judged(text, number < len(question.must_have), claims.get(text, ()), unread.get(text))
        for number, text in enumerate(statements)
    ]


def _why_unreadable(answer: str, statement: str) -> str | None:
    try:
        refuse_unfit(answer, statement)
    except InputError as error:
        return str(error)
    # The checker would still fault a missing figure, and so could only lower the score.
    foreign = is_foreign(answer) or is_foreign(statement)
    return "The checker reads only English." if foreign else None


def _judged(text: str, must_have: bool, claims: Sequence[Claim], unread: str | None) -> Judged:
    """A statement of several sentences fares as its worst."""
    if not claims:
        reason = unread or "The checker finds no claim in this statement."
        return Judged(statement=text, must_have=must_have, verdict="unchecked", reason=reason)
    worst = worst_of(claims)
    evidence = (span.text for claim in worst for span in claim.evidence)
    return Judged(
        statement=text,
        must_have=must_have,
        verdict=worst[0].verdict,
        evidence=list(dict.fromkeys(evidence)),
        reason=worst[0].reason,
    )


def _rules_hash(abbreviations: Iterable[str]) -> str:
    package = Path(__file__).parents[3]
    files = sorted(file for pattern in _RULES for file in package.glob(pattern))
    parts = [*(file.read_text(encoding="utf-8") for file in files), *abbreviations]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
