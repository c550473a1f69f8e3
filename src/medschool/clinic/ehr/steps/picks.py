"""The step of ORDER BY, LIMIT, OFFSET and FETCH."""

import re

from sqlglot import exp

from medschool.clinic.ehr.steps.syntax import NoWordsError
from medschool.clinic.ehr.steps.track import Track

TAIL = ("ORDER BY", "LIMIT", "OFFSET", "FETCH")
_FORMS = {
    "LIMIT": r"limit (?:(?:(?P<skipped>\d+) , )?(?P<count>\d+)|all|- 1)",
    "OFFSET": r"offset (?P<skipped>\d+)(?: rows?)?",
    "FETCH": r"fetch (?:first|next) (?:(?P<count>\d+) )?rows? only",
}


def add_order(track: Track, query: range) -> None:
    syntax, wording = track.syntax, track.wording
    clauses = [clause for clause in track.scope.clauses.values() if clause.keyword in TAIL]
    if not clauses:
        return
    span = range(clauses[0].span.start, clauses[-1].span.stop)
    limits = [clause for clause in clauses if clause.keyword in _FORMS]
    if not limits:
        track.add("order", f"Sort them {sorted_by(track)}", span, slice(None), clauses[0])
        return
    sort = f"Sort them {sorted_by(track)}, and" if clauses != limits else "In no set order,"
    numbers = {"count": "1"} if "FETCH" in track.scope.clauses else {}
    for clause in limits:
        if not (match := re.fullmatch(_FORMS[clause.keyword], syntax.words(clause.span))):
            words = wording.quoted(range(limits[0].span.start, span.stop))
            tally = track.tally(syntax.text(query))
            track.add("pick", f"{sort} keep those that {words} picks", span, tally, clauses[0])
            return
        numbers |= {name: number for name, number in match.groupdict().items() if number}
    count = int(numbers["count"]) if "count" in numbers else None
    skipped = int(numbers.get("skipped", 0))
    try:
        text = wording.orders.picked(_order(track), count, skipped)
    except NoWordsError:
        text = f"{sort} {wording.orders.kept(count, skipped)}"
    kept = slice(skipped, None if count is None else skipped + count)
    track.add("pick", text, span, kept, clauses[0])
    track.scope.single |= count == 1


def sorted_by(track: Track) -> str:
    try:
        return track.wording.orders.sorted_by(_order(track))
    except NoWordsError:
        return f"by {track.wording.quoted(track.scope.clauses['ORDER BY'].span[1:])}"


def _order(track: Track) -> list[exp.Ordered]:
    clause = track.scope.clauses.get("ORDER BY")
    return [track.syntax.ordering(part) for part in clause.parts] if clause else []
