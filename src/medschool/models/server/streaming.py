"""Following a streamed reply."""

from collections.abc import Sequence

from medschool.errors import ItemError
from medschool.models.server.replies import first_of
from medschool.models.server.wire import Choice, Logprobs, Response, Turn
from medschool.models.thinking import MARKS, Marks

_ALL_MARKS = tuple(mark for marks in MARKS for mark in (marks.opener, marks.closer))


class Gathered:
    """Events, joined into the response that they would have been."""

    def __init__(self) -> None:
        self.events = 0
        self._thinking: list[str] = []
        self._written: list[str] = []
        self._refusal: list[str] = []
        self._logprobs: list[Logprobs] = []
        self._finish: str | None = None
        self._response = Response()

    def add(self, event: Response) -> tuple[str, str]:
        """The event's thinking and text."""
        self.events += 1
        self._response.usage = event.usage or self._response.usage
        self._response.system_fingerprint = event.system_fingerprint
        if not event.choices:
            return "", ""
        choice = event.choices[0]
        thinking, written = choice.parts()
        self._thinking.append(thinking)
        self._written.append(written)
        self._refusal.append(choice.refusal)
        self._logprobs += [choice.logprobs] if choice.logprobs else []
        self._finish = choice.finish_reason or self._finish
        return thinking, written

    def response(self) -> Response:
        if self._finish is None:
            raise ItemError("The server broke off its reply. Its log says why.")
        turn = Turn(
            content="".join(self._written),
            reasoning="".join(self._thinking),
            refusal="".join(self._refusal),
        )
        logprobs = Logprobs(
            content=[token for part in self._logprobs for token in part.content or ()],
            tokens=[token for part in self._logprobs for token in part.tokens or ()],
            top_logprobs=[top for part in self._logprobs for top in part.top_logprobs or ()],
        )
        self._response.choices = [
            Choice(message=turn, finish_reason=self._finish, logprobs=logprobs)
        ]
        return self._response


class Visible:
    """Lets through what is sure to be text. What it holds back is settled by the whole reply."""

    def __init__(self, stop: Sequence[str], opened: Marks | None) -> None:
        self._ends = [*filter(None, stop), *_ALL_MARKS]
        self._longest = max(map(len, self._ends))
        self._thought = opened
        self._space: str | None = None  # after a thought: what to drop before the text
        self._held = ""
        self._shown: list[str] = []
        self._ended = False

    def add(self, thinking: str, written: str) -> str:
        if thinking and not self._shown:
            self._thought, self._space = None, ""
        if self._ended:
            return ""
        self._held += written
        if not self._shown and not self._reached_text():
            return ""
        end = first_of(self._ends, self._held)
        self._ended = end is not None
        # An earlier, longer ending may still be on its way.
        end = min(self._unsure_from(), len(self._held) if end is None else end)
        piece, self._held = self._held[:end], self._held[end:]
        self._shown += [piece] if piece else []
        return piece

    def rest(self, text: str) -> str:
        shown = "".join(self._shown)
        return text[len(shown) :] if text.startswith(shown) else ""

    def _reached_text(self) -> bool:
        start = self._held.lstrip()
        if self._thought is None:
            self._thought = next((m for m in MARKS if start.startswith(m.opener)), None)
        if marks := self._thought:
            _, closed, after = self._held.partition(marks.closer)
            if not closed:
                self._held = self._held[-len(marks.closer) :]
                return False
            self._thought, self._space, start = None, marks.space.strip(), after.lstrip()
        if self._space is not None:
            self._held = start
            if self._space.startswith(start):
                return False
            self._held = start.removeprefix(self._space)
        return not any(marks.opener.startswith(start) for marks in MARKS)

    def _unsure_from(self) -> int:
        held = self._held
        for start in range(max(len(held) - self._longest, 0), len(held)):
            if any(end.startswith(held[start:]) for end in self._ends):
                return start
        return len(held)
