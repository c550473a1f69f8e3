"""`serve` beside llama-server, under load, and as lm-eval sees it."""

import argparse
import json
import random
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

import numpy as np
import psutil
from transformers import AutoTokenizer

from benchmarks import exams, serving_sides, sides
from benchmarks.serving_sides import CHAT

CLIENTS = 16
SYSTEM_TOKENS = 1000
REPLY_TOKENS = 64
TOLERANCE = 1e-3
# llama-server's slots and flags. It gets its best figure from any of them.
# Fewer slots, a unified cache and bfloat16 are slower.
LLAMA_MANY = [(16, "-fa on -no-kvu"), (16, "-fa off -no-kvu")]
LLAMA_ONE = [(1, "-fa on"), (1, "-fa off")]
MOST_ROUNDS = 5


class Texts:
    """System prompts of one length with no common beginning, and questions, all from MedQA."""

    def __init__(self, model):
        self._tokenizer = AutoTokenizer.from_pretrained(model)
        self._stems = [row["sent1"] for row in exams.medqa().test]
        self._systems = list(map(self._system, range(1 + MOST_ROUNDS)))

    def _system(self, number):
        text = f"{number}. " + "\n".join(self._stems[100 + 12 * number : 120 + 12 * number])
        tokens = self._tokenizer.encode(text, add_special_tokens=False)[:SYSTEM_TOKENS]
        assert len(tokens) == SYSTEM_TOKENS
        return self._tokenizer.decode(tokens)

    def chat(self, system, question):
        words = self._stems[question % len(self._stems)].split()
        return [
            {"role": "system", "content": self._systems[system]},
            {"role": "user", "content": f"{question}. " + " ".join(words[-25:])},
        ]


def many_clients(server, texts, rounds):
    """A first wave is not timed: llama-server reads the system prompt once in every slot."""

    def wave(number, tokens):
        chats = [texts.chat(0, CLIENTS * number + client) for client in range(CLIENTS)]
        with ThreadPoolExecutor(CLIENTS) as pool:
            started = time.perf_counter()
            list(pool.map(lambda chat: server.stream(chat, tokens), chats))
        return time.perf_counter() - started

    warm_up = wave(0, 4)
    rates = [CLIENTS * REPLY_TOKENS / wave(1 + n, REPLY_TOKENS) for n in range(rounds)]
    return {"16 clients, tokens a second": rates, "their warm-up, ms": [1000 * warm_up]}


def one_client(server, texts, rounds):
    server.whole(texts.chat(0, 99), 4)
    unseen = [server.stream(texts.chat(1 + n, 50), 4) for n in range(rounds)]
    known = [server.stream(texts.chat(rounds, 51 + n), REPLY_TOKENS) for n in range(rounds)]
    return {
        "first token, new system prompt, ms": [1000 * one.first for one in unseen],
        "first token, known system prompt, ms": [1000 * one.first for one in known],
        "one client, tokens a second": [(REPLY_TOKENS - 1) / one.rest for one in known],
    }


def speed(arguments, texts):
    model, rounds, theirs = arguments.model, arguments.rounds, defaultdict(list)

    def shown(name, found):
        for measure, values in found.items():
            spread = f"({min(values):.0f} to {max(values):.0f})"
            print(f"{name}: {measure}: {median(values):.0f} {spread}", flush=True)
        return {measure: median(values) for measure, values in found.items()}

    with serving_sides.medschool(model, arguments.dtype) as server:
        found = many_clients(server, texts, rounds) | one_client(server, texts, rounds)
    ours = shown("medschool", found)
    for work, settings in ((one_client, LLAMA_ONE), (many_clients, LLAMA_MANY)):
        for slots, flags in settings:
            with serving_sides.llama_server(model, arguments.llama, slots, flags) as server:
                found = work(server, texts, rounds)
            for measure, value in shown(f"llama-server -np {slots} {flags}", found).items():
                theirs[measure].append(value)
    for measure, values in theirs.items():
        best = min(values) if measure.endswith("ms") else max(values)
        print(f"{measure}: medschool's is {ours[measure] / best:.2f}x llama-server's best")


def mixed_request(server, texts, draw):
    """Its kind, once it has had the status that it should."""
    number = draw.randrange(10**6)
    chat = {"messages": texts.chat(draw.randrange(3), number), "max_tokens": draw.randint(4, 48)}
    schema = {"type": "object", "properties": {f"urgent{number}": {"type": "boolean"}}}
    text = {"prompt": chat["messages"][1]["content"], "max_tokens": 1}
    endless = chat | {"max_tokens": 4000, "ignore_eos": True}
    kinds = {
        "whole": (chat, 200),
        "streamed": (chat | {"stream": True}, 200),
        "sampled": (chat | {"n": 3, "temperature": 1, "logprobs": True, "top_logprobs": 5}, 200),
        "schema": (
            chat | {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}},
            200,
        ),
        "echo": (text | {"echo": True, "logprobs": 1}, 200),
        "hang-up": (endless, None),
        "streamed hang-up": (endless | {"stream": True}, None),
        "unsupported": (chat | {"presence_penalty": 1}, 400),
        "too long": (text | {"prompt": f"{number} " * 9000}, 400),
        "oversized": (text | {"prompt": "a" * (17 << 20)}, 413),
    }
    kind = draw.choice(list(kinds))
    body, status = kinds[kind]
    with closing(
        server.open(CHAT if "messages" in body else "/v1/completions", body)
    ) as connection:
        if status is None:
            time.sleep(draw.uniform(0, 2))
            return kind
        response = connection.getresponse()
        said = response.read()
    assert response.status == status, (kind, response.status, said[:300])
    assert not body.get("stream") or said.endswith(b"[DONE]\n\n"), said[-300:]
    return kind


def load(arguments, texts):
    seconds, started, done = 60 * arguments.minutes, time.monotonic(), []

    def client(number):
        draw = random.Random(number)
        while time.monotonic() - started < seconds:
            done.append(mixed_request(server, texts, draw))

    with (
        serving_sides.medschool(arguments.model, arguments.dtype) as server,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        process, started = psutil.Process(server.pid), time.monotonic()
        clients = [pool.submit(client, number) for number in range(CLIENTS)]
        print("seconds  requests  memory, MB  threads")
        for step in range(21):
            time.sleep(max(0, started + step * seconds / 20 - time.monotonic()))
            memory, threads = process.memory_info().rss / 1e6, process.num_threads()
            print(f"{step * seconds / 20:7.0f}{len(done):10}{memory:12.0f}{threads:9}", flush=True)
        for one in clients:
            one.result()
        # It first reads ahead for the next turn of the last chats.
        waited = next((n for n in range(1, 120) if process.cpu_percent(1) < 2), None)
        print(f"It is idle within {waited} s." if waited else "It does not become idle.")
    print(json.dumps(Counter(done), sort_keys=True))


def lm_eval(arguments, _):
    job = sides.Job(arguments.model, exams.medqa(), arguments.questions, 0, "float32")
    with serving_sides.medschool(job.model, job.dtype) as server:
        theirs = sides.lm_eval(job, 4, {"url": f"{server.url}/v1/completions", "key": server.key})
    ours = sides.medschool(job)
    gap = np.abs(np.array(theirs.logprobs) - ours.logprobs).max()
    same = np.equal(theirs.choices, ours.choices).sum()
    print(f"{job.questions} questions: largest difference {gap:.1e}, the same choice in {same}")
    print(f"local-completions {theirs.rate:.1f} questions a second, exam {ours.rate:.1f}")
    sys.exit(int(gap > TOLERANCE))


def main():
    parts = {"speed": speed, "load": load, "lm-eval": lm_eval}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="speed", choices=parts)
    parser.add_argument("--model", default=sides.SMALL_MODEL)
    parser.add_argument("--dtype", default="auto", help="but lm-eval uses float32")
    parser.add_argument("--llama", default="float16", help="llama-server's dtype")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, MOST_ROUNDS + 1))
    parser.add_argument("--minutes", type=float, default=10, help="of load")
    parser.add_argument("--questions", type=int, default=50, help="of lm-eval")
    arguments = parser.parse_args()
    parts[arguments.part](arguments, Texts(arguments.model))


if __name__ == "__main__":
    main()
