"""How well red flags are told from other messages: python benchmarks/red_flags.py [FILE...]

A file's rows have `message`, and `emergency` as true or false. `--lay` counts the flags on real
questions from the public instead, from the folder that MEDSCHOOL_DATA names.
"""

import argparse
import json
import os
import statistics
import time
from pathlib import Path
from xml.etree import ElementTree

from medschool.reasoning.red_flags import red_flag
from medschool.reasoning.red_flags.reader import flag_by_rules
from medschool.reasoning.red_flags.rulebook import open_rulebook

READERS = {"rules": lambda message: flag_by_rules(message, open_rulebook()), "both": red_flag}


def read_rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def lay_questions(data):
    """Every second distinct question: the others were looked at while writing the examples."""
    live = ElementTree.parse(data / "liveqa/TREC-2017-LiveQA-Medical-Test.xml")
    sets = {
        name: [row["Question"] for row in read_rows(data / name / file)]
        for name, file in [
            ("healthsearchqa", "healthsearch_qa_test.jsonl"),
            ("kqa", "questions.jsonl"),
        ]
    } | {"liveqa": [message.text for message in live.iter("MESSAGE")]}
    for name, questions in sets.items():
        unseen = list(dict.fromkeys(filter(None, questions)))[1::2]
        yield name, [{"message": message, "emergency": False} for message in unseen]


def score(name, rows, show):
    for reader, read in READERS.items():
        flagged, seconds = {True: [], False: []}, []
        for row in rows:
            began = time.process_time()
            flag = read(row["message"])
            seconds.append(time.process_time() - began)
            flagged[row["emergency"]].append(flag is not None)
            if show and reader == "both" and row["emergency"] != (flag is not None):
                print(f"  {f'{flag.kind} ({flag.quote})' if flag else 'missed'}: {row['message']}")
        print(
            f"{name}, {reader}: flagged {sum(flagged[True])} of {len(flagged[True])} emergencies "
            f"and {sum(flagged[False])} of {len(flagged[False])} others; "
            f"median {statistics.median(seconds) * 1000:.1f} ms"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true", help="print each wrong message")
    parser.add_argument("--lay", action="store_true")
    arguments = parser.parse_args()
    files = arguments.files or sorted(Path(__file__).with_name("cases").glob("flags_*.jsonl"))
    sets = ((path.name, read_rows(path)) for path in files)
    for name, rows in lay_questions(Path(os.environ["MEDSCHOOL_DATA"])) if arguments.lay else sets:
        score(name, rows, arguments.show)
