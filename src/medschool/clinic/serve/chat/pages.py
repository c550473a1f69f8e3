"""The chat page, and what its script asks of the server."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import get_args

from starlette.responses import JSONResponse, Response

from medschool.clinic.ask.conversation import LONGEST_MESSAGE
from medschool.clinic.ask.options import Style
from medschool.clinic.ask.results import AskResult, Event, Words, Working
from medschool.clinic.serve.chat.problems import problem_for
from medschool.clinic.serve.chat.seats import IDLE_MINUTES, Seat, Seats
from medschool.clinic.serve.chat.showing import values_for
from medschool.clinic.serve.chat.streaming import Stream, Tell
from medschool.clinic.serve.chat.uploads import Uploads
from medschool.clinic.serve.offers import Offer
from medschool.clinic.serve.places import Places
from medschool.clinic.serve.shapes import Json
from medschool.errors import InputError, MedschoolError
from medschool.reasoning.checking.marks import inert, visible
from medschool.reasoning.red_flags import red_flag
from medschool.web import Problem, Site, Visit

ROLE = "guest"
_KNOBS = {
    name: get_args(get_args(Style.model_fields[name].annotation)[0])
    for name in ("audience", "length", "format", "tone")
}
_NO_ANSWER = "There is no answer"
_RELOAD = "Reload the page."


class ChatPage:
    """`reader` decodes pictures, off the event loop."""

    def __init__(
        self, site: Site, offers: Sequence[Offer], places: Places, reader: Executor
    ) -> None:
        self._site, self._places = site, places
        self._offers = {offer.name: offer for offer in offers}
        self.seats = Seats()
        site.get("/", self._start, ROLE)
        site.post("/sight", self._sight, ROLE)
        site.post("/open", self._open, ROLE)
        site.post("/ask", self._ask, ROLE)
        site.post("/end", self._end, ROLE)
        site.api("/pictures", Uploads(self.seats, places, reader))

    async def _start(self, visit: Visit) -> Response:
        offers = list(self._offers.values())
        return visit.page("chat.html", offers=offers, knobs=_KNOBS, idle_minutes=IDLE_MINUTES)

    async def _sight(self, visit: Visit) -> Response:
        """Apart from the page, as a model on another server has to be tried, and may be slow."""
        try:
            sees = await self._offer(visit.form).candidate.model.blindness() is None
        except MedschoolError:
            sees = False
        return JSONResponse({"sees": sees})

    async def _open(self, visit: Visit) -> Response:
        """For a picture that comes before the first question."""
        return JSONResponse({"conversation": self.seats.open(self._offer(visit.form)).key})

    async def _end(self, visit: Visit) -> Response:
        self.seats.end(visit.form.get("conversation", ""))
        return Response(status_code=204)

    async def _ask(self, visit: Visit) -> Response:
        return Stream(partial(self._turn, visit.form), self._site.stopping)

    def _offer(self, form: Mapping[str, str]) -> Offer:
        if form.get("model") not in self._offers:
            raise Problem(404, "That model is not offered here", _RELOAD)
        return self._offers[form["model"]]

    async def _turn(self, form: Mapping[str, str], tell: Tell) -> None:
        """The advice to seek urgent care comes before all that could refuse the message."""
        message, key = form.get("message", ""), form.get("conversation")
        try:
            if urgent := await asyncio.to_thread(red_flag, message[:LONGEST_MESSAGE]):
                tell({"urgent": urgent.advice})
            with self._places.taking(1):
                seat = self.seats.find(key) if key else self.seats.open(self._offer(form))
                tell({"conversation": seat.key})
                with self.seats.using(seat):
                    result = await self._say(seat, message, form, tell)
                    tell(await asyncio.to_thread(self._outcome, result, "again" in form))
        except Exception as error:
            tell({"problem": problem_for(error, _NO_ANSWER).to_dict()})

    async def _say(
        self, seat: Seat, message: str, form: Mapping[str, str], tell: Tell
    ) -> AskResult:
        def listen(event: Event) -> None:
            if isinstance(event, Words):
                tell({"words": (inert if event.provisional else visible)(event.text)})
            elif isinstance(event, Working):
                tell({"working": event.on})

        self.seats.check_room(seat, len(message.encode()))
        try:
            digests = dict.fromkeys(form.get("pictures", "").split())
            pictures = [seat.pictures[digest] for digest in digests]
            style = Style.model_validate({knob: form.get(knob) for knob in _KNOBS})
        except (KeyError, ValueError):
            raise InputError(f"A picture or a choice of style is unknown. {_RELOAD}") from None
        await seat.offer.refresh()
        seat.conversation.style = style
        result = await seat.conversation.say(message, listen, pictures=pictures)
        passages = (hit.text for hit in result.sources)
        seat.size += sum(len(text.encode()) for text in (message, result.answer, *passages))
        seat.messages += 1
        return result

    def _outcome(self, result: AskResult, again: bool) -> Json:
        render, failed = self._site.layout.render, result.status == "error"
        title = _NO_ANSWER if failed else "The answer could not be checked or compared"
        return {
            "html": render("again.html" if again else "answer.html", **values_for(result)),
            "problem": result.error and problem_for(result.error, title).to_dict(),
            "status": result.status,
            "turn": result.turn,
            "dropped": result.dropped,
            "notes": None if failed else render("notes.html", notes=result.notes),
        }
