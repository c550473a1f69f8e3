"""The steps of one SELECT, clause by clause."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise

from medschool.clinic.ehr.outline import Clause, T
from medschool.clinic.ehr.steps.names import listed
from medschool.clinic.ehr.steps.outputs import Outputs
from medschool.clinic.ehr.steps.picks import TAIL, add_order, sorted_by
from medschool.clinic.ehr.steps.plan import Count, Kind, Tally
from medschool.clinic.ehr.steps.scopes import Relation
from medschool.clinic.ehr.steps.sources import add_sources
from medschool.clinic.ehr.steps.summaries import summarises
from medschool.clinic.ehr.steps.syntax import NoWordsError, whole_of
from medschool.clinic.ehr.steps.track import Drafted, Track

_ORDER = ("FROM", "WHERE", "GROUP BY", "HAVING", "WINDOW", "QUALIFY")
_SPREADING = re.compile(r"unnest|unlist|generate_s|regexp_matches|_to_table|jsonb?_")
"""Functions that may make several rows of one."""


def draft_select(track: Track, span: range) -> Drafted:
    return _Select(track, span).drafted()


class _Select:
    def __init__(self, track: Track, span: range) -> None:
        self._track, self._span, self._syntax, self._scope = track, span, track.syntax, track.scope
        clauses = track.syntax.clauses(span)
        self._clauses = track.scope.clauses = {clause.keyword: clause for clause in clauses}
        if not clauses or clauses[0].span.start != span.start or len(clauses) > len(self._clauses):
            raise NoWordsError
        words = [track.syntax.word(place) for place in track.syntax.outside_brackets(span)]
        if ("using", "sample") in pairwise(words):  # it stands last, but takes effect first
            raise NoWordsError

    def drafted(self) -> Drafted:
        track, scope, clauses = self._track, self._scope, self._clauses
        rows = add_sources(track, clauses["FROM"]) if "FROM" in clauses else None
        outputs = self._outputs = Outputs(track)
        singles = [source.relation.single for source in scope.sources]
        scope.single = singles in ([], [True]) and "GROUP BY" not in clauses
        if "WHERE" in clauses and not scope.sources:
            track.add("source", "Begin with one blank row", self._span[:1], "one")
        self._filter(rows)
        whole = "GROUP BY" not in clauses and (outputs.summarises or "HAVING" in clauses)
        self._group(whole)
        if clause := clauses.get("WINDOW"):
            text = f"Define {track.wording.quoted(clause.span)}"
            track.add("sql", text, clause.span, slice(None), clause)
        self._output(whole)
        return track.finish(self._relation(whole))

    def _filter(self, rows: Tally | None) -> None:
        clause, syntax = self._clauses.get("WHERE"), self._syntax
        for number, part in enumerate(parts := clause.parts if clause else [], 1):
            tally, conditions = rows, tuple(map(syntax.text, parts[:number]))
            if self._names_an_alias(parts[:number]):
                plain = not (self._outputs.summarises or "GROUP BY" in self._clauses)
                known = plain and "`" not in self._outputs.all_words()
                tally = self._tally("WHERE", parts[:number]) if known else None
            elif rows:
                tally = replace(rows, conditions=conditions)
            elif number == len(parts) and "FROM" in self._clauses:
                source = syntax.text(self._clauses["FROM"].span[1:])
                tally = Tally(self._track.setting.withs, source, (" AND ".join(conditions),))
            self._keep("filter", "those", part, tally, clause)

    def _names_an_alias(self, parts: list[range]) -> bool:
        aliases = {item.alias.lower() for item in self._scope.items if item.alias}
        kinds = [*self._syntax.kinds, None]
        # Not the "year" of year(x), extract(year FROM x) or INTERVAL 1 year.
        places = (
            place
            for place in chain(*parts)
            if kinds[place + 1] not in (T.L_PAREN, T.FROM) and kinds[place - 2] != T.INTERVAL
        )
        names = aliases & set(map(self._syntax.word, places))
        return any(not any(s.field(name) for s in self._scope.sources) for name in names)

    def _keep(self, kind: Kind, what: str, part: range, count: Count, of: Clause | None) -> None:
        wording = self._track.wording
        words = wording.said(part, wording.conditions.kept, "where ")
        self._track.add(kind, f"Keep {what} {words}", part, count, of)

    def _group(self, whole: bool) -> None:
        track, scope, clauses = self._track, self._scope, self._clauses
        if clause := clauses.get("GROUP BY"):
            keys = [words for part in clause.parts for words in self._keys(part)]
            text = f"Group them by {listed(keys)}" if keys else "Make one group of them all"
            track.add("group", text, clause.span, self._tally("GROUP BY", clause.parts), clause)
        elif having := clauses.get("HAVING"):
            track.add("group", "Make one group of them all", having.span[:1], "one", having)
        scope.summed_up = whole or clause is not None
        scope.single |= whole
        self._conditions("HAVING", "having", "the groups")

    def _keys(self, part: range) -> list[str]:
        wording, scope = self._track.wording, self._scope
        if self._syntax.kinds[part.start] == T.ALL:
            nodes = [item.node for item in scope.items]
            with suppress(NoWordsError):
                keys = [node for node in nodes if node and not summarises(node)]
                words = [wording.value(key) for key in keys]
                if all(nodes) and "`" not in "".join(words):  # it may be a summary
                    scope.keys += keys
                    return [self._outputs.key(key) for key in keys]
            return [wording.quoted(part)]
        try:
            node = self._syntax.expression(part)
            scope.keys.append(node if whole_of(node) is None else wording.orders.key(node))
            return [self._outputs.key(scope.keys[-1])]
        except NoWordsError:
            return [wording.quoted(part)]

    def _conditions(self, keyword: str, kind: Kind, what: str) -> None:
        clause = self._clauses.get(keyword)
        for number, part in enumerate(parts := clause.parts if clause else [], 1):
            self._keep(kind, what, part, self._tally(keyword, parts[:number]), clause)

    def _output(self, whole: bool) -> None:
        track, outputs, role = self._track, self._outputs, self._scope.role
        clause = self._clauses.get("SELECT")
        span = clause.span if clause else self._span[:1]
        if words := outputs.worked_out(windows_only=True):
            count: Count = "one" if whole and "HAVING" not in self._clauses else slice(None)
            track.add("window", f"For each, work out {words}", span, count, clause)
        self._conditions("QUALIFY", "qualify", "those")
        if outputs.distinct_on:
            order = f", {sorted_by(track)}" if "ORDER BY" in self._clauses else ", in no set order"
            text = f"Of those with the same {outputs.distinct_keys()}, keep only the first{order}"
            track.add("distinct", text, span, self._tally("SELECT"), clause)
        # What has no words may be a summary, or make several rows of one.
        unknown = "`" in outputs.all_words() and (role != "test" or not outputs.are_plain())
        count = slice(None) if self._scope.step else "one"
        if whole and "HAVING" not in self._clauses:
            count = "one"
        if unknown or outputs.distinct:
            count = self._tally("SELECT")
        picks = any(keyword in self._clauses for keyword in TAIL[1:])
        tail = picks or "ORDER BY" in self._clauses
        self._scope.single &= not unknown
        early = outputs.distinct or whole or (unknown and picks) or not self._scope.step
        if role == "shown" and not early:
            add_order(track, self._span)
        each = "For each group, " if "GROUP BY" in self._clauses and not self._scope.single else ""
        if role == "shown" or outputs.distinct:
            verb = "work out" if whole else "take just"
            verb = "show" if role == "shown" and not (early and picks) else verb
            text = (
                each
                + f"{verb} {outputs.shown(needed=early and tail)}"
                + ", without repeats" * outputs.distinct
            )
            kind: Kind = "distinct" if outputs.distinct else "output"
            track.add(kind, text[0].upper() + text[1:], span, count, clause)
        elif (early or unknown or role != "test") and (words := outputs.worked_out()):
            lead = each or "For each, " * (not whole and not self._scope.single)
            text = f"{lead}work out {words}" if lead else f"Work out {words}"
            track.add("output", text, span, count, clause)
        if role != "shown" or early:
            add_order(track, self._span)

    def _relation(self, whole: bool) -> Relation:
        scope = self._scope
        noun = "row" if self._outputs.distinct else scope.noun
        paired = not scope.summed_up and scope.counted != noun
        return Relation(noun, self._outputs.fields(), single=scope.single, paired=paired)

    def _tally(self, last: str, parts: list[range] | None = None) -> Tally | None:
        """Of the query as far as those `parts` of the clause `last`, or else before its order."""
        syntax, clauses = self._syntax, self._clauses
        items = ", ".join(syntax.text(item.span) for item in self._scope.items) or "*"
        if parts and _SPREADING.search(items.lower()):
            return None
        texts = [syntax.text(clauses["SELECT"].span) if last == "SELECT" else f"SELECT {items}"]
        for keyword in _ORDER:
            beyond = parts and _ORDER.index(keyword) > _ORDER.index(last) and keyword != "WINDOW"
            if (clause := clauses.get(keyword)) and not beyond:
                stop = parts[-1].stop if parts and keyword == last else clause.span.stop
                texts.append(syntax.text(range(clause.span.start, stop)))
        return self._track.tally(" ".join(texts))
