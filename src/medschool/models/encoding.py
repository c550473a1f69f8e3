"""Text and token ids: users' text stays text, and shared beginnings are tokenised once."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from medschool.errors import InputError, ItemError

# Tokenising is local, so text can be added to a prompt by redoing only this much of its end,
# provided that the redone part starts out as the same tokens.
_OVERLAP_CHARACTERS = 96
_AGREEING_TOKENS = 4
# A Unicode noncharacter, set aside for a program's internal use.
_MARK = "\ufdd0"
PICTURE = "\ufdd1"
"""Another. In a turn's text it stands for a picture, until the chat template is applied."""
# A tokenizer needs some hundred bytes a character, so a document goes in pieces of about this size.
_PIECE_CHARACTERS = 100_000
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_]) (?=[^\W\d_])")


def shared_length(left: Sequence[object], right: Sequence[object]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(differences, min(len(left), len(right)))


class Decoder:
    """Tokens back to text. Control tokens are kept, as some of them mark thinking."""

    def __init__(self, tokenizer: Any, vocabulary: int) -> None:
        self._tokenizer, self.vocabulary = tokenizer, vocabulary

    def text(self, tokens: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(
            tokens, skip_special_tokens=False, clean_up_tokenization_spaces=False
        )
        return text

    def tokens_of(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return tokens


class Encoder:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        bare, framed = self._raw("A"), tokenizer.encode("A")
        if not bare or bare[0] not in framed or bare == [tokenizer.unk_token_id]:
            raise InputError("The model has no usable tokenizer. Copy its tokenizer files too.")
        self.start: list[int] = framed[: framed.index(bare[0])]
        """What the tokenizer puts before plain text. An end token that it adds is left off."""
        controls = {t.content for t in tokenizer.added_tokens_decoder.values() if t.special}
        controls |= set(tokenizer.all_special_tokens)
        longest_first = sorted(filter(str.strip, controls), key=len, reverse=True)
        self._controls = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
        self._cached = lru_cache(maxsize=64)(self._whole)
        self._previous = self._stem = ""

    def protect(self, text: str) -> str:
        """Mark control tokens in a user's text, so that they are read as ordinary characters."""
        text = text.replace(_MARK, "").replace(PICTURE, "")
        return self._controls.sub(lambda m: m[0][0] + _MARK + m[0][1:], text)

    def unprotect(self, text: str) -> str:
        return text.replace(_MARK, "")

    def control_at_start(self, text: str) -> int | None:
        control = self._controls.match(text.lstrip())
        return self._raw(control[0])[-1] if control else None

    def split(self, prompt: str, continuations: Sequence[str]) -> tuple[list[int], list[list[int]]]:
        """Tokenise prompt and continuation joined, as the model met such text in training.

        Where a continuation merges with the prompt's last token, the prompt ends earlier for all
        of them, so that each has a token to score and their probabilities stay comparable.
        """
        tokens = self.encode(prompt)
        joined = [self._extend(prompt, tokens, text) for text in continuations]
        end = min(kept if rest else kept - 1 for kept, rest in joined)
        endings = [tokens[end:kept] + rest for kept, rest in joined]
        if len(set(map(tuple, endings))) < len(set(continuations)):
            raise ItemError("The tokenizer can't tell this question's options apart.")
        return tokens[:end], endings

    def split_replies(
        self, prompt: str, replies: Sequence[str]
    ) -> tuple[list[int], list[list[int]]]:
        """As `split`, but replies may be empty or equal, and may hold protected text."""
        tokens = self.encode(prompt)
        joined = []
        for reply in replies:
            # Protected text is tokenised in pieces, which must not change how the prompt reads.
            alone = self._whole(prompt + _MARK) if _MARK in reply else tokens
            kept, rest = self._extend(prompt, alone, reply)
            joined.append((max(0, len(tokens) - len(alone) + kept), rest))
        end = min(kept for kept, _ in joined)
        return tokens[:end], [tokens[end:kept] + rest for kept, rest in joined]

    def as_text(self, text: str) -> list[int]:
        """Text of any length, in which nothing is a control token."""
        tokens: list[int] = []
        start = 0
        while start < len(text):
            gap = _BETWEEN_WORDS.search(text, start + _PIECE_CHARACTERS)
            end = gap.start() if gap else len(text)
            # Some tokenizers add a space to whatever comes first, so a word goes before the piece.
            lead = "a" if start else ""
            piece = self._raw(lead + text[start:end], as_text=True)
            tokens += piece[len(self._raw(lead)) :]
            start = end
        return tokens

    def encode(self, text: str) -> list[int]:
        """Consecutive prompts usually begin with the same exemplars."""
        common = text.rfind("\n", 0, shared_length(text, self._previous)) + 1
        self._previous = text
        if not self._stem or not text.startswith(self._stem) or common > 2 * len(self._stem):
            self._stem = text[:common]
        if len(self._stem) < 4 * _OVERLAP_CHARACTERS:
            return self._whole(text)
        stem = self._cached(self._stem)
        kept, rest = self._extend(self._stem, stem, text[len(self._stem) :])
        return stem[:kept] + rest

    def _extend(self, text: str, tokens: list[int], more: str) -> tuple[int, list[int]]:
        """The tokens of `text + more`: how many of `tokens` stay, and what follows them."""
        overlap = text[-_OVERLAP_CHARACTERS:]
        alone, joined = self._cached(overlap), self._whole(overlap + more)
        kept = shared_length(alone, joined)
        checked = len(alone) - kept + _AGREEING_TOKENS
        if (
            _MARK not in text + more
            and kept > _AGREEING_TOKENS
            and alone[-checked:] == tokens[-checked:]
        ):
            return len(tokens) - len(alone) + kept, joined[kept:]
        joined = self._whole(text + more)
        kept = shared_length(tokens, joined)
        return kept, joined[kept:]

    def _whole(self, text: str) -> list[int]:
        if _MARK not in text:
            return self._raw(text)
        # Odd pieces are the template's own control tokens.
        return [
            token
            for number, piece in enumerate(self._controls.split(text))
            for token in self._raw(piece.replace(_MARK, ""), as_text=number % 2 == 0)
        ]

    def _raw(self, text: str, *, as_text: bool = False) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=as_text, verbose=False
        )
        return tokens
