"""Self-contained pages: everything is escaped, and nothing is fetched."""

import base64
import hashlib
from collections.abc import Iterator
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from medschool.report import numbers


def render(package: str, name: str, /, **values: Any) -> Iterator[str]:
    """Stream a template from `package`'s folder `templates`. It may extend "page.html"."""
    return _environment(package).get_template(name).generate(**values)


@cache
def _environment(package: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(package), PackageLoader(__package__)])
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": numbers.percent,
        "span": numbers.span,
        "points": numbers.points,
        "points_span": numbers.points_span,
        "p_value": numbers.p_value,
        "times": numbers.times,
        "loss": numbers.loss,
        "change": numbers.change,
        "change_span": numbers.change_span,
        "coefficient": numbers.coefficient,
        "coefficient_span": numbers.coefficient_span,
        "counted": numbers.counted,
        "listed": numbers.listed,
        "thousands": "{:,}".format,
        "sha256": _content_policy_hash,
    }
    return environment


def _content_policy_hash(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
