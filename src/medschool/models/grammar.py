"""Holding a local model's reply to a JSON schema or a Lark grammar, through llguidance."""

from collections.abc import Sequence
from typing import Any

import llguidance
import llguidance.hf
import numpy as np
from numpy.typing import NDArray

from medschool.errors import InputError, ItemError
from medschool.models.protocol import Sampling


class Matcher:
    """One reply's place in its grammar."""

    def __init__(self, matcher: llguidance.LLMatcher, vocabulary: int) -> None:
        self._matcher, self._vocabulary = matcher, vocabulary

    def allowed(self) -> NDArray[np.bool_]:
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._check()
        return np.unpackbits(bits, count=self._vocabulary, bitorder="little").view(np.bool_)

    def take(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def _check(self) -> None:
        if self._matcher.is_error():  # its message quotes the reply
            raise ItemError("The reply can't be held to its grammar. Simplify the grammar.")


class Grammars:
    def __init__(self, tokenizer: Any, vocabulary: int, end_tokens: Sequence[int]) -> None:
        self._vocabulary = vocabulary
        try:
            self._tokenizer = llguidance.hf.from_tokenizer(
                tokenizer, max(vocabulary, len(tokenizer)), list(end_tokens)
            )
        except ValueError as error:
            raise InputError(f"This model's tokenizer can't follow a grammar: {error}") from error

    def matchers(self, sampling: Sampling, count: int) -> list[Matcher]:
        grammar = sampling.grammar or llguidance.LLMatcher.grammar_from_json_schema(
            # Given the choice, small models write white space until their limit.
            dict(sampling.schema or {}),
            defaults={"whitespace_pattern": r"[ \n]{0,4}"},
        )
        first = llguidance.LLMatcher(self._tokenizer, grammar, log_level=0)
        if first.is_error():
            raise InputError(f"The schema or grammar can't be used: {first.get_error()}")
        return [Matcher(first.deep_copy(), self._vocabulary) for _ in range(count)]
