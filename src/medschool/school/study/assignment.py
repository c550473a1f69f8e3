"""Who rates what, in which order, and on which side.

A rater gets all of a question's items. So each rater sees every source equally often, and a harsh
rater is as harsh to one source as to another.
"""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from medschool.errors import InputError
from medschool.school.study.names import raters_for
from medschool.school.study.records import Assignment, Case, Design, Item
from medschool.store.people import Person


class Need(NamedTuple):
    """Items of one question that go to the same raters."""

    items: tuple[Item, ...]
    raters: int
    barred: Collection[int]


def authors_among(
    raters: Sequence[Person], authors: Mapping[int, Sequence[str]]
) -> dict[int, set[int]]:
    """For each question, the raters who may have written an answer to it."""
    ids = {rater.name: rater.id for rater in raters}
    found = raters_for({name for names in authors.values() for name in names}, list(ids))
    return {
        case: {ids[rater] for name in names for rater in found[name]}
        for case, names in authors.items()
    }


def assign(design: Design, cases: Mapping[int, Case], raters: Sequence[Person]) -> list[Assignment]:
    """Share out `cases`, which are keyed by their numbers in the study."""
    if design.per_item > len(raters):
        raise InputError(
            f"--per-item is {design.per_item}, but there are only {len(raters)} raters."
        )
    barred = authors_among(raters, {number: case.authors for number, case in cases.items()})
    if short := [n for n in cases if len(raters) - len(barred[n]) < design.per_item]:
        most = len(raters) - max(map(len, barred.values()))
        or_fewer = f", or use --per-item {most}" if most else ""
        raise InputError(
            f"{len(short):,} of the questions can't get {design.per_item} raters, as nobody rates "
            f"a question that they answered. Add raters{or_fewer}."
        )
    slots = range(len(design.slots))
    needs = [
        Need(tuple(Item(n, slot) for slot in slots), design.per_item, barred[n]) for n in cases
    ]
    # With the seed alone, one study's key to its sides would open any other of the same shape.
    digest = hashlib.sha256(str(design.seed).encode())
    for case in cases.values():
        digest.update(repr((case.turns, [answer.turns for answer in case.answers])).encode())
    return share_out(design, needs, {rater.id: 0 for rater in raters}, Random(digest.digest()))


def share_out(
    design: Design, needs: Sequence[Need], loads: Mapping[int, int], random: Random
) -> list[Assignment]:
    """Meet each need as far as its bars allow, evening out `loads`, the raters' work in hand."""
    teams = _teams(needs, loads, random)
    lean: Counter[Hashable] = Counter()
    queues = defaultdict(list)
    for need, team in zip(needs, teams, strict=True):
        for item in need.items:
            paired = len(design.slots[item.slot]) == 2
            sides = _sides(team, item.slot, lean, random) if paired else ((r, False) for r in team)
            for rater, swapped in sides:
                queues[rater].append(Assignment(rater, item, swapped))
    return [assignment for rater in loads for assignment in _ordered(queues[rater], random)]


def _teams(needs: Sequence[Need], loads: Mapping[int, int], random: Random) -> list[list[int]]:
    """Each need takes the least loaded raters. Lots decide ties, so that teams keep changing."""
    waiting = sorted((load, random.random(), rater) for rater, load in loads.items())
    teams: list[list[int]] = [[] for _ in needs]
    # The hardest to place go first, which leaves the free ones to even the loads out.
    for number in sorted(range(len(needs)), key=lambda n: (-len(needs[n].barred), random.random())):
        need, team, drawn = needs[number], teams[number], []
        while waiting and len(team) < need.raters:
            load, _, rater = heapq.heappop(waiting)
            if rater not in need.barred:
                team.append(rater)
                load += len(need.items)
            drawn.append((load, random.random(), rater))
        for entry in drawn:
            heapq.heappush(waiting, entry)
    _level(needs, teams, {rater: load for load, _, rater in waiting}, random)
    return teams


def _level(
    needs: Sequence[Need], teams: list[list[int]], loads: dict[int, int], random: Random
) -> None:
    """Bars can leave a rater short, who then takes over from busier ones."""
    order = random.sample(range(len(needs)), len(needs))
    moved = True
    while moved:
        moved, lightest = False, sorted(loads, key=loads.__getitem__)
        for number in order:
            need, team = needs[number], teams[number]
            if not team:
                continue
            busiest, size = max(team, key=loads.__getitem__), len(need.items)
            free = next((r for r in lightest if r not in team and r not in need.barred), None)
            if free is not None and loads[busiest] - loads[free] > size:
                team[team.index(busiest)] = free
                loads[busiest] -= size
                loads[free] += size
                moved = True
                lightest.sort(key=loads.__getitem__)


def _sides(
    team: Sequence[int], slot: int, lean: Counter[Hashable], random: Random
) -> Iterator[tuple[int, bool]]:
    """Half of an item's raters see it swapped, and each rater sees half of a slot's items so."""
    ranked = sorted(team, key=lambda rater: (lean[rater, slot], random.random()))
    swapped = len(ranked) // 2
    if len(ranked) % 2:
        swapped += (lean[ranked[swapped], slot] or lean[slot] or random.random() - 0.5) < 0
    for place, rater in enumerate(ranked):
        for key in ((rater, slot), slot):
            lean[key] += 1 if place < swapped else -1
        yield rater, place < swapped


def _ordered(queue: list[Assignment], random: Random) -> list[Assignment]:
    """At random, but with answers to one question apart, so that each is rated on its own."""
    random.shuffle(queue)

    def crowded(place: int) -> bool:
        near = (other for other in (place - 1, place + 1) if 0 <= other < len(queue))
        return any(queue[other].item.case == queue[place].item.case for other in near)

    for place in range(len(queue)):
        for _ in range(20):  # a queue of one or two questions may have no such order
            if not crowded(place):
                break
            other = random.randrange(len(queue))
            queue[place], queue[other] = queue[other], queue[place]
            if crowded(other):
                queue[place], queue[other] = queue[other], queue[place]
    return queue
