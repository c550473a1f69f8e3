"""One call's training: load the weights, run the loop from its checkpoint, and save the best."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from medschool.engine import memory
from medschool.errors import MedschoolError, OutOfMemoryError
from medschool.models.merged import load_merged, stored_dtype
from medschool.models.weights import load_weights, loading, random_weights
from medschool.runs.folder import RunFolder
from medschool.runs.progress import Reporter
from medschool.school.tune.results import Seconds, SoftWords, Tokens
from medschool.school.tune.syllabus import Syllabus
from medschool.training import trainee as trainees
from medschool.training.checkpoints import Checkpoints
from medschool.training.examples import Example, Row
from medschool.training.fitting import fit
from medschool.training.footprint import no_room, optimizer_bytes
from medschool.training.group import Group
from medschool.training.loop import DivergedError, Loop
from medschool.training.passes import Passes
from medschool.training.saving import save_trainee
from medschool.training.trainee import Trainee
from medschool.training.weights import Weights

CHECKPOINTS = "checkpoint"


@dataclass
class Outcome:
    steps: int = 0
    kept_step: int | None = None
    parameters: int = 0
    before: dict[Example, Tensor] = field(default_factory=dict)
    after: dict[Example, Tensor] = field(default_factory=dict)
    soft_words: SoftWords | None = None
    notes: list[str] = field(default_factory=list)
    failure: MedschoolError | None = None
    tokens: Tokens = field(default_factory=Tokens)
    seconds: Seconds = field(default_factory=Seconds)


@dataclass
class Term:
    syllabus: Syllabus
    group: Group
    folder: RunFolder | None
    """Only the main process has it."""
    reporter: Reporter
    outcome: Outcome = field(default_factory=Outcome)
    """As far as it got, also after an exception."""

    def run(self, started: float) -> None:
        try:
            self._run(started)
        except Exception as error:
            if isinstance(error, MedschoolError) or not memory.is_out_of_memory(error):
                raise
            raise OutOfMemoryError(
                "Memory ran out. Close other programs, or add --recompute or a lower --memory, and "
                "run the command again: it continues from its last checkpoint."
            ) from error

    def _run(self, started: float) -> None:
        syllabus, options, outcome = self.syllabus, self.syllabus.options, self.outcome
        trainee = self.load()
        budget = int(options.memory * 1e9) if options.memory else self._free_bytes(trainee)
        if (needed := optimizer_bytes(trainee)) > budget:
            raise no_room(trainee, needed, budget)
        weights = Weights(trainee.parameters, trainee.dtypes)
        outcome.parameters = len(weights.master)
        start = weights.master.clone() if trainee.trained == "prompt" else None
        fitted = fit(trainee, weights, syllabus.examples, budget, options.recompute)
        if fitted.plain_reason:
            self._note(f"This model trains on the slower plain path, as {fitted.plain_reason}.")
        if fitted.recomputes and not options.recompute:
            self._note("To fit in memory, layers are computed twice, which takes a third longer.")
        checkpoints = Checkpoints(options.out.expanduser() / CHECKPOINTS)
        if self.folder and not self.folder.steps.rows:
            checkpoints.remove()  # they may be from other settings, under which nothing was done
        with closing(Passes(trainee.model, weights, fitted.layout)) as passes:
            objective, plan = syllabus.objective, syllabus.plan
            loop = Loop(weights, passes, objective, plan, self.group, checkpoints, self._log)
            began = time.perf_counter()
            outcome.seconds.load = began - started
            try:
                self._train(loop)
            except DivergedError as error:
                outcome.failure = error
            finally:
                outcome.steps, outcome.seconds.run = loop.step, time.perf_counter() - began
                outcome.tokens = Tokens(
                    requested=loop.requested_tokens, computed=loop.computed_tokens
                )
            kept = loop.keep_best()
        del loop
        weights.master.grad = None
        if kept and self.folder:
            outcome.after = _by_example(list(plan.held_out), kept.logprobs)
            if start is not None:
                outcome.soft_words = self._soft_words(trainee, start, weights.master)
            given, tokenizer = syllabus.student.given, syllabus.language.tokenizer
            save_trainee(trainee, weights, given, tokenizer, syllabus.tuned, self.folder.path)
            outcome.kept_step = kept.step

    def load(self) -> Trainee:
        student, options = self.syllabus.student, self.syllabus.options
        where = student.given, self.group.device, self.syllabus.dtype
        processes = f", {self.group.size} processes" if self.group.size > 1 else ""
        self.reporter.say(f"Loading {student.given.name} ({where[1]}, {where[2]}{processes})")
        # New weights come from the seed, and the caller's own random numbers stay as they were.
        with loading(student.given), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(options.seed)
            if options.from_scratch:
                return trainees.whole_model(random_weights(*where))
            if student.trained == "full":
                return trainees.whole_model(load_merged(*where))
            model = load_weights(*where)
            if student.continued:
                return trainees.continued(model, student.continued)
            if student.trained == "prompt":
                return trainees.new_soft_prompt(model, student.new_soft_tokens)
            return trainees.new_lora(model, self.syllabus.choices["rank"])

    def _free_bytes(self, trainee: Trainee) -> int:
        model, syllabus = trainee.model, self.syllabus
        free = memory.free_bytes(model.device)
        as_stored = trainee.adapter and stored_dtype(syllabus.student.given) == syllabus.dtype
        if as_stored and model.device.type == "cpu":  # mapped from their files, they count as free
            free -= model.get_memory_footprint()
        return max(0, free) // self.group.sharing_memory

    def _train(self, loop: Loop) -> None:
        plan, soft = self.syllabus.plan, self.syllabus.student.new_soft_tokens
        if held_out := list(plan.held_out):
            before = loop.measure([_without_first(soft, e) for e in held_out] if soft else held_out)
            self.outcome.before = _by_example(held_out, before)
            loop.set_reference(held_out, before)
        if loop.resume():
            self.reporter.say(f"Resuming after step {loop.step:,}.")
        elif batches := loop.unreferenced():
            with self.reporter.counting("Reference model", 0, len(batches)) as advance:
                for batch in batches:
                    loop.set_reference(batch, loop.measure(batch))
                    advance()
        with self.reporter.counting("Steps", loop.step, plan.schedule.steps) as advance:
            for loss in loop.steps():
                advance(f"loss {loss:.3f}")

    def _log(self, step: int, name: str, loss: float) -> None:
        if self.folder:
            row: dict[str, Any] = {"step": step, name: loss}
            self.folder.steps.append(row)
            self.folder.steps.rows.append(row)

    def _note(self, note: str) -> None:
        self.outcome.notes.append(note)
        self.reporter.say(f"Note: {note}")

    def _soft_words(self, trainee: Trainee, start: Tensor, tuned: Tensor) -> SoftWords:
        from medschool.school.tune.soft_words import soft_words

        language, embed = self.syllabus.language, trainee.model.get_input_embeddings()
        words = embed.weight.detach()[: len(language.tokenizer)]
        some = torch.arange(min(len(words), 64), device=words.device)
        scale = embed(some).float().norm() / words[some].float().norm()  # Gemma's is not 1
        start, tuned = (vector.view(-1, words.shape[1]) / scale for vector in (start, tuned))
        return soft_words(start, tuned, words, lambda token: language.decoder.text([token]))


def _without_first(count: int, example: Example) -> Example:
    return Example(tuple(Row(row.tokens[count:], row.targets - count) for row in example.rows))


def _by_example(examples: Sequence[Example], logprobs: Tensor) -> dict[Example, Tensor]:
    if not len(logprobs):
        return {}
    return dict(zip(examples, logprobs.split([len(e.rows) for e in examples]), strict=True))
