"""How long saves and page loads take when 50 raters work at once on a study of 10,000 items."""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random
from time import perf_counter
from urllib.parse import urlencode, urlsplit

import numpy as np

from benchmarks.simulated_study import RATERS, simulated_study
from medschool.school.study.storage import Study

ROUNDS = 3
# The mean pause before a save, in seconds, and how many items each rater saves in a round.
PACES = {"no pause": (0, 60), "an item a second": (1, 15)}
_HIDDEN = re.compile(r'name="(csrf|revision)" value="([^"]*)"')


class Visitor:
    """One browser's connection. A client library would need more time than the server."""

    async def sign_in(self, link):
        address = urlsplit(link)
        self._headers = {"Host": address.netloc}
        self._reader, self._writer = await asyncio.open_connection(address.hostname, address.port)
        headers, _ = await self.ask(address.path)
        self._headers["Cookie"] = headers["set-cookie"].split(";")[0]
        return self

    async def ask(self, path, form=None):
        body, headers = urlencode(form or {}), dict(self._headers)
        if form:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            headers |= {"Content-Length": len(body), "Accept": "application/json"}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._writer.write(
            f"{'POST' if form else 'GET'} {path} HTTP/1.1\r\n{head}\r\n{body}".encode()
        )
        status, *lines = (await self._reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        if status.split()[1] not in ("200", "303"):
            raise RuntimeError(f"{path}: {status}")
        replied = dict(line.split(": ", 1) for line in lines)
        return replied, (await self._reader.readexactly(int(replied["content-length"]))).decode()

    def close(self):
        self._writer.close()


async def one_round(served, axes, pause, saves):
    times, random = defaultdict(list), Random(0)

    async def timed(kind, request):
        start = perf_counter()
        _, text = await request
        times[kind].append(1000 * (perf_counter() - start))
        return text

    async def rate(link):
        rater = await Visitor().sign_in(link)
        path = re.search(r"/rate/\d+", (await rater.ask("/"))[1])[0]
        for _ in range(saves):
            page = await timed("page", rater.ask(path))
            await asyncio.sleep(random.uniform(0, 2 * pause))
            form = {f"choice.{axis.id}": random.choice(axis.options).id for axis in axes}
            form |= dict(_HIDDEN.findall(page), action="save", seconds=30)
            path = json.loads(await timed("save", rater.ask(path, form)))["next"]
        rater.close()

    async def watch():
        organiser = await Visitor().sign_in(served["organiser"])
        while not rating.done():
            await timed("organiser's page", organiser.ask("/organiser"))
            await asyncio.sleep(1)
        organiser.close()

    start = perf_counter()
    rating = asyncio.gather(*(rate(rater["link"]) for rater in served["raters"]))
    watching = asyncio.create_task(watch())
    await rating
    seconds = perf_counter() - start
    await watching
    return times, RATERS * saves / seconds


def ratings_in(study):
    with Study(study) as opened:
        return len(opened.contents().ratings)


def measure(study):
    with Study(study) as opened:
        axes = opened.design.rubric.axes
    command = [sys.executable, "-m", "medschool", "study", "serve", study, "--port", "0", "--json"]
    expected, start = ratings_in(study), perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            served = json.loads(server.stdout.readline())
            print(f"Start-up: {perf_counter() - start:.1f} s")
            for pace, (pause, saves) in PACES.items():
                rounds = [asyncio.run(one_round(served, axes, pause, saves)) for _ in range(ROUNDS)]
                expected += ROUNDS * RATERS * saves
                print(f"{pace}: {np.median([rate for _, rate in rounds]):.0f} saves a second")
                for kind in rounds[0][0]:
                    each = [np.percentile(times[kind], [50, 95, 100]) for times, _ in rounds]
                    median, p95, worst = np.median(each, axis=0)
                    print(f"  {kind}: median {median:.1f} ms, 95% {p95:.1f}, worst {worst:.0f}")
        finally:
            server.kill()  # the count below then shows that what was confirmed was on disk
    print(f"Ratings after a kill: {ratings_in(study):,} of {expected:,} confirmed")


def main():
    with tempfile.TemporaryDirectory() as folder:
        measure(simulated_study(Path(folder), questions=5_000, rated=0.5))


if __name__ == "__main__":
    main()
