"""A conversation at a terminal: ask, correct a step, give a query, confirm."""

import re
from collections.abc import Callable
from dataclasses import replace

from medschool.clinic.ehr.answers import Answer
from medschool.clinic.ehr.asking.session import Session
from medschool.clinic.ehr.asking.terminal import Display
from medschool.clinic.ehr.audited import checked_question
from medschool.clinic.ehr.steps import is_afterthought, is_correction
from medschool.errors import InputError, MedschoolError
from medschool.report.numbers import counted

HELP = """\
QUESTION            Ask it. Each question stands alone.
step 3 should be …  Change that step of the last answer.
this is right       Confirm the last answer, so that questions like it are answered. Also /right.
/sql QUERY;         Answer the last question with your own query. It ends at ; or an empty line.
/tables             List the tables and their columns.
/unanswerable       Confirm that the record can't answer the last question.
/reword QUESTION    Reword the last question to fit a corrected answer, before confirming it.
/undo               Go back to the answer before the last change.
/csv FILE           Save the last answer's rows.
/forget N           Forget confirmed question N.
/quit               End. So does Ctrl-D."""
_IT_IS = r"(?:(?:yes|no),? )?(?:this|that|it)(?: is|['’]s)"
_PHRASES = {
    "/right": rf"{_IT_IS} (?:right|correct)|confirm",
    # Taken for a question, any of these would put the answer out of reach.
    "/advice": rf"(?:{_IT_IS} )?(?:wrong|incorrect|not right|not correct)"
    r"|y|yes|n|no|ok|okay|right|correct|good|thanks|thank you",
    "/undo": r"undo",
    "/unanswerable": r"(?:the|this) (?:record|database) can(?:['’]t|not) answer(?: this| it)?",
    "/quit": r"/?(?:quit|exit)",
    "/help": r"help|\?|",
}
# Not by its first word alone, as a question may begin "Select the patients" or "With which drug".
_QUERY = re.compile(r"(?:SELECT|WITH)\b|(?i:select\b(?=.*\bfrom\b).*[*_=;]|with \w+ as ?\()")
_AFTER_AN_ANSWER = "Check the steps. Then say “this is right”, “step N should be …” or /sql QUERY."
_AFTER_A_CHANGE = "If it now answers another question, /reword that first. /undo goes back."
_WITHOUT_AN_ANSWER = (
    "Reword it, or give its query with /sql (see /tables). "
    "If the record can't answer it, say /unanswerable."
)
_TO_START = """\
Nothing is confirmed yet and no model is named, so it can't answer a question by itself. To start:
  ask one, give its query with /sql, and say “this is right”: others like it are then answered;
  or start again with --memory FOLDER of solved questions, or with --model MODEL."""


class Conversation:
    def __init__(self, session: Session, display: Display, read: Callable[[str], str]) -> None:
        """`read` shows a prompt and returns a line, as `input` does."""
        self._session, self._display, self._read = session, display, read
        self._versions: list[Answer] = []
        """Of the answer to the last question."""
        self._commands: dict[str, Callable[[str], None]] = {
            "/right": self._confirm,
            "/advice": self._advise,
            "/sql": self._own_query,
            "/tables": self._list_tables,
            "/unanswerable": self._unanswerable,
            "/reword": self._reword,
            "/undo": self._undo,
            "/csv": self._save,
            "/forget": self._forget,
            "/help": lambda _: display.say(HELP),
        }

    def hold(self) -> None:
        known = counted(len(self._session.desk.cases), "confirmed question")
        self._display.say(
            f"Ask the record a question. The memory has {known}. /help lists the commands.\n"
            "Every query is logged. This is not a medical device: check each answer's steps."
        )
        if self._session.desk.knows_nothing:
            self._display.say(f"\n{_TO_START}")
        while True:
            try:
                line = _as_command(self._read("\n> ").strip())
            except (EOFError, KeyboardInterrupt):
                return self._display.say()
            if line == "/quit":
                return None
            try:
                self._take(line)
            except MedschoolError as error:
                self._display.say(str(error), "red")
            except (EOFError, KeyboardInterrupt):
                self._display.say("\nStopped.")

    def _take(self, line: str) -> None:
        if line.startswith("/"):
            command, _, argument = line.partition(" ")
            if command.lower() not in self._commands:
                raise InputError(f"There is no command {command}. /help lists them.")
            self._commands[command.lower()](argument.strip())
        elif is_correction(line) or (self._versions and is_afterthought(line)):
            self._show(self._session.correct(self._last, line))
        else:
            # If it fails, "this is right" must not confirm the answer to the one before.
            self._versions = [Answer(line, abstained=True, reason="It was not finished.")]
            answer, self._versions = self._session.ask(line), []
            self._show(answer)

    @property
    def _last(self) -> Answer:
        if not self._versions:
            raise InputError("Ask a question first.")
        return self._versions[-1]

    def _show(self, answer: Answer) -> None:
        before = self._versions[-1] if self._versions else None
        self._versions.append(answer)
        self._display.say()
        self._display.answer(answer, "/csv FILE", before)
        self._display.say(_WITHOUT_AN_ANSWER if answer.abstained else _AFTER_AN_ANSWER, "dim")
        if before and not before.abstained:
            self._display.say(_AFTER_A_CHANGE, "dim")

    def _confirm(self, _: str) -> None:
        confirmed = self._session.confirm(self._last)
        self._display.say(
            f"Confirmed as the answer to “{confirmed.question}”. /forget {confirmed.id} undoes it."
        )

    def _unanswerable(self, _: str) -> None:
        confirmed = self._session.confirm_unanswerable(self._last.question)
        self._display.say(
            f"Confirmed that the record can't answer “{confirmed.question}”. "
            f"/forget {confirmed.id} undoes it."
        )

    def _advise(self, _: str) -> None:
        self._display.say(_WITHOUT_AN_ANSWER if self._last.abstained else _AFTER_AN_ANSWER)

    def _list_tables(self, _: str) -> None:
        for table in self._session.desk.database.schema.tables:
            self._display.say(f"{table.sql}: {', '.join(c.name for c in table.columns)}")

    def _own_query(self, first: str) -> None:
        # All of it is read before any error, or the rest of a paste would be taken for questions.
        lines = [first or self._read("sql> ")]
        while lines[-1].strip() and not lines[-1].rstrip().endswith(";"):
            lines.append(self._read("(end with ; or an empty line) "))
        self._show(self._session.run(self._last.question, "\n".join(lines)))

    def _reword(self, question: str) -> None:
        self._versions.append(replace(self._last, question=checked_question(question)))
        self._display.say("The answer is unchanged. Say “this is right” to confirm it for that.")

    def _undo(self, _: str) -> None:
        if len(self._versions) < 2:
            raise InputError("There is no change to undo.")
        self._versions.pop()
        self._display.answer(self._last, "/csv FILE")

    def _save(self, file: str) -> None:
        if not file:
            raise InputError("Name the file, as /csv answer.csv.")
        path = self._session.save(self._last, file.strip("'\""))
        self._display.say(f"Saved {path}." + " It is cut, and says so." * self._last.cut)

    def _forget(self, number: str) -> None:
        if not re.fullmatch(r"[0-9]{1,18}", number):
            raise InputError("Give its number, as /forget 3. `medschool ehr memory DB` lists them.")
        (gone,) = self._session.desk.home.cases.forget([int(number)])
        self._display.say(f"Forgot “{gone.question}”.")


def _as_command(line: str) -> str:
    words = " ".join(line.lower().split()).strip(".!\"'“”")
    said = (command for command, phrase in _PHRASES.items() if re.fullmatch(phrase, words))
    return next(said, f"/sql {line}" if _QUERY.match(line) else line)
