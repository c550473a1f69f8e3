"""Requests a second through the whole command, against a mock server that answers at once."""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import sides
from benchmarks.sampling_sides import MEDQA

MOCK = Path(__file__).parents[1] / "tests" / "mock_server.py"


def rate(url, *options):
    """One request a question."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "medschool", "exam", url, MEDQA, *options]
        result = sides.json_output([*command, "--out", out, "--json"])
    return result["overall"]["questions"] / result["seconds"]["run"]


def main():
    with subprocess.Popen([sys.executable, MOCK], stdout=subprocess.PIPE, text=True) as mock:
        try:
            url = mock.stdout.readline().strip()
            for options in ("--strategy direct", "--strategy cot --shots 5"):
                rates = [rate(url, *options.split()) for _ in range(3)]
                print(f"{options}: {median(rates):.0f}/s ({min(rates):.0f} to {max(rates):.0f})")
        finally:
            mock.terminate()


if __name__ == "__main__":
    main()
