"""A passage for each test or measurement, with its latest result first."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from medschool.data.library.chart.bundle import Bundle
from medschool.data.library.chart.entries import Entry, dated_passages
from medschool.data.library.chart.values import Wording, codes
from medschool.data.library.document import Passage

_EVERYDAY = {
    "HbA1c": "4548-4 4549-2 17856-6 59261-8",
    "eGFR, kidney function": "33914-3 48642-3 48643-1 62238-1 98979-8",
    "BP": "55284-4 85354-9",
    "BMI": "39156-5",
    "LDL": "18262-6 13457-7 2089-1",
    "HDL": "2085-9",
    "white cell count, WBC": "6690-2",
    "haemoglobin, Hb": "718-7",
    "blood sugar": "2339-0 2345-7",
    "BUN": "6299-2 3094-0",
    "ALT": "1742-6",
    "AST": "1920-8",
    "TSH": "3016-3",
    "PSA": "2857-1",
    "pulse": "8867-4",
    "SpO2": "2708-6 59408-5",
}
_BY_LOINC = {code: name for name, listed in _EVERYDAY.items() for code in listed.split()}


def result_passages(bundle: Bundle, entries: Sequence[Entry]) -> Iterator[Passage]:
    """`entries` are observations, newest first."""
    for series in _series(entries):
        name, known = series[0].name, codes(series[0].resource.get("code"))
        everyday = next((_BY_LOINC[code] for code in known if code in _BY_LOINC), name)
        heading = f"Results > {name}" + (f" ({everyday})" if everyday not in name else "")
        dated = [entry for entry in series if entry.date and _has_value(entry)]
        days = Counter(entry.date for entry in series)
        lines = []
        for entry in sorted(series, key=lambda entry: not dated or entry is not dated[0]):
            if not entry.date or not _has_value(entry):
                prefix = ""
            elif entry.moment == dated[0].moment:
                prefix = "Latest "
            else:
                prefix = "Earlier "
            result = Wording(bundle, entry.resource).result(entry.resource)
            clock = f" at {entry.moment:%H:%M}" if days[entry.date] > 1 and entry.timed else ""
            shown = replace(entry, name=f"{entry.name}: {result}", when=entry.when + clock)
            lines.append((entry, shown.line(prefix)))
        yield from dated_passages(heading, lines)


def _has_value(entry: Entry) -> bool:
    valued = any(key.startswith("value") or key == "component" for key in entry.resource)
    return valued and not entry.has("cancelled", "registered")


def _series(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    """One test may change its name or its code, and two series would each have a "latest"."""
    homes: dict[str, str] = {}
    series: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.resource.get("focus"):  # such as a fetus, whose heart rate is not the mother's
            entry = replace(entry, name=f"{entry.name} of the entry's focus, not of the patient")
            series[entry.name].append(entry)
            continue
        code = entry.resource.get("code", {})
        keys = [
            _BY_LOINC.get(coding["code"], f"{coding.get('system')}|{coding['code']}")
            for coding in code.get("coding", ())
            if coding.get("code")
        ] + [entry.name.casefold()]
        home = next((homes[key] for key in keys if key in homes), keys[0])
        homes |= dict.fromkeys(keys, home)
        series[home].append(entry)
    yield from series.values()
