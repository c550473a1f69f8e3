"""The settings that PEFT and TRL are given, and the search that chooses them."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks import sides
from benchmarks.tuning_cases import Job, peer_request

COMMAND = [sides.PEERS / "venv/bin/python", Path(__file__).with_name("tuning_side.py")]
PLAIN = {
    "micro_batch": 1,
    "attention": "sdpa",
    "autocast": False,
    "float32_adapter": True,
    "checkpointing": False,
    "padding_free": False,
    "pad_to": None,
    "reference_batch": None,  # DPO's reference is precomputed, in batches of this size
    "targets_only": False,  # for TRL this is a patch, which only --patched applies
    "keep_freed_mb": 1024,  # glibc's thresholds; it made every case faster
}
# What differs from PLAIN, from `python -m benchmarks.tuning --tune-peers`.
BEST = {
    "prompt": {"micro_batch": 2, "targets_only": True},
    "lora": {"float32_adapter": False},
    "dpo": {"float32_adapter": False, "pad_to": 64},
    "lora-unshared": {
        "micro_batch": 2,
        "attention": "eager",
        "autocast": True,
        "padding_free": True,
    },
    "dpo-unshared": {"micro_batch": 2, "attention": "eager", "float32_adapter": False},
    "full-unshared": {"autocast": True},
    "pretrain": {"autocast": True},
}
_TRIAL_STEPS = {"lora-unshared": 2, "full-unshared": 2}
# Rounding moves a first loss by less. More means that the setting changed the work.
_SAME_LOSS = 0.02


@contextmanager
def serving():
    """Yields a function that has a peer answer a request."""
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            [*COMMAND, "--serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env=sides.ENVIRONMENT,
        ) as server,
    ):

        def ask(request, settings):
            print(json.dumps(request | {"settings": settings}), file=server.stdin, flush=True)
            if not (line := server.stdout.readline()):
                log.seek(0)
                sys.exit(f"The peer failed:\n{log.read()[-4000:]}")
            return json.loads(line)

        yield ask


def _ladders(job, start):
    """Each is a list of changes, which is climbed for as long as they help."""
    sizes, size = (1, 2, 4, 8), start["micro_batch"]

    def flipped(*names):
        return [{name: not start[name] for name in names}]

    yield [{"keep_freed_mb": 0 if start["keep_freed_mb"] else 1024}]
    yield [{"micro_batch": n} for n in sizes if n > size]
    yield [{"micro_batch": n} for n in reversed(sizes) if n < size]
    if job.method in ("lora", "dpo"):
        yield flipped("autocast", "float32_adapter")
        yield flipped("float32_adapter")
    if job.method == "prompt":
        yield flipped("autocast")
        yield flipped("targets_only")
    elif job.method == "dpo":  # TRL turns padding_free off for it
        yield [{"reference_batch": n} for n in (None, *sizes) if n != start["reference_batch"]]
    else:
        yield [{"padding_free": True, "micro_batch": n} for n in sizes[1:] if n >= size]
    yield [{"pad_to": n} for n in (None, 16, 64) if n != start["pad_to"]]
    # Neither has a reason to win in one case alone, so the slowest is spared them.
    if job.case != "dpo":
        yield [{"attention": "eager" if start["attention"] == "sdpa" else "sdpa"}]
    if job.case in ("prompt", "lora-unshared"):
        yield flipped("checkpointing")


def _search(job, ask):
    request, first_losses = peer_request(job), []

    def seconds(settings, label):
        found = ask(request, settings)
        first_losses.append(loss := found["losses"][0])
        same = abs(loss - first_losses[0]) < _SAME_LOSS
        print(
            f"  {found['seconds']:6.2f} s {found['peak'] / 1e9:5.2f} GB  loss {loss:.4f}  {label}"
            + ("" if same else "  (another loss: not used)"),
            flush=True,
        )
        return found["seconds"] if same else float("inf")

    best = PLAIN | BEST[job.case]
    least = seconds(best, BEST[job.case])
    for ladder in _ladders(job, best):
        for change in ladder:
            if (taken := seconds(best | change, change)) >= least:
                break
            best, least = best | change, taken
    return {name: value for name, value in best.items() if value != PLAIN[name]}


def search(model, cases, dtype):
    """Greedy, from the settings in use: each change is tried on top of the best so far."""
    with serving() as ask, tempfile.TemporaryDirectory() as folder:
        for case in cases:
            job = Job(model, case, _TRIAL_STEPS.get(case, 1), dtype, Path(folder))
            print(f"{model}, {case}, {job.peer}", flush=True)
            print(f'  best  "{case}": {_search(job, ask)},', flush=True)
