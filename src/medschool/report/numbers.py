"""Figures written the same way in the terminal and on pages."""

from collections.abc import Sequence


def percent(share: float, digits: int = 1) -> str:
    return f"{share:.{digits}%}"


def span(interval: tuple[float, float]) -> str:
    return f"{100 * interval[0]:.1f}–{100 * interval[1]:.1f}%"


def points(difference: float) -> str:
    """A difference of two rates, in percentage points with its sign."""
    return f"{100 * difference:+.1f}".replace("-", "−") if difference else "0.0"


def points_span(interval: tuple[float, float]) -> str:
    return f"{points(interval[0])} to {points(interval[1])}"


def p_value(p: float) -> str:
    # Rounding must not make 0.0496 look as if it had missed 0.05.
    return "<0.001" if p < 0.001 else f"{min(p, 0.049) if p < 0.05 else p:.3f}"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×" if ratio >= 1 else f"{ratio:#.2g}×"


def loss(nats: float) -> str:
    return f"{nats:.3f}" if abs(nats) < 10_000 else f"{nats:.3g}"


def change(nats: float) -> str:
    """A difference of two losses, with its sign. A small one is not rounded to nothing."""
    if not nats:
        return "0"
    return (f"{nats:+.3f}" if 0.001 <= abs(nats) < 10_000 else f"{nats:+.1g}").replace("-", "−")


def change_span(interval: tuple[float, float]) -> str:
    return f"{change(interval[0])} to {change(interval[1])}"


def coefficient(value: float) -> str:
    """Kappa or alpha."""
    return f"{value:z.2f}".replace("-", "−")


def coefficient_span(interval: tuple[float, float]) -> str:
    return f"{coefficient(interval[0])} to {coefficient(interval[1])}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
