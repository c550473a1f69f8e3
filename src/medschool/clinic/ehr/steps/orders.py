"""Sorting, picking and windows in words."""

from collections.abc import Sequence

from sqlglot import exp

from medschool.clinic.ehr.steps.names import listed, ordinal, plural
from medschool.clinic.ehr.steps.phrases import Phrases
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.clinic.ehr.steps.summaries import counts_rows
from medschool.clinic.ehr.steps.syntax import Node, NoWordsError, call_of, only, whole_of

RANKS = {
    "row_number": ("position", "from 1; ties fall in any order"),
    "rank": ("rank", "from 1; ties share a rank, and the next ranks are skipped"),
    "dense_rank": ("rank", "from 1; ties share a rank, and no rank is skipped"),
    "percent_rank": ("percentile rank", "from 0 to 1"),
    "cume_dist": ("cumulative share", "up to 1; ties included"),
}
_GAPS = " (missing values on top)"
_TIES = "ties fall in any order"


class Orders:
    def __init__(self, phrases: Phrases) -> None:
        self._phrases = phrases

    def key(self, node: Node) -> Node:
        """In ORDER BY a number is a place in the SELECT list, and an alias outranks a column."""
        scope, place = self._phrases.scope, whole_of(node)
        if place is None:
            item = scope.item(node)
            return item.node if item and item.node else node
        items = [item.node for item in scope.items[:place]]
        if len(items) != place or not place or any(not one or one.is_star for one in items):
            raise NoWordsError
        assert items[-1]
        return items[-1]

    def end(self, key: Node, descending: bool) -> str:
        sort = self._phrases.sort(key)
        if sort in TIMES or self._phrases.part(key):
            return "latest" if descending else "earliest"
        if sort == "text":
            return "alphabetically last" if descending else "alphabetically first"
        return "highest" if descending else "lowest"

    def sorted_by(self, order: Sequence[exp.Ordered], *, listing: bool = True) -> str:
        words = []
        for one in order:
            only(one, "this", "desc", "nulls_first")
            key = self.key(one.this) if listing else one.this
            end = self.end(key, bool(one.args.get("desc")))
            way = {"alphabetically first": "A to Z", "alphabetically last": "Z to A"}
            first = way.get(end, f"{end} first") + _GAPS * self.puts_gaps_first(one, key)
            words.append(f"by {self._phrases.value(key).removeprefix('the ')}, {first}")
        return ", then ".join(words)

    def puts_gaps_first(self, ordered: exp.Ordered, key: Node) -> bool:
        return bool(ordered.args.get("nulls_first")) and call_of(key)[0] != "count"

    def picked(self, order: Sequence[exp.Ordered], count: int | None, skipped: int) -> str:
        if len(order) == 1 and count and (count == 1 or not skipped):
            only(order[0], "this", "desc", "nulls_first")
            key = self.key(order[0].this)
            end = self.end(key, bool(order[0].args.get("desc")))
            place = f"{ordinal(skipped + 1)} " * bool(skipped)
            gaps = f"a missing one counts as {end}; " * self.puts_gaps_first(order[0], key)
            by = self._phrases.value(key).removeprefix("the ")
            if end in ("highest", "lowest"):
                which = f"{'one' if count == 1 else count} with the {place}{end} {by}"
            else:
                which = f"{place}{end} one, by {by}" if count == 1 else f"{count} {end}, by {by}"
            return f"Keep the {which} ({gaps}{_TIES})"
        if order:
            return f"Sort them {self.sorted_by(order)}, and {self.kept(count, skipped)} ({_TIES})"
        return f"In no set order, {self.kept(count, skipped)}"

    def kept(self, count: int | None, skipped: int) -> str:
        kept = "the rest" if count is None else f"the {'next' if skipped else 'first'} {count}"
        return f"skip {skipped}, then " * bool(skipped) + f"keep {kept.removesuffix(' 1')}"

    def window(self, node: exp.Window) -> str:
        only(node, "this", "partition_by", "order", "spec", "over")
        phrases, (name, arguments) = self._phrases, call_of(node.this)
        keys = [
            phrases.operand(one).removeprefix("the ") for one in node.args.get("partition_by") or []
        ]
        rows = "groups" if phrases.scope.summed_up else plural(phrases.scope.counted)
        peers = f"the {rows} with the same {listed(keys)}" if keys else f"all the {rows}"
        order = node.args["order"].expressions if node.args.get("order") else []
        sorted_by = (
            f", sorted {self.sorted_by(order, listing=False)}" if order else ", in no set order"
        )
        if name in RANKS and not arguments:
            return _noted(f"the {RANKS[name][0]} among {peers}{sorted_by}", RANKS[name][1])
        if name == "ntile" and len(arguments) == 1:
            parts = f"{phrases.value(arguments[0])} equal parts"
            return f"which of {parts} it is in, among {peers}{sorted_by}"
        if name in ("lag", "lead") and 0 < len(arguments) < 3:
            way = "before" if name == "lag" else "after"
            far = f"{phrases.value(arguments[1])} places " if len(arguments) > 1 else "just "
            return (
                f"{phrases.operand(arguments[0])} of the one {far}{way}, among {peers}{sorted_by}"
            )
        frame = _frame(node.args.get("spec"), bool(order))
        if name in ("first_value", "last_value") and len(arguments) == 1:
            what = f"{phrases.operand(arguments[0])} of the {name.removesuffix('_value')} one"
        elif counts_rows(node.this):
            what = "the count"
        else:
            what = phrases.value(node.this)
        return _noted(f"{what}, over {peers}{sorted_by * bool(order or frame)}", frame)


def _noted(words: str, note: str) -> str:
    if note and words.endswith(_GAPS):
        return f"{words[:-1]}; {note})"
    return f"{words} ({note})" if note else words


def _frame(spec: exp.WindowSpec | None, ordered: bool) -> str:
    if spec is None:
        return "from the first up to this one and its ties" * ordered
    only(spec, "kind", "start", "start_side", "end", "end_side")
    if spec.text("kind").lower() != "rows":
        raise NoWordsError

    def edge(name: str) -> str:
        place, back = spec.text(name).lower(), spec.text(f"{name}_side").lower() == "preceding"
        if place == "unbounded":
            return "the first" if back else "the last"
        if place.isdigit():
            return f"{place} {'before' if back else 'after'} this one"
        if place == "current row" or not spec.args.get(name):
            return "this one"
        raise NoWordsError

    return f"from {edge('start')} up to {edge('end')}"
