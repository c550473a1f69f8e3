"""Running what a model wrote. All that it learns of a run is worded here or in `programs`."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot.errors import TokenError

from medschool.clinic.ehr.knowledge.matching import Matcher
from medschool.clinic.ehr.knowledge.names import is_key, names_a_patient
from medschool.clinic.ehr.knowledge.telling import listed, literal
from medschool.clinic.ehr.literals import Literal, literals_of
from medschool.clinic.ehr.misordered import as_text, misordered
from medschool.clinic.ehr.outline import Outline
from medschool.clinic.ehr.records import Database, Limits, QueryError, Rows, UnreachableError
from medschool.clinic.ehr.unmatched import Missing, missing_values
from medschool.clinic.ehr.values import Values
from medschool.errors import RefusedError
from medschool.reasoning.wording import Wording


class Fault(Exception):
    """Why an attempt gave no result. Its own message is for the asker, and may quote the record."""

    def __init__(
        self, for_model: str | None, for_asker: str = "", missing: Sequence[Missing] = ()
    ) -> None:
        super().__init__(for_asker or for_model)
        self.for_model = for_model
        """None if trying again could only answer another question."""
        self.missing = missing


@dataclass(frozen=True)
class Ran:
    queries: tuple[str, ...]
    result: Rows


@dataclass(frozen=True)
class Runner:
    database: Database
    values: Values | None
    """None doesn't check that a query's values are stored."""
    matcher: Matcher
    wording: Wording
    limits: Limits
    show_rows: bool = False

    def run(self, sql: str) -> Rows:
        """Raises `Fault`."""
        try:
            found = self.database.run(sql, self.limits)
            Outline(sql, self.database.dialect)
            self._check_values(sql)
            if self.values and (column := misordered(sql, self.database)):
                raise Fault(self.wording("fault.as_text", column=column), f"{as_text(column)}.")
        except TokenError:
            raise Fault(self.wording("fault.ambiguous")) from None
        except UnreachableError:
            raise
        except QueryError as error:
            raise Fault(str(error) if self.show_rows else error.for_model, str(error)) from None
        except RefusedError as error:
            raise Fault(str(error)) from None
        return found

    def tables_in(self, queries: Sequence[str]) -> set[str]:
        outlines = (Outline(sql, self.database.dialect) for sql in queries)
        words = {token.text.lower() for outline in outlines for token in outline.tokens}
        names = (table.name.lower() for table in self.database.schema.tables)
        return {name for name in names if name.rpartition(".")[2] in words}

    def literals_in(self, queries: Sequence[str]) -> list[Literal]:
        outlines = (Outline(sql, self.database.dialect) for sql in queries)
        return [one for outline in outlines for one in literals_of(outline, self.database.schema)]

    def _check_values(self, sql: str) -> None:
        if not self.values or not (
            missing := list(missing_values(sql, self.database, self.values))
        ):
            return
        reason = missing[0].reason(self.values)
        # Told that there is no such patient, a model would try another.
        if any(c.kind != "text" or is_key(c) or names_a_patient(c) for c, _ in missing):
            raise Fault(None, reason, missing)
        lines = []
        for column, text in missing:
            lines.append(self.wording("fault.not_stored", column=column, value=literal(text)))
            if closest := self.matcher.closest(column, text):
                lines.append(self.wording("fault.closest", values=listed(closest)))
        raise Fault(" ".join(lines), reason, missing)
