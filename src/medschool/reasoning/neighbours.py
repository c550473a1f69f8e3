"""Solved questions in order of likeness to the one being asked."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from medschool.data.question import Question
from medschool.reasoning.nearest import Embeds, NearestTexts, embed_cached


class Neighbours:
    def __init__(
        self,
        embedder: Embeds,
        solved: Sequence[Question],
        asked: Sequence[Question],
        cache: Path | None,
    ) -> None:
        """Embeds all at once, which takes a while."""
        self._solved = solved
        self._index = NearestTexts(embed_cached(embedder, list(map(_text, solved)), cache))
        texts = list(dict.fromkeys(map(_text, asked)))
        self._vectors = dict(zip(texts, embedder.embed(texts), strict=True))

    def of(self, question: Question) -> Iterator[Question]:
        return (self._solved[n] for n in self._index.ranked(self._vectors[_text(question)]))


def _text(question: Question) -> str:
    """Without the options, whose order must not matter."""
    turns = (turn.content for turn in question.messages)
    return "\n".join(filter(None, [*turns, question.context, question.text]))
