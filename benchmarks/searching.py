"""How often search finds the right document, how often it rightly finds none, and how fast it is.

python -m benchmarks.searching [QUERIES.jsonl ...] [--library PATH] [--passages N]

A row has `query` and `files`: those that answer it, or none if the library does not.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import time
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.checking import rate
from benchmarks.exams import DATA
from medschool.reasoning.library import open_library
from medschool.reasoning.library.contents import Contents
from medschool.reasoning.library.files import File
from medschool.reasoning.library.ranking import Ranker
from medschool.reasoning.library.synonyms import glossed
from medschool.runs.progress import Reporter
from medschool.stats.paired import mcnemar, tango

TOP = 5


class Remembering:
    """`search` and `relevant` have most of their shortlists in common."""

    def __init__(self, reranker):
        self.revision, self._reranker, self._known = reranker.revision, reranker, {}

    def scores(self, question, passages):
        known = self._known.setdefault(question, {})
        new = [passage for passage in passages if passage not in known]
        known.update(zip(new, self._reranker.scores(question, new), strict=True))
        return [known[passage] for passage in passages]


def rankings(library, query):
    """The files of each way to rank, best first."""
    ranker, [vector] = library.ranker, library.helpers.embedder.embed([query])
    entries, words = ranker.contents.entries, ranker.contents.words.scores(query)
    longer = glossed(query, ranker.contents.words.has)
    both = ranker.shortlist(longer, library.helpers.embedder.embed([longer])[0], TOP, True)
    found = {
        "BM25 alone": [entries[row] for row in np.argsort(-words, kind="stable") if words[row]],
        "Embeddings alone": [entries[row] for row in ranker.nearest.ranked(vector)],
        "Both, with glosses": both,
        "Both, reranked": library.search(query, TOP, one_per_file=True),
    }
    return {way: list(dict.fromkeys(one.file for one in some)) for way, some in found.items()}


def quality(library, rows):
    library.helpers = library.helpers._replace(reranker=Remembering(library.helpers.reranker))
    first, five, judged = defaultdict(list), defaultdict(list), defaultdict(list)
    for row in rows:
        right, hits = set(row["files"]), asyncio.run(library.relevant(row["query"], TOP))
        if not right:
            judged["Empty, for a question that the library does not answer"].append(not hits)
            continue
        judged["Not empty, for a question that it answers"].append(bool(hits))
        judged["With a passage of a right file"].append(any(hit.file in right for hit in hits))
        for way, files in rankings(library, row["query"]).items():
            first[way].append(files[:1] != [] and files[0] in right)
            five[way].append(not right.isdisjoint(files[:TOP]))
    if five:
        print("| Ranking | A right file first | In the first five |\n| --- | --- | --- |")
        for way in five:
            print(f"| {way} | {rate(first[way])} | {rate(five[way])} |")
        pairs = list(zip(five["BM25 alone"], five["Both, reranked"], strict=True))
        gained, lost = pairs.count((False, True)), pairs.count((True, False))
        low, high = tango(gained, lost, len(pairs))
        print(
            f"\nAgainst BM25 alone, in the first five: {gained} gained and {lost} lost "
            f"({100 * low:+.1f} to {100 * high:+.1f} points, p = {mcnemar(gained, lost):.2g})"
        )
    print("\n| `relevant` is | |\n| --- | --- |")
    for name, outcomes in judged.items():
        print(f"| {name} | {rate(outcomes)} |")


def timed(name, work, items):
    wall, cpu = [], time.process_time()
    for item in items:
        start = time.perf_counter()
        work(item)
        wall.append(1000 * (time.perf_counter() - start))
    cpu = 1000 * (time.process_time() - cpu) / len(items)
    print(f"{name}: median {np.median(wall):,.0f} ms, most {max(wall):,.0f}, mean CPU {cpu:,.0f}")


def speed(library, queries, passages):
    """The library's texts over and over, with random vectors, which cost as much to search."""
    embed, entries = library.helpers.embedder.embed, library.ranker.contents.entries
    files = {
        str(number): File("", entry.title, "", [[entry.heading, entry.place, entry.text]], [])
        for number, entry in enumerate(islice(cycle(entries), passages))
    }
    vectors = np.random.default_rng(0).standard_normal((passages, embed([""]).size), np.float32)
    ranker = Ranker(Contents(files), vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    library.search("warm up")
    timed(
        f"Before reranking, with the query's embedding, {passages:,} passages (random vectors)",
        lambda query: ranker.shortlist(query, embed([query])[0], TOP, True),
        queries,
    )
    timed(f"A whole search, {len(library):,} passages", library.search, queries[:8])
    timed("Looking for changes", lambda _: library.refresh(), range(5))
    timed(
        "Embedding 100 passages",
        embed,
        [[e.indexed for e in entries[:: len(entries) // 100 or 1][:100]]],
    )
    command = [sys.executable, "-m", "medschool", "search", str(library.path), queries[0]]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    print(f"One command on the unchanged library: {time.perf_counter() - start:.1f} s\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    seen = sorted((Path(__file__).parent / "cases").glob("search*_seen.jsonl"))
    parser.add_argument("queries", nargs="*", type=Path, default=seen)
    parser.add_argument("--library", default=DATA / "medquad")
    parser.add_argument("--passages", type=int, default=50_000, help="0 leaves the timings out")
    arguments = parser.parse_args()
    rows = [
        json.loads(line) for path in arguments.queries for line in path.read_text().splitlines()
    ]
    library = open_library(arguments.library, reporter=Reporter(True))
    if arguments.passages:
        speed(library, [row["query"] for row in rows], arguments.passages)
    quality(library, rows)


if __name__ == "__main__":
    main()
