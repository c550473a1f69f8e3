"""One sampling job, done by medschool and by llama-server, with the same prompts and tokens."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks import exams, sides
from medschool.data.sources import load_datasets
from medschool.data.worked import worked_examples
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.reading import own_text
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.templates import DEFAULT
from medschool.reasoning.wording import read_wording

MEDQA = exams.DATA / "medqa/us_4_options/phrases_no_exclude_test.jsonl"
# The replies of each stage.
STAGES = {"cot": (1,), "self-consistency": (11,), "ensemble-refinement": (11, 33)}


@dataclass(frozen=True)
class Job:
    model: str
    strategy: str
    tokens: int
    questions: int


@dataclass(frozen=True)
class Outcome:
    generated: int
    seconds: float
    """From the first question to the last answer, with the model loaded."""
    wall: float


def medschool(job):
    """The whole command, which also reads each reply and asks the unfinished for their answer."""
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "medschool", "exam", job.model, MEDQA, "--shots", "5"]
        command += ["--strategy", job.strategy, "--limit", str(job.questions), "--out", out]
        command += ["--min-tokens", str(job.tokens), "--max-tokens", str(job.tokens)]
        result = sides.json_output([*command, "--dtype", "bfloat16", "--device", "cpu", "--json"])
    seconds = result["seconds"]["run"]
    return Outcome(result["tokens"]["generated"], seconds, time.perf_counter() - started)


def llama_server(job, slots, flags, primed=False):
    """A prompt's samples are one request, so that `-kvu` stores the prompt once.

    `primed` first gives all slots one copy of the exemplars, in the same way.
    """
    (dataset,) = load_datasets([MEDQA])
    wording, stages = read_wording(), STAGES[job.strategy]
    steps = StepPrompter(Prompter(DEFAULT, DEFAULT, worked_examples(dataset), True), wording)
    at_once = -(-slots // max(stages))
    context = slots * (job.tokens + 64) + at_once * (2300 + 12 * job.tokens * (len(stages) - 1))
    generated = []

    def sample(messages, count, tokens=job.tokens):
        texts = []
        while len(texts) < count:
            body = {"messages": [message._asdict() for message in messages], "seed": len(texts)}
            body |= {"n": min(slots, count - len(texts)), "max_tokens": tokens, "ignore_eos": True}
            if job.strategy == "cot":
                body |= {"temperature": 0, "top_k": 1, "samplers": ["top_k"]}
            else:
                body |= {"temperature": 0.7, "samplers": ["temperature"]}
            choices = sides.post(f"{url}/v1/chat/completions", body)["choices"]
            assert {choice["finish_reason"] for choice in choices} == {"length"}
            texts += [choice["message"]["content"] for choice in choices]
        return texts

    def ask(question):
        extra = ""
        for count in stages:
            texts = sample(steps.prompt(question, extra).messages, count)
            generated.append(len(texts) * job.tokens)
            texts = [own_text(text, question).strip() for text in texts]
            shown = (
                wording("refinement.attempt", number=n, text=t) for n, t in enumerate(texts, 1)
            )
            extra = wording("refinement.choice", attempts="\n\n".join(shown))

    started = time.perf_counter()
    with (
        sides.serving(job.model, "bfloat16", f"-np {slots} -c {context} {flags}") as url,
        ThreadPoolExecutor(at_once) as pool,
    ):
        sample(steps.free("A short request to warm the server up.").messages, 1, 4)
        asking = time.perf_counter()
        if primed:
            sample(steps.prompt(dataset.questions[-1]).messages, slots, 1)
        list(pool.map(ask, dataset.questions[: job.questions]))
        seconds = time.perf_counter() - asking
    return Outcome(sum(generated), seconds, time.perf_counter() - started)
