"""Results on stdout and everything else on stderr, for people or, with --json, for scripts."""

import json
import os
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

from medschool.errors import MedschoolError


def print_json(values: Mapping[str, Any]) -> None:
    print(json.dumps(values, allow_nan=False))


def fail(error: MedschoolError, as_json: bool) -> int:
    """Report a failure, with any results so far, and return its exit status."""
    print(f"Error: {error}", file=sys.stderr)
    if as_json:
        so_far = error.result.to_dict() if error.result else {}
        print_json({"error": error.kind, "message": str(error), **so_far})
    return error.exit_code


def leave_at_once(status: int) -> NoReturn:
    """After Ctrl-C a model may still be loading on its thread, which would abort a normal exit."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
