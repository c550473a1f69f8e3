"""An open record for synchronous code, also under a notebook's event loop."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from anyio.from_thread import start_blocking_portal

from medschool.clinic.ehr.answers import Answer
from medschool.clinic.ehr.home.cases import Confirmed
from medschool.clinic.ehr.opening import open_desk
from medschool.clinic.ehr.options import DeskOptions
from medschool.clinic.ehr.showing import sheet_rows, sheet_warning
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.report.sheets import write_sheet
from medschool.report.text import printable
from medschool.runs.options import folder_path
from medschool.runs.progress import Reporter


class Session:
    """Use it with `with`. Questions are independent: it keeps only what is confirmed."""

    def __init__(
        self, database: Source, options: DeskOptions, reporter: Reporter, *, fitted: bool = True
    ) -> None:
        self._reporter = reporter
        with ExitStack() as held:
            # One loop for all questions, as a model server's connections belong to it. It ends
            # last, as it waits for a query that Ctrl-C left running, which the desk's end stops.
            self._portal = held.enter_context(start_blocking_portal())
            self.desk = held.enter_context(open_desk(database, options, reporter, fitted=fitted))
            held.enter_context(self._portal.wrap_async_context_manager(self.desk.connected()))
            self._held = held.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._held.close()

    def ask(self, question: str) -> Answer:
        asking = self._portal.start_task_soon(self.desk.ask, question)
        try:
            return asking.result()
        finally:
            asking.cancel()

    def correct(self, answer: Answer, correction: str) -> Answer:
        """As "step 3 should be the last stay". Raises `InputError` if that isn't understood."""
        return self.desk.correct(answer, correction)

    def run(self, question: str, sql: str) -> Answer:
        """Answer with your own query."""
        return self.desk.run(question, sql)

    def confirm(self, answer: Answer) -> Confirmed:
        return self.desk.confirm(answer)

    def confirm_unanswerable(self, question: str) -> Confirmed:
        return self.desk.confirm_unanswerable(question)

    def save(self, answer: Answer, csv: Source) -> Path:
        path = csv_path(csv)
        self.desk.exporting(answer)
        if write_sheet(path, answer.columns, sheet_rows(answer)).cut:
            self._reporter.say(f"Note: {path} has texts too long for a cell. Each cut is marked.")
        if warning := sheet_warning(answer):
            self._reporter.say(printable(f"Note: {warning}"))
        return path


def csv_path(csv: Source) -> Path:
    path = folder_path(csv)
    if path.suffix.lower() != ".csv" or path.is_dir():  # so that it can't replace a database
        raise InputError(f"{path} is no name for a CSV file. Give one that ends in .csv.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or choose another.")
    return path
