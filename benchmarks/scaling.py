"""Time and peak memory of the whole command, from a tenth of MedQA's size to ten times it."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import exams, sides


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=sides.SMALL_MODEL)
    parser.add_argument("--memory", default="0.5")
    parser.add_argument("--sizes", nargs="+", type=int, default=[127, 1273, 12730])
    arguments = parser.parse_args()
    rows = exams.medqa().test
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            bank = Path(folder, "bank.jsonl")
            with bank.open("w") as file:
                for n in range(size):
                    # A number in front keeps the copies from sharing their tokens.
                    row = rows[n % len(rows)]
                    print(json.dumps(row | {"sent1": f"{n:05} {row['sent1']}"}), file=file)
            command = [sys.executable, "-m", "medschool", "exam", arguments.model, bank, "--json"]
            command += [
                "--prompt",
                "lm-eval",
                "--memory",
                arguments.memory,
                "--out",
                f"{folder}/run",
            ]
            started = time.perf_counter()
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            result = json.load(process.stdout)
            peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1e6
        seconds = result["seconds"]["run"]
        print(
            f"{size} questions: {seconds:.1f} s asking, {1e3 * seconds / size:.1f} ms each, "
            f"{time.perf_counter() - started:.1f} s in all, peak memory {peak:.2f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main()
