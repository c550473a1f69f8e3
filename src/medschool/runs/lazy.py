"""Public functions whose jobs load on first use, so that importing the package stays instant."""

from collections.abc import Callable, Mapping
from importlib import import_module


def lazily(
    module: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`. `homes` gives the module that defines each name."""

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(import_module(homes[name]), name)

    return load, lambda: sorted(homes)
