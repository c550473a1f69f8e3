"""The tuning jobs that are timed: their data, and the same batches as token ids for a peer."""

import csv
import inspect
import json
from dataclasses import dataclass
from pathlib import Path

from benchmarks.exams import DATA

# Model-written. With SmolLM2's tokenizer it is 400 tokens.
INSTRUCTION = """\
You are a careful physician who answers questions that patients send through a clinic's portal. \
Begin with a direct answer to the question that was asked, and then give the reasons for it. Write \
in plain words for an adult with no medical training, and explain any technical term the first \
time that you use it. Keep to what current clinical guidelines and good evidence support. Where \
the evidence is weak or experts disagree, say so instead of choosing a side.

When the question is about a medicine, give its generic name, what it is used for, how long it \
takes to work, and its common side effects. Mention serious side effects and interactions with \
other medicines, alcohol or food when they could change what the patient does. Never tell anyone \
to start, stop or change the dose of a prescribed medicine without speaking to the prescriber. \
Point out when the advice differs for children, older adults, people who are pregnant or \
breastfeeding, and people with kidney or liver disease.

When the question is about a symptom, name the most likely causes first, and then the rare ones \
that must not be missed. Do not claim to make a diagnosis, because you have not examined the \
patient. Say what can safely be tried at home, how long to wait for improvement, and which changes \
call for an appointment. Chest pain, trouble breathing, sudden weakness, confusion, heavy bleeding \
and thoughts of suicide need emergency care, and you must say that before anything else.

When the question is about a test, explain what it measures, how to prepare for it, and what a \
result can and cannot show. Do not invent figures, studies or details of the patient's history. If \
something important is missing, say what you would need to know. Be kind and calm, avoid blame, \
and make no assumptions about a person's background or habits. End with the one next step that \
matters most, and invite the patient to write again if anything in your answer is still unclear \
to them."""

# The method, and whether every example opens with the instruction.
CASES = {
    "prompt": ("prompt", True),
    "lora": ("lora", True),
    "dpo": ("dpo", True),
    "lora-unshared": ("lora", False),
    "dpo-unshared": ("dpo", False),
    "full-unshared": ("full", False),
    "pretrain": ("pretrain", False),
}
_ABSTRACTS = 200


@dataclass(frozen=True)
class Job:
    model: str
    case: str
    steps: int
    dtype: str
    folder: Path
    """For its data and starting weights."""
    batch_size: int = 8

    @property
    def method(self):
        return CASES[self.case][0]

    @property
    def peer(self):
        return "PEFT" if self.method == "prompt" else "TRL"

    @property
    def data(self):
        return self.folder / "data.jsonl"

    @property
    def options(self):
        """The keywords of `medschool.tune`."""
        options = {"steps": self.steps, "batch_size": self.batch_size, "validation": 0}
        options |= {"dtype": self.dtype, "device": "cpu"}
        if CASES[self.case][1]:
            options["instruction"] = self.folder / "instruction.txt"
        elif self.method != "pretrain":
            options["chat"] = False  # the template has a system prompt, which rows would share
        return options


def _rows(method):
    if method == "pretrain":
        with (DATA / "medical_abstracts/medical_tc_test.csv").open(encoding="utf-8") as file:
            texts = dict.fromkeys(row["medical_abstract"] for row in csv.DictReader(file))
        return [{"text": text} for text in list(texts)[:_ABSTRACTS]]
    with (DATA / "kqa/questions_w_answers.jsonl").open(encoding="utf-8") as file:
        pairs = [(row["Question"], row["Free_form_answer"]) for row in map(json.loads, file)]
    if method != "dpo":
        return [{"prompt": question, "completion": answer} for question, answer in pairs]
    return [
        {"prompt": question, "chosen": answer, "rejected": pairs[number - len(pairs) // 2][1]}
        for number, (question, answer) in enumerate(pairs)
    ]


def enrol(job):
    """Writes the job's files. Returns the syllabus and untrained model that `tune` makes of it."""
    from medschool.data.courses import load_courses
    from medschool.runs.progress import Reporter
    from medschool.school.tune.job import tune
    from medschool.school.tune.options import Options
    from medschool.school.tune.student import find_student
    from medschool.school.tune.syllabus import draw_up
    from medschool.school.tune.term import Term
    from medschool.training.group import Group

    job.data.write_text("\n".join(map(json.dumps, _rows(job.method))))
    (job.folder / "instruction.txt").write_text(INSTRUCTION)
    call = inspect.signature(tune).bind(job.method, job.model, out=job.folder, **job.options)
    call.apply_defaults()
    options, quiet = Options.checked(call.arguments), Reporter(False)
    kind = {"dpo": "preferences", "pretrain": "text"}.get(job.method, "answers")
    courses = load_courses([job.data], kind, seed=options.seed)
    student = find_student(job.model, options, courses)
    syllabus = draw_up(options, student, courses, job.dtype, quiet)
    return syllabus, Term(syllabus, Group("cpu"), None, quiet).load()


def trained_weights(trainee):
    named = (trainee.adapter or trainee.model).named_parameters()
    return {name: weight.data for name, weight in named if weight.requires_grad}


def peer_request(job, enrolled=None):
    """What tuning_side.py needs to do the same work from the same starting weights."""
    from safetensors.torch import save_file

    syllabus, trainee = enrolled or enrol(job)
    schedule, soft = syllabus.plan.schedule, syllabus.student.new_soft_tokens
    start = job.folder / "start.safetensors"
    if trainee.adapter:
        save_file(trained_weights(trainee), start)

    def split(row):  # PEFT puts the soft prompt in front by itself
        prompt, reply = row.tokens[soft : row.targets[0]], row.tokens[row.targets[0] :]
        assert len(reply) == len(row.targets)
        return {"prompt": prompt.tolist(), "reply": reply.tolist()}

    return {
        "model": job.model,
        "method": job.method,
        "dtype": job.dtype,
        "soft_tokens": soft,
        "start": str(start) if trainee.adapter else None,
        "batches": [[list(map(split, e.rows)) for e in batch] for batch in schedule.batches()],
        "rates": [schedule.rate(step) for step in range(schedule.steps)],
        "max_norm": 1.0,
    }
