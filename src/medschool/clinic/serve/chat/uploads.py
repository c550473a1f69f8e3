"""Pictures, which are too large for a form. A conversation's key is what lets one in."""

import asyncio
from concurrent.futures import Executor

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from medschool.clinic.serve.api import MAX_BODY
from medschool.clinic.serve.chat.problems import problem_for
from medschool.clinic.serve.chat.seats import Seat, Seats
from medschool.clinic.serve.places import Places
from medschool.data.pictures import Picture, decode_picture
from medschool.errors import InputError
from medschool.web.guards import read_body


class Uploads:
    """An ASGI app. It replies with the picture as the model will see it."""

    def __init__(self, seats: Seats, places: Places, reader: Executor) -> None:
        self._seats, self._places, self._reader = seats, places, reader

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            seat = self._seats.find(request.headers.get("conversation", ""))
            with self._places.taking(1), self._seats.using(seat):
                picture = await self._take(request, seat)
            response = Response(picture.data, 200, {"picture": picture.digest}, picture.media_type)
        except (ClientDisconnect, TimeoutError):
            response = Response(status_code=408)
        except Exception as error:
            problem = problem_for(error, "The picture was not attached")
            response = JSONResponse(problem.to_dict(), problem.status)
        await response(scope, receive, send)

    async def _take(self, request: Request, seat: Seat) -> Picture:
        if (body := await read_body(request, MAX_BODY)) is None:
            raise InputError(f"It has over {MAX_BODY >> 20} MiB. Crop it or scale it down.")
        loop = asyncio.get_running_loop()
        picture = await loop.run_in_executor(self._reader, decode_picture, body, "It")
        if picture.digest not in seat.pictures:
            self._seats.check_room(seat, len(picture.data))
            seat.pictures[picture.digest] = picture
            seat.size += len(picture.data)
        return picture
