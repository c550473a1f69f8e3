"""How long `ehr ask` takes to answer from memory, on EHRSQL's validation questions."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import medschool
from medschool.clinic.ehr.ehrsql import read_folder


def timed(command, questions, home):
    """Each answer with its seconds, as a script sees them that writes a line and reads one."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--home", home, "--json"], **pipes) as process:
        for question in questions:
            began = time.perf_counter()
            print(question, file=process.stdin, flush=True)
            yield json.loads(process.stdout.readline()), time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=400, help="a seeded sample")
    parser.add_argument("--model", help="a folder of `ehr learn`")
    arguments = parser.parse_args()
    task = Path(os.environ["MEDSCHOOL_DATA"]) / "ehrsql"
    cases = random.Random(0).sample(read_folder(task / "valid").cases, arguments.questions + 1)
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder) / "task.sqlite"
        medschool.ehr.load(task / "tables", out=database, schema=task / "mimic_iv.sql")
        command = [Path(sys.executable).with_name("medschool"), "ehr", "ask", database]
        command += ["--memory", task / "train"]
        command += ["--model", arguments.model] if arguments.model else []
        (_, start), *answers = timed(command, [case.question for case in cases], f"{folder}/home")
    print(f"Starting, and the first answer: {start:.1f} s")
    times = defaultdict(list)
    for answer, seconds in answers:
        times["abstained" if answer["abstained"] else answer["source"]].append(1000 * seconds)
    for source, found in times.items():
        median, most, worst = np.percentile(found, [50, 99, 100])
        print(f"{source}, {len(found)}: median {median:.0f} ms, 99% {most:.0f}, worst {worst:.0f}")


if __name__ == "__main__":
    main()
