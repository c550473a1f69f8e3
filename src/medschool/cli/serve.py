"""`medschool serve`."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from medschool.cli.options import (
    Chat,
    Concurrency,
    Device,
    Dtype,
    Json,
    MaxTokens,
    Memory,
    Seed,
    System,
    Thinking,
    Timeout,
)
from medschool.cli.serving import Host, Port, Url, serve_until_stopped
from medschool.report.text import printable

if TYPE_CHECKING:
    from medschool.clinic.serve.job import ServedModels


def serve(
    context: Context,
    models: Annotated[
        list[str],
        Argument(metavar="MODEL...", help="Hub ids, folders, profiles or servers' URLs."),
    ],
    port: Port = 8000,
    host: Host = "127.0.0.1",
    url: Url = None,
    api_key: Annotated[
        str | None,
        Option(metavar="KEY", help="What clients must send. Else MEDSCHOOL_API_KEY, or a new one."),
    ] = None,
    queue: Annotated[
        int, Option(metavar="N", help="The most replies that wait or are being written.")
    ] = 256,
    system: System = None,
    chat: Chat = None,
    temperature: Annotated[float | None, Option(metavar="T", help="The profile's, or 0.")] = None,
    max_tokens: MaxTokens = None,
    thinking: Thinking = None,
    dtype: Dtype = "auto",
    device: Device = "auto",
    seed: Seed = 0,
    memory: Memory = None,
    concurrency: Concurrency = 16,
    timeout: Timeout = 600,
    as_json: Json = False,
) -> None:
    """Offer models to your own programs, by OpenAI's API, and to people, on a chat page.

    \b
    Examples:
      medschool serve ./model
      medschool serve ward.toml clinic.toml --port 8001
    """
    from medschool.clinic.serve import job

    options = {k: v for k, v in context.params.items() if k not in ("models", "as_json")}
    serve_until_stopped(partial(job.serve, *models, **options), _print_addresses, as_json)
    print("Stopped.", file=sys.stderr)


def _print_addresses(serving: "ServedModels") -> None:
    print(f"Serving on port {serving.port}. Ctrl-C stops it.\n")
    for name, given in serving.models.items():
        print(printable(f"Model:    {name}" + ("" if name == given else f" ({given})")))
    print(f"Base URL: {serving.base_url}")
    if serving.made_key:
        print(f"API key:  {serving.api_key} (until it stops; --api-key sets a lasting one)")
    print(f"Chat:     {serving.link}")
