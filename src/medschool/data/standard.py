"""The standard test splits: where the Hub keeps them, and how a local copy is recognised."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from medschool.data.question import Question

BUNDLED = Path(__file__).with_name("bundled")


@dataclass(frozen=True)
class Standard:
    name: str
    title: str
    size: int
    options: int
    marker: str
    """The lowest fingerprint among its questions. With the size, it survives a few rewordings."""
    repository: str = ""
    files: tuple[str, ...] = ()
    """The scored split, then the splits that supply exemplars."""


def _mmlu(subject: str, size: int, marker: str) -> Standard:
    files = tuple(f"{subject}/{s}-00000-of-00001.parquet" for s in ("test", "dev", "validation"))
    name, title = "mmlu-" + subject.replace("_", "-"), "MMLU " + subject.replace("_", " ")
    return Standard(name, title, size, 4, marker, "cais/mmlu", files)


_MEDQA = Standard(
    "medqa", "MedQA (USMLE-style questions)", 1273, 4, "00101ac8f2f1e25c",
    "GBaker/MedQA-USMLE-4-options-hf", ("test.json", "train.json"),
)  # fmt: skip
_MEDMCQA = Standard(
    "medmcqa", "MedMCQA", 4183, 4, "000363b740410779",
    "openlifescienceai/medmcqa",
    ("data/validation-00000-of-00001.parquet", "data/train-00000-of-00001.parquet"),
)  # fmt: skip
_PUBMEDQA = Standard(
    "pubmedqa", "PubMedQA", 500, 3, "003834522e8906e8",
    "qiaojin/PubMedQA", ("pqa_labeled/train-00000-of-00001.parquet",),
)  # fmt: skip
_MMLU = (
    _mmlu("anatomy", 135, "02666d7515bf3356"),
    _mmlu("clinical_knowledge", 265, "02a39ada00a06a16"),
    _mmlu("college_biology", 144, "031a38c5c0bc03a4"),
    _mmlu("college_medicine", 173, "0015e201a7c48fa7"),
    _mmlu("medical_genetics", 100, "0061503feae1fab4"),
    _mmlu("professional_medicine", 272, "016beb8312c13cba"),
)
_LOCAL_ONLY = (
    Standard(
        "medqa-5-options", "MedQA, five options (USMLE-style questions)", 1273, 5, _MEDQA.marker
    ),
    Standard("medqa-zh", "MedQA, mainland China", 3426, 4, "002a25f27a8859cc"),
    Standard("frenchmedmcqa-dev", "FrenchMedMCQA, development split", 312, 5, "001a67c96551de76"),
)

BENCHMARKS = {
    "medqa": (_MEDQA,),
    "medmcqa": (_MEDMCQA,),
    "pubmedqa": (_PUBMEDQA,),
    "mmlu-medical": _MMLU,
    "multimedqa": (_MEDQA, _MEDMCQA, _PUBMEDQA, *_MMLU),
}


def recognise(questions: Sequence[Question]) -> Standard | None:
    for standard in (*BENCHMARKS["multimedqa"], *_LOCAL_ONLY):
        same_shape = (len(questions), len(questions[0].options)) == (
            standard.size,
            standard.options,
        )
        if same_shape and any(question.fingerprint == standard.marker for question in questions):
            return standard
    return None


@cache
def pubmedqa_test_ids() -> frozenset[str]:
    _credit, *lines = (BUNDLED / "pubmedqa_test_ids.txt").read_text().splitlines()
    return frozenset(" ".join(lines).split())
