"""A local model, inspected. It reads exactly the tokens that any other job would send it."""

from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch.nn.functional import normalize

from medschool.engine.sampler import not_a_number
from medschool.engine.tracing import Tokens, Tracer
from medschool.errors import InputError, TooLongError
from medschool.models.encoding import shared_length
from medschool.models.inside.specimen import (
    MAX_TOKENS,
    Distribution,
    Document,
    Embedded,
    Floats,
    Pick,
    Prediction,
    Sent,
    Token,
    Unavailable,
)
from medschool.models.inside.spelling import Spelling
from medschool.models.language import Language
from medschool.models.locate import ModelSpec
from medschool.models.protocol import Chat, Thinking

_RESULTS_KEPT = 8
_ENDLESS = 10**9


class LocalSpecimen:
    is_local = True

    def __init__(
        self,
        spec: ModelSpec,
        language: Language,
        thinking: Thinking,
        tracer: Tracer,
        variant: Hashable,
    ) -> None:
        self.name, self._soft = spec.name, spec.soft_tokens
        self._language, self._thinking = language, thinking
        self.tracer, self._variant = tracer, variant
        self._spelling = Spelling(language)
        self._attends = bool(tracer.attention(variant, (0, 0)))
        remembered = lru_cache(maxsize=_RESULTS_KEPT)
        self._next = remembered(self._compute_next)
        self._attention = remembered(self._compute_attention)

    def tokens(self, prompt: str | Chat) -> Document:
        ids = self._ids(prompt)
        if isinstance(prompt, Chat):
            return Document(self._spelt(ids), self._soft)
        own = tuple(self._language.encoder.as_text(prompt))
        lead = len(ids) - len(own)
        if ids[lead:] != own:  # the text's first token has merged with what comes before it
            lead = shared_length(ids, self._language.to_show("", self._thinking))
        return Document(self._spelt(ids), lead)

    def picked(self, pick: Pick) -> Token:
        if not isinstance(pick, int) or not 0 <= pick < self._language.decoder.vocabulary:
            raise InputError(
                f"A pick is a token's id, from 0 to {self._language.decoder.vocabulary - 1}."
            )
        return self._spelling.token(pick)

    def next_tokens(self, prompt: str | Chat, picks: Sequence[Pick]) -> Distribution:
        added = [self.picked(pick).id or 0 for pick in picks]
        logprobs = self._next(self._ids(prompt, added))
        spelling, ends = self._spelling, self._language.end_tokens
        return Distribution(logprobs, spelling.token, spelling.find, ends=ends)

    def predictions(self, prompt: str | Chat) -> list[Prediction | None]:
        found = self.tracer.predictions(self._variant, self._ids(prompt))
        if not np.isfinite(found).all():
            raise not_a_number()
        made = [
            Prediction(logprob, self._spelling.token(best), best_logprob)
            for logprob, best, best_logprob in found
        ]
        unpredicted = max(self._soft, 1)
        return [*[None] * unpredicted, *made[unpredicted - 1 :]]

    def check_attention(self) -> None:
        if not self._attends:
            raise Unavailable(
                f"{self.name} has no attention weights to show. Models such as Mamba carry a "
                "running state instead of looking back at earlier tokens."
            )

    def attention(self, prompt: str | Chat, position: int) -> dict[int, Floats]:
        return self._attention(self._ids(prompt)[: position + 1])

    def embed(self, words: Sequence[str], nearest: int) -> list[Embedded]:
        spelling = self._spelling
        ids = [tuple(spelling.word(word)) for word in words]
        if not all(ids):
            raise InputError("The tokenizer drops one of the words altogether. Leave it out.")
        means = torch.stack([self.tracer.embed(self._variant, own).mean(0) for own in ids])
        units = normalize(means - self._origin)
        table = self.tracer.embeddings(self._variant, spelling.size)
        cosines = torch.cat([units @ normalize(rows - self._origin).T for rows in table], dim=1)
        found = []
        for own, unit, row in zip(ids, units, cosines, strict=True):
            left_out = {*own, *spelling.special}
            top = row.topk(min(nearest + len(left_out), len(row)))
            pairs = zip(top.indices.tolist(), top.values.tolist(), strict=True)
            others = [(spelling.token(id), cosine) for id, cosine in pairs if id not in left_out]
            vector = unit.cpu().double().numpy()
            found.append(Embedded(list(map(spelling.token, own)), vector, others[:nearest]))
        return found

    def sent(self, chat: Chat) -> Sent:
        language, note = self._language, None
        prompt: str | Chat = chat
        if language.chat is None and len(chat.messages) == 1:
            prompt, note = chat.messages[0].content, self._no_template
        window = language.context_window if language.context_window < _ENDLESS else None
        return Sent(self._spelt(self._whole(prompt)), window, note=note)

    @cached_property
    def _origin(self) -> torch.Tensor:
        """The mean token. From zero all tokens lean one way, and unused ones are near any mean."""
        table = self.tracer.embeddings(self._variant, self._spelling.size)
        return torch.stack([rows.sum(0) for rows in table]).sum(0) / self._spelling.size

    @property
    def _no_template(self) -> str:
        return (
            f"{self.name} has no chat template, or was tuned without it, so it reads plain text "
            "and knows no turns."
        )

    def _whole(self, prompt: str | Chat) -> list[int]:
        if isinstance(prompt, Chat) and self._language.chat is None:
            raise Unavailable(self._no_template)
        return self._language.to_show(prompt, self._thinking)

    def _ids(self, prompt: str | Chat, added: Sequence[int] = ()) -> Tokens:
        ids, window = (*self._whole(prompt), *added), self._language.context_window
        if not ids:
            raise Unavailable("This model has no start token, so it needs some text to begin with.")
        if len(ids) > min(window, MAX_TOKENS):
            limit = f"{self.name} reads" if window <= MAX_TOKENS else "`inspect` shows"
            raise TooLongError(
                f"That makes {len(ids):,} tokens, but {limit} at most "
                f"{min(window, MAX_TOKENS):,}. Nothing was cut: shorten the text."
            )
        if max(ids[self._soft :], default=0) >= self._language.decoder.vocabulary:
            raise InputError("The tokenizer does not fit this model. Check the model's files.")
        return ids

    def _spelt(self, ids: Sequence[int]) -> list[Token]:
        soft = [Token(None, b"", "soft")] * self._soft
        return soft + list(map(self._spelling.token, ids[self._soft :]))

    def _compute_next(self, ids: Tokens) -> Floats:
        logprobs: Floats = self.tracer.next_logprobs(self._variant, ids).numpy()
        if np.isnan(logprobs).any():
            raise not_a_number()
        return logprobs

    def _compute_attention(self, ids: Tokens) -> dict[int, Floats]:
        self.check_attention()
        layers = self.tracer.attention(self._variant, ids)
        if not all(weights.isfinite().all() for weights in layers.values()):
            raise not_a_number()
        return {number: weights.double().numpy() for number, weights in layers.items()}
