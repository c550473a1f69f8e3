"""One sequence at a time through a model's own attention, keeping what a pass leaves behind.

This is for looking inside a model. The caller's one thread owns it.
"""

import inspect
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import DynamicCache

from medschool.engine import memory, support
from medschool.engine.fitting import speed_up
from medschool.engine.head import pack_head, sharpened
from medschool.errors import InputError

Tokens = tuple[int, ...]
_TRACES = 4
_STATES_AT_ONCE = 128
_EMBEDDINGS_AT_ONCE = 2048


class Predicted(NamedTuple):
    """Of a token, given those before it."""

    logprob: float
    likeliest: int
    likeliest_logprob: float


@dataclass(frozen=True)
class _Trace:
    variant: Hashable
    tokens: Tokens
    layers: list[tuple[Tensor, Tensor]]
    """Keys and values. Empty where a longer or shorter sequence can't use them."""
    states: Tensor
    """What the output head reads, `(tokens, width)`."""
    last_logits: Tensor
    predicted: list[Predicted]
    """From the second token, as far as has been asked."""

    def shares(self, variant: Hashable, tokens: Tokens) -> int:
        if variant != self.variant or not self.layers:
            return 0
        pairs = enumerate(zip(self.tokens, tokens, strict=False))
        return next((n for n, (a, b) in pairs if a != b), min(len(self.tokens), len(tokens)))


class Tracer:
    """It takes the model over. `switch` is called with a variant before that is run."""

    def __init__(self, model: Any, switch: Callable[[Any], None]) -> None:
        memory.keep_freed_memory()
        self._model, self._switch = model.eval(), switch
        self._variant: Hashable = object()
        self._traces: list[_Trace] = []
        self._reusable_length = 0.0
        if support.obstacle(model) is None:
            self._reusable_length = support.packable_length(model)
            # With AVX2 alone, packing a layer's float32 weights makes such a pass slower.
            if model.dtype != torch.float32 or torch.backends.cpu.get_cpu_capability() != "AVX2":
                speed_up(model)
            pack_head(model)
        # Older releases ignore the newer name without a word.
        newer = "cache" in inspect.signature(model.forward).parameters
        self._cache_name = "cache" if newer else "past_key_values"
        self.computed_tokens = 0
        self._head_is_last = self._ends_with_head()

    @torch.inference_mode()
    def next_logprobs(self, variant: Hashable, tokens: Tokens) -> Tensor:
        trace, end = self._trace(variant, tokens), len(tokens)
        whole = end == len(trace.tokens)
        logits = trace.last_logits if whole else self._logits(trace.states[end - 1 : end])[0]
        return logits.cpu().double().log_softmax(-1)

    @torch.inference_mode()
    def predictions(self, variant: Hashable, tokens: Tokens) -> list[Predicted]:
        """For each token but the first."""
        trace = self._trace(variant, tokens)
        for start in range(len(trace.predicted) + 1, len(tokens), _STATES_AT_ONCE):
            # A soft token is above the vocabulary, and what is given for it means nothing.
            targets = self._ids(tokens[start : start + _STATES_AT_ONCE])[0]
            targets = targets.clamp(max=len(trace.last_logits) - 1)
            logits = self._logits(trace.states[start - 1 : start - 1 + len(targets)], targets)
            logprobs = logits.log_softmax(-1)
            own, best = logprobs.gather(1, targets[:, None])[:, 0], logprobs.max(-1)
            columns = own.tolist(), best.indices.tolist(), best.values.tolist()
            trace.predicted.extend(map(Predicted, *columns))
        return trace.predicted[: len(tokens) - 1]

    @torch.inference_mode()
    def attention(self, variant: Hashable, tokens: Tokens) -> dict[int, Tensor]:
        """The last token's weights, `(heads, tokens)` for each layer that has attention.

        Only that token runs with its weights written out, so no layer holds a square of them.
        """
        self._use(variant)
        cache = None
        if len(tokens) > 1 and len(tokens) <= self._reusable_length:
            cache = _cache(self._trace(variant, tokens), len(tokens) - 1)
        elif len(tokens) > 1:
            with self._head_reading(lambda states: states[:, -1:]):
                cache = self._run(tokens[:-1], None, use_cache=True).get(self._cache_name)
            if cache is None:
                return {}
        with self._eager():
            output = self._run(tokens[-1:], cache, use_cache=True, output_attentions=True)
        layers = [w for w in output.get("attentions") or () if w is not None and w.dim() == 4]
        kinds = getattr(self._model.config.get_text_config(), "layer_types", None) or ()
        numbers = [n for n, k in enumerate(kinds) if "attention" in k and "linear" not in k]
        if len(numbers) != len(layers):
            numbers = list(range(len(layers)))
        # A layer's own cache may have dropped what lies before its window.
        return {
            number: nn.functional.pad(w[0, :, 0].float(), (len(tokens) - w.shape[-1], 0)).cpu()
            for number, w in zip(numbers, layers, strict=True)
        }

    @torch.inference_mode()
    def embed(self, variant: Hashable, tokens: Tokens) -> Tensor:
        """Through the embedding module, so that an adapter on it counts."""
        self._use(variant)
        vectors: Tensor = self._model.get_input_embeddings()(self._ids(tokens))[0].float()
        return vectors

    def embeddings(self, variant: Hashable, vocabulary: int) -> Iterator[Tensor]:
        """Every token's, in parts, as the whole table in float32 may take gigabytes."""
        for start in range(0, vocabulary, _EMBEDDINGS_AT_ONCE):
            end = min(start + _EMBEDDINGS_AT_ONCE, vocabulary)
            yield self.embed(variant, tuple(range(start, end)))

    @torch.inference_mode()
    def _ends_with_head(self) -> bool:
        """Some models scale or cap what their output head gives."""
        given: list[Tensor] = []
        head = self._model.get_output_embeddings()
        with head.register_forward_hook(lambda _, __, logits: given.append(logits.clone())):
            logits = self._run((0, 1), None, use_cache=False).logits
        if not given:
            raise InputError("This model bypasses its own output head, so it can't be inspected.")
        return torch.equal(given[0].float(), logits.float())

    def _trace(self, variant: Hashable, tokens: Tokens) -> _Trace:
        """One that begins with `tokens`."""
        self._use(variant)
        reusable = len(tokens) <= self._reusable_length
        known = next((t for t in self._traces if (t.variant, t.tokens) == (variant, tokens)), None)
        best = max(self._traces, key=lambda t: t.shares(variant, tokens), default=None)
        kept = best.shares(variant, tokens) if best and reusable else 0
        trace = known or (best if best and kept == len(tokens) else None)
        if trace is None:
            trace = self._extend(best if kept else None, kept, tokens, reusable=reusable)
        # One that the new trace only extends would push other texts out.
        others = [t for t in self._traces if t.shares(variant, trace.tokens) < len(t.tokens)]
        self._traces = [trace, *(t for t in others if t is not trace)][:_TRACES]
        return trace

    def _extend(self, stem: _Trace | None, kept: int, tokens: Tokens, *, reusable: bool) -> _Trace:
        states = [stem.states[:kept]] if stem else []

        def keep(new: Tensor) -> Tensor:
            states.append(new[0])
            return new[:, -1:]

        # Without a configuration a cache keeps every position, and the mask applies any window.
        cache = _cache(stem, kept) if stem else DynamicCache() if reusable else None
        with self._head_reading(keep):
            logits = self._run(tokens[kept:], cache, use_cache=reusable).logits[0, -1]
        self.computed_tokens += len(tokens) - kept
        layers = [(keys, values) for keys, values, *_ in cache] if cache is not None else []
        predicted = stem.predicted[: kept - 1] if stem else []
        return _Trace(self._variant, tokens, layers, torch.cat(states), logits, predicted)

    def _logits(self, states: Tensor, exact: Tensor | None = None) -> Tensor:
        with self._head_reading(lambda _: states[None], exact):
            if self._head_is_last:
                logits: Tensor = self._model.get_output_embeddings()(states[None])
            else:  # a pass of one token carries them through what follows the head
                logits = self._run((0,), None, use_cache=False).logits
        return logits[0]

    def _run(self, tokens: Tokens, cache: Any, **options: bool) -> Any:
        cached = {} if cache is None else {self._cache_name: cache}
        return self._model(input_ids=self._ids(tokens), **cached, **options)

    def _ids(self, tokens: Tokens) -> Tensor:
        return torch.tensor([tokens], dtype=torch.long, device=self._model.device)

    def _use(self, variant: Hashable) -> None:
        if variant != self._variant:
            self._switch(variant)
            self._variant = variant

    @contextmanager
    def _head_reading(
        self, choose: Callable[[Tensor], Tensor], exact: Tensor | None = None
    ) -> Iterator[None]:
        """The output head reads `choose(states)`."""
        head = self._model.get_output_embeddings()
        tokens = self._ids(())[0] if exact is None else exact
        with (
            head.register_forward_pre_hook(lambda _, inputs: (choose(inputs[0]), *inputs[1:])),
            head.register_forward_hook(lambda _, got, out: sharpened(head, got[0], out, tokens)),
        ):
            yield

    @contextmanager
    def _eager(self) -> Iterator[None]:
        """Fused kernels never write their weights out."""
        usual = self._model.config._attn_implementation
        self._model.set_attn_implementation("eager")
        try:
            yield
        finally:
            self._model.set_attn_implementation(usual)


def _cache(trace: _Trace, length: int) -> DynamicCache:
    return DynamicCache([(k[..., :length, :], v[..., :length, :]) for k, v in trace.layers])
