"""The limit on work in hand."""

from collections.abc import Iterator
from contextlib import contextmanager

from medschool.clinic.serve.errors import ApiError


class Places:
    """A reply takes a place while it waits and while it is written. For one event loop only."""

    def __init__(self, limit: int) -> None:
        self.limit, self.taken = limit, 0

    @contextmanager
    def taking(self, replies: int) -> Iterator[None]:
        if replies > self.limit:  # not 429, as trying again would never help
            raise ApiError(
                400,
                f"The request asks for {replies:,} replies, and the server takes {self.limit:,} at "
                "once. Send fewer prompts or a lower `n`, or start it with a larger --queue.",
                code="too_many_replies",
            )
        if self.taken + replies > self.limit:
            raise ApiError(429, "The server's queue is full. Try again shortly.", code="queue_full")
        self.taken += replies
        try:
            yield
        finally:
            self.taken -= replies
