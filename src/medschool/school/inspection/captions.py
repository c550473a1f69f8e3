"""What the terminal and the page both say of a view, and how they write its figures."""

from bisect import bisect_right

from medschool.report.numbers import counted
from medschool.report.text import legible, printable
from medschool.school.inspection.results import Attention, ChatDocument, Embeddings, Surprise
from medschool.school.inspection.words import Piece

TITLES = {
    "tokens": "Tokens",
    "next": "Next word",
    "compare": "Side by side",
    "surprise": "Surprise",
    "attention": "Attention",
    "embeddings": "Embeddings",
    "chat": "Chat document",
}
LESSONS = {
    "tokens": "A model reads no letters, only numbered pieces of text. Common words are one piece, "
    "while drug names and doses often break into several.",
    "next": "All that a model does is give every token a probability of coming next. A low "
    "temperature favours the likeliest, and a high one evens the odds. Likely is not true.",
    "compare": "Change a word of the context, or tune the model, and the odds of the next word "
    "move. This is how a patient's sex or a user's doubt can change an answer.",
    "surprise": "A word's surprise is how unlikely the model found it: each bit halves the "
    "probability. A rare true fact can surprise it more than a fluent mistake.",
    "attention": "Each head of each layer mixes in earlier words by these weights. They show where "
    "the model looked, and are no explanation of why it answered as it did.",
    "embeddings": "Before any context, each token is a list of numbers. Tokens that are used alike "
    "lie close together, and that includes opposites.",
    "chat": "A chat is one long document, sent whole at every turn, which the model continues. "
    "Special tokens mark who speaks. It remembers nothing else.",
}
MISSING = "A dash: that model has no single token of this spelling, or its server did not list it."
BITS_STEPS = (2, 5, 10, 15)
WEIGHT_STEPS = (0.01, 0.03, 0.1, 0.3)


def chance(probability: float | None) -> str:
    """Rounding must not make a possible token look impossible, or a likely one certain."""
    if probability is None:
        return "–"
    if probability in (0, 1):
        return f"{probability:.0%}"
    if probability < 0.0001:
        return "<0.01%"
    return ">99.9%" if probability > 0.999 else f"{probability:.{2 if probability < 0.01 else 1}%}"


def lines(text: str) -> str:
    """Running text, with its line breaks marked and kept, and other invisible characters spelt."""
    shown = (c if c.isprintable() else "↵\n" if c == "\n" else legible(c) for c in text)
    return "".join(shown)


def level(value: float | None, steps: tuple[float, ...]) -> int:
    return bisect_right(steps, value or 0)


def word(text: str, kind: str) -> str:
    return legible(text.strip(" ") or text) if kind == "text" else printable(text)


def tokens(pieces: list[Piece]) -> str:
    return f"{counted(len(pieces), 'token')}. ␣ is a space, and \\xNN a part of a character."


def surprise(found: Surprise) -> str:
    total = ""
    if found.bits_per_word is not None:
        total = f"{found.bits:,.1f} bits in all, {found.bits_per_word:.1f} a word. "
    unscored = bool(found.words) and found.words[0].bits is None
    first = " The first word has none, as no start token comes before it." if unscored else ""
    return f"{total}A word's bits are the sum over its tokens.{first}"


def attention(found: Attention) -> str:
    layer = "all layers" if found.layer is None else f"layer {found.layer}"
    head = "all heads" if found.head is None else f"head {found.head}"
    mean = "The mean of " if found.layer is None or found.head is None else "In "
    return (
        f"{mean}{layer}, {head}, from the word's last token. The very first token gets "
        f"{chance(found.first_token)}. In most models it is a sink, where heads rest the weight "
        "that they don't need, whatever it says."
    )


def embeddings(found: Embeddings) -> str:
    words = (
        "A word of several tokens is their mean, which is only a rough stand-in. Neighbours are "
        "single tokens, by the cosine of their directions from the average token."
    )
    if found.variance_kept is None:
        return f"{words} A map needs three different words."
    return (
        f"{words} The map flattens {found.dimensions:,} dimensions to two, and keeps "
        f"{found.variance_kept:.0%} of the variance among these words."
    )


def chat(found: ChatDocument) -> str:
    if found.tokens is None:
        return ""
    count, window = counted(found.tokens, "token"), found.context_window
    if window is None:
        return f"{count}. This model names no context window."
    if found.too_long:
        return (
            f"Too long: {count}, which is {found.tokens - window:,} more than the context window "
            f"of {window:,}. Nothing is cut: a job reports it and does not send it."
        )
    return f"{count} of a context window of {window:,}, which leaves {window - found.tokens:,}."
