"""Learning from a server's refusals which options it takes."""

from collections.abc import Sequence

from medschool.errors import ItemError
from medschool.models.server.options import STANDARD, Fields, Option
from medschool.models.server.rejections import Rejection


class Unsupported(ItemError):
    """The server refuses an option without which the request is pointless."""


class Dialect:
    """What is known of one route."""

    def __init__(self) -> None:
        self.steps: dict[str, int] = {}
        """By option, how many of its forms were refused."""
        self.accepted: dict[str, Fields] = {}

    def give_up(self, option: Option) -> None:
        self.steps[option.name] = len(option.forms)


class Offer:
    """One request's options, withdrawn step by step.

    An error may quote a prompt that mentions a patient's temperature, so nothing is learnt until a
    request succeeds. That also keeps requests in flight from confusing each other.
    """

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._steps: dict[str, int] = {}
        self._options: Sequence[Option] = ()
        self._made: list[tuple[Option, Fields]] = []

    def fields(self, options: Sequence[Option]) -> Fields:
        self._options, self._made = options, []
        for option in options:
            name = option.name
            step = max(self._steps.get(name, 0), self._dialect.steps.get(name, 0))
            self._steps[name] = step
            if step < len(option.forms):
                self._made.append((option, option.forms[step]))
            elif option.required:
                raise Unsupported(f"The server refuses `{name}`, which this request needs.")
        return {key: value for _, form in self._made for key, value in form.items()}

    def withdraw_named(self, rejection: Rejection) -> bool:
        named: list[tuple[int, Option]] = []
        for option, form in self._made:
            if self._dialect.accepted.get(option.name) == form:
                continue
            if option.name == "limit" and not rejection.unsupported:
                continue  # its value is at fault, not its name
            pattern = "|".join(rf"(?<![\w\\]){field}\b" for field in form)
            position = rejection.position(f"{pattern}|{option.words}" if option.words else pattern)
            if position is not None:
                named.append((position, option))
        in_order = [option for _, option in sorted(named, key=lambda pair: pair[0])]
        harmless = [option for option in in_order if not (option.loss or option.required)]
        return self._withdraw(harmless or in_order[:1])

    def withdraw_doubtful(self) -> bool:
        untried = [option for option, _ in self._made if option.name not in self._dialect.accepted]
        doubt = max((option.doubt for option in untried), default=STANDARD)
        return doubt > STANDARD and self._withdraw([o for o in untried if o.doubt == doubt])

    def settle(self) -> list[str]:
        """Remember what worked, and return notes on what was lost."""
        known = self._dialect.steps
        known |= {name: step for name, step in self._steps.items() if step > known.get(name, 0)}
        self._dialect.accepted |= {option.name: form for option, form in self._made}
        kept = {option.loss for option, _ in self._made}
        return [option.loss for option in self._options if option.loss and option.loss not in kept]

    def _withdraw(self, options: Sequence[Option]) -> bool:
        for option in options:
            self._steps[option.name] += 1
        return bool(options)
