"""A scriptable OpenAI-compatible server on loopback, with the quirks of the real ones.

    with MockServer(lambda request: "Answer: B", VLLM, window=500) as server:
        ...  # server.url; afterwards, server.requests

The quirks and error texts are model-written imitations. A token is a word with the space before it.
`python tests/mock_server.py` serves in a process of its own, and prints its URL.
"""

import json
import re
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

TOKEN = re.compile(r"\s*\S+|\s+")
STANDARD_FIELDS = frozenset(
    {"model", "messages", "prompt", "temperature", "top_p", "n", "seed", "stop", "stream"}
    | {"stream_options", "max_tokens", "max_completion_tokens", "logprobs", "top_logprobs", "echo"}
    | {"frequency_penalty", "presence_penalty", "response_format", "reasoning_effort"}
)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: dict
    body: dict
    seed: int = 0
    """Of the choice being written: the request's seed plus the choice's index."""

    @property
    def is_chat(self):
        return "messages" in self.body

    @property
    def turns(self):
        """With their text alone."""
        turns = self.body.get("messages") or [{"role": "", "content": self.body.get("prompt", "")}]
        return [turn | {"content": "".join(_parts(turn, "text"))} for turn in turns]

    @property
    def pictures(self):
        """The data URLs of each turn."""
        turns = self.body.get("messages", ())
        return [[part["url"] for part in _parts(turn, "image_url")] for turn in turns]

    @property
    def text(self):
        return "\n".join(turn["content"] for turn in self.turns)


def _parts(turn, kind):
    content = turn["content"]
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [part[kind] for part in parts if part["type"] == kind]


@dataclass(frozen=True)
class Said:
    """A reply with more than text."""

    text: str | None
    thinking: str = ""
    finish: str = "stop"
    refusal: str | None = None


@dataclass(frozen=True)
class Raw:
    """A response as it stands. Status 0 drops the connection. A list is sent as a stream."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def error(status, message="failed", headers=None, **more):
    return Raw(status, {"error": {"message": message, **more}}, headers or {})


@dataclass(frozen=True)
class Quirks:
    models: tuple | None = ({"id": "mock"},)
    """None has no /models."""
    text_route: bool = True
    n: str | int = "yes"
    """yes, ignored, copied, or the most allowed."""
    logprobs: int = 20
    """The most allowed. 0 ignores the request for them."""
    text_logprobs: str | None = "lists"
    """The text route's form: lists, content or None."""
    echo: str = "yes"
    """yes, ignored or refused."""
    window: int = 1_000_000
    overflow: str = "vllm"
    """An error worded as by vllm, vllm-at-least, sglang, llama or openai; or silently, cut or
    ollama (which drops earlier turns, then cuts to half the window)."""
    reasoning: str = "reasoning"
    """A field's name, or inline, unopened, parts or hidden."""
    limits: tuple = ("max_tokens", "max_completion_tokens")
    """The length fields that are honoured."""
    refuses: tuple = ()
    strict: bool = False
    """Refuse fields that OpenAI doesn't know."""
    grammar_field: str | None = None
    """Where a grammar of the form `start: "word"` is honoured."""
    usage: bool = True
    count: Callable[[str], int] = lambda text: len(text.split())
    picture_tokens: Callable[[list], int] = lambda turns: 0
    """Given each turn's data URLs. By default pictures are dropped without a word."""
    cached_share: float = 0.0
    fingerprint: str | None = None
    key: str | None = None


PLAIN = Quirks()
VLLM = Quirks(
    models=({"id": "mock", "owned_by": "vllm", "root": "org/weights", "created": 1},),
    grammar_field="structured_outputs",
)
SGLANG = Quirks(
    models=({"id": "mock", "owned_by": "sglang", "root": "mock"},),
    overflow="sglang",
    reasoning="reasoning_content",
)
LLAMA = Quirks(
    models=({"id": "/srv/mock.gguf", "owned_by": "llamacpp", "meta": {"size": 9, "n_ctx": 8}},),
    n=4,
    text_logprobs="content",
    echo="ignored",
    overflow="llama",
    reasoning="reasoning_content",
)
OLLAMA = Quirks(
    models=({"id": "mock:latest", "owned_by": "library"},),
    n="ignored",
    text_logprobs=None,
    echo="ignored",
    overflow="ollama",
    limits=("max_tokens",),
    fingerprint="fp_ollama",
)
OPENAI = Quirks(text_route=False, overflow="openai", reasoning="hidden", strict=True)
OPENAI_REASONING = replace(
    OPENAI, refuses=("max_tokens", "temperature", "top_p", "stop", "logprobs", "presence_penalty")
)
AZURE = replace(OPENAI, logprobs=5)
SERVERS = {
    "vllm": VLLM,
    "sglang": SGLANG,
    "llama": LLAMA,
    "ollama": OLLAMA,
    "openai": OPENAI,
    "openai-reasoning": OPENAI_REASONING,
    "azure": AZURE,
}
UNLIKELY = -20.0


class MockServer:
    """`reply` is a text, `Said` or `Raw`, or a function from a `Request` to one.

    `likely` maps the text so far to the next tokens' log-probabilities; any other token's is
    `UNLIKELY`. `script` holds `Raw` responses for the first POSTs. Other keywords change `quirks`.
    """

    def __init__(self, reply="Answer: B", quirks=PLAIN, *, likely=None, script=(), **changes):
        self.reply = reply
        self.quirks = replace(quirks, **changes)
        self.likely = likely or (lambda text: {})
        self.script = list(script)
        self.requests = []
        """The POSTs."""
        self.gets = []
        self.most_at_once = self._at_once = 0
        self._lock = threading.Lock()
        self._server = _Listener(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    @property
    def bodies(self):
        return [request.body for request in self.requests]

    def answer(self, request):
        key, route = self.quirks.key, request.path.partition("?")[0]
        (self.gets if request.method == "GET" else self.requests).append(request)
        if key and key not in (request.headers.get("authorization", "")[7:], _azure_key(request)):
            return error(401, f"Incorrect API key provided: {request.headers}")
        if request.method == "GET":
            return self._listing(route)
        with self._lock:
            if self.script:
                return self.script.pop(0)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            return self._refusal(request) or self._complete(request)
        finally:
            with self._lock:
                self._at_once -= 1

    def _listing(self, route):
        models = self.quirks.models
        if models is not None and route == "/v1/models":
            return Raw(200, {"object": "list", "data": models})
        if self.quirks.fingerprint == "fp_ollama" and route == "/api/tags":
            return Raw(200, {"models": [{"name": m["id"], "digest": "abc123"} for m in models]})
        return Raw(404, "not found")

    def _refusal(self, request):
        quirks, body = self.quirks, request.body
        if not request.is_chat and not quirks.text_route:
            return error(404, "This is a chat model, not supported in v1/completions.")
        if quirks.strict and (unknown := sorted(set(body) - STANDARD_FIELDS)):
            return error(400, f"Unknown parameter: '{unknown[0]}'.", param=unknown[0])
        for name in (name for name in quirks.refuses if name in body):
            instead = " Use 'max_completion_tokens' instead." if name == "max_tokens" else ""
            return error(400, f"Unsupported parameter: '{name}'.{instead}", param=name)
        if isinstance(quirks.n, int) and body.get("n", 1) > quirks.n:
            return error(400, f"Field 'n': Value must be between 1 <= value <= {quirks.n}")
        if 0 < quirks.logprobs < _top_wanted(body):
            return error(400, f"top_logprobs must be less than or equal to {quirks.logprobs}.")
        if body.get("echo") and quirks.echo == "refused":
            return error(500, "Only no echo is supported")
        prompt, limit = quirks.count(request.text), self._limit(body) or 0
        return _overflow(quirks.overflow, prompt, limit, quirks.window)

    def _limit(self, body):
        return next((body[name] for name in self.quirks.limits if body.get(name)), None)

    def _prompt_tokens(self, request):
        quirks, turns = self.quirks, request.turns
        count = quirks.count(request.text)
        while count > quirks.window and quirks.overflow == "ollama":
            droppable = [turn for turn in turns[:-1] if turn["role"] != "system"]
            if not droppable:
                return quirks.window // 2 + 2
            turns = [turn for turn in turns if turn is not droppable[0]]
            count = quirks.count("\n".join(turn["content"] for turn in turns))
        return min(count + quirks.picture_tokens(request.pictures), quirks.window)

    def _complete(self, request):
        quirks, body = self.quirks, request.body
        choices, tokens, hidden = [], 0, 0
        for index in range(1 if quirks.n == "ignored" else body.get("n", 1)):
            seeded = replace(request, seed=body.get("seed", 0) + index * (quirks.n != "copied"))
            said = self.reply(seeded) if callable(self.reply) else self.reply
            if isinstance(said, Raw):
                return said
            if forced := re.search(r'start: \\"(\w+)', json.dumps(body.get(quirks.grammar_field))):
                said = forced[1]
            choice, written, thought = self._choice(
                request, said if isinstance(said, Said) else Said(said)
            )
            choices.append({"index": index, **choice})
            tokens, hidden = tokens + written, hidden + thought * (quirks.reasoning == "hidden")
        response = {"choices": choices, "system_fingerprint": quirks.fingerprint}
        if quirks.usage:
            prompt = self._prompt_tokens(request)
            response["usage"] = {
                "prompt_tokens": prompt,
                "completion_tokens": tokens,
                "prompt_tokens_details": {"cached_tokens": int(prompt * quirks.cached_share)},
                "completion_tokens_details": {"reasoning_tokens": hidden},
            }
        return Raw(200, _events(response, body) if body.get("stream") else response)

    def _choice(self, request, said):
        """The choice, its tokens, and how many of them were thinking."""
        body, style = request.body, self.quirks.reasoning if request.is_chat else "inline"
        opener = "" if style == "unopened" else "<think>"
        thought = f"{opener}{said.thinking}</think>\n\n" if said.thinking else ""
        written, finish = thought + (said.text or ""), said.finish
        for stop in body.get("stop") or ():  # as real servers do, in thinking too
            written = written.partition(stop)[0]
        tokens = TOKEN.findall(written)
        limit = self._limit(body) or len(tokens)
        if self.quirks.overflow in ("llama", "vllm-at-least"):  # these write up to the window
            limit = min(limit, self.quirks.window - self._prompt_tokens(request))
        if len(tokens) > limit:
            tokens, finish = tokens[:limit], "length"
        written = "".join(tokens)
        thinking = written[: len(thought)].removeprefix(opener).partition("</think>")[0]
        text = written[len(thought) :] or (None if thinking or said.text is None else "")

        choice = {"finish_reason": finish, "logprobs": self._logprobs(request, tokens)}
        if not request.is_chat:
            choice["text"] = request.text * self._echoes(body) + written
        elif style in ("inline", "unopened"):
            choice["message"] = {"content": written}
        elif style == "parts":
            parts = [{"type": "thinking", "thinking": [{"type": "text", "text": thinking}]}]
            choice["message"] = {"content": [*parts, {"type": "text", "text": text or ""}]}
        else:
            shown = {style: thinking} if thinking and style != "hidden" else {}
            choice["message"] = {"content": text, "refusal": said.refusal, **shown}
        return choice, len(tokens), len(thinking.split())

    def _echoes(self, body):
        return bool(body.get("echo")) and self.quirks.echo == "yes"

    def _logprobs(self, request, tokens):
        form = "content" if request.is_chat else self.quirks.text_logprobs
        if not (form and self.quirks.logprobs and (top := _top_wanted(request.body))):
            return None
        before, own, tops = request.text, [], []
        if self._echoes(request.body):
            before, tokens = "", TOKEN.findall(request.text) + tokens
        for token in tokens:
            likely = self.likely(before)
            own.append(likely.get(token, UNLIKELY) if before else None)
            tops.append(dict(sorted(likely.items(), key=lambda pair: -pair[1])[:top]))
            before += token
        if form == "lists":
            return {"tokens": tokens, "token_logprobs": own, "top_logprobs": tops}
        listed = [[{"token": t, "logprob": p} for t, p in top.items()] for top in tops]
        names = ("token", "logprob", "top_logprobs")
        rows = zip(tokens, own, listed, strict=True)
        return {"content": [dict(zip(names, row, strict=True)) for row in rows]}


def _azure_key(request):
    return request.headers.get("api-key")


def _top_wanted(body):
    return body.get("top_logprobs") or int(body.get("logprobs") or 0)


def _overflow(style, prompt, limit, window):
    most = f"This model's maximum context length is {window} tokens."
    if style == "llama" and prompt >= window:
        text = f"request ({prompt} tokens) exceeds the available context size ({window} tokens)"
        return error(400, text, type="exceed_context_size_error")
    if style == "openai" and prompt >= window:
        text = f"{most} However, your messages resulted in {prompt} tokens."
        return error(400, text, code="context_length_exceeded")
    if prompt + max(limit, 1) <= window:
        return None
    text = {
        "vllm": f"{most} However, you requested {prompt + limit} tokens "
        f"({prompt} in the messages, {limit} in the completion).",
        "vllm-at-least": f"{most} However, you requested {limit} output tokens and your prompt "
        f"contains at least {max(window - limit + 1, 1)} input tokens.",
        "sglang": f"Requested token count exceeds the model's maximum context length of {window} "
        f"tokens. You requested a total of {prompt + limit} tokens: {prompt} tokens from the "
        f"input messages and {limit} tokens for the completion.",
    }.get(style)
    return text and Raw(400, {"object": "error", "message": text, "param": None, "code": 400})


def _events(response, body):
    """Three characters at a time, so that marks and stop strings are split."""
    choice = response["choices"][0]
    parts = choice.get("message") or {"text": choice["text"]}
    events = [
        {"choices": [piece if name == "text" else {"delta": piece}]}
        for name, text in sorted(parts.items(), reverse=True)
        for start in range(0, len(text or ""), 3)
        for piece in [{name: text[start : start + 3]}]
    ]
    ending = {"finish_reason": choice["finish_reason"], "logprobs": choice["logprobs"]}
    events.append({"choices": [ending]})
    if body.get("stream_options"):
        events.append({**response, "choices": []})
    return events


class _Listener(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024

    def server_activate(self):
        self.connections = set()
        super().server_activate()


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):
            while (request := self._read()) and (raw := self.server.mock.answer(request)).status:
                self._write(raw)
        self.server.connections.discard(self.connection)

    def _read(self):
        if not (line := self.rfile.readline()):
            return None
        method, path, _ = line.decode().split()
        headers = {}
        while line := self.rfile.readline().decode().strip():
            name, _, value = line.partition(":")
            headers[name.lower()] = value.strip()
        length = int(headers.get("content-length", 0))
        if len(body := self.rfile.read(length)) < length:
            return None
        return Request(method, path, headers, json.loads(body or "{}"))

    def _write(self, raw):
        kind, text = "application/json", raw.body
        if isinstance(text, list):
            kind = "text/event-stream"
            text = "".join(f"data: {json.dumps(event)}\n\n" for event in text) + "data: [DONE]\n\n"
        body = (text if isinstance(text, str) else json.dumps(text)).encode()
        headers = {"Content-Type": kind, "Content-Length": len(body), **raw.headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {raw.status} -\r\n{head}\r\n".encode() + body)


if __name__ == "__main__":
    with MockServer() as server:
        print(server.url, flush=True)
        threading.Event().wait()
