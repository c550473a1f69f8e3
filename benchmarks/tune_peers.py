"""Try the peers' settings on a short run, to choose those that `speed.py` gives them."""

import argparse

from benchmarks import exams, sides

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="bfloat16")
    dtype = parser.parse_args().dtype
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
