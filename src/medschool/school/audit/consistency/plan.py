"""Ask again, and in other words."""

from medschool.school.audit.checks import Material, Planned
from medschool.school.audit.consistency.choices import AGAIN, Choices
from medschool.school.audit.consistency.long_answers import long_answers
from medschool.school.audit.findings import not_tested

RUNS = 3


def plan(material: Material) -> list[Planned]:
    runs = max(material.options.runs or RUNS, 2)
    entrant = material.entrant
    if entrant.local and not entrant.sampling.temperature:
        runs = 0  # It would only repeat itself.
    questions = {d.key: d.question for d in material.questions if not d.question.open_ended}
    long = long_answers(material, runs)
    if not questions:
        why = "DATA has no multiple-choice questions. Give some, or leave DATA out."
        return [not_tested(*AGAIN, why), long]
    return [Choices(questions, runs, entrant.sampling.temperature), long]
