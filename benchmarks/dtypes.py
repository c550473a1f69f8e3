"""How many MedQA choices differ between bfloat16 and float32, for medschool and for lm-eval."""

import argparse

import numpy as np

from benchmarks import exams, sides


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=sides.SMALL_MODEL)
    parser.add_argument("--questions", type=int, default=1273)
    parser.add_argument("--shots", type=int, default=0)
    arguments = parser.parse_args()
    half, full = (
        sides.Job(arguments.model, exams.medqa(), arguments.questions, arguments.shots, dtype)
        for dtype in ("bfloat16", "float32")
    )
    # parity.py shows that both tools give the same float32 numbers, so the faster one serves.
    exact = sides.medschool(full)
    for name, run in {"medschool": sides.medschool, "lm-eval": sides.lm_eval}.items():
        rounded = run(half)
        changed = sum(a != b for a, b in zip(exact.choices, rounded.choices, strict=True))
        shift = np.abs(np.subtract(rounded.logprobs, exact.logprobs)).mean()
        print(
            f"{name}: {changed} of {len(exact.choices)} choices differ; "
            f"log-probabilities move by {shift:.3f} on average",
            flush=True,
        )


if __name__ == "__main__":
    main()
