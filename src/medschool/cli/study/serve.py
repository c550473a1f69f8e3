"""`medschool study serve`."""

import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from medschool import study
from medschool.cli.options import Json, StudyFolder
from medschool.cli.output import print_json
from medschool.report.text import printable

if TYPE_CHECKING:
    from medschool.school.study.serving.job import Serving


def serve(
    folder: StudyFolder,
    port: Annotated[int, Option("--port", metavar="N", help="0 takes any free port.")] = 8400,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. By default, this computer only.")
    ] = "127.0.0.1",
    url: Annotated[
        str | None,
        Option("--url", metavar="URL", help="The address that people open, behind a TLS proxy."),
    ] = None,
    new_link: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Replace a rater's link, or the Organiser's. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Serve a study's pages to its raters and its organiser.

    Everyone signs in by a personal link, which stays the same from one start to the next.

    \b
    Examples:
      medschool study serve study
      medschool study serve study --url https://rating.example.org
    """
    # Stopping is how serving ends, so neither Ctrl-C nor a service manager's signal is a failure.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    serving = study.serve(folder, port=port, host=host, url=url, new_link=new_link or ())
    with suppress(KeyboardInterrupt), serving:
        if serving.note:
            print(f"Note: {serving.note}", file=sys.stderr)
        if as_json:
            print_json(serving.to_dict())
        else:
            _print_links(serving)
        sys.stdout.flush()
        serving.wait()
    print("Stopped. Every confirmed rating is saved.", file=sys.stderr)


def _print_links(serving: "Serving") -> None:
    print(f"Serving {printable(str(serving.folder))} on port {serving.port}. Ctrl-C stops it.\n")
    print(f"Organiser's link: {serving.organiser}")
    print(f"Raters' links:    {printable(str(serving.links_file))}\n")
    print("Send each rater their own link. Whoever has a link can act as its owner.")
