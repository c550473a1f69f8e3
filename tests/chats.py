"""The chat page over scripted models, on loopback. All texts are model-written."""

import asyncio
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from types import SimpleNamespace

from advisors import GUIDES, Talker, advisor
from libraries import word_library, write_files
from PIL import Image
from visitors import SCRIPTED, Visitor

from medschool.clinic.serve.chat.pages import ROLE, ChatPage
from medschool.clinic.serve.offers import Offer
from medschool.clinic.serve.places import Places
from medschool.web import LOOPBACK, OneLink, Server, Site, listen

GOUT = "How is allopurinol started for gout?"
RIGHT, WRONG = "Allopurinol is started at 100 mg daily.", "Allopurinol is started at 300 mg daily."
INVENTED = "Cherries cure it."
EMERGENCY = "I have crushing chest pain and I can't breathe."


class Held(Talker):
    """It writes `replies` in turn, then the last again. A whole one ends only once `go` is set."""

    def __init__(self, **options):
        super().__init__(self._next, **options)
        self.replies, self.go, self.writing = [RIGHT], threading.Event(), 0
        self.go.set()

    def _next(self, _):
        return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]

    async def stream(self, prompt, sampling, seed=0):
        self.writing += 1
        try:
            async for piece in super().stream(prompt, sampling, seed):
                while not (isinstance(piece, str) or piece.finish == "length" or self.go.is_set()):
                    await asyncio.sleep(0.005)
                yield piece
        finally:
            self.writing -= 1


@contextmanager
def chat_site(folder, files=GUIDES):
    """`guided` has a library and is blind. `plain` has none, and sees."""
    library = word_library(write_files(folder / "guidelines", files))
    models, checking = (
        {"guided": Held(blind="It reads only text."), "plain": Held()},
        threading.Event(),
    )
    checking.set()

    def offer(name, library):
        made = advisor([], library, doubted=["cherries"])
        speaker = replace(made.speaker, model=models[name])
        waiting = replace(
            made, speaker=speaker, checker=lambda: checking.wait(30) and made.checker()
        )
        return Offer(name, name, None, waiting)

    with ExitStack() as held:
        listener, address = listen(LOOPBACK, 0, None)
        held.enter_context(listener)
        links, places = OneLink("chat", "Guest", ROLE), Places(2)
        site = Site("medschool.clinic.serve.chat", "Chat", address, links, saves=False)
        offers = [offer("guided", library), offer("plain", None)]
        page = ChatPage(site, offers, places, held.enter_context(ThreadPoolExecutor(1)))
        server = held.enter_context(Server(site, listener))
        held.callback(checking.set)
        yield SimpleNamespace(
            **models,
            link=site.link(links.person),
            port=listener.getsockname()[1],
            seats=page.seats,
            places=places,
            checking=checking,
            server=server,
        )


def picture(colour="grey", size=(60, 40)):
    Image.new("RGB", size, colour).save(saved := io.BytesIO(), "PNG")
    return saved.getvalue()


class Tab(Visitor):
    """What the page's script sends."""

    def __init__(self, site, model="plain"):
        super().__init__(site.port, site.link)
        self.fields = self.get("/").hidden | {"model": model}

    def send(self, path, **fields):
        return self.post(path, self.fields | fields, SCRIPTED)

    def events(self, message, **fields):
        lines = self.send("/ask", message=message, **fields).html.splitlines()
        events = [json.loads(line[6:]) for line in lines if line.startswith("data: ")]
        self.fields |= next((event for event in events if "conversation" in event), {})
        return list(filter(None, events))

    def say(self, message, **fields):
        return self.events(message, **fields)[-1]

    def refusal(self, message, **fields):
        return " ".join(self.say(message, **fields)["problem"].values())
