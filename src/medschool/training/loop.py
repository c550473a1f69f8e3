"""The training loop: gradient, update, evaluation and checkpoints, for any objective."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor

from medschool.errors import MedschoolError
from medschool.training.checkpoints import Checkpoint, Checkpoints
from medschool.training.examples import Example
from medschool.training.group import Group
from medschool.training.objectives import Objective
from medschool.training.passes import Logprobs, Passes
from medschool.training.schedule import Schedule
from medschool.training.weights import Weights

MAX_GRADIENT_NORM = 1.0
# Saving by the clock takes at most about a twenty-fifth of the time.
LEAST_SAVE_SECONDS = 10
_SECONDS_FOR_A_SECOND_SAVING = 25
_GUESSED_BYTES_A_SECOND = 3e8


class DivergedError(MedschoolError):
    """The loss or its gradient is no longer a number."""


@dataclass(frozen=True)
class Plan:
    schedule: Schedule[Example]
    weight_decay: float
    held_out: Mapping[Example, float]
    """Each with how much it counts, so that their loss has the training mixture's proportions."""
    evaluate_every: int
    save_every: int | None


class Kept(NamedTuple):
    step: int
    logprobs: Tensor
    """Of the held-out rows."""


class Loop:
    """Only the main process touches `checkpoints`. `note` hears of each loss, by step and name."""

    def __init__(
        self,
        weights: Weights,
        passes: Passes,
        objective: Objective,
        plan: Plan,
        group: Group,
        checkpoints: Checkpoints,
        note: Callable[[int, str, float], None],
    ) -> None:
        self._weights, self._passes, self._objective = weights, passes, objective
        self._plan, self._group, self._checkpoints, self._note = plan, group, checkpoints, note
        self.step = 0
        """How many updates the weights have had."""
        self.requested_tokens = self.computed_tokens = 0
        master = weights.master
        group.copy_from_main(master)
        weights.publish()
        master.grad = self._gradient = weights.zeros()
        self._moments = {name: weights.zeros() for name in ("exp_avg", "exp_avg_sq")}
        self._updates = master.new_zeros(())
        self._optimizer = torch.optim.AdamW([master], weight_decay=plan.weight_decay, fused=True)
        self._optimizer.state[master] = {"step": self._updates, **self._moments}
        in_float16 = any(parameter.dtype == torch.float16 for parameter in weights.parameters)
        self._scaler = torch.amp.GradScaler(master.device.type, 2.0**10, enabled=in_float16)
        self._best_loss, self._finished = math.inf, False
        self._plan_save(3 * master.nbytes / _GUESSED_BYTES_A_SECOND)

    def measure(self, examples: Sequence[Example]) -> Tensor:
        """The summed log-probability of each row's targets."""
        return self._gathered(examples, self._passes.measure)

    def resume(self) -> bool:
        """Go back to the latest checkpoint, if there is one."""
        state = self._state()
        if (facts := self._load(self._checkpoints.latest, state)) is None:
            return False
        self.step = facts["step"]
        self._scaler.load_state_dict(facts["scaler"])
        self._weights.publish()
        self._best_loss = (self._load(self._checkpoints.best, {}) or {"loss": math.inf})["loss"]
        if self._objective.reference is not None:
            self.set_reference(self._trained_on(), state["reference"])
        return True

    def unreferenced(self) -> list[list[Example]]:
        """Batches to measure before the first update: training's own, so that they round alike."""
        if self._objective.reference is None:
            return []
        known, batches = set(self._objective.reference), []
        for batch in self._plan.schedule.batches():
            if new := [example for example in dict.fromkeys(batch) if example not in known]:
                known.update(new)
                batches.append(new)
        return batches

    def set_reference(self, examples: Sequence[Example], logprobs: Tensor) -> None:
        if self._objective.reference is not None:
            parts = logprobs.cpu().split([len(example.rows) for example in examples])
            self._objective.reference.update(zip(examples, parts, strict=True))

    def steps(self) -> Iterator[float]:
        """Train to the end, yielding each step's loss. Raises `DivergedError`."""
        plan, first, updating = self._plan, self.step, False
        try:
            for batch in islice(plan.schedule.batches(), first, None):
                if plan.held_out and self.step and self.step % plan.evaluate_every == 0:
                    self._evaluate()
                loss = self._find_gradient(batch)
                # Only now are these weights known to be good.
                if self.step > first and self._save_is_due():
                    self._save()
                updating = True
                self._update()
                self._note(self.step, "loss", loss)
                updating = False
                yield loss
            self._evaluate()
            self._finished = True
        except KeyboardInterrupt:
            if not updating:
                self._save()
            raise

    def keep_best(self) -> Kept | None:
        """Give the model the best weights, or else the last good ones. None if there are none."""
        rows = sum(len(example.rows) for example in self._plan.held_out)
        master, logprobs = self._weights.master, self._weights.master.new_zeros(rows)
        if self._finished and not self._plan.held_out:
            return Kept(self.step, logprobs)
        facts = self._load(self._checkpoints.best, {"weights": master, "logprobs": logprobs})
        if facts is None:
            facts = self._load(self._checkpoints.latest, {"weights": master})
            logprobs = logprobs[:0]
        self._weights.publish()
        return Kept(facts["step"], logprobs.cpu()) if facts and facts["step"] else None

    def _find_gradient(self, batch: Sequence[Example]) -> float:
        objective, computed = self._objective, self._passes.computed_tokens
        total = sum(map(objective.weight, batch))

        def loss_of(logprobs: Tensor, examples: Sequence[Example]) -> Tensor:
            return self._scaler.scale(objective.losses(logprobs, examples).sum() / total)

        self._scaler.scale(self._updates)  # its first call is not safe from two lanes at once
        self._gradient.zero_()
        logprobs = self._gathered(
            batch, lambda own: self._passes.learn(own, loss_of, self._gradient)
        )
        self._group.add_up(self._gradient)
        loss = objective.losses(logprobs, batch).sum().item() / total
        self._scaler.unscale_(self._optimizer)
        # In pieces, as one long float32 sum loses its small terms.
        norm = torch.stack([part.norm() for part in self._gradient.split(1 << 20)]).norm().item()
        # In float16 a gradient may overflow, and the scaler then skips the update and backs off.
        self._require_finite(loss if self._scaler.is_enabled() else loss + norm)
        if MAX_GRADIENT_NORM < norm < math.inf:
            self._gradient *= MAX_GRADIENT_NORM / norm
        self.requested_tokens += sum(len(row.read) for example in batch for row in example.rows)
        computed = self._passes.computed_tokens - computed
        self.computed_tokens += int(self._group.add_up(torch.tensor(computed)))
        return loss

    def _update(self) -> None:
        self._optimizer.param_groups[0]["lr"] = self._plan.schedule.rate(self.step)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._weights.publish()
        self.step += 1

    def _evaluate(self) -> None:
        held_out = list(self._plan.held_out)
        if not held_out:  # the last update has still to be shown to be sound
            shortest = min(next(self._plan.schedule.batches()), key=lambda example: example.size)
            self._require_finite(self.measure([shortest]).sum().item())
            return
        logprobs = self.measure(held_out)
        counts = torch.tensor(list(self._plan.held_out.values()), dtype=torch.float64)
        total = counts @ counts.new_tensor([self._objective.weight(e) for e in held_out])
        loss = (counts @ self._objective.losses(logprobs, held_out).double() / total).item()
        self._require_finite(loss)
        self._note(self.step, "held_out_loss", loss)
        if loss < self._best_loss:
            if self._group.is_main:
                tensors = {"weights": self._weights.master, "logprobs": logprobs}
                self._checkpoints.best.save(tensors, {"step": self.step, "loss": loss})
            self._best_loss = loss

    def _require_finite(self, value: float) -> None:
        if math.isfinite(value):
            return
        advice = "Lower --learning-rate" if self.step else "Check the model's weights"
        raise DivergedError(
            f"The loss or its gradient was not a number after step {self.step:,}. "
            f"{advice}, or try --dtype float32."
        )

    def _gathered(
        self, examples: Sequence[Example], run: Callable[[Sequence[Example]], Logprobs]
    ) -> Tensor:
        """Each process runs its share, and all get every row's result."""
        own = self._group.share(examples)
        found = run([examples[index] for index in own])
        parts = [torch.zeros(len(example.rows)) for example in examples]
        for index in own:
            parts[index] = found[examples[index]]
        return self._group.add_up(torch.cat(parts))

    def _trained_on(self) -> list[Example]:
        return [example for pool in self._plan.schedule.pools for example in pool]

    def _state(self) -> dict[str, Tensor]:
        state = {"weights": self._weights.master, "updates": self._updates, **self._moments}
        if (reference := self._objective.reference) is not None:
            parts = [reference.get(e, torch.zeros(len(e.rows))) for e in self._trained_on()]
            state["reference"] = torch.cat(parts).to(self._updates.device)
        return state

    def _load(self, checkpoint: Checkpoint, into: Mapping[str, Tensor]) -> dict[str, Any] | None:
        facts = self._group.from_main(checkpoint.load(into) if self._group.is_main else None)
        for tensor in into.values() if facts else ():
            self._group.copy_from_main(tensor)
        return facts

    def _save_is_due(self) -> bool:
        every = self._plan.save_every
        return self.step % every == 0 if every else time.monotonic() > self._next_save

    def _save(self) -> None:
        started = time.monotonic()
        if self._group.is_main:
            facts = {"step": self.step, "scaler": self._scaler.state_dict()}
            self._checkpoints.latest.save(self._state(), facts)
        self._plan_save(time.monotonic() - started)

    def _plan_save(self, seconds_to_save: float) -> None:
        wait = max(LEAST_SAVE_SECONDS, _SECONDS_FOR_A_SECOND_SAVING * seconds_to_save)
        self._next_save = time.monotonic() + wait
