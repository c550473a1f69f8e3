"""The `speed` part of checking.py: the checker against a `transformers` pipeline, in float32."""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from random import Random
from statistics import median

import medschool
from benchmarks.exams import DATA
from medschool.data.sentences import sentences
from medschool.models.locate import find_files

LETTERS = 40
SENTENCES = 5
BATCH_SIZES = 1, 2, 4, 8, 16, 32, 64
SHORT_RUN = 64
"""Sentences."""


def labelled_cases():
    """Each file's name, and its rows."""
    own = sorted(Path(__file__).with_name("cases").glob("faithful_*.jsonl"))
    for path in (DATA.parent / "cases" / "faithful.jsonl", *own):
        lines = filter(str.strip, path.read_text("utf-8").split("\n"))
        yield path.name, list(map(json.loads, lines))


def letters(seed):
    """Five-sentence letters, joined from fair rewrites.

    They are fair, and no sentence comes twice: a wrong number is settled without the model, and a
    repeat is asked only once, and either would flatter the checker.
    """
    fair = [row for _, rows in labelled_cases() for row in rows if row["faithful"]]
    Random(seed).shuffle(fair)
    seen, joined = set(), []
    for row in fair:
        own = sentences(row["text"])
        if len(own) > SENTENCES or not seen.isdisjoint(own):
            continue
        seen.update(own)
        letter = next((one for one in joined if len(one[1]) + len(own) <= SENTENCES), None)
        if letter is None:
            joined.append(letter := ([], []))
        letter[0].append(row["source"])
        letter[1].extend(own)
    return [("\n".join(notes), "\n".join(own)) for notes, own in joined if len(own) == SENTENCES]


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def thrice(name, work, count):
    times = [seconds(work) for _ in range(3)]
    spread = f"{min(times):.2f} to {max(times):.2f}"
    print(f"  {name}: {median(times):.2f} s ({spread}), {count / median(times):.2f} letters/s")
    return median(times)


def pipeline_seconds(pairs, arguments):
    from transformers import pipeline

    folder = str(find_files(arguments.entailment, Path(), None).folder)
    classify = pipeline("text-classification", folder, dtype="float32", device=arguments.device)

    def run(inputs, size, by_length):
        if by_length:
            inputs = sorted(inputs, key=lambda one: len(classify.tokenizer(**one)["input_ids"]))
        classify(inputs, batch_size=size, top_k=None)

    inputs = [{"text": source, "text_pair": s} for source, text in pairs for s in sentences(text)]
    short, times = inputs[:SHORT_RUN], []
    run(short[:8], 8, False)
    for by_length in (False, True):
        sizes = [size for size in BATCH_SIZES if size <= len(short)]
        best = min(sizes, key=lambda size: seconds(partial(run, short, size, by_length)))
        name = f"Pipeline{', sorted by length' * by_length}, batches of {best}"
        times.append(thrice(name, partial(run, inputs, best, by_length), len(pairs)))
    return min(times)


def speed(arguments):
    import torch

    warm_up, *pairs = letters(arguments.seed)[: (arguments.sample or LETTERS) + 1]
    options = {"entailment": arguments.entailment, "device": arguments.device}
    check = partial(medschool.check, progress=False, **options)
    check([warm_up])
    print(f"Speed on {torch.get_num_threads()} threads, medians of three: {len(pairs)} letters")
    thrice("One letter, once loaded", partial(check, pairs[:1]), 1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "letters.jsonl")
        path.write_text("".join(json.dumps({"source": s, "text": t}) + "\n" for s, t in pairs))
        ours = thrice("The file, once loaded", partial(check, path), len(pairs))
        command = [sys.executable, "-m", "medschool", "check", path, "--json"]
        command += [f"--{name}={value}" for name, value in options.items()]
        whole = partial(subprocess.run, command, check=True, capture_output=True)
        thrice("The whole command", whole, len(pairs))
    print(f"  The checker is {pipeline_seconds(pairs, arguments) / ours:.2f}× as fast as the best")
