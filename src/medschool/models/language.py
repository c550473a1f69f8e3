"""A local model's prompts as the tokens that it reads."""

import copy
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import transformers

from medschool.data.question import Message
from medschool.errors import ItemError, TooLongError
from medschool.models.chat import ChatFormat
from medschool.models.encoding import Decoder, Encoder
from medschool.models.locate import ModelSpec, read_json
from medschool.models.protocol import Chat, Continued, Prompt, Thinking
from medschool.models.thinking import Marks, part_thinking

# No token is longer than this on average, so a far longer text is refused without tokenising it.
_MAX_CHARACTERS_PER_TOKEN = 64


class Language:
    def __init__(self, spec: ModelSpec, *, chat: bool) -> None:
        self._spec = spec
        self._config = transformers.AutoConfig.from_pretrained(
            spec.base.folder, trust_remote_code=False
        ).get_text_config()
        self.tokenizer = tokenizer = transformers.AutoTokenizer.from_pretrained(
            spec.tokenizer_folder, trust_remote_code=False
        )
        tokenizer.chat_template = tokenizer.chat_template or spec.processor_chat_template
        self.encoder = Encoder(tokenizer)
        self.decoder = Decoder(tokenizer, self._config.vocab_size)
        self.chat = ChatFormat(tokenizer) if chat else None
        self.context_window = _context_window(self._config, tokenizer)
        # Each of a prompt's unfinished replies comes back with that prompt.
        self._opening = lru_cache(maxsize=64)(self._encode_opening)

    @property
    def marks(self) -> Marks | None:
        """How this model marks its thinking, if it is known to think."""
        return self.chat.marks if self.chat else None

    @cached_property
    def follower(self) -> Decoder:
        """For the engine's thread: a tokenizer can't serve two at once."""
        return Decoder(copy.deepcopy(self.tokenizer), self.decoder.vocabulary)

    @cached_property
    def end_tokens(self) -> tuple[int, ...]:
        """Many a model's configuration lacks the token that its template ends a turn with."""
        path = self._spec.base.folder / "generation_config.json"
        named = [
            read_json(path).get("eos_token_id") if path.exists() else None,
            getattr(self._config, "eos_token_id", None),
            self.tokenizer.eos_token_id,
            self.encoder.control_at_start(self.chat.after_reply()) if self.chat else None,
        ]
        tokens = {t for ids in named for t in (ids if isinstance(ids, list) else [ids])}
        return tuple(
            sorted(t for t in tokens if t is not None and 0 <= t < self.decoder.vocabulary)
        )

    def render(self, prompt: str | Chat, thinking: Thinking = "off") -> str:
        """The text that the model reads."""
        return self.encoder.unprotect(self._text(prompt, thinking))

    def to_score(
        self, prompt: Prompt, continuations: Sequence[str]
    ) -> tuple[list[int], list[list[int]]]:
        before, text = self._parts(prompt)
        tokens, endings = self.encoder.split(text, continuations)
        self._check(tokens := before + tokens, endings)
        return tokens, endings

    def to_continue(self, prompt: Prompt, thinking: Thinking) -> tuple[list[int], Marks | None]:
        """Also the marks of a thought that the prompt leaves open."""
        if isinstance(prompt, Continued):
            before, text = self._parts(prompt)
            tokens, opened = before + self.encoder.encode(text), None
        else:
            tokens, opened = self._opening(prompt, thinking)
        self._check(tokens)
        return tokens, opened

    def with_thought_opened(self, tokens: list[int]) -> tuple[list[int], Marks | None]:
        opener = self.decoder.tokens_of(self.marks.opener) if self.marks else []
        return tokens + opener, self.marks

    def too_long(self, size: str) -> TooLongError:
        return TooLongError(
            f"The prompt has {size}, but {self._spec.name} reads at most {self.context_window:,} "
            "tokens. Use fewer shots or a model with a longer context."
        )

    def _parts(self, prompt: Prompt) -> tuple[list[int], str]:
        """Tokens that are settled, and the text that follows them."""
        if not isinstance(prompt, Continued):
            return self._start(prompt), self._text(prompt, "off")
        tokens, opened = self._opening(prompt.prompt, prompt.thinking)
        written = list(prompt.reply.token_ids) or self.encoder.encode(
            self.encoder.protect(prompt.reply.text)
        )
        marks = part_thinking(self.decoder.text(written), opened).unclosed
        gap = f"\n{marks.closer}{marks.space}" if marks else "\n"
        return tokens + written, gap + self.encoder.protect(prompt.cue)

    def _start(self, prompt: str | Chat) -> list[int]:
        """A chat template writes its own start token."""
        return self.encoder.start if isinstance(prompt, str) else []

    def _encode_opening(
        self, prompt: str | Chat, thinking: Thinking
    ) -> tuple[list[int], Marks | None]:
        tokens = self._start(prompt) + self.encoder.encode(self._text(prompt, thinking))
        if self.chat is None or isinstance(prompt, str) or prompt.reply_start:
            return tokens, None
        return tokens, self.chat.opened(thinking)

    def _text(self, prompt: str | Chat, thinking: Thinking) -> str:
        protect, system = self.encoder.protect, self._spec.system
        if isinstance(prompt, str):
            text = protect(f"{system}\n\n{prompt}" if system else prompt)
        elif self.chat is None:
            raise TypeError("This model was opened without its chat template.")
        else:
            messages = [Message("system", system), *prompt.messages] if system else prompt.messages
            protected = [Message(message.role, protect(message.content)) for message in messages]
            text = self.chat.render(protected, protect(prompt.reply_start), thinking)
        if len(text) > self.context_window * _MAX_CHARACTERS_PER_TOKEN:
            raise self.too_long(f"{len(text):,} characters")
        return text

    def _check(self, tokens: list[int], endings: Sequence[list[int]] = ([0],)) -> None:
        length = len(tokens) + max(map(len, endings)) - 1
        if length > self.context_window:
            raise self.too_long(f"{length:,} tokens")
        if not tokens or max(map(max, [tokens, *endings])) >= self.decoder.vocabulary:
            raise ItemError("The tokenizer does not fit this model. Check the model's files.")


def _context_window(config: Any, tokenizer: Any) -> int:
    for name in ("max_position_embeddings", "max_seq_len", "seq_length"):
        if isinstance(length := getattr(config, name, None), int) and length > 0:
            return length
    return int(tokenizer.model_max_length)  # practically endless where the tokenizer names none
