"""Questions a second on MedQA: medschool beside lm-eval and llama-server, in turn."""

import argparse
from statistics import median

from benchmarks import exams, sides

# The peers' best settings, from `python -m benchmarks.tune_peers`.
LLAMA_FLAGS = "-fa on --cache-ram 0"
LM_EVAL_BATCH_SIZE = {0: 2, 5: 1}
# Model, rounds, and questions by number of shots: about a minute for the slowest side.
TABLE = {
    "135M": (3, {0: 300, 5: 56}),
    "360M": (1, {0: 140, 5: 28}),
}


def compare(job, rounds):
    runners = {
        "medschool": lambda: sides.medschool(job),
        "llama-server": lambda: sides.llama_server(job, 1, LLAMA_FLAGS),
        "lm-eval": lambda: sides.lm_eval(job, LM_EVAL_BATCH_SIZE[job.shots]),
    }
    outcomes = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            outcomes[name].append(run())
    ours = median(outcome.rate for outcome in outcomes["medschool"])
    for name, runs in outcomes.items():
        rates = [outcome.rate for outcome in runs]
        warm_up = median(outcome.wall - outcome.seconds for outcome in runs)
        # The sides did the same work only if they reach the same answers.
        pairs = zip(runs[0].choices, outcomes["medschool"][0].choices, strict=True)
        print(
            f"  {name:13}{median(rates):6.2f}/s ({min(rates):.2f} to {max(rates):.2f})"
            f"  medschool is {ours / median(rates):5.2f}x  start-up and exit {warm_up:4.1f} s"
            f"  same choice on {sum(a == b for a, b in pairs)}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="bfloat16", choices=["bfloat16", "float32"])
    parser.add_argument("--models", nargs="+", default=list(TABLE), choices=list(TABLE))
    parser.add_argument("--rounds", type=int)
    arguments = parser.parse_args()
    exam = exams.medqa()
    for size in arguments.models:
        rounds, sizes = TABLE[size]
        for shots, questions in sizes.items():
            questions //= 2 if arguments.dtype == "float32" else 1
            print(f"{size}, {arguments.dtype}, {shots} shots, {questions} questions", flush=True)
            model = f"HuggingFaceTB/SmolLM2-{size}-Instruct"
            job = sides.Job(model, exam, questions, shots, arguments.dtype)
            compare(job, arguments.rounds or rounds)


if __name__ == "__main__":
    main()
