"""The public exams, read without medschool so that the peers are independent of it."""

import csv
import json
import os
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("MEDSCHOOL_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class Exam:
    task: str
    arguments: list[str]
    """How medschool is told to read it."""
    test: list[dict]
    train: list[dict]
    """Both in the columns that lm-eval's task expects."""


def _lines(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def medqa(split="phrases_no_exclude_test"):
    test, train = (DATA / f"medqa/us_4_options/{n}.jsonl" for n in (split, "train_part_rebuilt"))

    def rows(path):
        return [
            {"sent1": row["question"], "label": "ABCD".index(row["answer_idx"])}
            | {f"ending{n}": row["options"][letter] for n, letter in enumerate("ABCD")}
            for row in _lines(path)
        ]

    return Exam("medqa", [str(test), "--exemplars", str(train)], rows(test), rows(train))


def medmcqa():
    def rows(name):
        return [
            {column: row[column] for column in ("question", "opa", "opb", "opc", "opd")}
            | {"cop": row["cop"] - 1}
            for row in _lines(DATA / "medmcqa" / name)
        ]

    test, train = rows("dev.json"), rows("train_part_rebuilt.json")
    return Exam("medmcqa", [str(DATA / "medmcqa")], test, train)


def pubmedqa():
    records = json.loads((DATA / "pubmedqa/ori_pqal.json").read_text())
    test_ids = json.loads((DATA / "pubmedqa/test_ground_truth.json").read_text())
    splits = {True: [], False: []}
    for pmid, record in records.items():
        row = {column: record[column] for column in ("QUESTION", "CONTEXTS", "final_decision")}
        splits[pmid in test_ids].append(row)
    return Exam("pubmedqa", [str(DATA / "pubmedqa")], splits[True], splits[False])


def mmlu():
    test, dev = (DATA / f"mmlu/{n}/professional_medicine_{n}.csv" for n in ("test", "dev"))

    def rows(path):
        with path.open(encoding="utf-8", newline="") as file:
            return [
                {"question": row[0], "choices": row[1:5], "answer": "ABCD".index(row[5])}
                for row in csv.reader(file)
            ]

    return Exam("mmlu", [str(test), "--exemplars", str(dev)], rows(test), rows(dev))
