"""URLs, keys and discovery."""

import subprocess
import sys

import pytest
from mock_server import LLAMA, OLLAMA, VLLM, Raw

from medschool.errors import InputError, MedschoolError
from medschool.models.protocol import Sampling
from medschool.models.server.address import ServerSpec, is_url, parse_url
from medschool.models.server.keys import find_key
from medschool.models.server.model import ServerModel, discover

AZURE = "https://x.openai.azure.com/openai"


@pytest.mark.parametrize(
    ("typed", "url", "model"),
    [
        ("http://127.0.0.1:8000/v1#org/name", "http://127.0.0.1:8000/v1", "org/name"),
        ("http://127.0.0.1:8000", "http://127.0.0.1:8000/v1", None),
        (" HTTP://Box:80/v1/# ", "http://box/v1", None),
        ("localhost:11434#qwen3:8b", "http://localhost:11434/v1", "qwen3:8b"),
        ("http://[::1]:9/v1/chat/completions/#a@2", "http://[::1]:9/v1", "a@2"),
        ("https://box/llm/v2/completions", "https://box/llm/v2", None),
        ("https://x.openai.azure.com/#d", f"{AZURE}/v1", "d"),
        (
            f"{AZURE}/deployments/d/chat/completions?api-version=2024-10-21",
            f"{AZURE}/deployments/d?api-version=2024-10-21",
            "d",
        ),
        (f"{AZURE}#d?api-version=1", f"{AZURE}/deployments/d?api-version=1", "d"),
    ],
)
def test_urls_are_normalised(typed, url, model):
    assert is_url(typed)
    assert parse_url(typed).identity == {"url": url, "model": model}
    assert parse_url(url).url == url


@pytest.mark.parametrize("name", ["org/model", "./http", "C:\\models", "httpx/model", "a.toml"])
def test_other_names_are_not_urls(name):
    assert not is_url(name)


@pytest.mark.parametrize(
    "url",
    [
        "http://me:SECRET@box/v1",
        "http://me:SECRET#1@box/v1",
        "http://me:12/SECRET@box/v1",
        "http://box/v1?api_key=SECRET",
        "http://box/v1?SECRET",
        "http://box/v1#name?key=SECRET",
        "http://box:SECRET/v1",
        "http://[SECRET/v1",
        "http:///SECRET",
    ],
)
def test_bad_urls_are_refused_unquoted(url):
    with pytest.raises(InputError) as raised:
        parse_url(url)
    assert "SECRET" not in str(raised.value)


def test_the_name_shows_no_host_or_folder():
    assert parse_url("http://ward7/v1#/home/me/m.gguf").name == "m.gguf"
    assert parse_url("http://ward7/v1#org/m").name == "org/m"
    assert "ward7" not in parse_url("http://ward7/v1").name


def test_imports_are_light():
    code = (
        "import sys, medschool.models.server.address; assert 'openai' not in sys.modules;"
        "import medschool.models.server.model; print({'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("settings", [{"concurrency": 0}, {"timeout": float("nan")}])
def test_bad_settings(settings):
    with pytest.raises(InputError, match=f"--{next(iter(settings))}"):
        ServerModel(ServerSpec("http://127.0.0.1:9/v1", "m"), **settings)


def test_which_host_gets_which_key(monkeypatch):
    def headers(url):
        return find_key(parse_url(url)).headers

    monkeypatch.setenv("OPENAI_API_KEY", "open\n")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://x.openai.azure.com/")
    monkeypatch.setenv("MEDSCHOOL_KEY_A_B_TEST_443", "own")
    assert headers("https://api.openai.com") == {"Authorization": "Bearer open"}
    assert headers(AZURE) == {"api-key": "azure"}
    assert headers("https://a.b.test") == {"Authorization": "Bearer own"}
    for other in ("api.openai.com.test", "y.openai.azure.com", "a-b.test", "a.b.test:444"):
        assert headers(f"https://{other}") == {}
    assert headers("http://api.openai.com") == {}

    monkeypatch.setenv("OPENAI_BASE_URL", "https://gate.test/v1")
    assert headers("https://gate.test") == {"Authorization": "Bearer open"}
    assert headers("https://api.openai.com") == {}


def test_nothing_else_from_the_environment_is_sent(serve, monkeypatch):
    server, proxy = serve(), serve()
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "SECRET")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: SECRET\nAuthorization: SECRET")
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    discover(parse_url(server.url))
    server.generate("Hi", Sampling())
    assert len(server.gets) == len(server.requests) == 1
    assert "SECRET" not in str(server.gets + server.requests)
    assert "authorization" not in server.requests[0].headers
    assert not proxy.gets + proxy.requests


def test_a_missing_or_wrong_key_ends_the_run_and_names_its_variable(serve, monkeypatch):
    server = serve(key="right")
    variable = f"MEDSCHOOL_KEY_127_0_0_1_{server.port}"
    with pytest.raises(MedschoolError, match=variable):
        discover(parse_url(server.url))
    monkeypatch.setenv(variable, "SECRET")
    with pytest.raises(MedschoolError, match=variable) as raised:
        server.generate("Hi", Sampling())
    assert raised.type is MedschoolError
    assert "SECRET" not in str(raised.value)
    assert len(server.requests) == 1
    monkeypatch.setenv(variable, "right")
    assert server.generate("Hi", Sampling())[0].text == "Answer: B"


def test_azure(serve, monkeypatch):
    server = serve(key="azure")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"http://127.0.0.1:{server.port}")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure")
    spec = parse_url(f"http://127.0.0.1:{server.port}/openai/deployments/d?api-version=1")
    assert discover(spec) == (spec, None)
    server.generate("Hi", Sampling(), url=spec.url)
    (request,) = server.requests
    assert request.path == "/openai/deployments/d/completions?api-version=1"
    assert request.headers["api-key"] == "azure"


def test_a_redirect_is_not_followed(serve):
    other = serve()
    server = serve(Raw(307, "", {"Location": f"{other.url}/completions"}))
    with pytest.raises(MedschoolError, match="redirects"):
        server.generate("Hi", Sampling())
    assert not other.requests


@pytest.mark.parametrize(
    ("quirks", "typed", "model", "facts"),
    [
        (VLLM, "", "mock", {"root": "org/weights"}),
        (LLAMA, "", "/srv/mock.gguf", {"file": "mock.gguf", "size": 9}),
        (LLAMA, "#any", "any", {"file": "mock.gguf", "size": 9}),
        (OLLAMA, "#mock", "mock", {"digest": "abc123"}),
    ],
)
def test_discovery(serve, quirks, typed, model, facts):
    server = serve(quirks=quirks)
    assert discover(parse_url(server.url + typed)) == (ServerSpec(server.url, model), facts)


@pytest.mark.parametrize("typed", ["", "#c"])
def test_an_ambiguous_or_unknown_model_lists_the_choices(serve, typed):
    server = serve(models=({"id": "a"}, {"id": "b\x1b[2J"}))
    with pytest.raises(InputError, match=r"'a', 'b\\x1b"):
        discover(parse_url(server.url + typed))


def test_without_a_list_the_name_is_needed(serve):
    server = serve(models=None)
    named = parse_url(f"{server.url}#a")
    assert discover(named) == (named, None)
    with pytest.raises(MedschoolError, match="#name"):
        discover(parse_url(server.url))
    server.__exit__()
    assert discover(named) == (named, None)
    with pytest.raises(MedschoolError, match="can't be reached"):
        discover(parse_url(server.url))
