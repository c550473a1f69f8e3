"""A model that runs in this process, on the engine."""

import asyncio
import math
from collections.abc import Sequence
from typing import Any, Self

import transformers

from medschool.data.question import Message
from medschool.engine.engine import Engine
from medschool.errors import ItemError, TooLongError
from medschool.models.chat import THINKING_MARKS, ChatFormat, empty_thought
from medschool.models.encoding import Encoder
from medschool.models.locate import ModelSpec
from medschool.models.protocol import Prompt, Scores
from medschool.models.weights import load_weights, loading

# No token is longer than this on average, so a far longer text is refused without tokenising it.
_MAX_CHARACTERS_PER_TOKEN = 64
_LIKELY_TO_THINK = math.log(0.1)


class LocalModel:
    """Use it with `with`, which frees the weights at the end."""

    def __init__(
        self,
        spec: ModelSpec,
        *,
        device: str,
        dtype: str,
        chat: bool,
        memory_budget: int | None = None,
    ) -> None:
        self._spec = spec
        with loading(spec):
            config = transformers.AutoConfig.from_pretrained(
                spec.base.folder, trust_remote_code=False
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                spec.tokenizer_folder, trust_remote_code=False
            )
            tokenizer.chat_template = tokenizer.chat_template or spec.processor_chat_template
            self._encoder = Encoder(tokenizer)
            self._format = ChatFormat(tokenizer) if chat else None
            self.context_window = _context_window(config.get_text_config(), tokenizer)
            self._vocabulary: int = config.get_text_config().vocab_size
            self.engine = Engine(
                lambda: load_weights(spec, device, dtype), memory_budget=memory_budget
            )
            try:
                self._look_for_thinking(tokenizer)
            except BaseException:
                self.engine.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.close()

    async def score(self, prompt: Prompt, continuations: Sequence[str]) -> Scores:
        text = self._protected_text(prompt)
        if len(text) > self.context_window * _MAX_CHARACTERS_PER_TOKEN:
            raise self._too_long(f"{len(text):,} characters")
        tokens, endings = self._encoder.split(text, continuations)
        if isinstance(prompt, str):  # a chat template writes its own start token
            tokens = self._encoder.start + tokens
        length = len(tokens) + max(map(len, endings)) - 1
        if length > self.context_window:
            raise self._too_long(f"{length:,} tokens")
        if not tokens or max(map(max, [tokens, *endings])) >= self._vocabulary:
            raise ItemError("The tokenizer does not fit this model. Check the model's files.")
        logprobs = await asyncio.wrap_future(self.engine.score(tokens, endings))
        if not all(map(math.isfinite, logprobs)):
            raise ItemError("The model's output is not a number. Try --dtype float32 or bfloat16.")
        return Scores(logprobs, len(tokens))

    def render(self, prompt: Prompt) -> str:
        """The text that the model reads."""
        return self._encoder.unprotect(self._protected_text(prompt))

    @property
    def skips_thinking(self) -> bool:
        return bool(self._format and self._format.skip_thinking)

    def _protected_text(self, prompt: Prompt) -> str:
        protect, system = self._encoder.protect, self._spec.system
        if isinstance(prompt, str):
            return protect(f"{system}\n\n{prompt}" if system else prompt)
        if self._format is None:
            raise TypeError("This model was opened without its chat template.")
        messages = [Message("system", system), *prompt.messages] if system else prompt.messages
        protected = [Message(message.role, protect(message.content)) for message in messages]
        return self._format.render(protected, protect(prompt.reply_start))

    def _look_for_thinking(self, tokenizer: Any) -> None:
        """Some models start thinking unasked, with nothing in their template to say so."""
        chat = self._format
        if (
            chat is None
            or chat.skip_thinking
            or any(m in chat.opening for _, m, _ in THINKING_MARKS)
        ):
            return
        known = {"<think>", *tokenizer.get_added_vocab()}
        for opener in (opener for opener, _, _ in THINKING_MARKS if opener in known):
            opening, (mark,) = self._encoder.split(chat.opening, [opener])
            # The last of several tokens may merge with what the model would write next.
            if self.engine.score(opening, [mark[:-1] or mark]).result()[0] > _LIKELY_TO_THINK:
                chat.skip_thinking = empty_thought(opener)

    def _too_long(self, size: str) -> TooLongError:
        return TooLongError(
            f"The prompt has {size}, but {self._spec.name} reads at most {self.context_window:,} "
            "tokens. Use fewer shots or a model with a longer context."
        )


def _context_window(config: Any, tokenizer: Any) -> int:
    for name in ("max_position_embeddings", "max_seq_len", "seq_length"):
        if isinstance(length := getattr(config, name, None), int) and length > 0:
            return length
    return int(tokenizer.model_max_length)  # practically endless where the tokenizer names none
