"""The bytes that a token stands for. Decoding it alone would lose spaces and part-characters."""

import re
from functools import lru_cache

from transformers.convert_slow_tokenizer import bytes_to_unicode

from medschool.models.inside.specimen import Token
from medschool.models.language import Language

_ONE_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
_BYTES = {character: byte for byte, character in bytes_to_unicode().items()}
_WORD_END = "</w>"


class Spelling:
    def __init__(self, language: Language) -> None:
        self._tokenizer, self._decoder = language.tokenizer, language.decoder
        self._as_text = language.encoder.as_text
        added = self._tokenizer.added_tokens_decoder.items()
        self.special = {id for id, t in added if t.special} | {*self._tokenizer.all_special_ids}
        self.size = min(len(self._tokenizer), self._decoder.vocabulary)
        """The model may have spare rows beyond these."""
        # Tokenizers add or drop a space at a text's start, so a word goes before what is asked.
        self._before = self._decoder.tokens_of("a")
        self._marks_ends = self._name(self._before[-1]).endswith(_WORD_END)
        self.token = lru_cache(maxsize=1 << 16)(self._token)

    def word(self, word: str) -> list[int]:
        """Its tokens in the middle of a sentence."""
        joined = self._as_text(f"a {word}")
        apart = joined[: len(self._before)] == self._before
        return joined[len(self._before) :] if apart else self._as_text(f" {word}")

    def find(self, token: Token) -> int | None:
        text = token.data.decode(errors="ignore")
        endings = (self._decoder.tokens_of(before + text)[-1:] for before in ("", "a", "\n"))
        ids = [token.id, *(id for ending in endings for id in ending)]
        return next((i for i in ids if i is not None and self.token(i).data == token.data), None)

    def _name(self, id: int) -> str:
        return str(self._tokenizer.convert_ids_to_tokens(id))

    def _token(self, id: int) -> Token:
        if id >= self.size:
            return Token(id, f"<unused {id}>".encode(), "special")
        name = self._name(id)
        if id in self.special:
            return Token(id, name.encode(), "special")
        if byte := _ONE_BYTE.fullmatch(name):
            return Token(id, bytes.fromhex(byte[1]))
        if self._marks_ends:
            return Token(id, name.replace(_WORD_END, " ").encode())
        text = self._decoder.text([*self._before, id])
        if "\ufffd" in text and set(name) <= _BYTES.keys():
            return Token(id, bytes(_BYTES[character] for character in name))
        return Token(id, text.removeprefix(self._decoder.text(self._before)).encode())
