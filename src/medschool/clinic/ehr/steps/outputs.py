"""A SELECT list: its items in words, and the labels by which later steps know them."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.steps.names import column_label, listed, says_nothing
from medschool.clinic.ehr.steps.orders import RANKS
from medschool.clinic.ehr.steps.scopes import Field, Item, Source
from medschool.clinic.ehr.steps.summaries import summarises
from medschool.clinic.ehr.steps.syntax import Node, NoWordsError, bare, call_of
from medschool.clinic.ehr.steps.track import MARK, Track

_WORDS_IN_A_LABEL = 7
_KINDS = {"count": "count", "sum": "total", "avg": "average"}


class Outputs:
    def __init__(self, track: Track) -> None:
        self._syntax, self._scope, self._wording = track.syntax, track.scope, track.wording
        syntax, clause = track.syntax, track.scope.clauses.get("SELECT")
        span = clause.span[1:] if clause else range(0)
        opening = syntax.kinds[span.start : span.start + 2] if span else []
        self.distinct_on = syntax.inside(span[2]) if opening == [T.DISTINCT, T.ON] else None
        self.distinct = opening[:1] == [T.DISTINCT] and not self.distinct_on
        if self.distinct_on:
            span = range(self.distinct_on.stop + 1, span.stop)
        elif opening[:1] in ([T.DISTINCT], [T.ALL]):
            span = span[1:]
        items = [self._item(part) for part in syntax.split(span, T.COMMA) if part] if span else []
        self._items = track.scope.items = items
        self.summarises = any(item.node and summarises(item.node) for item in items)

    def are_plain(self) -> bool:
        return all(map(self._is_plain, self._items))

    def all_words(self) -> str:
        """Of what is worked out."""
        return " ".join(self._words(item) for item in self._items if not self._is_plain(item))

    def shown(self, needed: bool) -> str:
        """Labels are `needed` if a later step may use them."""
        words = [self._named(item, needed) for item in self._items]
        return listed(words) or self._all_columns(self._scope.sources)

    def key(self, node: Node) -> str:
        """Of GROUP BY. One that the SELECT list names is known by that name from here on."""
        shape, named = self._wording.shape, (i for i in self._items if not says_nothing(i.alias))
        item = next((one for one in named if one.node and shape(one.node) == shape(node)), None)
        words = self._named(item, needed=True) if item else self._wording.value(node)
        return words.removeprefix("the ")

    def worked_out(self, *, windows_only: bool = False) -> str:
        """Those that no step has yet."""
        items = [item for item in self._items if not item.field and not self._is_plain(item)]
        if windows_only:
            items = [item for item in items if item.node and item.node.find(exp.Window)]
        return listed([self._named(item, needed=True) for item in items])

    def distinct_keys(self) -> str:
        assert self.distinct_on
        wording = self._wording
        parts = self._syntax.split(self.distinct_on, T.COMMA)
        keys = [wording.said(p, lambda key: wording.value(wording.orders.key(key))) for p in parts]
        return listed([key.removeprefix("the ") for key in keys])

    def fields(self) -> list[Field]:
        """None if some are unknown, as the places of the others would be."""
        if any(item.node and item.node.is_star and not self._starred(item) for item in self._items):
            return []
        fields = [field for item in self._items for field in self._fields(item)]
        return fields if self._items else list(self._passed_on(self._scope.sources))

    def _item(self, span: range) -> Item:
        try:
            node = self._syntax.expression(span)
        except NoWordsError:
            named = len(span) > 2 and self._syntax.kinds[span[-2]] == T.ALIAS
            return Item(span, None, self._syntax.tokens[span[-1]].text * named)
        if isinstance(node, exp.Alias):
            return Item(span, bare(node.this.pop()), node.alias)
        return Item(span, bare(node))

    def _starred(self, item: Item) -> list[Source]:
        """The sources whose every column it stands for, if those are known."""
        node = item.node
        if not node or not node.is_star or self._syntax.kinds[item.span[-1]] != T.STAR:
            return []
        sources = [one for one in self._scope.sources if one.is_named(node.text("table"))]
        return sources if all(source.relation.fields for source in sources) else []

    def _is_plain(self, item: Item) -> bool:
        if item.node and item.node.is_star:
            return self._syntax.kinds[item.span[-1]] == T.STAR
        if self._scope.role == "test" and isinstance(item.node, exp.Literal):
            return bool(self._scope.step)
        return bool(item.node and self._scope.own(item.node) and not self._is_loose(item))

    def _is_loose(self, item: Item) -> bool:
        return isinstance(item.node, exp.Column) and self._wording.is_loose(item.node)

    def _words(self, item: Item) -> str:
        node, scope = item.node, self._scope
        if node and node.is_star and self._is_plain(item):
            return self._all_columns([s for s in scope.sources if s.is_named(node.text("table"))])
        try:
            if node and not node.is_star:
                return self._wording.value(node)
        except NoWordsError:
            pass
        return self._wording.quoted(item.span)

    def _all_columns(self, sources: list[Source]) -> str:
        scope, words = self._scope, []
        if len(sources) == len(scope.sources) and not any(one.relation.step for one in sources):
            return "all the columns"
        for source in sources:
            labels = [f"the {scope.label(source, field)}" for field in source.relation.fields]
            known = source.relation.step and labels
            words += labels if known else [f"all the columns of the {scope.title(source)}"]
        return listed(words)

    def _named(self, item: Item, needed: bool = False) -> str:
        """Its words, and the label that it has from here on."""
        words = self._words(item)
        if item.field or self._is_plain(item):
            return words
        label = self._label(item, words)
        if item.node is None or not item.node.is_star:
            name, window = item.alias, item.node
            ranks = isinstance(window, exp.Window) and call_of(window.this)[0] in RANKS
            if item.node:
                name = name or call_of(item.node)[0] or item.node.output_name
            sort = self._wording.sort(item.node) if item.node else "other"
            item.field = Field(name, label, sort, is_rank=ranks)
        needed |= self._scope.role != "shown" or not says_nothing(item.alias)
        return words + f", as “{label}”" * (
            needed and not f"{words} among".startswith(f"the {label} among")
        )

    def _label(self, item: Item, words: str) -> str:
        short = words.startswith("the ") and len(words.split()) <= _WORDS_IN_A_LABEL
        name = call_of(item.node.this)[0] if isinstance(item.node, exp.Window) else ""
        labels = [column_label(item.alias)] * (not says_nothing(item.alias))
        labels += RANKS.get(name, ())[:1]
        labels += [words[4:]] * (short and not {*words} & {MARK, "`", "(", "“"})
        taken = [one.field.label for one in self._items if one.field]
        taken += [field.label for one in self._scope.sources for field in one.relation.fields]
        if not labels and item.node and (loose := self._scope.own(item.node)):
            labels = [f"chosen {loose[1].label}"]
        if not labels and item.node and (grain := self._wording.periods.grain(item.node)):
            labels = [grain.unit]
        labels = labels or [_KINDS.get(call_of(item.node)[0] if item.node else "", "result")]
        labels += [f"{labels[0]} {number}" for number in range(2, len(taken) + 3)]
        return next(one for one in labels if one not in taken)

    def _fields(self, item: Item) -> Iterator[Field]:
        if item.field:
            yield item.field
        elif sources := self._starred(item):
            yield from self._passed_on(sources)
        elif item.node and (found := self._scope.own(item.node)):
            label = self._scope.lasting_label(*found, bare=not item.node.text("table"))
            yield replace(found[1], name=item.alias or found[1].name, label=label)

    def _passed_on(self, sources: list[Source]) -> Iterator[Field]:
        scope, seen = self._scope, set()
        fields = [(source, field) for source in sources for field in source.relation.fields]
        if scope.shared and len(sources) > 1 and self._syntax.dialect == "postgres":
            fields.sort(key=lambda found: found[1].name.lower() not in scope.shared)
        for source, field in fields:
            if field.name.lower() not in seen:
                yield replace(field, label=scope.lasting_label(source, field, len(sources) > 1))
            seen |= {field.name.lower()} & scope.shared
