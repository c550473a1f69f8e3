"""Pictures on a server: sent as data URLs, and never taken as seen when they were not."""

import asyncio
import base64
import io
from dataclasses import replace

import pytest
from mock_server import MockServer, error
from PIL import Image

from medschool.data.pictures import decode_picture
from medschool.data.question import Message
from medschool.errors import BlindError, ItemError, MedschoolError
from medschool.models.protocol import Chat, Continued, Reply, Sampling
from medschool.models.server.address import parse_url
from medschool.models.server.model import ServerModel

ASKED = Chat((Message("user", "Is the heart enlarged?"),))
TALK = Chat((*ASKED.messages, Message("assistant", "No."), Message("user", "And here?")))


def photo(shade):
    exif = Image.Exif()
    exif[0x010E] = "Jane Doe, ward 4"
    Image.new("L", (30, 20), shade).save(file := io.BytesIO(), "JPEG", exif=exif)
    return decode_picture(file.getvalue())


def received(url):
    return base64.b64decode(url.removeprefix("data:image/png;base64,"))


def counted(turns):
    return 64 * sum(map(len, turns))


def names_the_colour(request):
    urls = [url for turn in request.pictures for url in turn]
    pixel = Image.open(io.BytesIO(received(urls[0]))).getpixel((0, 0)) if urls else None
    return {(255, 0, 0): "Red.", (0, 0, 255): "It is blue."}.get(pixel, "No.")


def ask(server, call, system=None):
    async def run():
        async with ServerModel(replace(parse_url(f"{server.url}#mock"), system=system)) as model:
            return await call(model)

    return asyncio.run(run())


async def streamed(model, prompt):
    return [item async for item in model.stream(prompt, Sampling())][-1]


@pytest.mark.parametrize("system", [None, "Be brief."])
@pytest.mark.parametrize("own_system", [(), (Message("system", "Be kind."),)])
def test_pictures_go_with_their_turns_and_without_metadata(system, own_system):
    dark, light = photo(20), photo(200)
    chat = Chat((*own_system, *TALK.messages), "Answer:").showing([dark], -3).showing([light, dark])
    prompt = Continued(chat, Reply("Hm", "length"), "", "So?")
    with MockServer(picture_tokens=counted) as server:
        ask(server, lambda model: streamed(model, prompt), system)
    request = next(r for r in server.requests if r.body.get("stream"))
    sent = [list(map(received, turn)) for turn in request.pictures]
    before = [[]] * bool(system or own_system)
    assert sent == [*before, [dark.data], [], [light.data, dark.data], [], []]
    assert request.turns[-3]["content"] == "And here?\nAnswer:"
    assert b"Jane" not in dark.data


def refusing(status, message):
    return {"reply": lambda r: error(status, message) if any(r.pictures) else "No."}


BLIND = {
    "vllm": refusing(400, "mock is not a multimodal model"),
    "llama-server": refusing(500, "image input is not supported - hint: provide the mmproj"),
    "ollama": refusing(500, "this model is missing data required for image input"),
    "no route for pictures": refusing(404, "No endpoints found that support image input"),
    "drops them": {},
    "drops them and counts nothing": {"usage": False},
    "drops them and guesses": {"reply": "Red or blue."},
    "leaves a note": {"picture_tokens": lambda turns: 5 * sum(map(len, turns))},
    "reads them as text": {"picture_tokens": lambda turns: len(str(turns)) // 3},
}


@pytest.mark.parametrize("kind", BLIND)
def test_a_blind_server_is_found_out_and_gets_no_picture_of_the_users(kind):
    async def call(model):
        assert "vision-language model" in await model.blindness()
        with pytest.raises(BlindError):
            await model.generate(ASKED.showing([photo(20)]), Sampling())
        with pytest.raises(BlindError):
            await streamed(model, ASKED.showing([photo(20)]))
        return await model.generate(ASKED, Sampling())

    with MockServer(**BLIND[kind]) as server:
        assert ask(server, call)[0].text
    assert base64.b64encode(photo(20).data).decode() not in str(server.bodies)


@pytest.mark.parametrize("usage", [True, False])
def test_a_server_that_does_not_count_pictures_passes_by_naming_colours(usage):
    async def call(model):
        await model.generate(ASKED.showing([photo(20), photo(30)]), Sampling())
        return await model.blindness(), model.notes

    with MockServer(names_the_colour, usage=usage) as server:
        blindness, notes = ask(server, call)
    assert blindness is None
    assert any("does not count pictures" in note for note in notes)


LIMITED = {
    "only the last turn's": {"picture_tokens": lambda turns: counted(turns[-1:])},
    "only one": {"picture_tokens": lambda turns: min(64, counted(turns))},
    "refuses a second": {
        "picture_tokens": counted,
        "reply": lambda r: error(400, "At most 1 image(s)") if counted(r.pictures) > 64 else "No.",
    },
}


@pytest.mark.parametrize("kind", LIMITED)
def test_a_server_that_keeps_only_some_pictures_fails_those_prompts(kind):
    async def call(model):
        with pytest.raises(ItemError, match="drops some pictures"):
            await model.generate(TALK.showing([photo(20)], 0).showing([photo(30)]), Sampling())
        return await model.generate(TALK.showing([photo(20)]), Sampling())

    with MockServer(**LIMITED[kind]) as server:
        assert ask(server, call)[0].text


def test_the_test_is_made_once_and_a_failure_is_no_verdict():
    async def call(model):
        with pytest.raises(MedschoolError, match="key"):
            await model.blindness()
        await model.blindness()
        asked = len(server.requests)
        assert await asyncio.gather(*(model.blindness() for _ in range(5))) == [None] * 5
        return asked

    with MockServer(picture_tokens=counted, script=[error(401)]) as server:
        assert ask(server, call) == len(server.requests)


def test_many_pictures_with_equal_counts_are_not_each_tested_for_a_cut():
    async def call(model):
        for shade in range(12):
            await model.generate(ASKED.showing([photo(shade * 9)]), Sampling())

    with MockServer(picture_tokens=lambda turns: 17 * counted(turns)) as server:
        ask(server, call)
    assert len(server.requests) <= 3 + 12 + 2
