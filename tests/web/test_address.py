import pytest

from medschool.errors import InputError, RefusedError
from medschool.web import LOOPBACK, Address, listen


@pytest.mark.parametrize(
    "typed, url",
    [
        (" HTTPS://Rating.Example.org/ ", "https://rating.example.org"),
        ("https://example.org:8443/Studies/one/", "https://example.org:8443/Studies/one"),
        ("http://[::1]:80", "http://[::1]"),
    ],
)
def test_an_address_is_written_as_a_browser_would(typed, url):
    assert Address.parse(typed).url == url


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "example.org",
        "ftp://example.org",
        "https://user@example.org",
        "https://example.org:99999",
        "https://example.org/a?b",
        "https://example.org/../a",
        'https://example.org/"><',
        "https://exämple.org",
    ],
)
def test_a_wrong_address_is_refused(typed):
    with pytest.raises(InputError, match="--url"):
        Address.parse(typed)


def test_the_note_says_who_can_reach_it():
    assert "this computer only" in Address.parse("http://localhost:8400").note
    assert Address.parse("https://example.org").note is None
    assert "unencrypted" in Address.parse("http://example.org").note
    assert "unencrypted" in Address.parse("https://example.org", bound="0.0.0.0").note


def test_it_answers_to_the_address_that_a_request_reached():
    address = Address("http", "ward-pc", 8400, bound="0.0.0.0")
    assert address.answers_to("ward-pc:8400", "192.0.2.7")
    assert address.answers_to("192.0.2.7:8400", "192.0.2.7")
    assert not address.answers_to("192.0.2.8:8400", "192.0.2.7")


def test_a_port_in_use_and_a_wrong_host():
    listener, address = listen("localhost", 0)
    with listener, pytest.raises(RefusedError, match=f"Port {address.port} is in use"):
        assert listener.getsockname() == (LOOPBACK, address.port)
        listen(LOOPBACK, address.port)
    with pytest.raises(InputError, match="--host"):
        listen("a" * 70, 0)
