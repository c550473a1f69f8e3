"""An answer for people at a terminal. No text from the record or a model can steer it."""

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from medschool.clinic.ehr.answers import Answer
from medschool.clinic.ehr.showing import (
    basis_of,
    cell_text,
    compared,
    number_columns,
    size_of,
    yes_or_no,
)
from medschool.report.numbers import counted
from medschool.report.text import printable

ROWS_SHOWN = 50
_NARROWEST_COLUMN = 20


class Display:
    def __init__(self, console: Console) -> None:
        self._console = console

    def say(self, text: str = "", style: str = "") -> None:
        self._console.print(safe_lines(text), style=style, soft_wrap=True)

    def answer(self, answer: Answer, saving: str, before: Answer | None = None) -> None:
        """`saving` is how to get all the rows, and `before` the answer that was changed."""
        if answer.abstained:
            self.say(f"No answer. {answer.reason}", "bold")
            if answer.follows and answer.follows != answer.question:
                self.say(f"The nearest confirmed question: “{answer.follows}”")
            return
        self.rows(answer, saving)
        self._steps(answer, before)
        self.say("\nPython" if answer.code else "\nSQL", "bold")
        self.say(answer.code or answer.sql or "")
        self.say(f"\n{basis_of(answer)}")

    def rows(self, answer: Answer, saving: str) -> None:
        self._table(answer)
        if verdict := yes_or_no(answer):
            self.say(f"That means {verdict.lower()}. It is not a count.", "bold")
        more = len(answer.rows) > ROWS_SHOWN
        if len(answer.rows) != 1 or answer.cut:
            shown = f" These are the first {ROWS_SHOWN}; {saving} saves all {len(answer.rows):,}."
            limit = " --max-rows raises the limit." if answer.cut else ""
            self.say(size_of(answer) + shown * more + limit, "bold yellow" if answer.cut else "")

    def _table(self, answer: Answer) -> None:
        heads = [printable(column) for column in answer.columns]
        rows = [[safe_lines(cell_text(c)) for c in row] for row in answer.rows[:ROWS_SHOWN]]
        widths = [max(map(cell_len, column)) for column in zip(heads, *rows, strict=True)]
        # Squeezed further, a number would break across lines and read as two.
        if rows and sum(min(w, _NARROWEST_COLUMN) + 2 for w in widths) > self._console.width:
            for number, row in enumerate(rows, 1):
                self.say(f"Row {number}", "bold")
                for head, cell in zip(heads, row, strict=True):
                    self.say(f"  {head}: " + cell.replace("\n", "\n    "))
            return
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for head, numeric in zip(heads, number_columns(answer), strict=True):
            table.add_column(head, justify="right" if numeric else "left", overflow="fold")
        for row in rows:
            table.add_row(*row)
        self._console.print(table)

    def _steps(self, answer: Answer, before: Answer | None) -> None:
        table = Table.grid(padding=(0, 1))
        table.add_column(justify="right", no_wrap=True)
        table.add_column(overflow="fold")
        table.add_column(justify="right", no_wrap=True, style="cyan")
        for line in compared(answer, before):
            if line.step:
                rows = "" if line.step.rows is None else f" {counted(line.step.rows, 'row')}"
                style = "bold" if line.changed else ""
                table.add_row(f"{line.number}.", printable(line.step.text), rows, style=style)
            if line.changed and line.was:
                label = "Was" if line.step else "Removed"
                table.add_row("", printable(f"{label}: {line.was.text}"), "", style="dim")
        self.say("\nSteps", "bold")
        self._console.print(table)


def safe_lines(text: str) -> str:
    return "\n".join(printable(line.expandtabs(4)) for line in text.splitlines() or [""])
