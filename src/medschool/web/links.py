"""Personal links, and the tokens that follow from them. None is stored: each is derived."""

import hmac
import re
import secrets
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal

from medschool.errors import InputError, writing_to
from medschool.runs.folder import write_whole
from medschool.store import people
from medschool.store.database import Database
from medschool.store.people import Person

Purpose = Literal["link", "cookie", "form"]
_TOKEN = re.compile(r"([0-9]{1,9})-[0-9a-f]{32}")


class Signer:
    """Tokens for the people that `find` gives by id. `site` is an id that no other site has."""

    def __init__(self, site: str, key: bytes, find: Callable[[int], Person | None]) -> None:
        self.site, self._key, self._find = site, key, find

    def token(self, person: Person, purpose: Purpose) -> str:
        """A token for one purpose tells nothing of those for the others."""
        message = f"{purpose} {person.id} {person.issue} {self.site}".encode()
        return f"{person.id}-{hmac.digest(self._key, message, 'sha256')[:16].hex()}"

    def matches(self, token: str, person: Person, purpose: Purpose) -> bool:
        return token.isascii() and hmac.compare_digest(token, self.token(person, purpose))

    def holder(self, token: str, purpose: Purpose) -> Person | None:
        """Looked up every time, so that revoking a link takes effect at once."""
        if not (found := _TOKEN.fullmatch(token)):
            return None
        person = self._find(int(found[1]))
        works = person and not person.revoked and self.matches(token, person, purpose)
        return person if works else None


class Links(Signer):
    """For the people in `database`. The secret is in `key_file`, which is made if missing.

    With `only`, the links of people with other ids don't work here.
    """

    def __init__(
        self, database: Database, key_file: Path, site: str, only: Collection[int] | None = None
    ) -> None:
        with writing_to(key_file):
            if not key_file.exists():
                write_whole(key_file, [secrets.token_hex(32), "\n"])
            key = key_file.read_bytes().strip()
        if not re.fullmatch(rb"[0-9a-f]{64}", key):
            raise InputError(
                f"{key_file} is damaged. Restore it, or delete it to give everyone a new link."
            )
        super().__init__(site, key, self._person)
        self._database, self._only = database, only

    def _person(self, id: int) -> Person | None:
        if self._only is not None and id not in self._only:
            return None
        with self._database.reading() as connection:
            return people.person(connection, id)


class OneLink(Signer):
    """For a site that stores nothing. Its secret, and so its link, ends with the process."""

    def __init__(self, site: str, name: str, role: str) -> None:
        self.person = Person(1, name, role, issue=1, revoked=False)
        super().__init__(site, secrets.token_bytes(32), {self.person.id: self.person}.get)
