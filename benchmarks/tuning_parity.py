"""Losses, gradients and whole steps in float32, against PEFT and TRL's own trainers."""

import argparse
import math
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import load_file, save_file

import medschool
from benchmarks import sides, tuning_peers
from benchmarks.tuning_cases import Job, enrol, peer_request, trained_weights
from medschool.engine import memory
from medschool.training import loop as loops
from medschool.training.checkpoints import Checkpoints
from medschool.training.fitting import fit
from medschool.training.group import Group
from medschool.training.passes import Passes
from medschool.training.weights import Weights

BATCH_SIZE = 2
# The peers as they come: one padded batch, and the output head on every position.
SETTINGS = tuning_peers.PLAIN | {"micro_batch": BATCH_SIZE}
# The case, and whether the adapter starts from zero.
CHECKS = {
    "prompt": ("prompt", True),
    "lora": ("lora", False),
    "full": ("full-unshared", True),
    "pretrain": ("pretrain", True),
    "dpo": ("dpo-unshared", True),
    "dpo-continued": ("dpo", False),
    "steps": ("lora-unshared", True),
}
LOSS_TOLERANCE = 1e-4
GRADIENT_TOLERANCE = 1e-3
# Adam takes a full step for a gradient that is all but zero, whichever way it was rounded.
UPDATE_TOLERANCE = 1e-2


def distance(ours, theirs):
    """As a share of the length of theirs."""
    assert ours.keys() == theirs.keys()
    apart = math.hypot(*((ours[name] - theirs[name]).double().norm() for name in ours))
    return apart / math.hypot(*(part.double().norm() for part in theirs.values()))


def shake(tensors, spread):
    for tensor in tensors:
        tensor.add_(torch.randn_like(tensor), alpha=spread)


def one_batch(job, from_zero, ask):
    syllabus, trainee = enrol(job)
    if not from_zero:  # while B is zero, A has no gradient
        shake(trained_weights(trainee).values(), 0.01)
    request = peer_request(job, (syllabus, trainee))
    # Without clipping, which would hide a gradient of the wrong length.
    request |= {"max_norm": 0, "gradient": str(job.folder / "gradient.safetensors")}
    weights = Weights(trainee.parameters, trainee.dtypes)
    fitted = fit(
        trainee, weights, syllabus.examples, memory.free_bytes(weights.master.device), False
    )
    assert fitted.plain_reason is None, fitted.plain_reason
    with (
        closing(Passes(trainee.model, weights, fitted.layout)) as passes,
        mock.patch.object(loops, "MAX_GRADIENT_NORM", math.inf),
    ):
        rest = syllabus.plan, Group("cpu"), Checkpoints(job.folder / "checkpoint"), lambda *_: None
        loop = loops.Loop(weights, passes, syllabus.objective, *rest)
        for batch in loop.unreferenced():
            loop.set_reference(batch, loop.measure(batch))
        if job.method == "dpo":  # at the reference, the loss is ln 2 whatever the model computes
            shake([weights.master], 0.02)
            weights.publish()
            request["moved"] = str(job.folder / "moved.safetensors")
            save_file({n: w.clone() for n, w in trained_weights(trainee).items()}, request["moved"])
        loss = next(loop.steps())
    gradient = dict(zip(trained_weights(trainee), weights.parts(weights.master.grad), strict=True))
    theirs = ask(request, SETTINGS)["losses"]
    return [loss], theirs, distance(gradient, load_file(request["gradient"]))


def whole_steps(job, ask):
    """The distance is between the two sides' changes to the adapter."""
    ours, theirs = job.folder / "ours", job.folder / "theirs"
    request = peer_request(job) | {"save": str(theirs)}
    result = medschool.tune(
        job.method, job.model, job.data, out=ours, progress=False, **job.options
    )
    losses = ask(request, SETTINGS)["losses"]
    start = {name.replace(".default", ""): w for name, w in load_file(request["start"]).items()}
    ends = (load_file(folder / "adapter_model.safetensors") for folder in (ours, theirs))
    changes = [{name: end[name] - start[name] for name in start} for end in ends]
    return [point.loss for point in result.training_curve], losses, distance(*changes)


def check(name, folder, ask):
    (case, from_zero), is_whole = CHECKS[name], name == "steps"
    job = Job(sides.SMALL_MODEL, case, 3 if is_whole else 1, "float32", folder, BATCH_SIZE)
    torch.manual_seed(0)
    ours, theirs, apart = whole_steps(job, ask) if is_whole else one_batch(job, from_zero, ask)
    loss_apart = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
    tolerance = UPDATE_TOLERANCE if is_whole else GRADIENT_TOLERANCE
    agrees = loss_apart < LOSS_TOLERANCE and apart < tolerance
    print(
        f"{name:14}loss {ours[-1]:.6f}, {job.peer:4} {theirs[-1]:.6f}, apart by {loss_apart:.1e};"
        f" {'update' if is_whole else 'gradient'} apart by {apart:.1e} of its length"
        + ("" if agrees else "  DIFFERENT"),
        flush=True,
    )
    return agrees


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", nargs="+", default=list(CHECKS), choices=list(CHECKS))
    names, agreed = parser.parse_args().checks, []
    with tuning_peers.serving() as ask:
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                agreed.append(check(name, Path(folder), ask))
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
