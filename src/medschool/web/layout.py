"""A site's templates, and its one stylesheet and one script."""

import hashlib
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_PARTS = {
    "site.css": ("text/css", ("colours.css", "shell.css", "job.css")),
    "site.js": ("text/javascript", ("shell.js", "job.js")),
    "icon.svg": ("image/svg+xml", ("icon.svg",)),
}


class Layout:
    """`package` has a folder `templates`, with pages that extend "shell.html", and with "job.css"
    and "job.js" if it needs them. Every template is given `shared`."""

    def __init__(self, package: str, **shared: Any) -> None:
        loader = ChoiceLoader(
            [PackageLoader(p) for p in (package, __package__, "medschool.report")]
        )
        self._environment = Environment(
            loader=loader,
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self.files: dict[str, tuple[str, bytes]] = {}
        """The type and content at each path. A path changes with its content."""
        paths, present = {}, loader.list_templates()
        for name, (kind, parts) in _PARTS.items():
            texts = (loader.get_source(self._environment, p)[0] for p in parts if p in present)
            content = "\n".join(texts).encode()
            paths[name] = f"/static/{hashlib.sha256(content).hexdigest()[:12]}/{name}"
            self.files[paths[name]] = kind, content
        self._environment.globals |= {"static": paths, **shared}
        self._environment.filters["thousands"] = "{:,}".format
        for name in PackageLoader(package).list_templates():
            if name.endswith(".html"):  # or the first visitors would wait for it to compile
                self._environment.get_template(name)

    def render(self, template: str, /, **values: Any) -> Markup:
        return Markup(self._environment.get_template(template).render(values))
