"""What is asked of a model, the same from the command line and from the page."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictInt, model_validator

from medschool.data.question import Message
from medschool.errors import InputError
from medschool.models.inside.specimen import MAX_TOKENS
from medschool.models.protocol import Chat

MAX_CHARACTERS = 100_000
MAX_WORDS = 24
Index = Annotated[int, Field(ge=0)]
# With a constraint, pydantic also refuses what a terminal passed on that is not valid UTF-8.
Text = Annotated[str, Field(min_length=0)]


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    text: Text = ""
    other: Text | None = None
    """The second side's text."""
    chat: bool = False
    """The text is a user's message, so that the next word is the first of the reply."""
    turns: list[tuple[Literal["system", "user", "assistant"], Text]] = Field([], max_length=200)
    """The conversation before the text."""
    temperature: float = Field(1.0, ge=0, le=100)
    top: int = Field(10, ge=1, le=1000)
    pick: list[StrictInt | str] = Field([], max_length=MAX_TOKENS)
    sample: int = Field(0, ge=0, le=MAX_TOKENS)
    """How many tokens to draw after the picks."""
    layer: Index | None = None
    head: Index | None = None
    """None averages them."""
    word: Index | None = None
    """Whose attention to show. None is the last."""
    words: list[Annotated[str, Field(max_length=100)]] | None = None
    """To find among the embeddings. None takes them from the text."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        conversation = sum(len(content) for _, content in self.turns)
        if max(len(self.text), len(self.other or "")) + conversation > MAX_CHARACTERS:
            raise InputError(
                f"The text and its turns may have at most {MAX_CHARACTERS:,} characters. "
                "Nothing was cut: shorten them."
            )
        if len(self.words or ()) > MAX_WORDS:
            raise InputError(f"Give at most {MAX_WORDS} words to look up.")
        return self

    @property
    def conversation(self) -> Chat:
        return Chat(tuple(Message(*turn) for turn in (*self.turns, ("user", self.text))))

    @property
    def prompt(self) -> str | Chat:
        return self.conversation if self.chat else self.text

    @property
    def other_side(self) -> Self:
        """Picks and a word's number belong to the first side's tokens."""
        text = self.text if self.other is None else self.other
        return self.model_copy(update={"text": text, "pick": [], "word": None})


def split_words(listed: str) -> list[str]:
    """At commas, or at spaces where there is no comma."""
    return listed.split(",") if "," in listed else listed.split()
