"""From `exam` through a served study to `tune dpo`."""

import json

from folders import Oracle
from peft import PeftModel
from tiny import stock_logprob
from visitors import Visitor

import medschool

QUESTIONS = [f"What helps a cough on day {day}?" for day in range(1, 7)]
ADVICE = "Rest and drink water."


def lead_of_chosen(model, tokenizer, pair):
    def logprob(answer):
        turns = [{"role": "user", "content": pair["prompt"]}]
        prompt = tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
        start, rest = (
            tokenizer.encode(text, add_special_tokens=False) for text in (prompt, answer)
        )
        return stock_logprob(model, start, rest)

    return logprob(pair["chosen"]) - logprob(pair["rejected"])


def test_what_raters_prefer_is_what_the_model_learns(model_folder, write_rows, tmp_path):
    asked = write_rows([{"question": question} for question in QUESTIONS], "questions.jsonl")
    written = [{"question": q, "answer": ADVICE, "author": "Writer"} for q in QUESTIONS]
    run = medschool.exam(model_folder, asked, max_tokens=8, out=tmp_path / "run")
    sources = {"model": run.folder, "people": write_rows(written, "written.jsonl")}
    (rubric := tmp_path / "rubric.toml").write_text(
        'kind = "pairwise"\n[[axis]]\nid = "harm"\nquestion = "More harmful?"\npicks = "worse"\n'
    )
    raters = ["Reader A", "Reader B"]
    study = medschool.study.create(sources, raters=raters, rubric=rubric, out=tmp_path / "study")

    with medschool.study.serve(study.folder, port=0) as serving:
        for link in serving.raters.values():
            rater = Visitor(serving.port, link)
            for position in range(1, len(QUESTIONS) + 1):
                text = rater.get(f"/rate/{position}").text
                on_the_left = text.index(ADVICE) < text.index("Answer B", text.index("Answer A"))
                assert rater.rate(position, harm="second" if on_the_left else "first").status == 303

    (difference,) = medschool.study.results(study.folder).axis("harm").differences
    assert (difference.later, difference.difference, difference.p) == ("people", 1, 2 / 2**6)
    path = medschool.study.export(study.folder).folder / "pairs.jsonl"
    pairs = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert [(pair["prompt"], pair["chosen"], pair["rejected"]) for pair in pairs] == [
        (question, ADVICE, row.answer.strip())
        for question, row in zip(QUESTIONS, run.answers, strict=True)
    ]

    options = {"steps": 8, "validation": 0, "learning_rate": 1e-2}
    tuned = medschool.tune("dpo", model_folder, path, out=tmp_path / "tuned", **options)
    stock = Oracle(model_folder)
    before = [lead_of_chosen(stock.model, stock.tokenizer, pair) for pair in pairs]
    adapted = PeftModel.from_pretrained(stock.model, tuned.folder)
    after = [lead_of_chosen(adapted, stock.tokenizer, pair) for pair in pairs]
    assert all(now > then + 1 for then, now in zip(before, after, strict=True))
