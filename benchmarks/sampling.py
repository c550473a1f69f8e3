"""Tokens a second when sampling on MedQA with five shots: medschool beside llama-server."""

import argparse
from statistics import median

from benchmarks import sampling_sides

# llama-server's best slots and flags, from `python -m benchmarks.tune_peers --sampling`.
LLAMA = {
    "self-consistency": (11, "-fa on -kvu --cache-ram 0"),
    "ensemble-refinement": (33, "-fa off -kvu --cache-ram 0"),
    "cot": (4, "-fa on -no-kvu --cache-ram 0"),
}
# Strategy, new tokens, and questions by model: about a minute for llama-server where that can be.
TABLE = [
    ("self-consistency", 64, {"135M": 14, "360M": 7}),
    ("self-consistency", 256, {"135M": 4, "360M": 2}),
    ("ensemble-refinement", 64, {"135M": 5, "360M": 3}),
    ("ensemble-refinement", 256, {"135M": 2, "360M": 1}),
    ("cot", 64, {"135M": 48, "360M": 20}),
    ("cot", 256, {"135M": 24, "360M": 10}),
]
ROUNDS = {"135M": 3, "360M": 1}


def compare(job, rounds):
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(sampling_sides.medschool(job))
        theirs.append(sampling_sides.llama_server(job, *LLAMA[job.strategy]))
    assert len({outcome.generated for outcome in ours + theirs}) == 1, "unequal work"
    medians = []
    for name, outcomes in (("medschool", ours), ("llama-server", theirs)):
        rates = [outcome.generated / outcome.seconds for outcome in outcomes]
        warm_up = median(outcome.wall - outcome.seconds for outcome in outcomes)
        medians.append(median(rates))
        print(
            f"  {name:13}{medians[-1]:5.0f}/s ({min(rates):.0f} to {max(rates):.0f})"
            f"  start-up and exit {warm_up:4.1f} s"
        )
    print(f"  medschool is {medians[0] / medians[1]:.2f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=list(ROUNDS), choices=list(ROUNDS))
    parser.add_argument("--strategies", nargs="+", default=list(LLAMA), choices=list(LLAMA))
    parser.add_argument("--rounds", type=int)
    arguments = parser.parse_args()
    for size in arguments.models:
        for strategy, tokens, questions in TABLE:
            if strategy in arguments.strategies:
                print(
                    f"{size}, {strategy}, {tokens} tokens, {questions[size]} questions", flush=True
                )
                model = f"HuggingFaceTB/SmolLM2-{size}-Instruct"
                job = sampling_sides.Job(model, strategy, tokens, questions[size])
                compare(job, arguments.rounds or ROUNDS[size])


if __name__ == "__main__":
    main()
