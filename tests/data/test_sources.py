"""Public exams as their makers publish them and as the Hub serves them, and folders."""

import csv
import json
from collections import Counter

import pyarrow
import pyarrow.parquet
import pytest
from folders import bank
from huggingface_hub import constants

from medschool.data.sources import load_datasets
from medschool.errors import InputError, MedschoolError

MMLU = {
    "anatomy": 135,
    "clinical_knowledge": 265,
    "college_biology": 144,
    "college_medicine": 173,
    "medical_genetics": 100,
    "professional_medicine": 272,
}
FOLDERS = ["medqa/us_4_options", "medmcqa", "pubmedqa", "mmlu"]


def lines(path):
    with path.open() as file:
        return [json.loads(line) for line in file]


def sizes(datasets):
    return {dataset.name: len(dataset.questions) for dataset in datasets}


def test_makers_folders_give_the_standard_splits(public_data):
    folders = ["medqa", "medmcqa", "pubmedqa", "mmlu", "medqa_zh", "frenchmedmcqa"]
    datasets = load_datasets([public_data / folder for folder in folders], exemplars=5)
    assert sizes(datasets) == {
        "medqa": 1273,
        "medqa-5-options": 1273,
        "medmcqa": 4183,
        "pubmedqa": 500,
        **{"mmlu-" + subject.replace("_", "-"): size for subject, size in MMLU.items()},
        "medqa-zh": 3426,
        "frenchmedmcqa-dev": 312,
    }
    assert all(dataset.standard for dataset in datasets)
    assert all(len(dataset.exemplars) >= 5 for dataset in datasets[:-2])


@pytest.mark.parametrize("name", ["us_4_options/phrases_no_exclude_test", "us_5_options/test"])
def test_medqa_keys_point_at_the_answers_text(public_data, name):
    path = public_data / f"medqa/{name}.jsonl"
    (dataset,) = load_datasets([path])
    assert [q.options[q.answer[0]] for q in dataset.questions] == [r["answer"] for r in lines(path)]


def test_medmcqa_counts_from_one(public_data):
    (dataset,) = load_datasets([public_data / "medmcqa/dev.json"])
    rows = lines(public_data / "medmcqa/dev.json")
    assert [q.key for q in dataset.questions] == [" ABCD"[row["cop"]] for row in rows]
    assert not any(question.select_all for question in dataset.questions)


def test_pubmedqa_is_the_official_500_without_their_conclusions(public_data):
    (dataset,) = load_datasets([public_data / "pubmedqa"], exemplars=3)
    truth = json.loads((public_data / "pubmedqa/test_ground_truth.json").read_text())
    records = json.loads((public_data / "pubmedqa/ori_pqal.json").read_text())
    assert {q.id: q.options[q.answer[0]] for q in dataset.questions} == truth
    assert not any(records[q.id]["LONG_ANSWER"] in q.context for q in dataset.questions)
    assert not {q.id for q in dataset.exemplars} & set(truth)
    assert sizes(load_datasets([public_data / "pubmedqa/ori_pqal.json"])) == {"ori_pqal": 1000}


def test_french_and_chinese_keys(public_data):
    french, chinese = load_datasets([public_data / "frenchmedmcqa", public_data / "medqa_zh"])
    rows = json.loads((public_data / "frenchmedmcqa/dev.json").read_text())
    assert [q.key for q in french.questions] == [
        "".join(r["correct_answers"]).upper() for r in rows
    ]
    assert {q.chance for q in french.questions} == {1 / 31}
    assert Counter(q.key for q in chinese.questions) == {"A": 779, "B": 926, "C": 902, "D": 819}
    assert chinese.questions[2].options == ("HBV.", "HAV.", "HCV.", "HDV.")


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """Puts a file where the Hub's client keeps it, and takes the client offline."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def put(repository, name, rows):
        folder, commit = tmp_path / f"datasets--{repository.replace('/', '--')}", "a" * 40
        path = folder / "snapshots" / commit / name
        for parent in (path.parent, folder / "refs"):
            parent.mkdir(parents=True, exist_ok=True)
        (folder / "refs/main").write_text(commit)
        if name.endswith(".json"):
            path.write_text("\n".join(map(json.dumps, rows)))
        else:
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
        return folder / "snapshots" / commit

    return put


def test_names_give_the_same_questions_from_the_hubs_layout(public_data, hub_cache):
    shard = "-00000-of-00001.parquet"
    for split, name in {"test": "phrases_no_exclude_test", "train": "train_part_rebuilt"}.items():
        rows = [
            {"id": f"{split}-{n}", "sent1": row["question"], "sent2": ""}
            | {f"ending{i}": text for i, text in enumerate(row["options"].values())}
            | {"label": "ABCD".index(row["answer_idx"])}
            for n, row in enumerate(lines(public_data / f"medqa/us_4_options/{name}.jsonl"))
        ]
        hub_cache("GBaker/MedQA-USMLE-4-options-hf", f"{split}.json", rows)
    for split, name in {"validation": "dev", "train": "train_part_rebuilt"}.items():
        rows = [
            row | {"cop": row["cop"] - 1} for row in lines(public_data / f"medmcqa/{name}.json")
        ]
        hub_cache("openlifescienceai/medmcqa", f"data/{split}{shard}", rows)
    rows = [
        {
            "pubid": int(pmid),
            "question": record["QUESTION"],
            "context": {"contexts": record["CONTEXTS"], "labels": record["LABELS"]},
            "long_answer": record["LONG_ANSWER"],
            "final_decision": record["final_decision"],
        }
        for pmid, record in json.loads((public_data / "pubmedqa/ori_pqal.json").read_text()).items()
    ]
    hub_cache("qiaojin/PubMedQA", f"pqa_labeled/train{shard}", rows)
    for subject in MMLU:
        for split, name in {"test": "test", "dev": "dev", "validation": "val"}.items():
            with (public_data / f"mmlu/{name}/{subject}_{name}.csv").open(newline="") as file:
                rows = [
                    {
                        "question": r[0],
                        "subject": subject,
                        "choices": r[1:5],
                        "answer": "ABCD".index(r[5]),
                    }
                    for r in csv.reader(file)
                ]
            mmlu_snapshot = hub_cache("cais/mmlu", f"{subject}/{split}{shard}", rows)

    def content(datasets):
        return [
            (
                d.name,
                d.layout,
                d.standard,
                [(q.text, q.context, q.options, q.key) for q in (*d.questions, *d.exemplars[:5])],
            )
            for d in datasets
        ]

    local = content(load_datasets([public_data / folder for folder in FOLDERS], exemplars=5))
    assert content(load_datasets(["multimedqa"], exemplars=5)) == local
    assert (
        content(load_datasets(["medqa", "medmcqa", "pubmedqa", "mmlu-medical"], exemplars=5))
        == local
    )
    assert content(load_datasets([mmlu_snapshot], exemplars=5)) == local[3:]


def test_a_benchmark_that_is_not_cached_needs_the_network(hub_cache):
    with pytest.raises(MedschoolError, match="not on this machine") as raised:
        load_datasets(["medqa"])
    assert raised.value.kind == "failed"


TEN = dict(zip("ABCDEFGHIJ", "klmnopqrst", strict=True))
EXPERT = {
    "id": "Text-0",
    "question": "Which?\nAnswer Choices: " + " ".join(f"({a}) {b}" for a, b in TEN.items()),
    "medical_task": "Diagnosis",
    "body_system": "Skeletal",
}
FIVE = list("vwxyz")


@pytest.mark.parametrize(
    ("row", "options", "key"),
    [
        (EXPERT | {"options": TEN, "label": "J"}, TEN.values(), "J"),
        (
            EXPERT
            | {"options": [{"letter": a, "content": b} for a, b in TEN.items()], "label": ["J"]},
            TEN.values(),
            "J",
        ),
        (
            {f"answer_{a}": b for a, b in zip("abcde", FIVE, strict=True)}
            | {"correct_answers": [1, 3], "number_correct_answers": 1},
            FIVE,
            "BD",
        ),
        (
            {
                "options": [{"key": a, "value": b} for a, b in zip("ABCDE", FIVE, strict=True)],
                "answer_idx": "E",
                "answer": "z",
            },
            FIVE,
            "E",
        ),
        (
            {
                "options": {"A": "甲", "B": "乙"},
                "answer": "乙",
                "meta_info": "内科",
                "answer_idx": "B",
            },
            "甲乙",
            "B",
        ),
    ],
    ids=["medxpertqa-hub", "medxpertqa-makers", "french-hub", "medqa-bigbio", "medqa-chinese"],
)
def test_other_published_layouts(write_rows, row, options, key):
    (dataset,) = load_datasets([write_rows([{"question": "Which?"} | row])])
    question = dataset.questions[0]
    assert (question.text, question.options, question.key) == ("Which?", tuple(options), key)


def test_medmcqas_test_split_has_no_keys_so_validation_is_scored(write_rows, tmp_path):
    row = {"question": "Which?", "opa": "w", "opb": "x", "opc": "y", "opd": "z"}
    write_rows([row], "test.json")
    write_rows([row | {"cop": 4}], "dev.json")
    assert sizes(load_datasets([tmp_path])) == {"dev": 1}


def test_a_folder_of_banks_is_used_whole(write_rows, tmp_path):
    write_rows(bank(2), "blood_test.jsonl")
    write_rows(bank(3), "child_dev.jsonl")
    write_rows(bank(4), "renal/year1.jsonl")
    write_rows(bank(5), "heart/year1.jsonl")
    write_rows([{}], "results/run.json")
    write_rows([{}], "~$open.xlsx")
    assert sizes(load_datasets([tmp_path])) == {
        "blood_test": 2,
        "child_dev": 3,
        "heart/year1.jsonl": 5,
        "renal/year1.jsonl": 4,
    }


def test_the_same_questions_twice_are_refused(write_rows):
    with pytest.raises(InputError, match="counted twice"):
        load_datasets([write_rows(bank(3), "a.jsonl"), write_rows(bank(3), "b.jsonl")])


def test_a_repeat_with_another_key_is_pointed_out(write_rows):
    (dataset,) = load_datasets([write_rows(bank(2) + bank(1, answer="D"))])
    assert "line 3: repeats an earlier row with another key" in dataset.notes[0]


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean medqa"):
        load_datasets(["MedQA"])


def test_the_sample_is_balanced_and_marked_model_written():
    (sample,) = load_datasets(["sample"])
    assert Counter(question.key for question in sample.questions) == dict.fromkeys("ABCD", 10)
    assert "model-written" in sample.title


def test_an_altered_benchmark_is_not_called_the_standard_one(public_data, write_rows):
    rows = lines(public_data / "medqa/us_4_options/phrases_no_exclude_test.jsonl")
    assert sizes(load_datasets([write_rows(rows[::-1], "mine.jsonl")])) == {"medqa": 1273}
    rows[9]["question"] += " The patient is a smoker."
    assert sizes(load_datasets([write_rows(rows, "mine.jsonl")])) == {"mine": 1273}


def test_each_subject_gets_its_own_exemplars(write_rows, tmp_path):
    for number, name in enumerate(["heart_test", "heart_dev", "renal_test", "renal_dev"]):
        write_rows(bank(1, number), f"{name}.jsonl")
    datasets = load_datasets([tmp_path], exemplars=1)
    assert [[q.options[0] for q in d.exemplars] for d in datasets] == [["Aspirin 1"], ["Aspirin 3"]]


def test_no_spreadsheet_in_a_folder_is_passed_over_in_silence(write_rows, tmp_path):
    write_rows(bank(2), "Licence exam.jsonl")
    assert sizes(load_datasets([tmp_path])) == {"Licence exam": 2}
    (tmp_path / "more.ods").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match="Save it as XLSX or CSV"):
        load_datasets([tmp_path])
