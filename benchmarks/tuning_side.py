"""Runs inside the peers' environment: PEFT's prompt tuning and TRL's trainers on given token ids.

Reads a request as JSON on stdin, and prints the losses and the time as the last line. With
--serve it answers a request a line, each in a forked process, so that imports are paid for once.
"""

import ctypes
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout

import peft
import torch
import transformers
from safetensors.torch import load_file, save_file

IGNORED = -100


def load_model(request, settings):
    adapted = request["start"] is not None
    model = transformers.AutoModelForCausalLM.from_pretrained(
        request["model"],
        dtype=request["dtype"] if adapted else "float32",
        attn_implementation=settings["attention"],
    )
    if not adapted:
        return model
    if request["method"] == "prompt":
        config = peft.PromptTuningConfig(
            task_type="CAUSAL_LM", num_virtual_tokens=request["soft_tokens"]
        )
    else:
        config = peft.LoraConfig(
            task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear"
        )
    model = peft.get_peft_model(model, config, autocast_adapter_dtype=settings["float32_adapter"])
    set_weights(model, request["start"])
    return model


def set_weights(model, path):
    assert not model.load_state_dict(load_file(path), strict=False).unexpected_keys


def trained(model):
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def optimizers(model, request):
    optimizer = torch.optim.AdamW(trained(model).values(), lr=1.0, weight_decay=0, fused=True)
    rates = [*request["rates"], 0]
    return optimizer, torch.optim.lr_scheduler.LambdaLR(optimizer, rates.__getitem__)


def by_length(batch):
    """So that a micro-batch has little padding. The step's loss stays the same."""
    return sorted(batch, key=lambda rows: max(len(r["prompt"]) + len(r["reply"]) for r in rows))


def labelled(row):
    labels = [IGNORED] * len(row["prompt"]) + row["reply"]
    return {"input_ids": row["prompt"] + row["reply"], "labels": labels}


def keep_gradient(model, request):
    if path := request.get("gradient"):
        save_file({name: weight.grad for name, weight in trained(model).items()}, path)


def prompt_loss(model, rows, targets, settings):
    """Padding is on the right, where no real token can see it, so no mask is needed."""
    rows, multiple = [labelled(row) for row in rows], settings["pad_to"] or 1
    width = -(-max(len(row["labels"]) for row in rows) // multiple) * multiple
    ids, labels = (
        torch.tensor([row[name] + [padding] * (width - len(row[name])) for row in rows])
        for name, padding in (("input_ids", 0), ("labels", IGNORED))
    )
    common = {"input_ids": ids, "use_cache": False, "num_items_in_batch": targets}
    if not settings["targets_only"]:
        return model(labels=labels, **common).loss
    first = int((labels != IGNORED).any(0).nonzero()[0])
    logits = model(logits_to_keep=width - first + 1, **common).logits[:, :-1]
    return (
        torch.nn.functional.cross_entropy(
            logits.flatten(0, 1).float(), labels[:, first:].flatten(), reduction="sum"
        )
        / targets
    )


def with_peft(model, request, settings):
    """The plain loop of PEFT's own guide, with accumulation."""
    optimizer, scheduler = optimizers(model.train(), request)
    if settings["checkpointing"]:
        model.base_model.gradient_checkpointing_enable()
    size, losses, started = settings["micro_batch"], [], time.perf_counter()
    for batch in request["batches"]:
        rows = [row for (row,) in by_length(batch)]
        targets = sum(len(row["reply"]) for row in rows)
        losses.append(0)
        for first in range(0, len(rows), size):
            with torch.autocast("cpu", enabled=settings["autocast"]):
                loss = prompt_loss(model, rows[first : first + size], targets, settings)
            loss.backward()
            losses[-1] += loss.item()
        if request["max_norm"]:
            torch.nn.utils.clip_grad_norm_(trained(model).values(), request["max_norm"])
        keep_gradient(model, request)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
    return losses, time.perf_counter() - started


def with_trl(model, request, settings, folder):
    import trl
    from datasets import Dataset

    spans = []

    class Clock(transformers.TrainerCallback):
        """Setting the trainer up is left out, in its favour."""

        def on_train_begin(self, *_, **__):
            self.started = time.perf_counter()

        def on_pre_optimizer_step(self, *_, **__):
            keep_gradient(model, request)

        def on_train_end(self, *_, **__):
            spans.append(time.perf_counter() - self.started)

    class TokenisedDPO(trl.DPOTrainer):
        def _prepare_dataset(self, dataset, *_):
            return dataset

        def _precompute_ref_logps(self, *arguments):
            started = time.perf_counter()
            dataset = super()._precompute_ref_logps(*arguments)
            spans.append(time.perf_counter() - started)
            return dataset

    if settings["targets_only"]:
        # Not one of TRL's settings: it skips the head on other positions only where Triton runs.
        trl.trainer.utils._use_triton = lambda device: True
    examples = [rows for batch in request["batches"] for rows in by_length(batch)]
    common = {
        "output_dir": folder,
        "use_cpu": True,
        "bf16": settings["autocast"],
        "max_steps": len(request["batches"]),
        "per_device_train_batch_size": settings["micro_batch"],
        "gradient_accumulation_steps": len(request["batches"][0]) // settings["micro_batch"],
        "train_sampling_strategy": "sequential",
        "activation_checkpointing": settings["checkpointing"],
        "pad_to_multiple_of": settings["pad_to"],
        "max_grad_norm": request["max_norm"],
        "max_length": None,
        "logging_steps": 1,
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
        "dataloader_pin_memory": False,
    }
    if request["method"] == "dpo":
        kind = TokenisedDPO
        config = trl.DPOConfig(
            beta=0.1,
            precompute_ref_log_probs=settings["reference_batch"] is not None,
            precompute_ref_batch_size=settings["reference_batch"],
            **common,
        )
        rows = [
            {
                "prompt_ids": good["prompt"],
                "chosen_ids": good["reply"],
                "rejected_ids": bad["reply"],
            }
            for good, bad in examples
        ]
    else:
        kind = trl.SFTTrainer
        config = trl.SFTConfig(padding_free=settings["padding_free"], **common)
        rows = [labelled(row) for (row,) in examples]
    trainer = kind(
        model,
        args=config,
        train_dataset=Dataset.from_list(rows),
        callbacks=[Clock()],
        optimizers=optimizers(model, request),
    )
    if path := request.get("moved"):  # TRL has taken its reference by now
        set_weights(model, path)
    trainer.train()
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry], sum(spans)


def answer(request):
    settings = request["settings"]
    settings["autocast"] &= request["dtype"] == "bfloat16"
    if threshold := settings["keep_freed_mb"] << 20:
        # As MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_ would: fewer page faults.
        ctypes.CDLL(None).mallopt(-3, threshold)
        ctypes.CDLL(None).mallopt(-1, 2**31 - 1)
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        model = load_model(request, settings)
        if request["method"] == "prompt":
            losses, seconds = with_peft(model, request, settings)
        else:
            losses, seconds = with_trl(model, request, settings, folder)
        if request.get("save"):
            model.save_pretrained(request["save"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return json.dumps({"losses": losses, "seconds": seconds, "peak": peak})


def serve():
    from transformers import LlamaForCausalLM  # noqa: F401 - loaded once, before the forks
    from trl import DPOTrainer, SFTTrainer  # noqa: F401 - likewise

    for line in sys.stdin:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            print(pool.submit(answer, json.loads(line)).result(), flush=True)


if __name__ == "__main__":
    if "--serve" in sys.argv:
        serve()
    else:
        print(answer(json.load(sys.stdin)))
