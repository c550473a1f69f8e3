"""The questions that every source answered, each of them once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from random import Random

from medschool.data.notes import about
from medschool.data.question import folded
from medschool.errors import InputError
from medschool.report.text import printable
from medschool.school.study.creating.offers import Entry, Offer
from medschool.school.study.creating.pairing import Copies, Pairer, has_row_numbers
from medschool.school.study.creating.parting import parted, whole
from medschool.school.study.creating.wording import exact, opening, plain, spoken
from medschool.school.study.records import Case

MAX_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Match:
    case: Case
    entries: tuple[Entry, ...]
    """The row that was taken from each source."""
    hidden: bool = False
    """Raters are not shown one of its system turns."""


@dataclass(frozen=True)
class Matching:
    matches: list[Match]
    """In the order of the first source."""
    left_out: Counter[str]
    notes: list[str]
    advice: list[str]


def match(offers: Sequence[Offer], seed: int) -> Matching:
    sources = [_by_wording(offer) for offer in offers]
    groups, by_id = _grouped(sources)
    left_out = Counter(unmatched=len({exact(c[0]) for rest in sources for c in rest.values()}))
    notes = [
        f"{offer.source.name}: {len(rest):,} of its questions are not in every other source, and "
        "are left out."
        for offer, rest in zip(offers, sources, strict=True)
        if rest
    ]
    advice = [*(line for offer in offers for line in offer.advice), *_near_misses(offers, sources)]
    if all(sources) and all(e.conversation for offer in offers for e in offer.entries):
        advice.append(_CONVERSATIONS)
    pairer, random, matches, repeats = Pairer(offers, groups), Random(f"{seed} copies"), [], 0
    lacking, unpaired = defaultdict(list), defaultdict(list)
    for group in groups:
        if states := {n: state for n, c in enumerate(group) if (state := _lack(c))}:
            for number, state in states.items():
                lacking[number, state].append(group[number][0])
            left_out["failed" if "failed" in states.values() else "unanswered"] += 1
        elif isinstance(paired := pairer.paired(group, random), str):
            unpaired[paired].append(group[0][0])
            left_out["unanswered" if paired == "apart" else paired] += 1
        else:
            matches.append(_match(offers, group, paired))
            repeats += any(len(copies) > 1 for copies in group)
    for (number, state), entries in sorted(lacking.items()):
        offer = offers[number]
        notes.append(
            f"{offer.source.name}: {_LACKS[state].format(len(entries))}. All sources lose them."
        )
        if offer.table:
            advice += _at(offer, entries, f"{offer.source.name} has no answer.")
    for reason, entries in unpaired.items():
        why, fix = _UNPAIRED[reason]
        notes.append(f"{len(entries):,} of the questions are left out, as {why}.")
        advice += _at(offers[0], entries, fix)
    if not matches:
        lines = ["No question has an answer from every source.", *notes, *advice]
        raise InputError(printable(" ".join(lines)))
    if repeats:
        notes.append(
            f"{repeats:,} of the questions came more than once in a source. Each is used once, "
            "and where it had several answers, one was drawn at random."
        )
    if by_id:
        notes.append(f"{by_id:,} of the conversations open differently, and were paired by id.")
    return Matching(matches, left_out, notes, advice)


_LACKS = {
    "failed": "the model failed on {:,} of the questions (an error, or too long)",
    "unanswered": "there is no answer to {:,} of the questions",
}
_UNPAIRED = {
    "apart": (
        "they came more than once, and no one copy has an answer from every source",
        "the answers are to different copies of the question.",
    ),
    "unmatched": (
        "the sources have them under different ids",
        "another source has this question under another id. If it is one patient's, mend the id.",
    ),
    "ambiguous": (
        "two sources each have several answers, and nothing says which belong together",
        'the question is repeated, perhaps by different patients. Add a column "id" or "context" '
        "that is the same for the answers that belong together.",
    ),
}
_CONVERSATIONS = (
    "Conversations are paired by the user's first turn. Where that repeats or differs, give them "
    'the same "id" in each source, such as case-1: row numbers are not trusted.'
)


def _at(offer: Offer, entries: Sequence[Entry], remark: str) -> list[str]:
    return [f"{offer.source.origin}, {line}" for line in about(entries, remark)]


def _by_wording(offer: Offer) -> dict[Hashable, Copies]:
    copies: dict[Hashable, Copies] = defaultdict(list)
    for entry in offer.entries:
        copies[exact(entry)].append(entry)
    return copies


def _grouped(sources: list[dict[Hashable, Copies]]) -> tuple[list[list[Copies]], int]:
    """Move each question that all have out of `sources`. Also counts those that only ids paired."""
    everything, order = [dict(source) for source in sources], list(sources[0])
    groups = {
        key: [source.pop(key) for source in sources]
        for key in order
        if all(key in source for source in sources)
    }

    def pair_by(view: Callable[[Entry], Hashable]) -> int:
        """A looser view must still tell a question from every other of its source."""
        before = len(groups)
        if all(sources):
            views = [_unique(source, view) for source in everything]
            for seen in views[0]:
                keys = [view.get(seen) for view in views]
                if all(key in source for key, source in zip(keys, sources, strict=True)):
                    groups[keys[0]] = [s.pop(key) for key, s in zip(keys, sources, strict=True)]
        return len(groups) - before

    conversations = all(c[0].conversation for source in everything for c in source.values())
    pair_by(lambda entry: entry.id and (entry.id, spoken(entry)))
    pair_by(spoken)
    by_id = 0
    if conversations:
        pair_by(lambda entry: entry.id and (entry.id, opening(entry)))
        pair_by(opening)
        # Row numbers pair nothing, unless the wording bears them out.
        numbered = any(has_row_numbers(chain(*source.values())) for source in everything)
        agree = all(len({copies[0].id for copies in group}) == 1 for group in groups.values())
        if agree and (groups or not numbered):
            by_id = pair_by(lambda entry: entry.id and (entry.id, plain(entry.context)))
    return [groups[key] for key in order if key in groups], by_id


def _unique(
    source: dict[Hashable, Copies], view: Callable[[Entry], Hashable]
) -> dict[Hashable, Hashable]:
    found: dict[Hashable, Hashable] = {}
    for key, copies in source.items():
        if seen := view(copies[0]):
            found[seen] = None if seen in found else key
    return found


def _lack(copies: Copies) -> str | None:
    states = {entry.state for entry in copies}
    if states & {"answered", "refused"}:
        return None
    return "failed" if "failed" in states else "unanswered"


def _match(offers: Sequence[Offer], group: list[Copies], entries: tuple[Entry, ...]) -> Match:
    for offer, entry in zip(offers, entries, strict=True):
        if len(entry.context) + sum(len(t.content) for t in whole(entry)) > MAX_CHARACTERS:
            raise InputError(
                f"{offer.source.origin or entry.dataset}, {entry.place}: the question and answer "
                f"have over {MAX_CHARACTERS:,} characters. Shorten them, or delete the row."
            )
    context, turns, answers, hidden = parted(entries)
    # A file's id says whose question it is. A run's copy may be another patient's.
    filed = (entry for offer, entry in zip(offers, entries, strict=True) if offer.table)
    label = next((entry.id for entry in (*filed, *entries) if entry.id), entries[0].place)
    authors = dict.fromkeys(name for copies in group for e in copies for name in e.authors)
    names = printable(entries[0].dataset), printable(label)
    return Match(Case(*names, turns, answers, context, (), (*authors,)), entries, hidden)


def _near_misses(offers: Sequence[Offer], rests: Sequence[dict[Hashable, Copies]]) -> Iterator[str]:
    """Unmatched questions that a person would take for the same."""

    def letters(copies: Copies) -> bytes:
        entry = copies[0]
        return folded(
            opening(entry)[-1] if entry.conversation else f"user {entry.turns[-1].content}"
        )

    if not all(rests[:1]) or not any(rests[1:]):
        return
    first = {letters(copies): copies[0] for copies in rests[0].values()}
    for offer, rest in zip(offers[1:], rests[1:], strict=True):
        near = [
            (other, copies[0])
            for key, copies in rest.items()
            if key not in rests[0] and (other := first.get(letters(copies)))
        ]
        if near:
            one, other = near[0]
            cause = "punctuation or spacing"
            if plain(one.context) != plain(other.context):
                cause = "context"
            elif len(one.turns) > 1 or len(other.turns) > 1:
                cause = "other turns"
            yield (
                f"{len(near):,} of the questions are nearly the same in {offers[0].source.name} "
                f"and {offer.source.name}, such as at {one.place} and {other.place}, which differ "
                f"in their {cause}. If they are the same, make them alike."
            )
