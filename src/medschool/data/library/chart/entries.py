"""One resource as a line of the chart, which carries its own date and status."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time

from medschool.data.library.blocks import Text
from medschool.data.library.chart.bundle import Bundle, Resource
from medschool.data.library.chart.values import Wording, codes
from medschool.data.library.cutting import LONGEST, cut
from medschool.data.library.document import Passage

_DATES = [
    "effectiveDateTime",
    "effectiveInstant",
    "effectivePeriod",
    "onsetDateTime",
    "onsetPeriod",
    "performedDateTime",
    "performedPeriod",
    "occurrenceDateTime",
    "occurrencePeriod",
    "authoredOn",
    "period",
    "started",
    "startDate",
    "date",
    "whenHandedOver",
    "recordedDate",
    "dateAsserted",
    "issued",
    "created",
    "sent",
]
_DATE_WORDS = {"onset": "onset", "authored": "written", "recorded": "recorded"}
_STATUSES = (
    "verificationStatus",
    "clinicalStatus",
    "status",
    "docStatus",
    "lifecycleStatus",
    "achievementStatus",
)
_SAID_ELSEWHERE = frozenset({*_STATUSES, "text", "intent", "doNotPerform", "issued", "section"})
_ORDERS = {"order", "original-order", "reflex-order", "filler-order", "instance-order"}


@dataclass(frozen=True)
class Entry:
    resource: Resource
    name: str
    date: str
    """As written, in the zone where it happened. It may be a year alone, or empty."""
    when: str
    moment: datetime
    statuses: tuple[str, ...]
    details: tuple[str, ...]

    @property
    def kind(self) -> str:
        return str(self.resource["resourceType"])

    @property
    def timed(self) -> bool:
        return self.moment.time() != time.min

    def has(self, *statuses: str) -> bool:
        return any(status in self.statuses for status in statuses)

    def line(self, prefix: str = "") -> str:
        state = ", ".join([*self.statuses, self.when])
        return "; ".join([f"{prefix}{self.name} ({state})", *self.details]).rstrip(".") + "."


def read_entry(bundle: Bundle, resource: Resource) -> Entry:
    wording = Wording(bundle, resource)
    name, named_by = wording.name()
    dated_by, written = next(
        ((key, start) for key in _DATES if (start := _start(resource.get(key)))), ("", "")
    )
    if not written and (visit := bundle.resolve(resource.get("encounter") or {}, resource)):
        written = _start(visit.get("period"))
    word = next((word for key, word in _DATE_WORDS.items() if dated_by.startswith(key)), "")
    when = f"{word} {wording.say(resource.get(dated_by, written))}".strip() or "undated"
    said = _SAID_ELSEWHERE | {named_by, dated_by}
    if wording.say(resource.get("recordedDate")) == written[:10]:
        said |= {"recordedDate"}
    if resource["resourceType"] in ("Observation", "DiagnosticReport"):
        said |= {"category", "component", "interpretation", "dataAbsentReason"}
        said |= {key for key in resource if key.startswith("value")}
    statuses = [code for key in _STATUSES for code in codes(resource.get(key))[:1]]
    if resource.get("doNotPerform"):
        statuses = ["must not be given or done", *(f"prohibition {s}" for s in statuses)]
        statuses += ["entered-in-error"] * (resource.get("status") == "entered-in-error")
    if resource.get("intent", "order") not in _ORDERS:
        statuses.append(f"a {resource['intent']} and no order")
    shown = tuple(dict.fromkeys(status.replace("-", " ") for status in statuses))
    details = tuple(wording.fields(resource, said))
    return Entry(resource, name, written[:10], when, _moment(written), shown, details)


def _start(value: object) -> str:
    if isinstance(value, dict):
        value = value.get("start") or value.get("end")
    return value if isinstance(value, str) else ""


def _moment(written: str) -> datetime:
    whole = written + "0001-01-01"[len(written) :]
    moment = datetime.fromisoformat(whole)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def dated_passages(heading: str, lines: Sequence[tuple[Entry, str]]) -> Iterator[Passage]:
    """Whole lines, newest first, placed by the dates that they span."""
    groups: list[list[tuple[Entry, str]]] = []
    for entry, line in lines:
        if not groups or sum(len(held) + 1 for _, held in groups[-1]) + len(line) > LONGEST:
            groups.append([])
        groups[-1].append((entry, line))
    for number, group in enumerate(groups):
        dates = sorted(entry.date for entry, _ in group if entry.date)
        place = " to ".join(dict.fromkeys(dates[:1] + dates[-1:]))
        part = "" if len(groups) == 1 else " > Older" if number else " > Most recent"
        # An entry too long for one passage repeats its name, status and date in the others.
        texts = [Text(line, 1, label=line.partition("); ")[0] + ")") for _, line in group]
        yield from (Passage(passage.text, heading + part, place) for passage in cut(texts))
