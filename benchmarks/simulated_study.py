"""Large studies with K-QA's texts and simulated ratings, for the study benchmarks."""

import json
import sys
from pathlib import Path
from random import Random

import medschool
from benchmarks.exams import DATA
from medschool.school.study.storage import Study

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from studies import rate_all

RATERS = 50


def simulated_study(folder, questions, rated, rubric="physician", sources=2):
    """Three raters an item. `rated` is the share of the work that is already done."""
    lines = (DATA / "kqa" / "questions_w_answers.jsonl").read_text().splitlines()
    real, random = [json.loads(line) for line in lines], Random(0)
    files = [folder / f"source-{number}.jsonl" for number in range(sources)]
    for path in files:
        rows = (
            {
                "question": f"{real[n % len(real)]['Question']} ({n})",
                "answer": random.choice(real)["Free_form_answer"],
            }
            for n in range(questions)
        )
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    study = folder / "study"
    medschool.study.create(*files, raters=RATERS, per_item=3, rubric=rubric, out=study)
    with Study(study) as opened:
        axes = opened.design.rubric.axes

    def respond(rater, case, shown):
        if random.random() >= rated:
            return None
        # Raters of an item mostly agree, and later sources get the first option less often.
        usual = Random(f"{case} {shown}")
        choices = {}
        for axis in axes:
            common, own = usual.random(), random.random()
            drawn = (own if random.random() < 0.3 else common) ** (3 - shown[0] / sources)
            choices[axis.id] = axis.options[int(drawn * len(axis.options))].id
        return choices

    rate_all(study, respond)
    return study
