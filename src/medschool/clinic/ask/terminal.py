"""A turn as people read it. Words carry the meaning, and colour only repeats it."""

import sys
from collections.abc import Iterator

from rich.console import Console
from rich.live import Live
from rich.text import Text

from medschool.clinic.ask.citing import citation
from medschool.clinic.ask.results import AskResult, Event, Words, Working
from medschool.reasoning.checking.marks import inert, visible
from medschool.reasoning.red_flags import RedFlag

_MARK = r"(?s)\[\[.*?\]\]"
_STARTING_OVER = "[[BROKEN OFF: the answer above ran out of room, and begins again]]\n"
OUTCOMES = {
    "agree": "Asked twice, the answers agree. Agreement does not make them true.",
    "disagree": "Asked twice, the answers DISAGREE:",
    "differ": "Asked twice, the answers do not contradict each other, but differ:",
    "unknown": "Asked twice, but the checker reads only English. Compare them yourself.",
}


class Display:
    """For one turn. Words that await their check go to a terminal only, which later wipes them."""

    def __init__(self, out: Console, *, as_json: bool) -> None:
        self._out, self._aside, self._as_json = out, Console(stderr=True), as_json
        self._streamed = self._draft = self._doing = ""
        self._in_a_line = False
        self._live: Live | None = None

    def hear(self, event: Event) -> None:
        if isinstance(event, RedFlag):
            console = self._aside if self._as_json else self._out
            console.print(Text(f"{event.advice}\n", "bold red"), soft_wrap=True)
        elif self._as_json:
            return
        elif isinstance(event, Working):
            self._doing = event.on
            if event.on != "answering":
                self.stop_streaming()
                self._show_draft()
            else:
                self._start_over()
        elif event.provisional:
            self._draft += event.text
            self._show_draft()
        else:
            self._stream(event)

    def stop_streaming(self) -> None:
        if self._in_a_line:
            print(flush=True)
        self._in_a_line = False

    def stop(self) -> None:
        if self._live:
            self._live.stop()
        self.stop_streaming()

    def show(self, result: AskResult) -> None:
        self.stop()
        if result.body and self._streamed.strip() != result.body:
            body = Text(visible(result.body))
            if result.cited:
                body.highlight_regex(_MARK, "yellow")
            self._out.print(body, soft_wrap=True)
        elif self._streamed and not result.body:
            self._out.print(Text("[[BROKEN OFF: the answer above is not whole]]", "yellow"))
        for remark in remarks(result):
            self._out.print(Text(f"\n{remark}"), soft_wrap=True)

    def _start_over(self) -> None:
        self.stop_streaming()
        if self._streamed:
            self._out.print(Text(_STARTING_OVER, "yellow"), soft_wrap=True)
        self._streamed = self._draft = ""

    def _stream(self, words: Words) -> None:
        text = words.text if self._streamed else words.text.lstrip()
        self._streamed += text
        self._in_a_line |= bool(text)
        sys.stdout.write(visible(text))
        sys.stdout.flush()

    def _show_draft(self) -> None:
        if not self._aside.is_terminal:
            return
        if self._live is None:
            self._live = Live(
                get_renderable=self._draft_so_far,
                console=self._aside,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()

    def _draft_so_far(self) -> Text:
        """Its last lines only: what scrolls off the screen can't be wiped."""
        width, height = self._aside.size
        lines = Text(inert(self._draft[-width * height :]).strip(), "dim").wrap(self._aside, width)
        label = f"UNCHECKED draft ({self._doing})" if self._draft else self._doing.capitalize()
        return Text("\n").join([Text(f"{label} ...", "yellow"), *lines[-max(1, height - 3) :]])


def remarks(result: AskResult) -> list[str]:
    """The paragraphs of plain text that follow an answer."""
    blocks = (_findings(result), _sources(result), _comparison(result), _notices(result))
    return [text for block in blocks if (text := "\n".join(block))]


def _line(text: str) -> str:
    return " ".join(inert(text).split())


def _findings(result: AskResult) -> Iterator[str]:
    """Why a claim is marked, once for each reason."""
    findings: dict[str, None] = {}
    for claim in result.claims:
        quote, against = f"“{_line(claim.text)}”", citation(claim.against)
        if claim.verdict == "contradicted":
            findings[f"{quote} is contradicted by{against}. {_line(claim.reason)}"] = None
        elif claim.verdict == "supported" and against:
            findings[f"{quote} has support, but{against} may say otherwise."] = None
        elif claim.verdict == "unchecked":
            findings[f"UNCHECKED: {_line(claim.reason)}"] = None
        elif claim.verdict == "unsupported":
            findings["UNSUPPORTED: no passage says this. Do not rely on it."] = None
    yield from findings


def _sources(result: AskResult) -> Iterator[str]:
    used = {index for claim in result.claims for index in (*claim.sources, *claim.against)}
    if result.sources:
        yield "Sources:"
    for index, hit in enumerate(result.sources):
        name = ", ".join(
            dict.fromkeys(filter(None, (hit.file, hit.heading or hit.title, hit.place)))
        )
        yield f"[{index + 1}] {_line(name)}" + ("" if index in used else " (not cited)")


def _comparison(result: AskResult) -> Iterator[str]:
    if (comparison := result.comparison) is None:
        return
    yield OUTCOMES[comparison.outcome]
    for this, other in comparison.clashes:
        yield f"- This one:  {_line(this)}\n  The other: {_line(other)}"
    for side, texts in zip(("this one", "the other"), comparison.only_in, strict=True):
        yield from (f"- Only in {side}: {_line(text)}" for text in texts)
    if comparison.outcome != "agree":
        yield f"\nThe other answer:\n{visible(comparison.other)}"


def _notices(result: AskResult) -> Iterator[str]:
    return (f"Note: {visible(notice)}" for notice in result.notices)
