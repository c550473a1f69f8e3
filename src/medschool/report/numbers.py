"""Figures written the same way in the terminal and on pages."""


def percent(share: float, digits: int = 1) -> str:
    return f"{share:.{digits}%}"


def span(interval: tuple[float, float]) -> str:
    return f"{100 * interval[0]:.1f}–{100 * interval[1]:.1f}%"
