"""Does round-trip self-training make a writer more faithful? On E2E's dev set, split by input.

    python -m benchmarks.describing DATA OUT [--rounds N] [--seed N]

The baseline is the writer before any round, at its best held-out loss. Both write one greedy text
for each test input, with no check and no fallback, and `e2e_slots.py` counts their errors. A run
that stopped resumes in OUT, where the texts are kept to be read.
"""

import argparse
import csv
import json
import random
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from benchmarks.e2e_slots import SlotMatcher, level
from medschool.clinic.write.describe.facts import Fact, Facts
from medschool.clinic.write.describe.learning.job import learn
from medschool.clinic.write.describe.learning.recombining import recombined
from medschool.clinic.write.describe.learning.results import Learned, writer_after
from medschool.clinic.write.describe.roundtrip import RoundTrip
from medschool.models.locate import locate
from medschool.models.opening import OpenModels, Resources, Wanted
from medschool.report.numbers import p_value, percent, points, points_span, span
from medschool.runs.loop import run_sync, together
from medschool.stats.intervals import wilson
from medschool.stats.paired import mcnemar, tango

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LABELLED, UNLABELLED = 250, 2000
# Some inputs have no text that may be used.
_SPARE = 20

Row = dict[str, str]


def facts_of(mr: str) -> Facts:
    return tuple(Fact(*pair) for pair in re.findall(r"(\w[\w ]*)\[(.*?)\]", mr))


def references(data: Path) -> list[Row]:
    with (data / "e2e/cleaned/devel-fixed.no-ol.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def split(rows: list[Row], seed: int) -> tuple[list[Row], list[Facts], list[Facts]]:
    """Labelled rows, unlabelled inputs and test inputs. No input is in two of them.

    Cleaning changed some rows' inputs to fit their texts, so both forms are kept apart.
    """
    generator = random.Random(seed)
    rows = generator.sample(rows, len(rows))
    inputs = sorted({row["orig_mr"] for row in rows})
    generator.shuffle(inputs)
    test, rest = inputs[LABELLED + _SPARE :], inputs[: LABELLED + _SPARE]
    tested = {frozenset(facts_of(mr)) for mr in test}
    usable = {
        row["orig_mr"]: row
        for row in rows
        if frozenset(facts := facts_of(row["mr"])) not in tested and len(dict(facts)) == len(facts)
    }
    labelled = [usable[mr] for mr in rest if mr in usable][:LABELLED]
    invented = recombined([facts_of(row["mr"]) for row in labelled], seed)
    unlabelled = islice((facts for facts in invented if frozenset(facts) not in tested), UNLABELLED)
    return labelled, list(unlabelled), list(map(facts_of, test))


def matcher_for(rows: Sequence[Row]) -> SlotMatcher:
    facts = (fact for row in rows for fact in facts_of(row["mr"]))
    return SlotMatcher(value for name, value in facts if name in ("name", "near"))


def validation(rows: Sequence[Row], test: Sequence[Facts]) -> dict[str, list[bool]]:
    """Whether the matcher is right, on people's texts for the test inputs.

    Its patterns were written from the other inputs' texts. Where cleaning left a row's input as it
    was, a person and the cleaning script agree on it. Those rows' facts are then changed.
    """
    matcher, generator, tested = matcher_for(rows), random.Random(0), set(test)
    rows = [row for row in rows if facts_of(row["orig_mr"]) in tested]
    known = sorted({fact for facts in test for fact in facts})
    right: dict[str, list[bool]] = {
        "passes a cleaned reference": [],
        "passes one that needed no cleaning": [],
    }
    for row in rows:
        facts, text = facts_of(row["mr"]), row["ref"]
        passes = not matcher.errors(facts, text)
        right["passes a cleaned reference"].append(passes)
        if row["fixed"] == "1":
            continue
        right["passes one that needed no cleaning"].append(passes)
        if not passes:
            continue
        gone = generator.choice(facts)
        rest = [fact for fact in facts if fact != gone]
        other = [f for f in known if f.name == gone.name and level(f.value) != level(gone.value)]
        absent = [fact for fact in known if fact.name not in dict(facts)]
        changed = {
            "added": rest,
            "wrong": other and [*rest, generator.choice(other)],
            "missing": absent and [*facts, generator.choice(absent)],
        }
        for kind, given in changed.items():
            if given:
                right.setdefault(f"finds a fact {kind}", []).append(
                    bool(matcher.errors(given, text))
                )
    return right


def first_drafts(learned: Learned, rounds: int, inputs: Sequence[Facts], out: Path) -> list[str]:
    path = out / f"texts-{rounds}.json"
    if not path.exists():
        wanted = Wanted(locate(learned.folder / writer_after(rounds)).spec, False, "float32")
        with OpenModels([wanted], Resources("cpu", None, 1, 0)) as models:
            trip = RoundTrip(models[0], models[0], learned.names, learned.longest)
            replies = run_sync(together(*(trip.write(facts, 0, 0) for facts in inputs)))
        path.write_text(json.dumps([reply.text.strip() for reply in replies], indent=0))
    return list(json.loads(path.read_text()))


def share(flags: Sequence[object]) -> str:
    count, total = sum(map(bool, flags)), len(flags)
    return f"{count} of {total}, {percent(count / total)} ({span(wilson(count, total))})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1, help="of the split and the training")
    given = parser.parse_args()
    rows = references(given.data)
    labelled, unlabelled, test = split(rows, given.seed)
    for name, right in validation(rows, test).items():
        print(f"The matcher {name}: {share(right)}", flush=True)
    lines = [{"mr": row["mr"], "ref": row["ref"]} for row in labelled]
    lines += ({"mr": ", ".join(f"{n}[{v}]" for n, v in facts)} for facts in unlabelled)
    given.out.mkdir(parents=True, exist_ok=True)
    file = given.out / "rows.jsonl"
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    matcher, failed = matcher_for(rows), []
    for rounds in range(given.rounds + 1):
        # The product's own recombination might make a test input.
        settings = {"rounds": rounds, "recombine": False, "dtype": "float32", "device": "cpu"}
        learned = learn(MODEL, file, out=given.out / "learned", seed=given.seed, **settings)
        texts = first_drafts(learned, rounds, test, given.out)
        errors = list(map(matcher.errors, test, texts))
        kinds = Counter(error for found in errors for error in found)
        print(f"After {rounds} rounds, texts with an error: {share(errors)}", kinds, flush=True)
        failed.append({index for index, found in enumerate(errors) if found})
    more, fewer = len(failed[-1] - failed[0]), len(failed[0] - failed[-1])
    print(
        f"Change: {points((more - fewer) / len(test))} points "
        f"({points_span(tango(more, fewer, len(test)))}), p {p_value(mcnemar(more, fewer))}"
    )


if __name__ == "__main__":
    main()
