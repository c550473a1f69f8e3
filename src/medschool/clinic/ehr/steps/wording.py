"""All the wording for one SELECT, whose parts call on each other."""

from collections.abc import Callable

from sqlglot import exp

from medschool.clinic.ehr.steps.conditions import Conditions
from medschool.clinic.ehr.steps.orders import Orders
from medschool.clinic.ehr.steps.periods import Periods
from medschool.clinic.ehr.steps.phrases import Phrases
from medschool.clinic.ehr.steps.scopes import Relation, Scope
from medschool.clinic.ehr.steps.syntax import Node, NoWordsError, Syntax
from medschool.clinic.ehr.steps.times import Clock


class Wording(Phrases):
    def __init__(
        self, syntax: Syntax, clock: Clock, scope: Scope, plan: Callable[[range], Relation]
    ) -> None:
        super().__init__(syntax, clock, scope, plan)
        self.conditions, self.orders, self.periods = Conditions(self), Orders(self), Periods(self)

    def condition(self, node: Node) -> str:
        return self.conditions.clause(node)

    def window(self, node: exp.Window) -> str:
        return self.orders.window(node)

    def said(self, span: range, say: Callable[[Node], str], lead: str = "") -> str:
        """In words, or else as SQL after `lead`."""
        try:
            return say(self.syntax.expression(span))
        except NoWordsError:
            return lead + self.quoted(span)
