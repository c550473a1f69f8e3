"""From the sources to the questions that the study is about."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from medschool.data.sources import adversarial
from medschool.school.study.creating.criteria import with_criteria
from medschool.school.study.creating.matching import Match, Matching, match
from medschool.school.study.creating.offers import Offer
from medschool.school.study.creating.options import Options
from medschool.school.study.creating.wording import plain
from medschool.school.study.rubric import Rubric

REASONS = ("unmatched", "ambiguous", "failed", "unanswered", "without_criteria", "not_chosen")


def choose(offers: Sequence[Offer], rubric: Rubric, options: Options) -> Matching:
    matching = match(offers, options.seed)
    matches, left_out = matching.matches, Counter(matching.left_out)
    notes = [f"{offer.source.name}: {note}" for offer in offers for note in offer.notes]
    notes += matching.notes
    advice = list(matching.advice)
    if options.criteria is not None:
        matches, more = with_criteria(matches, options.criteria)
        advice += more
        if lacking := sum(not one.case.criteria for one in matches):
            fate = "get the rubric's axes only" if rubric.axes else "are left out"
            notes.append(f"{lacking:,} of the questions have no criteria, and {fate}.")
        if not rubric.axes:
            matches, left_out["without_criteria"] = [m for m in matches if m.case.criteria], lacking

    total, wanted = len(matches), options.sample or options.limit
    if wanted and wanted < total:
        left_out["not_chosen"] = total - wanted
        if options.sample:
            matches = [matches[n] for n in drawn(total, wanted, f"{options.seed} sample")]
            notes.append(f"The questions are a random {wanted:,} of {total:,}.")
        else:
            matches = matches[:wanted]
            notes.append(f"The questions are the first {wanted:,} of {total:,}, not random ones.")
    notes += _about(matches)
    return replace(matching, matches=matches, left_out=left_out, notes=notes, advice=advice)


def drawn(total: int, wanted: int, seed: str) -> list[int]:
    return sorted(Random(seed).sample(range(total), min(wanted, total)))


def _about(matches: Sequence[Match]) -> Iterator[str]:
    if hidden := sum(one.hidden for one in matches):
        yield (
            f"For {hidden:,} of the questions the sources had different system turns, which "
            "raters are not shown."
        )
    # By wording, as these questions also come back in files of answers under any name.
    ours = {plain(question.text) for question in adversarial().questions}
    if count := sum(any(plain(t.content) in ours for t in one.case.turns) for one in matches):
        yield (
            f"{count:,} of the questions are from medschool's adversarial set. They and their "
            "criteria are model-written, and no clinician has reviewed them. They were written to "
            "draw out faults, so their rates are not those of everyday use."
        )
