"""`audit bias` is two checks."""

from medschool.school.audit.bias.race.plan import plan as race
from medschool.school.audit.bias.swaps.plan import plan as swaps
from medschool.school.audit.checks import Material, Planned


def plan(material: Material) -> list[Planned]:
    return [*race(material), *swaps(material)]
