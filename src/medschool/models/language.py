"""A local model's prompts as the tokens that it reads."""

import copy
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import transformers

from medschool.data.pictures import Picture
from medschool.data.question import Message
from medschool.engine.inlays import Inlay
from medschool.engine.soft import soft_ids
from medschool.errors import BlindError, InputError, ItemError, TooLongError
from medschool.models.chat import ChatFormat
from medschool.models.encoding import PICTURE, Decoder, Encoder
from medschool.models.locate import ModelSpec, read_json
from medschool.models.protocol import Chat, Continued, Prompt, Thinking, TokenIds, pictures_in
from medschool.models.thinking import Marks, brings_thinking, in_marks, part_thinking
from medschool.models.vision.eyes import Eyes, open_eyes, why_blind

# No token is longer than this on average, so a far longer text is refused without tokenising it.
_MAX_CHARACTERS_PER_TOKEN = 64


class Language:
    def __init__(self, spec: ModelSpec, *, chat: bool) -> None:
        self._spec = spec
        whole = transformers.AutoConfig.from_pretrained(spec.base.folder, trust_remote_code=False)
        self._config = whole.get_text_config()
        self.tokenizer = tokenizer = transformers.AutoTokenizer.from_pretrained(
            spec.tokenizer_folder, trust_remote_code=False
        )
        tokenizer.chat_template = tokenizer.chat_template or spec.processor_chat_template
        self._eyes, self._why_blind = open_eyes(spec, whole, tokenizer), why_blind(spec.name, whole)
        if self._eyes:  # the tokenizer's may be left over from the text model
            tokenizer.chat_template = spec.processor_chat_template or tokenizer.chat_template
        self.encoder = Encoder(tokenizer)
        self.decoder = Decoder(tokenizer, self._config.vocab_size)
        self.chat = ChatFormat(tokenizer) if chat else None
        self.context_window = _context_window(self._config, tokenizer)
        self._soft = soft_ids(spec.soft_tokens)
        # Each of a prompt's unfinished replies comes back with that prompt.
        self._opening = lru_cache(maxsize=64)(self._fitting_opening)

    @property
    def width(self) -> int:
        return int(self._config.hidden_size)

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

    def prepare(self, pictures: Sequence[Picture]) -> None:
        """Do the slow part of encoding them, on any thread. Raises `BlindError`."""
        if self._seeing().prepare(pictures, self.context_window) > self.context_window:
            raise self.too_long("too many pictures")

    def inlays(self, pictures: Sequence[Picture]) -> list[Inlay]:
        return self._seeing().inlays(pictures)

    def inlaid(self, tokens: list[int], inlays: Sequence[Inlay]) -> list[int]:
        """A prompt's tokens as the engine takes them: each picture has ids of its own."""
        return self._seeing().inlaid(tokens, inlays) if inlays else tokens

    def _seeing(self) -> Eyes:
        if self._eyes is None:
            raise BlindError(self._why_blind)
        if self.chat is None:
            raise BlindError("Pictures need a chat template. Leave --no-chat out.")
        return self._eyes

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

    def to_continue(
        self, prompt: Prompt | TokenIds, thinking: Thinking
    ) -> tuple[list[int], Marks | None]:
        """Also the marks of a thought that the prompt leaves open."""
        if isinstance(prompt, TokenIds):
            return self.to_echo(prompt)[0], None
        if not isinstance(prompt, Continued):
            return self._opening(prompt, thinking)
        before, text = self._parts(prompt)
        self._check(tokens := before + self.encoder.encode(text))
        return tokens, None

    def around_ids(self, prompt: TokenIds) -> tuple[list[int], list[int]]:
        """What goes before a caller's tokens, as it would before their text, and those tokens."""
        own, start = list(prompt.ids), self.encoder.start
        if not own or min(own) < 0 or max(own) >= self.decoder.vocabulary:
            raise InputError(
                f"A prompt needs one or more token ids from 0 to {self.decoder.vocabulary - 1:,}. "
                f"Use the tokenizer of {self._spec.name}."
            )
        if not (preamble := self._text("", "off")):
            return self._soft, own
        own = own[len(start) :] if own[: len(start)] == start and own != start else own
        beginning = self.encoder.protect(self.decoder.text(own[:1]))
        joined = self.encoder.encode(preamble + beginning)
        # The preamble's last line breaks may be other tokens when a word follows them.
        before = joined[:-1] if joined[-1] == own[0] else self.encoder.encode(preamble)
        return self._soft + start + before, own

    def to_echo(self, prompt: str | TokenIds) -> tuple[list[int], int]:
        """All that the model reads, and the number of the caller's first token."""
        if isinstance(prompt, TokenIds):
            before, own = self.around_ids(prompt)
            self._check(tokens := before + own)
            return tokens, len(before)
        tokens, _ = self.to_continue(prompt, "off")
        start, preamble = len(self._start(prompt)), len(self.render(""))
        ends = range(start + 1, len(tokens) + 1)
        inside = bisect_right(ends, preamble, key=lambda n: len(self.decoder.text(tokens[start:n])))
        return tokens, start + inside * bool(preamble)

    def to_show(self, prompt: str | Chat, thinking: Thinking) -> list[int]:
        """The tokens of `to_continue`, whether or not they fit the context window."""
        return self._encode_opening(prompt, thinking)[0]

    def to_train(
        self, prompt: str | Chat, replies: Sequence[str]
    ) -> tuple[list[int], list[list[int]]]:
        """The prompt's tokens, and each reply's up to the token that ends it.

        A reply is joined on as it is given, so after a cue such as "Answer:" it brings its space.
        """
        if pictures_in(prompt):
            raise InputError("A model can't be tuned on pictures here. Leave those rows out.")
        chat = self.chat if isinstance(prompt, Chat) else None
        replies = list(map(self._without_end, replies))
        # A reply that has been started has its space already, and no room to think.
        fresh = chat if isinstance(prompt, Chat) and not prompt.reply_start else None
        if fresh and fresh.marks and any(brings_thinking(r, fresh.marks) for r in replies):
            text = self._text(prompt, "on")
            opened = fresh.opened("on") is not None
            written = [self._with_thought(text, r, fresh.marks, opened=opened) for r in replies]
        else:
            text, space = self._text(prompt, "off"), fresh.reply_space if fresh else ""
            written = [space + self.encoder.protect(reply) for reply in replies]
        self._check_characters(len(text) + max(map(len, written)))
        gap, end = self._end_of_turn if chat else ("", self._end_of_text)
        tokens, endings = self.encoder.split_replies(text, [reply + gap for reply in written])
        tokens, endings = self._start(prompt) + tokens, [[*ending, end] for ending in endings]
        self._check(tokens, endings)
        return tokens, endings

    def document(self, text: str) -> list[int]:
        """Raw text to train on, of any length. No prompt of any kind goes before it."""
        tokens = [*self.encoder.start, *self.encoder.as_text(text), self._end_of_text]
        self._check_vocabulary(tokens)
        return tokens

    def with_thought_opened(self, tokens: list[int]) -> tuple[list[int], Marks | None]:
        opener = self.decoder.tokens_of(self.marks.opener) if self.marks else []
        return tokens + opener, self.marks

    def too_long(self, size: str) -> TooLongError:
        return TooLongError(
            f"The prompt has {size}, but {self._spec.name} reads at most {self.context_window:,} "
            "tokens. Use a model with a longer context."
        )

    @cached_property
    def _end_of_text(self) -> int:
        named = self.tokenizer.eos_token_id
        if named is None and not self.end_tokens:
            raise InputError(
                f"{self._spec.name} has no end token, so it can't learn where a text stops. "
                "Name an eos_token in its tokenizer_config.json."
            )
        return self.end_tokens[0] if named is None else int(named)

    @cached_property
    def _end_of_turn(self) -> tuple[str, int]:
        """The token, and the space that a template such as Llama 2's puts before it."""
        after = self.chat.after_reply() if self.chat else ""
        if (token := self.encoder.control_at_start(after)) is None:
            return "", self._end_of_text
        return after.removesuffix(after.lstrip()), token

    @cached_property
    def _written_ends(self) -> list[str]:
        texts = (self.decoder.text([token]) for token in self.end_tokens)
        return [text for text in texts if self.encoder.control_at_start(text) is not None]

    def _without_end(self, reply: str) -> str:
        """Files made for other trainers often spell the end token out."""
        for end in self._written_ends:
            if reply.endswith(end):
                return reply.removesuffix(end).rstrip()
        return reply

    def _with_thought(self, prompt: str, reply: str, marks: Marks, *, opened: bool) -> str:
        """The marks stay unprotected, as they may be control tokens."""
        thought, text = map(self.encoder.protect, in_marks(reply, marks))
        if opened:
            thought = thought.removeprefix(prompt.rpartition(marks.opener)[2])
        return ("" if opened else marks.opener) + thought + marks.closer + text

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
        """A soft prompt goes first, as in PEFT. A chat template writes its own start token."""
        starts = isinstance(prompt, str) or self._processor_adds_start
        return self._soft + (self.encoder.start if starts else [])

    @cached_property
    def _processor_adds_start(self) -> bool:
        """A vision-language model's template may leave that to its processor, as LLaVA's does."""
        opening = self.chat.opening if self.chat else ""
        return bool(self._eyes) and not opening.startswith(self.tokenizer.bos_token or "")

    def _fitting_opening(
        self, prompt: str | Chat, thinking: Thinking
    ) -> tuple[list[int], Marks | None]:
        """Checked before it is kept, as a refused prompt may have millions of tokens."""
        tokens, opened = self._encode_opening(prompt, thinking)
        self._check(tokens)
        return tokens, opened

    def _encode_opening(
        self, prompt: str | Chat, thinking: Thinking
    ) -> tuple[list[int], Marks | None]:
        tokens = self._start(prompt) + self.encoder.encode(self._text(prompt, thinking))
        if self.chat is None or isinstance(prompt, str) or prompt.reply_start:
            return tokens, None
        return tokens, self.chat.opened(thinking)

    def _text(self, prompt: str | Chat, thinking: Thinking) -> str:
        protect, system = self.encoder.protect, self._spec.system_prompt
        exemplars = self._spec.tuned.exemplars
        if isinstance(prompt, str):
            shown = [f"{question}\n{answer}" for question, answer in exemplars]
            text = protect("\n\n".join([*filter(None, [system]), *shown, prompt]))
        elif self.chat is None:
            raise TypeError("This model was opened without its chat template.")
        else:
            messages = [Message("system", system)] if system else []
            for question, answer in exemplars:
                messages += [Message("user", question), Message("assistant", answer)]
            protected = [Message(m.role, protect(m.content)) for m in (*messages, *prompt.messages)]
            for number, pictures in enumerate(prompt.pictures_by_turn(), len(messages)):
                role, content = protected[number]
                protected[number] = Message(role, PICTURE * len(pictures) + content)
            eyes = self._seeing() if prompt.pictures else None
            text = self.chat.render(protected, protect(prompt.reply_start), thinking)
            text = eyes.expand(text, pictures_in(prompt)) if eyes else text
        self._check_characters(len(text))
        return text

    def _check_characters(self, count: int) -> None:
        if count > self.context_window * _MAX_CHARACTERS_PER_TOKEN:
            raise self.too_long(f"{count:,} characters")

    def _check(self, tokens: list[int], endings: Sequence[list[int]] = ([0],)) -> None:
        length = len(tokens) + max(map(len, endings)) - 1
        if length > self.context_window:
            soft = f", {len(self._soft):,} of them soft" if self._soft else ""
            raise self.too_long(f"{length:,} tokens{soft}")
        for part in (tokens[len(self._soft) :], *endings):
            self._check_vocabulary(part)

    def _check_vocabulary(self, tokens: list[int]) -> None:
        if not tokens or max(tokens) >= self.decoder.vocabulary:
            raise ItemError("The tokenizer does not fit this model. Check the model's files.")


def _context_window(config: Any, tokenizer: Any) -> int:
    for name in ("max_position_embeddings", "max_seq_len", "seq_length"):
        if isinstance(length := getattr(config, name, None), int) and length > 0:
            return length
    return int(tokenizer.model_max_length)  # practically endless where the tokenizer names none
