"""What a page's function is given, and what it may raise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from medschool.store.people import Person

if TYPE_CHECKING:
    from medschool.web.site import Site


class Problem(Exception):
    """Ends a request with a page, or for our script a message, that says what to do."""

    def __init__(self, status: int, title: str, advice: str) -> None:
        super().__init__(title)
        self.status, self.title, self.advice = status, title, advice

    def to_dict(self) -> dict[str, Any]:
        return {"title": self.title, "advice": self.advice}


def is_scripted(request: Request) -> bool:
    """Whether `shell.js` sent it, from a page that stays open until it is confirmed."""
    return request.headers.get("accept") == "application/json"


@dataclass(frozen=True)
class Visit:
    """A request from a person who is signed in, and whose role may make it."""

    site: "Site"
    request: Request
    person: Person
    form: Mapping[str, str]
    """What was posted, already checked to be from this person's own page. It has no empty value."""

    @property
    def scripted(self) -> bool:
        return is_scripted(self.request)

    def page(self, template: str, /, status: int = 200, **values: Any) -> Response:
        html = self.site.layout.render(
            template,
            person=self.person,
            csrf=self.site.links.token(self.person, "form"),
            notice=self.site.notices.pop(self.person.id, None),
            **values,
        )
        return HTMLResponse(html, status)

    def redirect(self, path: str, notice: str | None = None) -> Response:
        """Go to one of the site's paths. The person's next page shows `notice`."""
        if notice:
            self.site.notices[self.person.id] = notice
        target = self.site.address.prefix + path
        return JSONResponse({"next": target}) if self.scripted else RedirectResponse(target, 303)
