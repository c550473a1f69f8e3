"""The entailment model, which is looked for only once two answers differ."""

import asyncio
import threading
from collections.abc import Sequence
from contextlib import suppress

from medschool.errors import InputError, MedschoolError, TooLongError
from medschool.models.entailment import DEFAULT_ENTAILMENT, Entailment, Relation


class UnavailableError(Exception):
    """The model can't be had here. The rest of the audit can go on."""


class Referee:
    def __init__(self, name: str | None) -> None:
        """A model that the user named wrongly is bad input, and is refused before any work."""
        self.name = name or DEFAULT_ENTAILMENT
        self.identity = self.name
        self.model: Entailment | None = None
        self._named, self._looked_for, self._finding = bool(name), bool(name), threading.Lock()
        if name:
            try:
                self.model = Entailment(name)
            except InputError as error:
                raise InputError(f"--entailment: {error}") from error
            except MedschoolError:
                return
            self.name = self.model.name
            self.identity = self.model.revision if self.model.local else name

    async def relate(self, pairs: Sequence[tuple[str, str]]) -> list[Relation]:
        if not (model := await asyncio.to_thread(self._found)):
            raise UnavailableError
        try:
            return await model.relate(pairs)
        except MedschoolError as error:
            if self._named or isinstance(error, TooLongError):
                raise
            self.model = None
            raise UnavailableError from error

    def _found(self) -> Entailment | None:
        with self._finding:
            if not self._looked_for:
                self._looked_for = True
                with suppress(MedschoolError):
                    self.model = Entailment(self.name)
        return self.model
