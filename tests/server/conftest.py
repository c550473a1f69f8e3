import asyncio
from contextlib import ExitStack

import pytest
from mock_server import MockServer

from medschool.models.server.address import ServerSpec
from medschool.models.server.model import ServerModel


class Served(MockServer):
    def use(self, work, system=None, url=None, **settings):
        """Await `work(model)` on a new model, which is kept as `self.model`."""

        async def job():
            self.model = ServerModel(ServerSpec(url or self.url, "mock", system), **settings)
            async with self.model:
                return await work(self.model)

        return asyncio.run(job())

    def generate(self, *arguments, **settings):
        return self.use(lambda model: model.generate(*arguments), **settings)

    def each(self, call, prompts, **settings):
        """The result or error of `call(model, prompt)` for all prompts at once."""

        def work(model):
            return asyncio.gather(*(call(model, p) for p in prompts), return_exceptions=True)

        return self.use(work, **settings)

    @property
    def notes(self):
        return " ".join(self.model.notes)


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda *arguments, **quirks: servers.enter_context(Served(*arguments, **quirks))
