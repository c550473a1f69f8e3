"""A browser without scripts, over real HTTP on loopback, and a real server process."""

import json
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from html import unescape
from http.client import HTTPConnection, HTTPMessage
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

SCRIPTED = {"Accept": "application/json"}


class Page(NamedTuple):
    status: int
    headers: HTTPMessage
    html: str

    @property
    def hidden(self):
        return dict(re.findall(r'<input type="hidden" name="(.*?)" value="(.*?)">', self.html))

    @property
    def checked(self):
        return dict(re.findall(r'name="choice\.(.*?)" value="([^"]*)" checked', self.html))

    @property
    def text(self):
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", self.html)).split())


class Visitor:
    """It follows no redirect. With `link`, it starts signed in."""

    def __init__(self, port, link=None):
        self.port, self.cookies = port, {}
        if link:
            assert self.get(link).status == 303

    def get(self, address, headers=None):
        return self.request("GET", address, None, headers)

    def post(self, address, form, headers=None):
        return self.request("POST", address, urlencode(form), headers)

    def request(self, method, address, body=None, headers=None):
        path = urlsplit(address)._replace(scheme="", netloc="").geturl()
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path, body, {"Cookie": cookies, **(headers or {})})
            response = connection.getresponse()
            page = Page(response.status, response.headers, response.read().decode())
        if cookie := page.headers["set-cookie"]:
            name, value = cookie.split(";")[0].split("=")
            self.cookies[name] = value
        return page

    def form(self, position, **entered):
        """An item's form as it is served now, filled in. Anything but a text box is an axis."""
        own = ("comment", "written", "skipped", "action", "seconds")
        fields = {name if name in own else f"choice.{name}": v for name, v in entered.items()}
        return self.get(f"/rate/{position}").hidden | fields

    def rate(self, position, **entered):
        return self.post(f"/rate/{position}", self.form(position, **entered))


@contextmanager
def server_process(folder, *options):
    """Yields the process, once it listens, and the line that it printed."""
    command = [sys.executable, "-m", "medschool", "study", "serve", folder, "--port", "0", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, *options], text=True, **pipes) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.kill()
