"""`exam` with a library, and the jobs that don't use one. The texts are model-written."""

import pytest
from libraries import use_word_helpers, write_files
from mock_server import MockServer, error

import medschool
from medschool.errors import InputError, RefusedError
from medschool.school.study.creating.from_runs import read_run

FILES = {
    "gout.md": "# Gout\n\nNaproxen eases gout within hours. <script>x</script>",
    "wards/heparin.txt": "Protamine reverses heparin.",
}
ROWS = [{"question": "What eases gout?"}, {"question": "Why do cats purr?"}]


@pytest.fixture(autouse=True)
def shelf(tmp_path, monkeypatch):
    use_word_helpers(monkeypatch)
    monkeypatch.chdir(tmp_path)
    return write_files(tmp_path / "site" / "shelf", FILES)


@pytest.fixture
def server():
    with MockServer("Naproxen does [1].") as server:
        yield server


def profile(shelf, model):
    path = shelf.parent / "ward.toml"
    path.write_text(f'model = "{model}"\nlibrary = "shelf"\n')
    return path


def test_a_profiles_library_is_searched_recorded_and_kept_out_of_the_report(
    server, shelf, write_rows
):
    result = medschool.exam(profile(shelf, server.url), write_rows(ROWS))
    found, nothing = result.answers
    assert ([s.file for s in found.sources], found.answer) == (["gout.md"], "Naproxen does [1].")
    assert (nothing.sources, nothing.status, len(server.requests)) == ([], "refused", 1)
    assert "Naproxen eases gout" in server.requests[0].text
    assert result.to_dict()["library"]["found"] == 1
    report, answers = (
        (result.folder / page).read_text() for page in ("report.html", "answers.html")
    )
    assert "had something for 1 of 2 questions" in report
    assert not any(word in report for word in ("gout", "Naproxen", "shelf"))
    assert "Naproxen eases gout" in answers
    assert "<script>x" not in answers


def test_a_run_resumes_with_a_moved_library_and_not_with_a_changed_one(server, shelf, write_rows):
    def sit(**options):
        return medschool.exam(server.url, write_rows(ROWS), out="run", **options)

    sit(library=shelf)
    moved = shelf.rename("elsewhere")
    assert sit(library=moved).complete
    assert len(server.requests) == 1
    (moved / "gout.md").write_text("Colchicine eases gout.")
    for options in ({"library": moved}, {}):
        with pytest.raises(RefusedError, match="library"):
            sit(**options)


def test_passages_that_a_server_refuses_are_dropped_and_counted(shelf, write_rows):
    def reply(request):
        too_long = error(400, "maximum context length is 90 tokens", code="context_length_exceeded")
        return too_long if "Protamine reverses" in request.text else "Answer: B"

    row = {"question": "What reverses heparin?", "options": ["x", "y"], "answer": "B"}
    with MockServer(reply) as server:
        result = medschool.exam(server.url, write_rows([row]), library=shelf, strategy="cot")
    (row,) = result.answers
    assert (row.correct, row.sources, [p.file for p in row.dropped]) == (
        True,
        [],
        ["wards/heparin.txt"],
    )
    assert "dropped to fit the context window, and for 1 of those all" in result.report.read_text()


def test_retrieval_is_measured_against_a_run_without_a_library(shelf, write_rows):
    data = write_rows(
        [{"question": "What reverses heparin?", "options": ["x", "y"], "answer": "B"}]
    )
    with MockServer(lambda r: "Answer: B" if "<passages>" in r.text else "Answer: A") as server:
        with pytest.raises(InputError, match="--library"):
            medschool.exam(server.url, data, strategy="retrieval")
        runs = [
            medschool.exam(server.url, data, **options)
            for options in ({}, {"library": shelf}, {"library": shelf, "strategy": "retrieval"})
        ]
    assert runs[2].answers[0].sources[0].summary == "Answer: B"
    compared = medschool.compare([run.folder for run in runs])
    assert [pair.difference for pair in compared.pairs] == [1, 1, 0]
    assert compared.runs[1].label == "direct, with a library"


def test_a_team_shares_one_library(server, shelf):
    with pytest.raises(InputError, match="shares one"):
        medschool.exam(profile(shelf, server.url), "sample", strategy="team", members=[server.url])


def test_a_study_rates_the_answers_that_a_profile_gave_with_its_library(server, shelf, write_rows):
    run = medschool.exam(profile(shelf, server.url), write_rows(ROWS))
    found, nothing = read_run(run.folder).entries
    assert "Naproxen does [1]." in str(found.answer)
    assert nothing.state == "refused"


def test_inspect_and_tune_say_that_they_use_none(model_folder, shelf, capsys):
    path = profile(shelf, model_folder)
    medschool.inspect(path, "Gout is", view=["tokens"], dtype="float32")
    medschool.tune("lora", path, "sample", out="tuned", steps=1, validation=0, dtype="float32")
    said = capsys.readouterr().err
    assert all(f"which `{job}` does not use" in said for job in ("inspect", "tune"))
