"""One scoring job, done by medschool, by lm-eval and by llama-server, each in a new process."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.exams import Exam

PEERS = Path(os.environ.get("PEERS", Path.home() / ".cache" / "medschool-peers"))
THREADS = os.environ.get("OMP_NUM_THREADS", str(os.cpu_count()))
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": THREADS}
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass(frozen=True)
class Job:
    model: str
    exam: Exam
    questions: int
    shots: int
    dtype: str
    chat: bool = False


@dataclass(frozen=True)
class Outcome:
    logprobs: list[list[float]]
    seconds: float
    """From the first question to the last answer, with the model loaded."""
    wall: float
    """The whole process, with imports and loading."""

    @property
    def rate(self):
        return len(self.logprobs) / self.seconds

    @property
    def choices(self):
        return [row.index(max(row)) for row in self.logprobs]


def json_output(command, stdin=None):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=ENVIRONMENT)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-4000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def medschool(job, *extra):
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "medschool", "exam", job.model, *job.exam.arguments]
        command += ["--prompt", "lm-eval", "--shots", str(job.shots), "--dtype", job.dtype]
        command += ["--limit", str(job.questions), "--device", "cpu", "--out", out, "--json"]
        result = json_output([*command, *(["--chat"] if job.chat else []), *extra])
        rows = map(json.loads, Path(out, "answers.jsonl").read_text().splitlines())
    logprobs = [list(row["logprobs"].values()) for row in sorted(rows, key=lambda r: r["index"])]
    return Outcome(logprobs, result["seconds"]["run"], time.perf_counter() - started)


def lm_eval(job, batch_size=1, server=None):
    """With the `url` and `key` of a `server`, lm-eval asks that and loads only the tokenizer."""
    started = time.perf_counter()
    request = {
        "model": job.model,
        "task": job.exam.task,
        "test": job.exam.test[: job.questions],
        "train": job.exam.train[:20],
        "shots": job.shots,
        "dtype": job.dtype,
        "chat": job.chat,
        "batch_size": batch_size,
        "server": server,
    }
    script = Path(__file__).with_name("lm_eval_side.py")
    result = json_output([PEERS / "venv/bin/python", script], json.dumps(request))
    return Outcome(result["logprobs"], result["seconds"], time.perf_counter() - started)


def llama_server(job, slots=1, flags=""):
    """MedQA only. One request a question gives the next token's top log-probabilities."""

    def shown(row):
        options = "".join(f"{letter}. {row[f'ending{n}']}\n" for n, letter in enumerate("ABCD"))
        return f"Question: {row['sent1']}\n{options}Answer:"

    shots = "".join(f"{shown(r)} {'ABCD'[r['label']]}\n\n" for r in job.exam.train[: job.shots])
    prompts = [shots + shown(row) for row in job.exam.test[: job.questions]]
    started = time.perf_counter()
    settings = f"-np {slots} -c {2560 * slots} {flags}"
    with serving(job.model, job.dtype, settings) as url, ThreadPoolExecutor(slots) as pool:

        def ask(prompt):
            body = {"prompt": prompt, "n_predict": 1, "n_probs": 20, "temperature": 0}
            top = post(f"{url}/completion", body)["completion_probabilities"][0]["top_logprobs"]
            found = {entry["token"]: entry["logprob"] for entry in top}
            return [found.get(f" {letter}", float("-inf")) for letter in "ABCD"]

        ask("A short request to warm the server up.")
        asking = time.perf_counter()
        logprobs = list(pool.map(ask, prompts))
        seconds = time.perf_counter() - asking
    return Outcome(logprobs, seconds, time.perf_counter() - started)


def post(url, body):
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with _OPENER.open(request) as reply:
        return json.load(reply)


@contextmanager
def serving(model, dtype, flags):
    """Runs llama-server, and yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [PEERS / "llama/bin/llama-server", "-m", _gguf(model, dtype), "--host", "127.0.0.1"]
    command += ["--port", str(port), "-t", THREADS]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, *flags.split()], **quiet) as server:
        try:
            for _ in range(1200):
                try:
                    _OPENER.open(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    if server.poll() is not None:
                        sys.exit(f"llama-server did not start with {flags!r}")
                    time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def _gguf(model, dtype):
    """The model in this dtype, converted on first use."""
    kind = {"bfloat16": "bf16", "float16": "f16", "float32": "f32"}[dtype]
    suffix = "" if kind == "bf16" else f"-{kind}"
    path = PEERS / "gguf" / f"{model.split('/')[-1]}{suffix}.gguf"
    if not path.exists():
        from huggingface_hub import snapshot_download

        folder = snapshot_download(model, allow_patterns=["*.json", "*.txt", "*.safetensors"])
        convert = [PEERS / "venv/bin/python", PEERS / "source/convert_hf_to_gguf.py", folder]
        subprocess.run([*convert, "--outtype", kind, "--outfile", path], check=True)
    return path
