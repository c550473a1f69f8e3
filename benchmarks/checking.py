"""How often the checker is right, and how fast it is.

python -m benchmarks.checking [cases] [lines] [kqa] [mts] [speed] [--entailment MODEL] [--sample N]
"""

import argparse
import csv
import json
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import numpy as np
from scipy import stats

import medschool
from benchmarks.checking_speed import labelled_cases, speed
from benchmarks.exams import DATA
from medschool.clinic.write.note.reading.visits import read_files
from medschool.models.entailment import DEFAULT_ENTAILMENT
from medschool.report.numbers import percent, span
from medschool.stats.intervals import wilson

LABELS = "Entailment", "Neutral", "Contradiction"
DRAWS = 2000


def drawn(items, arguments):
    count = min(arguments.sample or len(items), len(items))
    return [items[n] for n in sorted(Random(arguments.seed).sample(range(len(items)), count))]


def checked(pairs, arguments):
    results = medschool.check(pairs, entailment=arguments.entailment, device=arguments.device)
    if failed := [result for result in results if result.error]:
        raise SystemExit(f"{len(failed)} rows were not checked: {failed[0].error}")
    return results


def rate(hits):
    if not hits:
        return "none"
    interval = span(wilson(sum(hits), len(hits)))
    return f"{sum(hits)} of {len(hits)}, {percent(sum(hits) / len(hits))} ({interval})"


def table(name):
    with (DATA / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def cases(arguments):
    caught_and_passed(labelled_cases(), arguments)


def lines(arguments):
    """Lines of a note, each against the whole transcript of its public visit."""
    files = [DATA / "aci_bench/train.csv"], sorted((DATA / "primock57/transcripts").iterdir())
    said = {visit.id: visit.text for some in files for visit in read_files(some)}
    sets = []
    for path in sorted(Path(__file__).with_name("cases").glob("note_lines_*.jsonl")):
        rows = map(json.loads, path.read_text("utf-8").splitlines())
        sets.append((path.name, [row | {"source": said[row["visit"]]} for row in rows]))
    caught_and_passed(sets, arguments)


def caught_and_passed(sets, arguments):
    """A row with no verdict is neither caught nor passed."""
    for name, every in sets:
        rows = drawn(every, arguments)
        results = checked([(row["source"], row["text"]) for row in rows], arguments)
        passed, caught = [], defaultdict(list)
        print(name)
        for row, result in zip(rows, results, strict=True):
            right = result.faithful is row["faithful"]
            (passed if row["faithful"] else caught[row.get("fault") or "other"]).append(right)
            if arguments.misses and not right:
                print(f"  wrong: {row['text']} {[claim.reason for claim in result.faults]}")
        print(f"  Errors caught: {rate([hit for hits in caught.values() for hit in hits])}")
        for fault, hits in sorted(caught.items()):
            print(f"    {fault}: {sum(hits)} of {len(hits)}")
        print(f"  Fair rewrites passed: {rate(passed)}")


def label(result):
    """The worst verdict. A statement in which no claim was found is not taken as entailed."""
    verdicts = {claim.verdict for claim in result.claims}
    if "contradicted" in verdicts:
        return "Contradiction"
    return "Entailment" if verdicts == {"supported"} else "Neutral"


def kqa(arguments):
    rows = drawn(table("kqa/NLI_medical_annotator.csv"), arguments)
    results = checked([(row["answer"], row["claim"]) for row in rows], arguments)
    pairs = [(row["majority_label"], label(r)) for row, r in zip(rows, results, strict=True)]
    print(f"K-QA, agreement with the majority: {rate([theirs == ours for theirs, ours in pairs])}")
    counts = Counter(pairs)
    print(f"  {'Physicians, checker':<20}" + "".join(f"{ours:>15}" for ours in LABELS))
    for theirs in LABELS:
        print(f"  {theirs:<20}" + "".join(f"{counts[theirs, ours]:>15}" for ours in LABELS))


def correlation(ours, theirs, dialogues, measure, seed):
    """A dialogue's summaries are alike, so the bootstrap draws whole dialogues."""

    def of(rows):
        varies = np.ptp(ours[rows]) and np.ptp(theirs[rows])
        return measure(ours[rows], theirs[rows]).statistic if varies else np.nan

    clusters = [np.flatnonzero(dialogues == name) for name in np.unique(dialogues)]
    if np.isnan(value := of(np.concatenate(clusters))):
        return "undefined, as one side is constant"
    picks = np.random.default_rng(seed).integers(len(clusters), size=(DRAWS, len(clusters)))
    draws = [of(np.concatenate([clusters[n] for n in pick])) for pick in picks]
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return f"{value:.2f} ({low:.2f} to {high:.2f})"


def mts(arguments):
    """The two files pair up by row. `--sample` counts dialogues, which have four summaries each."""
    summaries = table("mts_dialog/MTS-Dialog-Automatic-Summaries-ValidationSet.csv")
    scores = table("mts_dialog/MTS-Dialog-Manual-Scores4CorrelationStudy.csv")
    wanted = set(drawn(sorted({row["ID"] for row in summaries}), arguments))
    rows = [a | b for a, b in zip(summaries, scores, strict=True) if a["ID"] in wanted]
    results = checked([(row["Dialogue"], row["Automatic Summary"]) for row in rows], arguments)
    kept = [(row, r.claims) for row, r in zip(rows, results, strict=True) if r.claims]
    print(
        f"MTS-Dialog: {len(kept)} summaries of {len(wanted)} dialogues; "
        f"{len(rows) - len(kept)} more had no claim, and are left out"
    )
    dialogues = np.array([row["ID"] for row, _ in kept])
    for name, score in (
        ("Share supported", lambda claim: claim.verdict == "supported"),
        ("Mean support", lambda claim: claim.support),
    ):
        ours = np.array([np.mean(list(map(score, claims))) for _, claims in kept])
        for column in ("FactualPrecision", "HallucinationRate"):
            theirs = np.array([float(row[column]) for row, _ in kept])
            pearson, spearman = (
                correlation(ours, theirs, dialogues, measure, arguments.seed)
                for measure in (stats.pearsonr, stats.spearmanr)
            )
            print(f"  {name} with {column}: Pearson {pearson}, Spearman {spearman}")


def main():
    parts = {part.__name__: part for part in (cases, lines, kqa, mts, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(parts)}; by default, all")
    parser.add_argument("--entailment", default=DEFAULT_ENTAILMENT)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--sample", type=int, help="random rows, dialogues or letters")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="print the cases that it got wrong")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    print(f"{arguments.entailment} on {arguments.device}. Intervals are 95%.")
    for name in arguments.parts or parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
