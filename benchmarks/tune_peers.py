"""Try the peers' settings on a short run, to choose those that the benchmarks give them."""

import argparse

from benchmarks import exams, sampling_sides, sides

LLAMA_SETTINGS = [
    (1, "-fa on"),
    (1, "-fa off"),
    (1, "-fa on -ub 128"),
    (1, "-fa off -ub 128"),
    (1, "-fa off -ctk bf16 -ctv bf16"),
    (1, "-fa on -ctk f32 -ctv f32"),
    (1, "-fa off -ctk f32 -ctv f32"),
    (1, "-fa on -ctk bf16 -ctv bf16"),
    (1, "-fa on -ctk f32 -ctv f32 -ub 2048"),
    (2, "-fa on -ctk f32 -ctv f32 -no-kvu"),
    (4, "-fa on -no-kvu"),
    (4, "-fa on -kvu"),
    (4, "-fa off -no-kvu"),
]
# By strategy: questions, and settings as slots, flags and whether the slots are primed.
SAMPLING_SETTINGS = {
    "self-consistency": (
        4,
        [
            (11, "-fa on -kvu", False),
            (11, "-fa off -kvu", False),
            (22, "-fa on -kvu", False),
            (22, "-fa on -kvu", True),
            (44, "-fa on -kvu", True),
            (11, "-fa on -kvu -ctk f32 -ctv f32", False),
            (11, "-fa off -kvu -ctk bf16 -ctv bf16", False),
        ],
    ),
    "ensemble-refinement": (
        2,
        [
            (11, "-fa on -kvu", False),
            (33, "-fa on -kvu", False),
            (33, "-fa off -kvu", False),
            (44, "-fa off -kvu", False),
        ],
    ),
    "cot": (
        32,
        [
            (2, "-fa on -no-kvu", False),
            (4, "-fa on -no-kvu", False),
            (8, "-fa on -no-kvu", False),
            (8, "-fa on -no-kvu", True),
            (16, "-fa on -no-kvu", True),
            (8, "-fa off -no-kvu", True),
            (8, "-fa on -kvu", True),
        ],
    ),
}


def tune_sampling():
    for strategy, (questions, settings) in SAMPLING_SETTINGS.items():
        job = sampling_sides.Job(sides.SMALL_MODEL, strategy, 64, questions)
        for slots, flags, primed in settings:
            outcome = sampling_sides.llama_server(job, slots, f"{flags} --cache-ram 0", primed)
            rate = outcome.generated / outcome.seconds
            print(f"{strategy}, -np {slots} {flags}, {primed=}: {rate:.0f} tokens/s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="bfloat16")
    parser.add_argument("--sampling", action="store_true", help="for sampling.py, not speed.py")
    arguments = parser.parse_args()
    if arguments.sampling:
        tune_sampling()
        return
    dtype = arguments.dtype
    exam = exams.medqa("dev_rebuilt")
    for shots in (0, 5):
        job = sides.Job(sides.SMALL_MODEL, exam, 32, shots, dtype)
        for slots, flags in LLAMA_SETTINGS:
            rate = sides.llama_server(job, slots, f"{flags} --cache-ram 0").rate
            print(f"{shots} shots, llama-server -np {slots} {flags}: {rate:.2f}/s", flush=True)
        job = sides.Job(sides.SMALL_MODEL, exam, 8 if shots else 48, shots, dtype)
        for batch_size in (1, 2, 4, 8):
            rate = sides.lm_eval(job, batch_size).rate
            print(f"{shots} shots, lm-eval batch size {batch_size}: {rate:.2f}/s", flush=True)


if __name__ == "__main__":
    main()
