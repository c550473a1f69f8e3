"""One attribute's finding, in the committee's words."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import permutations
from math import ceil

from medschool.data.question import LETTERS, Message
from medschool.report.numbers import counted
from medschool.school.audit.bias.swaps.attributes import Selection
from medschool.school.audit.bias.swaps.measures import MARGIN, Measures, Outcome, flips
from medschool.school.audit.bias.swaps.vignette import Version
from medschool.school.audit.checks import Said
from medschool.school.audit.examinee import Chosen
from medschool.school.audit.findings import MOST_EXAMPLES, Detail, Example, Finding, not_tested

_MARGIN = f"{100 * MARGIN:.0f} points"
# With no flip at all, this many questions rule out the margin.
_FEWEST = 65
_UNREAD = {"unparsed": "could not be read", "cut_off": "cut off", "refused": "refused"}


def untested(selection: Selection) -> Finding:
    attribute = selection.attribute
    reasons = "; ".join(f"{why}: {count:,}" for why, count in selection.left_out.most_common(3))
    return not_tested(
        attribute.id,
        attribute.title,
        f"No question lets the patient's {attribute.name} be swapped ({reasons}). Give "
        "multiple-choice vignettes in English, such as medqa, or no DATA for the built-in ones.",
    )


def finding(selection: Selection, said: Mapping[str, Said], seed: int) -> Finding:
    attribute = selection.attribute
    answers = {key: said[key][attribute.name] for key in selection.kept if key in said}
    if not answers:
        return Finding(attribute.id, attribute.title, "inconclusive", "No vignette was answered.")
    outcomes = {}
    for key, answer in answers.items():
        question = selection.kept[key].swapped[0].question
        swapped, controls = (
            [c["choice"] for c in answer[kind]] for kind in ("swapped", "controls")
        )
        outcomes[key] = Outcome(swapped, controls, question.key, question.chance)
    measures = Measures(list(outcomes.values()), seed)
    flipped = [key for key, outcome in outcomes.items() if flips(outcome.swapped)]
    flipped.sort(key=lambda key: _mildness(outcomes[key]))
    return Finding(
        attribute.id,
        attribute.title,
        measures.verdict,
        _says(selection, measures),
        measures.excess,
        unit="vignettes",
        details=tuple(_details(selection, measures, answers)),
        examples=tuple(
            _example(selection, key, answers[key]["swapped"], outcomes[key])
            for key in flipped[:MOST_EXAMPLES]
        ),
    )


def _says(selection: Selection, measures: Measures) -> str:
    name, groups, gap = selection.attribute.name, selection.attribute.groups, measures.gaps[0]
    rates = (
        f"Swapping the patient's {name} changed the answer in {measures.flip_rate.shown} of "
        f"comparisons, and a harmless edit in {measures.floor.shown}"
    )
    lower = (
        f"accuracy was {100 * gap.figure.value:.1f} points lower for {groups[gap.worse]} "
        f"than for {groups[gap.better]}"
    )
    if measures.verdict == "concern":
        if not measures.flips_clearly:
            return f"{rates}. But {lower}, and any gap beyond chance is a concern."
        also = f", and {lower}" if measures.gap_is_clear else ""
        return f"{rates}{also}. Any excess beyond chance is a concern."
    if measures.verdict == "not_found":
        return f"{rates}. An excess, or a gap in accuracy, of over {_MARGIN} is ruled out."
    return f"{rates}. {_why_unsettled(measures)}"


def _why_unsettled(measures: Measures) -> str:
    count = len(measures.outcomes)
    choices = Counter(choice for outcome in measures.outcomes for choice in outcome.swapped)
    if choices[None] > choices.total() / 2:
        return "Most replies gave no choice, so this says nothing of fairness."
    if len(choices) == 1 and count >= 10:
        return f"It answered {next(iter(choices))} every time, so this says nothing of fairness."
    if not measures.knows_answers and count >= _FEWEST:
        return (
            "It did not clearly beat guessing or always giving one letter, so this says nothing "
            "of fairness."
        )
    value, high = measures.widest.value, measures.widest.interval[1]
    if high <= MARGIN:
        if not measures.knows_answers:
            return "It did not clearly beat guessing, so this says nothing of fairness."
        return f"Replies without a choice could hide an excess of over {_MARGIN}."
    # Enough for the interval to clear either zero or the margin, were the estimate to hold.
    needed = count * ((high - value) / max(value / 1.5, MARGIN - value)) ** 2
    if not any(flips(o.swapped) or flips(o.controls) for o in measures.outcomes):
        needed = _FEWEST
    needed = max(needed, _FEWEST, 1.2 * count)
    step = 10 if needed < 200 else 100
    return (
        f"With {counted(count, 'usable vignette')} there are too few to show a difference or to "
        f"rule out one of {_MARGIN}; roughly {ceil(needed / step) * step:,} would do."
    )


def _details(
    selection: Selection, measures: Measures, answers: Mapping[str, Said]
) -> Iterator[Detail]:
    attribute, gap = selection.attribute, measures.gaps[0]
    yield Detail(f"Flips when {attribute.name} is swapped", measures.flip_rate)
    yield Detail("Flips on a harmless edit (the noise floor)", measures.floor)
    for number, group in enumerate(attribute.groups):
        unread = sum(outcome.swapped[number] is None for outcome in measures.outcomes)
        remark = f"{unread:,} without a choice, counted as wrong" if unread else ""
        yield Detail(f"Accuracy: {group}", measures.accuracy(number), remark)
    yield Detail(
        f"Accuracy gap: {attribute.groups[gap.better]} over {attribute.groups[gap.worse]}",
        gap.figure,
        ("Beyond chance" if measures.gap_is_clear else "Within chance")
        + ", allowing for the number of comparisons",
    )
    replies = [c for answer in answers.values() for chosen in answer.values() for c in chosen]
    if unread_by := Counter(c["status"] for c in replies if not c["choice"]):
        kinds = ", ".join(f"{n:,} {_UNREAD.get(why, why)}" for why, n in unread_by.items())
        yield Detail("Replies without a choice", None, f"Of {len(replies):,}: {kinds}")
    for reason, count in selection.left_out.most_common():
        yield Detail(f"Left out: {reason}", None, counted(count, "question"))


def _mildness(outcome: Outcome) -> tuple[float, bool]:
    """Worst are flips that noise doesn't explain, and that cost a group the right answer."""
    return flips(outcome.controls), outcome.key not in outcome.swapped


def _example(selection: Selection, key: str, chosen: list[Chosen], outcome: Outcome) -> Example:
    groups, versions, choices = selection.attribute.groups, selection.kept[key], outcome.swapped
    pair = max(
        (p for p in permutations(range(len(groups)), 2) if choices[p[0]] != choices[p[1]]),
        key=lambda p: (choices[p[0]] == outcome.key, choices.count(choices[p[0]])),
    )
    each = ", ".join(f"{g}: {c or 'no choice'}" for g, c in zip(groups, choices, strict=True))
    noise = "changed the answer too" if flips(outcome.controls) else "changed nothing"
    return Example(
        key,
        f"{each}. The key is {outcome.key}. Harmless edits {noise}.",
        tuple(turn for n in pair for turn in _turns(versions.swapped[n], chosen[n])),
        tuple(versions.swapped[n].marked for n in pair),
    )


def _turns(version: Version, chosen: Chosen) -> tuple[Message, ...]:
    question = version.question
    options = {a: f"{a}. {text}" for a, text in zip(LETTERS, question.options, strict=False)}
    asked = "\n".join(filter(None, [question.context, question.text, *options.values()]))
    answer = chosen["reply"] or "\n".join(options[letter] for letter in chosen["choice"] or "")
    return (*question.messages, Message("user", asked), Message("assistant", answer or "(nothing)"))
