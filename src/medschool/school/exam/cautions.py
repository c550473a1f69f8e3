"""Where the answers show that a run was not quite what its settings say. These quote no text."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from medschool.models.protocol import Thinking
from medschool.school.exam.paper import Paper
from medschool.school.exam.rows import FAILURES, AnswerRow, Detail

# Below this, the model would rather have written something else than any of the options.
_LOW_OPTION_PROBABILITY = 0.05
# A server's thinking may be counted only roughly, and closing it takes some tokens.
_BUDGET_SLACK, _BUDGET_SLACK_TOKENS = 1.25, 16
_QUESTIONS_A_PICTURE = 1.5


def cautions(paper: Paper, rows: Sequence[AnswerRow]) -> Iterator[str]:
    yield from _pictures(paper, rows)
    yield from _misfits(rows)
    details = [detail for row in rows for detail in row.details]
    names = {member.name: member.entrant for member in paper.members}
    for number, entrant in enumerate(paper.entrants):
        own = [detail for detail in details if names.get(detail.member or "", 0) == number]
        if problem := _thinking(entrant.sampling.thinking, own):
            yield f"{entrant.name}: {problem}" if len(paper.entrants) > 1 else problem
    if paper.method.name == "direct" and paper.entrants[0].sampling.thinking == "auto":
        chosen = [detail for row in rows if row.key for detail in row.details]
        if thought := sum(detail.thinking_tokens > 0 for detail in chosen):
            yield (
                f"direct asks for no thinking, but {thought:,} of {len(chosen):,} replies have "
                "some. The score is that of a model that thinks."
            )
    if paper.options.shuffles and details and any(e.sampling.temperature for e in paper.entrants):
        yield (
            "Replies were sampled, so an answer can change between two orders of the options by "
            "luck alone. A run with another --seed shows how often."
        )
    for name in names:
        answers = [row.members[name].choice for row in rows if row.members and name in row.members]
        if 2 * (silent := answers.count(None)) > len(answers):
            yield f"The member {name} gave no answer to {silent:,} of {len(answers):,} questions."
    voted = [row for row in rows if row.votes and len(row.replies) > 1]
    if paper.method.own and 2 * sum(len(set(row.replies)) == 1 for row in voted) > len(voted):
        yield "On most questions all replies were the same. A vote needs a temperature above 0."
    if cut := sum(detail.finish == "length" for detail in details):
        asked = sum(detail.final is not None for detail in details)
        concluded = f", and {asked:,} of those were asked for their final answer" if asked else ""
        yield f"{cut:,} of {len(details):,} replies reached the token limit{concluded}."
    if lacking := sum(bool(row.missing) for row in rows):
        yield (
            f"On {lacking:,} of {len(rows):,} questions, some options were missing from the "
            "server's list of likeliest tokens. They have no log-probability, and could not win."
        )
    if paper.method.name == "medprompt":
        asked_rows = [row for row in rows if row.status not in FAILURES]
        shots = paper.method.shots
        if short := sum(len(row.trace.get("exemplars", ())) < shots for row in asked_rows):
            yield (
                f"{short:,} of {len(asked_rows):,} questions had fewer than {shots} exemplars, as "
                "the model solved too few of the nearest training questions."
            )


def _pictures(paper: Paper, rows: Sequence[AnswerRow]) -> Iterator[str]:
    if unseen := sum(row.picture_seen is False for row in rows):
        why = "it can't be shown any in this run" if paper.options.pictures else "of --no-pictures"
        yield (
            f"The model did not see the picture of {unseen:,} of {len(rows):,} questions, because "
            f"{why}. Its answers to those rest on the words alone."
        )
    if missing := sum(part.dataset.missing_pictures for part in paper.parts):
        yield (
            f"VQA-RAD's questions whose picture file is missing ({missing:,}) are left out, so "
            "these figures can't be compared with published ones."
        )
    asked = ((part.dataset.name, q) for part in paper.parts for q in part.questions)
    shown = [(name, *(f.digest for f in q.picture_files)) for name, q in asked if q.picture_files]
    if len(shown) >= _QUESTIONS_A_PICTURE * len(set(shown)) > 0:
        yield (
            "Many questions share a picture. The intervals take them as independent, and so may "
            "be too narrow."
        )


def _misfits(rows: Sequence[AnswerRow]) -> Iterator[str]:
    totals = defaultdict(list)
    for row in rows:
        if row.logprobs:
            totals[row.dataset].append(sum(map(math.exp, row.logprobs.values())))
    for name, shares in totals.items():
        if median(shares) < _LOW_OPTION_PROBABILITY:
            yield (
                f"On {name} the model typically gave only {median(shares):.1%} of its probability "
                "to the possible answers. The prompt may not suit it; a few exemplars (--shots) "
                "usually help."
            )


def _thinking(asked: Thinking, details: Sequence[Detail]) -> str | None:
    thoughts = [detail.thinking_tokens for detail in details if detail.thinking_tokens]
    of_all = f"of {len(details):,} replies"
    if asked == "off":
        if thoughts:
            return f"--thinking off was not honoured: {len(thoughts):,} {of_all} have thinking."
    elif asked != "auto" and 2 * len(thoughts) < len(details):
        return (
            f"--thinking {asked} was not honoured: {len(details) - len(thoughts):,} {of_all} have "
            "no thinking. The model may not be a reasoning model."
        )
    if isinstance(asked, int):
        most = _BUDGET_SLACK * asked + _BUDGET_SLACK_TOKENS
        if over := sum(tokens > most for tokens in thoughts):
            return f"--thinking {asked} was not honoured: {over:,} {of_all} think for longer."
    return None
