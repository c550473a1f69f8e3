"""Runs that are killed, interrupted, diverge, or are spread over two processes."""

import json
import os
import socket
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

import medschool
from medschool import MedschoolError
from medschool.errors import Interrupted
from medschool.training.loop import Loop
from medschool.training.passes import Passes

CHECKS = 2  # the gradients that are taken at load


def weights(folder):
    (path,) = folder.glob("*.safetensors")
    return torch.cat([tensor.flatten().float() for _, tensor in sorted(load_file(path).items())])


def at_call(monkeypatch, owner, name, number, action):
    original, calls = getattr(owner, name), []

    def counted(self, *arguments):
        calls.append(1)
        if len(calls) == number:
            action(self)
        return original(self, *arguments)

    monkeypatch.setattr(owner, name, counted)


def raising(error):
    def action(_):
        raise error

    return action


@pytest.mark.parametrize(
    ("method", "dtype"),
    [("prompt", "float32"), ("lora", "bfloat16"), ("full", "bfloat16"), ("dpo", "float16")],
)
@pytest.mark.parametrize(
    ("owner", "name", "number", "error"),
    [
        (Passes, "learn", CHECKS + 5, SystemExit),
        (Passes, "learn", CHECKS + 5, KeyboardInterrupt),
        (Loop, "_evaluate", 2, KeyboardInterrupt),
    ],
)
def test_a_stopped_run_resumes_to_the_same_weights(
    method, dtype, owner, name, number, error, tune, pairs, monkeypatch
):
    options = {"steps": 10, "validation": 0.2, "evaluate_every": 2, "save_every": 3, "dtype": dtype}
    options |= {"batch_size": 16}  # large enough for two lanes
    monkeypatch.setattr("medschool.school.tune.graduation.before_and_after", lambda *_: [])
    whole = tune(method, pairs, out="whole", **options)
    at_call(monkeypatch, owner, name, number, raising(error))
    with pytest.raises(Interrupted if error is KeyboardInterrupt else error):
        tune(method, pairs, **options)
    with pytest.raises(medschool.InputError, match="has not finished"):
        medschool.exam(pairs.parent / "out", "sample", progress=False)
    resumed = tune(method, pairs, **options)
    assert torch.equal(weights(resumed.folder), weights(whole.folder))
    assert resumed.training_curve == whole.training_curve
    assert resumed.held_out_curve == whole.held_out_curve
    assert resumed.held_out == whole.held_out
    assert 0 < resumed.tokens.requested < whole.tokens.requested
    assert not (resumed.folder / "checkpoint").exists()


def command(method, model, data, out, *options):
    usual = ["--batch-size", "5", "--dtype", "float32", "--device", "cpu", "--json"]
    return ["-m", "medschool", "tune", method, model, data, "--out", out, *usual, *options]


def test_a_killed_command_resumes_to_the_same_weights(tune, answers, model_folder, tmp_path):
    out, options = tmp_path / "killed", ["--steps", "120", "--save-every", "1", "--validation", "0"]
    arguments = [sys.executable, *command("lora", model_folder, answers, out, *options)]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        while not (out / "checkpoint/latest.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not (out / "adapter_config.json").exists()
    resumed, whole = (tune("lora", answers, out=o, steps=120, batch_size=5) for o in (out, "whole"))
    assert torch.equal(weights(out), weights(whole.folder))
    assert resumed.tokens.requested < whole.tokens.requested


@pytest.mark.parametrize("validation", [0, 0.2])
@pytest.mark.parametrize("last_update", [False, True])
def test_a_nan_stops_the_run_and_the_last_good_weights_are_kept(
    validation, last_update, tune, answers, monkeypatch
):
    good, spoilt = {}, 8 if last_update else 6
    update = Loop._update

    def update_and_spoil(loop):
        update(loop)
        good[loop.step] = loop._weights.master.clone()
        if loop.step == spoilt:
            loop._weights.master.fill_(torch.nan)

    monkeypatch.setattr(Loop, "_update", update_and_spoil)
    with pytest.raises(MedschoolError, match=f"not a number after step {spoilt}") as caught:
        tune("lora", answers, steps=8, validation=validation, save_every=1, evaluate_every=1)
    result = caught.value.result
    assert (result.complete, result.kept_step) == (False, spoilt - 1)
    assert torch.equal(weights(result.folder).sort().values, good[spoilt - 1].sort().values)
    saved = load_file(result.folder / "checkpoint/latest.safetensors")
    assert torch.equal(saved["weights"], good[spoilt - 1])


def test_a_damaged_checkpoint_is_named(tune, answers, monkeypatch):
    at_call(monkeypatch, Passes, "learn", CHECKS + 3, raising(KeyboardInterrupt))
    with pytest.raises(Interrupted):
        tune("lora", answers)
    path = answers.parent / "out/checkpoint/latest.safetensors"
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(medschool.RefusedError, match="is damaged"):
        tune("lora", answers)


def test_two_processes_resume_and_reach_what_one_does(
    tune, pairs, model_folder, tmp_path, monkeypatch
):
    options = {"steps": 6, "batch_size": 5, "validation": 0.2, "learning_rate": 1e-3}
    alone = tune("dpo", pairs, out="alone", **options)
    at_call(monkeypatch, Passes, "learn", CHECKS + 3, raising(KeyboardInterrupt))
    with pytest.raises(Interrupted):
        tune("dpo", pairs, **options)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    launch += [
        "--num_processes",
        "2",
        "--main_process_ip",
        "127.0.0.1",
        "--main_process_port",
        port,
    ]
    flags = ["--steps", "6", "--validation", "0.2", "--learning-rate", "1e-3"]
    done = subprocess.run(
        [*launch, *command("dpo", model_folder, pairs, tmp_path / "out", *flags)],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert "2 processes" in result["environment"]["device"]
    assert "Resuming after step 2" in done.stderr
    assert result["held_out"]["after"] == pytest.approx(alone.held_out.after, rel=1e-3)
    assert result["loss"]["last"] == pytest.approx(alone.loss.last, rel=1e-3)
    torch.testing.assert_close(weights(tmp_path / "out"), weights(alone.folder), atol=1e-4, rtol=0)
