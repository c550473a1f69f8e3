"""The stages of `ehr learn`. Each is skipped where the folder shows that it is done."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from medschool.clinic.ehr.desk import CONFIDENCE
from medschool.clinic.ehr.ehrsql import write_folder
from medschool.clinic.ehr.learning.confidence import Confidence, Outcome
from medschool.clinic.ehr.learning.cutting import cut_down
from medschool.clinic.ehr.learning.lessons import Lesson, Syllabus
from medschool.clinic.ehr.learning.notation import are_alike
from medschool.clinic.ehr.learning.options import Options
from medschool.clinic.ehr.learning.pupil import Writer, open_model
from medschool.clinic.ehr.learning.results import (
    CASES,
    LESSONS,
    MODEL,
    PHRASEBOOK,
    STAGES,
    Learned,
    Tally,
)
from medschool.clinic.ehr.memory.recall import Memory
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.values import Values
from medschool.errors import writing_to
from medschool.models.locate import ModelSpec
from medschool.runs.folder import RunFolder
from medschool.runs.loop import for_each, run_sync
from medschool.runs.progress import Reporter
from medschool.school.tune.job import tune
from medschool.school.tune.results import TuneResult

_START, _DRAFT = f"{STAGES}/start", f"{STAGES}/draft"
_BATCH_SIZE = 16
_WEIGHT_DECAY = 0.05
# The last stage, as shares: of the first one's steps and rate, and of its batches for new lessons.
_LATER_STEPS, _LATER_RATE, _LATER_LESSONS = 0.25, 0.4, 0.4


@dataclass
class Course:
    options: Options
    syllabus: Syllabus
    database: Database
    values: Values
    folder: RunFolder
    reporter: Reporter

    def run(self, base: ModelSpec) -> Learned:
        syllabus, path = self.syllabus, self.folder.path
        with writing_to(path):
            (path / STAGES).mkdir(mode=0o700, exist_ok=True)
        first = self._to_tune("first", syllabus.lessons)
        later = self._to_tune("later", syllabus.later_lessons)
        self._write(LESSONS, (lesson._asdict() for lesson in syllabus.all_lessons))
        write_folder(path / CASES, syllabus.cases)
        self.folder.write(PHRASEBOOK, [syllabus.phrasebook.model_dump_json()])
        rate = self._cut_down(base)
        steps = math.ceil(self.options.epochs * len(syllabus.lessons) / _BATCH_SIZE)

        self.reporter.say(f"1 of 3: tuning on {len(syllabus.lessons):,} lessons")
        draft = self._tune(_START, _DRAFT, {first: 1}, steps, rate)
        self.reporter.say(f"2 of 3: asking the {len(syllabus.held_out):,} held-out questions")
        outcomes = self._outcomes()
        self.reporter.say("3 of 3: tuning on those too")
        shares = {first: 1 - _LATER_LESSONS} | (
            {later: _LATER_LESSONS} if syllabus.later_lessons else {}
        )
        last = self._tune(
            _DRAFT, MODEL, shares, math.ceil(_LATER_STEPS * steps), _LATER_RATE * rate
        )

        confidence = Confidence(outcomes)
        return Learned(
            folder=path,
            dialect=self.database.dialect,
            cases=len(syllabus.cases),
            lessons=len(syllabus.all_lessons),
            held_out=len(outcomes),
            unfit=syllabus.unfit,
            steps=draft.steps + last.steps,
            loss={"first": draft.loss.first, "last": last.loss.last},
            calibrated=confidence.ready,
            known_kinds=_tally([o for o in outcomes if not o.new_kind], confidence),
            new_kinds=_tally([o for o in outcomes if o.new_kind], confidence),
        )

    def _to_tune(self, name: str, lessons: Sequence[Lesson]) -> Path:
        rows = ({"prompt": lesson.prompt, "completion": lesson.completion} for lesson in lessons)
        return self._write(f"{STAGES}/{name}.jsonl", rows)

    def _write(self, name: str, rows: Iterable[object]) -> Path:
        self.folder.write(name, (json.dumps(row) + "\n" for row in rows))
        return self.folder.path / name

    def _cut_down(self, base: ModelSpec) -> float:
        """Returns the learning rate."""
        options, record = self.options, self.folder.record
        if "learning_rate" not in record:
            self.reporter.say(f"Taking up to {options.layers} layers of {base.name}")
            start = self.folder.path / _START
            rate = cut_down(base, self.syllabus, options.layers, options.seed, start)
            record["learning_rate"] = options.learning_rate or rate
            self.folder.save_record()
        return float(record["learning_rate"])

    def _tune(
        self, start: str, out: str, shares: dict[Path, float], steps: int, rate: float
    ) -> TuneResult:
        options = self.options
        return tune(
            "full",
            self.folder.path / start,
            list(shares),
            out=self.folder.path / out,
            weights=list(shares.values()),
            steps=steps,
            batch_size=_BATCH_SIZE,
            learning_rate=rate,
            weight_decay=_WEIGHT_DECAY,
            validation=0,
            chat=False,
            dtype=options.dtype,
            device=options.device,
            seed=options.seed,
            progress=options.progress,
        )

    def _outcomes(self) -> list[Outcome]:
        """Each held-out question goes to a memory of the other cases, and then to the draft."""
        syllabus, dialect = self.syllabus, self.database.dialect
        found = {row["index"]: Outcome.model_validate(row) for row in self.folder.rows}
        if not (missing := [index for index in syllabus.held_out if index not in found]):
            return list(found.values())
        kept = [case for n, case in enumerate(syllabus.cases) if n not in syllabus.held_out]
        memory = Memory(kept, self.database, self.values)

        async def tried(index: int) -> Outcome:
            question, (right, new_kind) = syllabus.cases[index].question, syllabus.held_out[index]
            guess = memory.recall(question)
            sql, signs, _ = await writer.attempt(question, guess)
            return Outcome(
                index=index,
                new_kind=new_kind,
                left=guess.chance < (CONFIDENCE if guess.sql else 1),
                signs=signs,
                right=bool(sql and right and are_alike(sql, right, dialect)),
            )

        def keep(outcome: Outcome) -> None:
            self.folder.append(outcome.model_dump())
            found[outcome.index] = outcome
            advance()

        with (
            open_model(self.folder.path / _DRAFT, self.options.dtype, self.options.device) as model,
            self.reporter.counting("Questions", len(found), len(syllabus.held_out)) as advance,
        ):
            writer = Writer(
                model, syllabus.reader, syllabus.phrasebook, syllabus.lessons, self.database
            )
            run_sync(for_each(missing, tried, keep))
        return list(found.values())


def _tally(outcomes: Sequence[Outcome], confidence: Confidence) -> Tally:
    left = [outcome for outcome in outcomes if outcome.left]
    answered = [o.right for o in left if o.signs and confidence.chance(o.signs) >= CONFIDENCE]
    return Tally(questions=len(left), answered=len(answered), wrong=answered.count(False))
