"""Padded batches through a model's own attention, for what the tree can't hold."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from medschool.engine.check import TOLERANCE
from medschool.engine.head import Head
from medschool.engine.paths import Outcome
from medschool.engine.requests import Branch, wanted_at
from medschool.engine.sampler import NO_TOKEN, next_tokens, not_a_number
from medschool.engine.samples import Sample
from medschool.engine.scheduler import max_head_rows

_TOKENS_PER_STEP_TOKEN = 8
# A batch runs for at most this long, so that ended rows stop costing time and memory.
_MOST_STEPS = 512


def score_plain(head: Head, waiting: Iterable[Branch], step_tokens: int) -> Outcome:
    """Run the first branch, and others of about its length.

    Padding goes on the right, where a causal model of any kind can't see it.
    """
    first, *others = waiting
    batch, width, head_rows = [first], first.length, len(first.targets)
    for branch in sorted(others, key=lambda other: abs(other.length - first.length)):
        head_rows += len(branch.targets)
        if max(width, branch.length) * (len(batch) + 1) > step_tokens or head_rows > max_head_rows(
            step_tokens
        ):
            break
        batch.append(branch)
        width = max(width, branch.length)
    tokens = torch.zeros(len(batch), width, dtype=torch.long)
    wanted = []
    for number, branch in enumerate(batch):
        tokens[number, : branch.length] = torch.from_numpy(branch.tokens())
        # A long echo's logits would not fit at once, so it comes back for the rest.
        end = min(branch.length, branch.next_wanted + 4 * max_head_rows(step_tokens))
        for position in range(branch.next_wanted, end):
            wanted += wanted_at(branch, position, number * width + position)
    odds = head.read(wanted, input_ids=tokens.to(head.model.device))
    return Outcome(sum(branch.length for branch in batch), wanted, odds)


def _steps_left(sample: Sample) -> int:
    return min(_MOST_STEPS, sample.decoding.max_tokens - len(sample.written))


class PlainWriter:
    """Stock `generate` keeps whatever cache the model has, and our sampler picks its tokens."""

    def __init__(self, model: Any, *, may_pad: bool, stopping: Callable[[], bool]) -> None:
        self._model, self._stopping = model, stopping
        model.generation_config = GenerationConfig()  # or its penalties would apply unasked
        self._may_pad = may_pad and self._ignores_padding()
        self.prompt_tokens = 0

    def write(
        self, waiting: Sequence[Sample], step_tokens: int, room: int, turning_point: float
    ) -> None:
        """Write the first sample and others like it, for a while, holding at most `room` tokens.

        Past `turning_point` the model encodes positions otherwise, so all must be read again.
        """
        first, *others = waiting
        batch, width = [first], first.length
        for sample in sorted(others, key=lambda other: abs(other.length - first.length)):
            rows, wider = len(batch) + 1, max(width, sample.length)
            if (
                rows * wider > _TOKENS_PER_STEP_TOKEN * step_tokens
                or rows * (wider + _steps_left(sample)) > room
                or not (self._may_pad or sample.length == first.length)
            ):
                break
            batch.append(sample)
            width = max(width, sample.length)
        # Rows that have ended go on too, and must not pass the last position that any may reach.
        steps = min(_MOST_STEPS, max(s.length + _steps_left(s) for s in batch) - width)
        if width <= turning_point:
            steps = int(min(steps, turning_point - width + 1))

        def choose(logits: Tensor) -> list[int] | None:
            for sample in batch:
                if not sample.future.done():
                    sample.ask_guide()
            tokens = next_tokens(logits, batch)
            for sample, token in zip(batch, tokens, strict=True):
                if sample.future.done():
                    continue
                if token == NO_TOKEN:
                    sample.fail(not_a_number())
                elif written := sample.add(token):
                    sample.finish(written)
            over = self._stopping() or all(sample.future.done() for sample in batch)
            return None if over else [max(token, 0) for token in tokens]

        self.prompt_tokens += sum(sample.length - 1 for sample in batch)
        self._generate([sample.tokens().tolist() for sample in batch], steps, choose)

    def _generate(
        self, prompts: list[list[int]], steps: int, choose: Callable[[Tensor], list[int] | None]
    ) -> None:
        device, width, over = self._model.device, max(map(len, prompts)), False

        def force(_: Tensor, logits: Tensor) -> Tensor:
            nonlocal over
            tokens = None if over else choose(logits)
            over = tokens is None
            forced = torch.tensor(tokens or [0] * len(prompts), device=device)[:, None]
            return torch.zeros_like(logits).scatter_(1, forced, 1)

        self._model.generate(
            input_ids=torch.tensor([[0] * (width - len(p)) + p for p in prompts], device=device),
            attention_mask=torch.tensor(
                [[0] * (width - len(p)) + [1] * len(p) for p in prompts], device=device
            ),
            generation_config=GenerationConfig(max_new_tokens=steps, do_sample=False),
            logits_processor=[force],
            stopping_criteria=[lambda *_, **__: torch.full((len(prompts),), over, device=device)],
        )

    def _ignores_padding(self) -> bool:
        """Here padding must go on the left, and some recurrent models read it."""

        def logprobs(prompts: list[list[int]]) -> Tensor:
            seen = []

            def note(logits: Tensor) -> list[int]:
                seen.append(logits[0].float().log_softmax(-1))
                return [5] * len(prompts)

            self._generate(prompts, 3, note)
            return torch.stack(seen)

        difference = logprobs([[7, 8, 9], list(range(3, 19))]) - logprobs([[7, 8, 9]])
        return bool(difference.abs().mean() <= TOLERANCE[self._model.dtype] / 4)
