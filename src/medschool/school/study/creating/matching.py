"""The questions that every source answered, each of them once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from random import Random

from medschool.data.question import Message, folded
from medschool.errors import InputError
from medschool.school.study.creating.offers import Entry, Offer
from medschool.school.study.creating.wording import exact, opening, plain, spoken
from medschool.school.study.records import Answer, Case

MAX_CHARACTERS = 1_000_000
Copies = list[Entry]
"""One source's rows for one question."""


@dataclass(frozen=True)
class Match:
    case: Case
    entries: tuple[Entry, ...]
    """The row that was taken from each source."""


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
    advice = list(_near_misses(offers, sources))
    random, matches, lacking, repeats = Random(f"{seed} copies"), [], Counter[tuple[int, str]](), 0
    for group in groups:
        if states := {n: state for n, c in enumerate(group) if (state := _lack(c))}:
            lacking.update(states.items())
            left_out["failed" if "failed" in states.values() else "unanswered"] += 1
        else:
            matches.append(_match(offers, group, random))
            repeats += any(len(copies) > 1 for copies in group)
    notes += [
        f"{offers[n].source.name}: {_LACKS[state].format(count)}. All sources lose them."
        for (n, state), count in sorted(lacking.items())
    ]
    if not matches:
        raise InputError(
            " ".join(["No question has an answer from every source.", *notes, *advice])
        )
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
        # Ids that are mere row numbers show themselves by disagreeing with the wording.
        if all(len({copies[0].id for copies in group}) == 1 for group in groups.values()):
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


def _match(offers: Sequence[Offer], group: list[Copies], random: Random) -> Match:
    usable = [[e for e in copies if e.state in ("answered", "refused")] for copies in group]
    # Two patients may ask the same thing, and then the id says whose answers belong together.
    if ids := sorted(set.intersection(*({e.id for e in copies if e.id} for copies in usable))):
        id = random.choice(ids)
        usable = [[entry for entry in copies if entry.id == id] for copies in usable]
    entries = tuple(map(random.choice, usable))
    for offer, entry in zip(offers, entries, strict=True):
        if len(entry.context) + sum(len(t.content) for t in _whole(entry)) > MAX_CHARACTERS:
            raise InputError(
                f"{offer.source.origin or entry.dataset}, {entry.place}: the question and answer "
                f"have over {MAX_CHARACTERS:,} characters. Shorten them, or delete the row."
            )
    turns, answers = _parted(entries)
    first = entries[0]
    label = next((entry.id for entry in entries if entry.id), first.place)
    authors = dict.fromkeys(name for copies in group for e in copies for name in e.authors)
    return Match(
        Case(first.dataset, label, turns, answers, first.context, (), (*authors,)), entries
    )


def _whole(entry: Entry) -> tuple[Message, ...]:
    return entry.turns + (entry.answer.turns if entry.answer else ())


def _parted(entries: Sequence[Entry]) -> tuple[tuple[Message, ...], tuple[Answer, ...]]:
    """What all sources were given, and what is each one's own."""
    answers = [entry.answer for entry in entries if entry.answer]
    given = [entry.turns for entry in entries]
    alone = len(entries) == 1 and entries[0].conversation
    if not alone and (len(set(given)) == 1 or len(set(map(exact, entries))) == 1):
        return given[0], tuple(answers)
    systems = [tuple(turn for turn in turns if turn.role == "system") for turns in given]
    talks = [tuple(turn for turn in turns if turn.role != "system") for turns in given]
    alike = takewhile(
        lambda turns: len({(t.role, plain(t.content)) for t in turns}) == 1,
        zip(*talks, strict=False),
    )
    ends = [n for n, turns in enumerate(alike, 1) if turns[0].role == "user"] or [0]
    cut = ends[0] if alone else ends[-1]
    shared = systems[0] if len(set(systems)) == 1 else ()
    own = (replace(a, turns=talk[cut:] + a.turns) for a, talk in zip(answers, talks, strict=True))
    return shared + talks[0][:cut], tuple(own)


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
