"""The views, drawn for a terminal. All text of users and models goes through `legible`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from medschool.report.numbers import counted
from medschool.report.text import legible, printable
from medschool.school.inspection import captions, results
from medschool.school.inspection.captions import chance
from medschool.school.inspection.words import Piece

_BAR = 24
_LISTED = 8
_MAP_COLUMNS, _MAP_ROWS = 56, 13
_HEAT = ("", "", "yellow", "bold yellow", "bold red")
_SPECIAL = "bold magenta"


def drawn(found: results.Inspection) -> Iterator[RenderableType]:
    sides = [found, found.other] if found.other else [found]
    for name, side in zip("AB", sides, strict=False):
        quoted = f": {_shortened(side.text)}" if found.other else ""
        yield Text(f"{f'{name}  ' if found.other else ''}{printable(side.model)}{quoted}", "bold")
    for view, draw in _VIEWS.items():
        if not any(getattr(side, view) is not None or view in side.unavailable for side in sides):
            continue
        yield Text(f"\n{captions.TITLES[view]}", "bold cyan")
        yield Text(f"{captions.LESSONS[view]}\n", "dim")
        if view == "next" and found.next and found.comparison:
            yield Text(f"At temperature {found.next.temperature:g}, before any token is sampled:")
            yield _comparison(found.comparison)
            if not any(side.next and (side.next.picked or side.next.note) for side in sides):
                continue
        for name, side in zip("AB", sides, strict=False):
            if found.other:
                yield Text(name if side is found else f"\n{name}", "bold")
            if view in side.unavailable:
                yield Text(f"Not shown. {printable(side.unavailable[view])}", "yellow")
            else:
                yield Group(*draw(getattr(side, view)))


class _Stacked:
    """Pieces of text that wrap like words, each with a figure beneath it."""

    def __init__(self, pairs: Iterable[tuple[Text, str]]) -> None:
        self._pairs = list(pairs)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        above, below = Text(), Text(style="dim")
        for piece, figure in self._pairs:
            width = max(piece.cell_len, len(figure))
            if above and above.cell_len + width > options.max_width:
                yield from self._lines(above, below)
                above, below = Text(), Text(style="dim")
            above.append_text(piece).append(" " * (width - piece.cell_len + 1))
            below.append(figure.ljust(width + 1))
        yield from self._lines(above, below)

    @staticmethod
    def _lines(*lines: Text) -> Iterator[Text]:
        for line in lines:
            line.rstrip()
            yield line


def _shortened(text: str) -> str:
    """White space at the end is spelt out, as it may be all that tells two sides apart."""
    end = text if len(text) <= 60 else f"…{text[-59:]}"
    return printable(" ".join(end.split())) + legible(end[len(end.rstrip()) :])


def _piece(piece: Piece) -> Text:
    return Text(piece.label, "" if piece.kind == "text" else _SPECIAL)


def _word(text: str, kind: str, level: int = 0) -> Text:
    return Text(captions.word(text, kind), _HEAT[level] if kind == "text" else _SPECIAL)


def _bar(share: float | None, width: int = _BAR) -> Text:
    whole, part = divmod(round((share or 0) * width * 8), 8)
    return Text("█" * whole + " ▏▎▍▌▋▊▉"[part].strip(), "cyan")


def _table(heads: Sequence[str], right: Sequence[int], rows: Iterable[Sequence[Any]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for number, head in enumerate(heads):
        table.add_column(head, justify="right" if number in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return table


def _id(piece: Piece) -> str:
    return "" if piece.id is None else str(piece.id)


def _tokens(pieces: list[Piece]) -> Iterator[RenderableType]:
    yield _Stacked((_piece(piece), _id(piece)) for piece in pieces)
    yield Text(captions.tokens(pieces))


def _next(found: results.NextWords) -> Iterator[RenderableType]:
    if found.picked:
        yield Text("Picked after the text:")
        yield _Stacked((_piece(piece), _id(piece)) for piece in found.picked)
    rows = [
        (_piece(c), _id(c), chance(c.probability), _bar(c.probability)) for c in found.candidates
    ]
    others = "all others" if found.others is None else counted(found.others, "other")
    rows.append((Text(others, "dim"), "", chance(found.remainder), _bar(found.remainder)))
    yield _table(("Token", "Id", f"At temperature {found.temperature:g}", ""), (1, 2), rows)
    if found.note:
        yield Text(found.note)


def _comparison(rows: list[results.Compared]) -> RenderableType:
    cells = (
        (legible(r.text), chance(r.first), _bar(r.first, 16), chance(r.second), _bar(r.second, 16))
        for r in rows
    )
    table = _table(("Token", "A", "", "B", ""), (1, 3), cells)
    gaps = any(None in (row.first, row.second) for row in rows)
    return Group(table, Text(captions.MISSING)) if gaps else table


def _surprise(found: results.Surprise) -> Iterator[RenderableType]:
    yield _Stacked(
        (
            _word(word.text, word.kind, captions.level(word.bits, captions.BITS_STEPS)),
            "–" if word.bits is None else f"{word.bits:.1f}",
        )
        for word in found.words
    )
    yield Text(f"{captions.surprise(found)}\n")
    rows = [
        (
            _word(word.text, word.kind),
            f"{word.bits:.1f}",
            f"{word.expected.label} ({chance(word.expected.probability)})" if word.expected else "",
        )
        for word in found.most_surprising(_LISTED)
    ]
    if rows:
        yield _table(("Most surprising", "Bits", "Likeliest token there"), (1,), rows)


def _attention(found: results.Attention) -> Iterator[RenderableType]:
    looking = found.words[found.word]
    yield Text.assemble(f"From word {found.word}, ", _word(looking.text, looking.kind), ":")
    yield _Stacked(
        (
            _word(word.text, word.kind, captions.level(word.weight, captions.WEIGHT_STEPS)),
            chance(word.weight),
        )
        for word in found.words[: found.word + 1]
    )
    yield Text(captions.attention(found))


def _embeddings(found: results.Embeddings) -> Iterator[RenderableType]:
    rows = (
        (
            printable(word.word),
            " ".join(token.label for token in word.tokens),
            ", ".join(f"{near.label}\u00a0{near.cosine:.2f}" for near in word.nearest),
        )
        for word in found.words
    )
    yield _table(("Word", "Its tokens", "Nearest"), (), rows)
    if found.variance_kept is not None:
        yield _map(found)
    yield Text(captions.embeddings(found))


def _map(found: results.Embeddings) -> RenderableType:
    """A word whose place is taken follows the one that took it."""
    rows: list[list[tuple[int, str]]] = [[] for _ in range(_MAP_ROWS)]
    # A cell is about twice as high as it is wide.
    for word, x, y in found.fitted(_MAP_COLUMNS - 1, 2 * (_MAP_ROWS - 1)):
        rows[round(y / 2)].append((round(x), f"•{printable(word)} "))
    lines = []
    for row in rows:
        line = ""
        for column, label in sorted(row):
            line += " " * (column - cell_len(line)) + label
        lines.append(line.rstrip())
    table = Table(box=box.ROUNDED, show_header=False, border_style="dim")
    table.add_row(Text("\n".join(lines)))
    return table


def _chat(found: results.ChatDocument) -> Iterator[RenderableType]:
    document, within = Text(), True
    for run in found.runs:
        if run.beyond and within:
            document.append("\n── the context window ends here ──\n", "bold red")
            within = False
        if run.kind == "text":
            document.append(captions.lines(run.text))
        else:
            document.append(f"⟦{printable(run.text)}⟧", _SPECIAL)
    yield document
    yield Text(" ".join(filter(None, (captions.chat(found), printable(found.note or "")))))


_VIEWS: dict[str, Callable[[Any], Iterator[RenderableType]]] = {
    "tokens": _tokens,
    "next": _next,
    "surprise": _surprise,
    "attention": _attention,
    "embeddings": _embeddings,
    "chat": _chat,
}
