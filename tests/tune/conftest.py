import pytest

import medschool


@pytest.fixture
def answers(write_rows):
    """Of unequal lengths."""
    rows = [
        {
            "question": f"What helps patient {n}?",
            "answer": "Rest and fluids" + ", and sleep" * (n % 5),
        }
        for n in range(24)
    ]
    return write_rows(rows, "answers.jsonl")


@pytest.fixture
def pairs(write_rows):
    rows = [
        {"prompt": f"What helps patient {n}?", "chosen": "Rest and fluids.", "rejected": f"No {n}"}
        for n in range(24)
    ]
    return write_rows(rows, "pairs.jsonl")


@pytest.fixture
def tune(model_folder, tmp_path):
    def run(method, *data, model=model_folder, out="out", **options):
        usual = {"steps": 4, "batch_size": 4, "validation": 0, "dtype": "float32", "device": "cpu"}
        return medschool.tune(
            method, model, *data, out=tmp_path / out, progress=False, **usual | options
        )

    return run


@pytest.fixture(autouse=True)
def short_samples(monkeypatch):
    monkeypatch.setattr("medschool.school.tune.samples.SAMPLE_TOKENS", 6)
