"""`study results` on 100,000 ratings, beside the same tests written with pandas and SciPy."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.sides import json_output
from benchmarks.simulated_study import simulated_study

STUDY = [sys.executable, "-m", "medschool", "study"]
# Rubric, sources and questions. Three people rate each item.
STUDIES = [
    ("physician", 2, 140),
    ("physician", 2, 2_000),
    ("physician", 2, 16_667),
    ("pairwise", 2, 33_334),
    ("pairwise", 4, 5_556),
]
MOST_FOR_SCIPY = 2_000  # it takes minutes on more


def timed(command, rounds):
    seconds = []
    for _ in range(rounds):
        start = perf_counter()
        result = json_output(command)
        seconds.append(perf_counter() - start)
    return median(seconds), result


def largest_gaps(ours, theirs):
    gaps = []
    for axis in ours["axes"]:
        (difference,), other = axis["differences"], theirs[axis["id"]]
        limits = zip(difference["interval"], other["interval"], strict=True)
        gaps.append(
            {
                "difference": abs(difference["difference"] - other["difference"]),
                "interval": max(abs(one - two) for one, two in limits),
                "p": abs(difference["p"] - other["p"]),
                "kappa": abs(axis["agreement"]["kappa"]["value"] - other["kappa"]),
            }
        )
    return ", ".join(f"{name} {max(gap[name] for gap in gaps):.2g}" for name in gaps[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    for rubric, sources, questions in STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            study = simulated_study(Path(folder), questions, 1, rubric, sources)
            seconds, ours = timed([*STUDY, "results", study, "--json"], rounds)
            exporting, exported = timed([*STUDY, "export", study, "--json"], 1)
            print(
                f"{rubric}, {sources} sources, {exported['ratings']:,} ratings: "
                f"results {seconds:.2f} s, export {exporting:.1f} s"
            )
            if questions <= MOST_FOR_SCIPY:
                script = [sys.executable, "-m", "benchmarks.scipy_side", exported["folder"]]
                peer, theirs = timed(script, rounds if questions < 1_000 else 1)
                print(f"  SciPy {peer:.2f} s, {peer / seconds:.1f}×")
                print(f"  Largest gaps: {largest_gaps(ours, theirs)}")


if __name__ == "__main__":
    main()
