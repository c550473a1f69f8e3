"""Seconds and peak memory to tune on the same batches: medschool beside PEFT and TRL, in turn."""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import sides, tuning_peers
from benchmarks.tuning_cases import Job, peer_request

# Steps by model: about 25 s for the peer. None repeats an example, whose reference medschool keeps.
STEPS = {
    "prompt": {"135M": 5, "360M": 3},
    "lora": {"135M": 3, "360M": 2},
    "dpo": {"135M": 1, "360M": 1},
    "lora-unshared": {"135M": 8, "360M": 4},
    "dpo-unshared": {"135M": 3, "360M": 2},
    "full-unshared": {"135M": 6, "360M": 3},
    "pretrain": {"135M": 3, "360M": 2},
}
ROUNDS = {"135M": 3, "360M": 1}


class Outcome(NamedTuple):
    first_loss: float
    last_loss: float
    seconds: float
    """From the first batch to the last update, with DPO's reference pass."""
    wall: float
    """The whole process, with imports, loading and saving."""
    peak: int
    """Resident bytes of the whole process."""


def measured(command, stdin=""):
    """The last line of a command's output as JSON, its seconds, and its peak memory."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": log}
        with subprocess.Popen(command, text=True, env=sides.ENVIRONMENT, **streams) as process:
            process.stdin.write(stdin)
            process.stdin.close()
            _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        output.seek(0)
        log.seek(0)
        if status:
            sys.exit(f"{command[0]} failed:\n{output.read()[-2000:]}{log.read()[-4000:]}")
        return json.loads(output.readlines()[-1]), wall, usage.ru_maxrss * 1024


def medschool(job):
    command = [sys.executable, "-m", "medschool", "tune", job.method, job.model, job.data, "--json"]
    for name, value in job.options.items():
        flag = name.replace("_", "-")
        command += [f"--no-{flag}"] if value is False else [f"--{flag}", str(value)]
    with tempfile.TemporaryDirectory() as out:
        result, *whole = measured([*command, "--out", out])
    for note in result["notes"]:
        print(f"  Note: {note}")
    return Outcome(
        result["loss"]["first"], result["loss"]["last"], result["seconds"]["run"], *whole
    )


def peer(request, settings):
    with tempfile.TemporaryDirectory() as out:
        request = request | {"settings": settings, "save": out}
        result, *whole = measured(tuning_peers.COMMAND, json.dumps(request))
    return Outcome(result["losses"][0], result["losses"][-1], result["seconds"], *whole)


def compare(job, rounds, patched, lean):
    # Apart, as a command's peak memory starts from that of the process that starts it.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        request = pool.submit(peer_request, job).result()
    settings = tuning_peers.PLAIN | tuning_peers.BEST[job.case]
    runners = {"medschool": partial(medschool, job), job.peer: partial(peer, request, settings)}
    if patched and job.peer == "TRL":
        runners["TRL, patched"] = partial(peer, request, settings | {"targets_only": True})
    if lean:
        frugal = {"micro_batch": 1, "attention": "sdpa", "padding_free": False, "keep_freed_mb": 0}
        runners[f"{job.peer}, lean"] = partial(peer, request, settings | frugal)
    outcomes = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            outcomes[name].append(run())
    ours = median(outcome.seconds for outcome in outcomes["medschool"])
    for name, runs in outcomes.items():
        seconds = [outcome.seconds for outcome in runs]
        warm_up = median(outcome.wall - outcome.seconds for outcome in runs)
        print(
            f"  {name:13}{median(seconds):6.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"
            f"  medschool is {median(seconds) / ours:5.2f}x  start-up and exit {warm_up:4.1f} s"
            f"  peak {median(outcome.peak for outcome in runs) / 1e9:.2f} GB"
            f"  loss {runs[0].first_loss:.4f} to {runs[0].last_loss:.4f}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="bfloat16", choices=["bfloat16", "float32"])
    parser.add_argument("--models", nargs="+", choices=list(ROUNDS))
    parser.add_argument("--cases", nargs="+", default=list(STEPS), choices=list(STEPS))
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--tune-peers", action="store_true", help="search the peers' settings")
    parser.add_argument(
        "--patched",
        action="store_true",
        help="also time TRL changed to compute its output head on target tokens only, as on a GPU",
    )
    parser.add_argument("--lean", action="store_true", help="also time a peer set to save memory")
    arguments = parser.parse_args()
    for size in arguments.models or (["135M"] if arguments.tune_peers else ROUNDS):
        model = f"HuggingFaceTB/SmolLM2-{size}-Instruct"
        if arguments.tune_peers:
            tuning_peers.search(model, arguments.cases, arguments.dtype)
            continue
        for case in arguments.cases:
            steps = arguments.steps or STEPS[case][size]
            print(f"{size}, {arguments.dtype}, {case}, {steps} steps", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                job = Job(model, case, steps, arguments.dtype, Path(folder))
                compare(job, arguments.rounds or ROUNDS[size], arguments.patched, arguments.lean)


if __name__ == "__main__":
    main()
