"""One person's conversation: its turns, and the notes that go into each."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from medschool.clinic.ask import answering
from medschool.clinic.ask.advisor import Advisor
from medschool.clinic.ask.commands import HELP, Command, command_in, matching
from medschool.clinic.ask.notebook import Note, Notebook, Scope
from medschool.clinic.ask.options import Style
from medschool.clinic.ask.prompting import Exchange, question_for, standing_text
from medschool.clinic.ask.results import AskResult, Listener, Working
from medschool.data.pictures import Picture
from medschool.data.question import Question
from medschool.errors import InputError, MedschoolError
from medschool.reasoning.language import is_foreign
from medschool.reasoning.queries import refers_back
from medschool.reasoning.red_flags import red_flag
from medschool.reasoning.strategies import direct
from medschool.report.numbers import counted

LONGEST_MESSAGE = 100_000
_NOT_UTF_8 = re.compile(r"[\0\ud800-\udfff]")  # UTF-16 has zeros


class Conversation:
    """It shares nothing with another but the advisor, unless both are given one `notebook`."""

    def __init__(
        self, advisor: Advisor, style: Style | None = None, notebook: Notebook | None = None
    ) -> None:
        self.advisor, self.style = advisor, style or Style()
        self.notebook = notebook or Notebook()
        self._scope: Scope | None = None
        self._notices: list[str] = []
        self._one_at_a_time = asyncio.Lock()
        self._start_anew()

    @property
    def notes(self) -> tuple[Note, ...]:
        return () if self._scope is None else self.notebook.read(self._scope)

    async def say(
        self,
        message: str,
        listen: Listener = lambda _: None,
        *,
        pictures: Sequence[Picture] = (),
        twice: bool = False,
    ) -> AskResult:
        """Take a question or a command. A failure is the result's `error`, and is not raised.

        A question that fails or is cancelled leaves the earlier turns as they were.
        """
        if urgent := await asyncio.to_thread(red_flag, message[:LONGEST_MESSAGE]):
            listen(urgent)
        async with self._one_at_a_time:
            self._notices = []
            try:
                result = await self._take(_fit(message), tuple(pictures), twice, listen)
                result = replace(result, notes=self.notes)
            except MedschoolError as error:
                result = AskResult("error", error=error)
            return replace(result, urgent=urgent, notices=(*self._notices, *result.notices))

    def _start_anew(self) -> None:
        self._earlier: list[Exchange] = []
        self._results: dict[int, AskResult] = {}
        self._last: tuple[Question, AskResult] | None = None
        self._turns = self._second_answers = 0

    async def _take(
        self, message: str, pictures: tuple[Picture, ...], twice: bool, listen: Listener
    ) -> AskResult:
        if not message:
            return AskResult("empty")
        scope = await self.advisor.scope()
        if self._scope not in (None, scope):
            self._start_anew()
            self._notices.append(
                "The library's patient has changed. The earlier turns and notes are not used."
            )
        self._scope = scope
        command = command_in(message, self.notes)
        if command and command.name == "again":
            if self._last is None:
                raise InputError("There is no question to ask again yet.")
            question, result = self._last
            return await self._beside_another(replace(result, dropped=()), question, listen)
        if command:
            outcome = self._obey(command, scope)
            if not command.also_asks:
                return AskResult("command", outcome)
            self._notices.append(outcome)
        return await self._answer(message, pictures, twice, listen)

    async def _answer(
        self, message: str, pictures: tuple[Picture, ...], twice: bool, listen: Listener
    ) -> AskResult:
        advisor, earlier, turn = self.advisor, self._earlier, self._turns
        # Other strategies speak English to the model.
        mind_language = advisor.strategy is not direct and is_foreign(message)
        wording = advisor.speaker.wording
        standing = standing_text(self.style, self.notes, wording, mind_language=mind_language)
        listen(Working("answering"))
        question, result, dropped = await answering.write(
            advisor, partial(question_for, message, pictures, standing), earlier, listen
        )
        result = await answering.checked(advisor, replace(result, turn=turn), message, listen)
        first = result
        if twice:
            result = await self._beside_another(result, question, listen)
        elif before := self._answer_before(message, pictures):
            result = await self._beside(result, before, message)
        reply = first.cited.text if first.cited else first.reply
        self._earlier = [*earlier[dropped:], Exchange(turn, message, pictures, reply)]
        self._results[turn], self._last, self._turns = first, (question, first), turn + 1
        gone = tuple(exchange.turn for exchange in earlier[:dropped])
        for number in gone:
            del self._results[number]
        if gone:
            self._notices.append(_dropping(gone))
        return replace(result, dropped=gone)

    def _answer_before(self, message: str, pictures: tuple[Picture, ...]) -> AskResult | None:
        """To the same question. A second "Why?" is another one."""
        for exchange in reversed(self._earlier):
            if (exchange.asked.casefold(), exchange.pictures) == (message.casefold(), pictures):
                return None if refers_back(message) else self._results[exchange.turn]
        return None

    async def _beside_another(
        self, result: AskResult, question: Question, listen: Listener
    ) -> AskResult:
        if result.status == "nothing_relevant":
            return result
        listen(Working("asking again"))
        self._second_answers += 1
        try:
            other = await answering.write_again(self.advisor, question, self._second_answers)
        except MedschoolError as error:
            return replace(result, error=error)
        return await self._beside(result, other, question.text)

    async def _beside(self, result: AskResult, other: AskResult, asked: str) -> AskResult:
        if result.status == "nothing_relevant":
            return result
        # Its citations are to be read by this answer's sources.
        other = replace(other, sources=result.sources)
        try:
            other = await answering.checked(self.advisor, other, asked, lambda _: None)
            return await answering.compared(self.advisor, result, other)
        except MedschoolError as error:
            return replace(result, error=error)

    def _obey(self, command: Command, scope: Scope) -> str:
        name, argument, _ = command
        if name == "help":
            return HELP
        if name == "new":
            self._start_anew()
            return f"This is a new conversation. {self._listed(scope)}"
        if name == "notes":
            return self._listed(scope)
        if not argument:
            raise InputError(f"Say what to {name} after /{name}. /help shows how.")
        if name == "forget":
            self.notebook.remove(scope, *(unwanted := _named(argument, self.notes)))
            self._last = None  # its question holds the notes as they were
            turns = " The earlier turns stay until /new." if self._earlier else ""
            return f"Deleted {counted(len(unwanted), 'note')}.{turns} {self._listed(scope)}"
        note = Note("note" if name == "remember" else "instruction", " ".join(argument.split()))
        self.notebook.add(scope, note)
        kept = "for later conversations too" if self.notebook.path else "until this session ends"
        return f"Kept as {note.kind} {self.notes.index(note) + 1}, {kept}: {note.text}"

    def _listed(self, scope: Scope) -> str:
        lines = [f"{n}. ({note.kind}) {note.text}" for n, note in enumerate(self.notes, 1)]
        lines += (f"(instruction, given at the start) {text}" for text in self.style.instruction)
        lines.insert(0, "These go into every turn:" if lines else "There are no notes.")
        if others := self.notebook.count_elsewhere(scope):
            lines.append(f"Not used: {counted(others, 'note')} for another library or patient.")
        return "\n".join(lines)


def _fit(message: str) -> str:
    if len(message) > LONGEST_MESSAGE:
        raise InputError(
            f"A message may have {LONGEST_MESSAGE:,} characters. Long text belongs in a library."
        )
    if _NOT_UTF_8.search(message):
        raise InputError("The message is not UTF-8. Convert it, and send it again.")
    return message.strip()


def _named(argument: str, notes: Sequence[Note]) -> Sequence[Note]:
    if argument.lower() == "all":
        return notes
    if argument.isdecimal():
        found = [note for number, note in enumerate(notes, 1) if str(number) == argument]
    else:
        found = matching(argument, notes)
    if len(found) != 1:
        raise InputError(
            f"Nothing was deleted, as {'several notes fit' if found else 'no note fits'}. "
            "/notes lists them, and /forget takes a number."
        )
    return found


def _dropping(turns: Sequence[int]) -> str:
    first, last = turns[0] + 1, turns[-1] + 1
    which = f"questions {first} to {last} and their answers"
    which = f"question {first} and its answer" if first == last else which
    return (
        f"The conversation outgrew the context window, so the model no longer sees {which}. "
        "Notes and standing instructions were not dropped."
    )
