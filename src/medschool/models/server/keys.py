"""Which key, if any, a server may see."""

import os
import re
from dataclasses import dataclass, field

from medschool.errors import InputError
from medschool.models.server.address import ServerSpec, origin_of

_OPENAI = "https://api.openai.com"


@dataclass(frozen=True)
class Key:
    variable: str
    """Where it came from, or where to put it."""
    headers: dict[str, str] = field(repr=False)


def find_key(spec: ServerSpec) -> Key:
    origin = spec.origin
    # A hyphen is doubled, so that a-b.org and a.b.org don't share a variable.
    host = re.sub("[.:]", "_", origin.host.replace("_", "___").replace("-", "__")).upper()
    variables = [f"MEDSCHOOL_KEY_{host}_{origin.port}"]
    azure = spec.is_azure
    if origin == origin_of(os.environ.get("AZURE_OPENAI_ENDPOINT", "")):
        variables.append("AZURE_OPENAI_API_KEY")
        azure = True
    # With OPENAI_BASE_URL set, the key beside it is that server's and not OpenAI's.
    if origin == origin_of(os.environ.get("OPENAI_BASE_URL") or _OPENAI):
        variables.append("OPENAI_API_KEY")

    for variable in variables:
        if not (key := os.environ.get(variable, "").strip()):
            continue
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{variable} holds characters that no key has. Set it again.")
        return Key(variable, {"api-key": key} if azure else {"Authorization": f"Bearer {key}"})
    return Key(variables[-1], {})
