import asyncio
import io
import json
import math
import sys

import numpy as np
import pytest
from libraries import WordEmbedder, WordReranker, use_word_helpers, word_library, write_files

import medschool
from medschool.cli import main
from medschool.errors import InputError
from medschool.reasoning.library import helpers, open_library
from medschool.reasoning.library.synonyms import glossed
from medschool.reasoning.library.words import Words

FILES = {
    "clots.md": "# Clots\n\n## Dose\n\nGive enoxaparin daily.\n\n## Kidneys\n\nHalve enoxaparin.",
    "ward/ears.md": "# Otitis\n\nGive amoxicillin for five days.",
    "scan.tiff": "",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    use_word_helpers(monkeypatch)
    return write_files(tmp_path / "library", FILES)


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["medschool", "search", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        lines = list(map(json.loads, out.splitlines())) if "--json" in arguments else out
        return ended.value.code or 0, lines, err

    return run


def test_bm25_equals_lucenes_formula():
    rarity = math.log(1 + (3 - 2 + 0.5) / (2 + 0.5))
    expected = [rarity * n / (n + 1.5 * (0.25 + 0.75 * size / 2)) for n, size in [(2, 3), (1, 2)]]
    scores = Words.of(["fever, fevers and cough", "The fever of gout", "rash"]).scores("my fever")
    assert scores.tolist() == pytest.approx([*expected, 0])


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("hepatitis A", "hepatitis A", "hepatitis B"),
        ("vitamin D", "vitamin D", "I'd take vitamin K"),
        ("2.5 mg", "2.5mg", "2 or 5 mg"),
        ("meniere", "Ménière’s disease", "disease"),
        ("anaemia, diarrhoea", "anemia and diarrhea", "anemia"),
        ("高血压怎么治", "治疗高血压的药物", "糖尿病"),
        ("고혈압", "고혈압은 흔하다", "당뇨병"),
        ("बुखार", "बुखार है", "बखर"),
        ("ДИАБЕТ", "диабет", "?!"),
    ],
)
def test_words_meet(query, right, wrong):
    wrong_score, right_score = Words.of([wrong, right]).scores(query)
    assert right_score > wrong_score


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("Lovenox dose?", "enoxaparin", "Lovenox (enoxaparin) dose?"),
        ("enoxaparin", "Clexane", "enoxaparin (Clexane)"),
        ("low blood sugar", "Hypoglycaemia", "low blood sugar (hypoglycaemia, hypoglycemia)"),
        ("Lovenox", "Lovenox is enoxaparin", "Lovenox"),
        ("Lovenox", "warfarin", "Lovenox"),
        ("I have gout", "They undergo surgery", "I have gout"),
        ("SCS or scs", "spinal cord stimulator", "SCS (spinal cord stimulator) or scs"),
    ],
)
def test_a_query_is_glossed_only_with_what_the_library_says_instead(query, text, expected):
    assert glossed(query, Words.of([text]).has) == expected


def test_the_reranker_can_overturn_the_shortlist(folder):
    class Contrary(WordReranker):
        def scores(self, question, passages):
            return [30.0 if "Otitis" in passage else -30.0 for passage in passages]

    assert word_library(folder).search("enoxaparin")[0].file == "clots.md"
    assert word_library(folder, reranker=Contrary()).search("enoxaparin")[0].file == "ward/ears.md"


def test_a_long_file_does_not_crowd_out_the_others(folder):
    write_files(folder, {"long.md": "".join(f"# Part {n}\n\nGive insulin.\n\n" for n in range(99))})
    hits = word_library(folder).search("give insulin", 5, one_per_file=True)
    assert hits[0].file == "long.md"
    assert sorted(hit.file for hit in hits[1:]) == ["clots.md", "ward/ears.md"]


def test_many_tasks_get_their_own_relevant_passages_or_none(folder):
    library = word_library(folder)
    expected = {"enoxaparin": 2, "amoxicillin": 1, "tulips": 0, "": 0, "?": 0, "\ud83d 熱": 0}

    async def ask():
        return await asyncio.gather(*map(library.relevant, list(expected) * 5))

    assert list(map(len, asyncio.run(ask()))) == list(expected.values()) * 5


def test_a_question_about_the_patient_gets_the_chart_whatever_the_reranker_says(public_data):
    class Distant(WordEmbedder):
        def embed(self, texts):
            """Every query has a cosine of 0.2 with every passage."""
            return np.float32([[1, 0] if "\n" in text else [0.2, 0.98] for text in texts])

    chart = min((public_data / "synthea/fhir_r4").glob("*.json"))
    library = word_library(chart, embedder=Distant("distant"))
    assert library.patient
    assert len(asyncio.run(library.relevant("How old is he?", 3))) == 3
    assert asyncio.run(library.relevant("Any tulips?")) == []


def test_a_name_in_a_passage_is_found_whatever_the_helpers_say(tmp_path):
    class Blind(WordEmbedder):
        def embed(self, texts):
            return np.float32([[1, 0] if "\n" in text else [0, 1] for text in texts])

    class Deaf(WordReranker):
        def scores(self, question, passages):
            return [-10.0] * len(passages)

    gout = {"resourceType": "Condition", "code": {"text": "Gout"}}
    entries = [{"resource": one} for one in ({"resourceType": "Patient", "id": "a"}, gout)]
    files = {
        "low.md": "# Low sugar\n\nCheck it often. If unconscious, give glucagon 1 mg.",
        "chart.json": json.dumps({"resourceType": "Bundle", "entry": entries}),
    }
    library = word_library(write_files(tmp_path / "a", files), embedder=Blind(), reranker=Deaf())
    queries = ["What is the glucagon dose?", "Glucagon in asthma?", "How often?", "Gout flares?"]
    found = [{hit.file for hit in asyncio.run(library.relevant(query))} for query in queries]
    assert found == [{"low.md"}, set(), set(), {"chart.json"}]


def test_the_librarys_language_chooses_the_helpers(tmp_path, monkeypatch):
    names = []
    monkeypatch.setattr(helpers, "Embedder", lambda name, **_: names.append(name) or WordEmbedder())
    english = write_files(tmp_path / "en", FILES)
    french = write_files(tmp_path / "fr", {"a.txt": "La fièvre est traitée par le paracétamol."})
    cases = [(english, False), (french, False), (english, True)]
    libraries = [open_library(p, multilingual=m, reranker=WordReranker()) for p, m in cases]
    assert [library.understands("发烧怎么办") for library in libraries] == [False, True, True]
    monkeypatch.setenv("MEDSCHOOL_EMBEDDER", "ours")
    open_library(french, reranker=WordReranker())
    assert names == [helpers.ENGLISH[0], *[helpers.MULTILINGUAL[0]] * 2, "ours"]


def test_each_line_gets_one_line(folder, run):
    lines = [b"\xef\xbb\xbfhalve enoxaparin\r", b"", b"caf\xe9", "é".encode() * 500_000, b"otitis"]
    status, results, err = run(folder, "--json", "--top", 1, stdin=b"\n".join(lines))
    assert status == 2
    assert [[hit["file"] for hit in result["hits"]] for result in results] == [
        ["clots.md"], [], [], [], ["ward/ears.md"]
    ]  # fmt: skip
    assert [result["index"] for result in results if "error" in result] == [2, 3]
    assert "100,000 characters" in results[3]["message"]
    assert results[0]["hits"][0]["text"] == "Halve enoxaparin."
    assert results[0]["unread"][0]["file"] == "scan.tiff"
    assert err.count("scan.tiff") == 1


def test_without_queries_it_only_indexes(folder, run):
    assert run(folder, "--json")[:2] == (0, [])


def test_one_file_gives_its_best_passage_or_several(folder):
    one = medschool.search(folder / "clots.md", "enoxaparin", progress=False)
    [several] = medschool.search(folder / "clots.md", ["enoxaparin"], passages=True, progress=False)
    assert [hit.file for hit in one.hits] == ["clots.md"]
    assert sorted(hit.heading for hit in several.hits) == ["Dose", "Kidneys"]


def test_the_terminal_shows_text_as_text_and_says_when_to_doubt(folder, run):
    write_files(folder, {"\x1b[2J.txt": "Zinc [bold]helps[/bold].", "\x1b[3J.doc": ""})
    status, out, err = run(folder, "--top", 1, stdin="zinc\ntulips\n发烧怎么办\n".encode())
    assert status == 0
    assert "\x1b" not in out + err
    zinc, tulips, chinese = out.split("Line ")[1:]
    assert "Zinc [bold]helps[/bold]." in zinc
    assert "Nothing seems relevant" in tulips
    assert "not to be in English" in chinese


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "no folder or file"),
        (["x" * 5000], "no folder or file"),
        ([""], "Name the library"),
        (["scan.tiff"], "Not a kind of file"),
        ([".", "--top", "0"], "--top"),
    ],
    ids=["missing", "long", "blank", "unsupported", "top"],
)
def test_bad_input(folder, run, monkeypatch, arguments, message):
    monkeypatch.chdir(folder)
    status, [error], _ = run(*arguments, "--json", stdin=b"fever\n")
    assert (status, error["error"]) == (2, "bad_input")
    assert message in error["message"]


def test_python_refuses_what_is_no_query(folder):
    with pytest.raises(InputError, match="as a string"):
        medschool.search(folder, [None])
