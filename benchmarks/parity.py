"""Option log-probabilities in float32 against lm-eval's own tasks, on 50 rows of each exam."""

import sys

import numpy as np

from benchmarks import exams, sides

TOLERANCE = 1e-3
ROWS = 50
# A budget so small that steps and evictions fall elsewhere.
OTHER_BATCHING = ("--memory", "0.25")


def main():
    cases = [(exams.medqa(), 5), (exams.medmcqa(), 5), (exams.pubmedqa(), 3), (exams.mmlu(), 5)]
    jobs = [
        sides.Job(sides.SMALL_MODEL, exam, ROWS, shots, "float32")
        for exam, some in cases
        for shots in (0, some)
    ]
    jobs.append(sides.Job(sides.SMALL_MODEL, exams.mmlu(), 10, 2, "float32", chat=True))
    worst = 0.0
    for job in jobs:
        expected = np.array(sides.lm_eval(job).logprobs)
        gaps = [
            np.abs(sides.medschool(job, *extra).logprobs - expected).max()
            for extra in ((), OTHER_BATCHING)
        ]
        worst = max(worst, *gaps)
        print(
            f"{job.exam.task}, {job.shots} shots{', chat' * job.chat}: largest difference "
            f"{gaps[0]:.1e}, with other batching {gaps[1]:.1e}",
            flush=True,
        )
    sys.exit(int(worst > TOLERANCE))


if __name__ == "__main__":
    main()
