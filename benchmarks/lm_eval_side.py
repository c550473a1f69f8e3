"""Runs inside the peers' environment: lm-eval's own task and prompts on local rows.

Reads one job as JSON on stdin, and prints option log-probabilities and timings as the last line.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import lm_eval
from lm_eval.models.huggingface import HFLM
from lm_eval.models.openai_completions import LocalCompletionsAPI
from lm_eval.tasks import TaskManager

STOCK_TASKS = {
    "medqa": "medqa/medqa.yaml",
    "medmcqa": "medmcqa/medmcqa.yaml",
    "pubmedqa": "pubmedqa/pubmedqa.yaml",
    "mmlu": "mmlu/default/mmlu_professional_medicine.yaml",
}


class Timed:
    """Only the model's work is timed: building prompts and metrics is left out, in its favour."""

    def loglikelihood(self, requests, disable_tqdm=False):
        started = time.perf_counter()
        answers = super().loglikelihood(requests, disable_tqdm=True)
        self.seconds = time.perf_counter() - started
        return answers


class Local(Timed, HFLM):
    pass


class Served(Timed, LocalCompletionsAPI):
    pass


def open_model(job):
    shared = {"pretrained": job["model"], "batch_size": job["batch_size"]}
    if not job["server"]:
        return Local(dtype=job["dtype"], device="cpu", **shared)
    os.environ["OPENAI_API_KEY"] = job["server"]["key"]
    return Served(base_url=job["server"]["url"], **shared)


def main():
    job = json.load(sys.stdin)
    started = time.perf_counter()
    model = open_model(job)
    load = time.perf_counter() - started
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for split in ("test", "train"):
            (folder / f"{split}.json").write_text("\n".join(map(json.dumps, job[split])))
        task = {
            "include": str(Path(lm_eval.__file__).parent / "tasks" / STOCK_TASKS[job["task"]]),
            "task": "local",
            "dataset_path": "json",
            "dataset_name": None,
            "dataset_kwargs": {
                "data_files": {split: f"{folder}/{split}.json" for split in ("test", "train")},
                "cache_dir": f"{folder}/cache",
            },
            "test_split": "test",
            "validation_split": None,
            "training_split": "train",
            "fewshot_split": "train",
            "fewshot_config": {"sampler": "first_n"},
        }
        (folder / "local.yaml").write_text(json.dumps(task))
        results = lm_eval.simple_evaluate(
            model,
            tasks=["local"],
            num_fewshot=job["shots"],
            task_manager=TaskManager(include_path=name, include_defaults=False),
            apply_chat_template=job["chat"],
            bootstrap_iters=0,
        )
    samples = sorted(results["samples"]["local"], key=lambda sample: sample["doc_id"])
    logprobs = [[option[0] for option in sample["filtered_resps"]] for sample in samples]
    print(json.dumps({"logprobs": logprobs, "seconds": model.seconds, "load": load}))


if __name__ == "__main__":
    main()
