"""The page that `serve`'s link opens."""

from collections.abc import Sequence

from starlette.responses import Response

from medschool.clinic.serve.offers import Offer
from medschool.clinic.serve.places import Places
from medschool.web import Site, Visit

ROLE = "guest"


def add_pages(site: Site, offers: Sequence[Offer], places: Places) -> None:
    async def start(visit: Visit) -> Response:
        return visit.page("start.html", names=[offer.name for offer in offers])

    site.get("/", start, ROLE)
