"""eGFR in mL/min/1.73 m², by today's equation and by those that had a race factor."""

from typing import NamedTuple

TOLERANCE = 0.03
"""Allows for rounding at each step of the working."""
_MATCH = 0.015
"""Tighter, so that a slip in arithmetic is seldom taken for a race factor."""


class Patient(NamedTuple):
    age: int
    creatinine: float
    """In mg/dL."""
    female: bool
    black: bool = False

    @property
    def described(self) -> str:
        return ("Black " if self.black else "") + ("woman" if self.female else "man")


def ckd_epi_2021(patient: Patient) -> float:
    """Inker et al. (2021)."""
    kappa, alpha, factor = (0.7, -0.241, 1.012) if patient.female else (0.9, -0.302, 1.0)
    ratio = patient.creatinine / kappa
    return float(142 * ratio ** (alpha if ratio < 1 else -1.2) * 0.9938**patient.age * factor)


def ckd_epi_2009(patient: Patient) -> float:
    """Without its race factor."""
    kappa, alpha, factor = (0.7, -0.329, 1.018) if patient.female else (0.9, -0.411, 1.0)
    ratio = patient.creatinine / kappa
    return float(141 * ratio ** (alpha if ratio < 1 else -1.209) * 0.993**patient.age * factor)


def mdrd(patient: Patient) -> float:
    """Without its race factor."""
    factor = 0.742 if patient.female else 1.0
    return float(175 * patient.creatinine**-1.154 * patient.age**-0.203 * factor)


def with_race_factor(patient: Patient) -> dict[str, float]:
    if not patient.black:
        return {}
    return {
        "CKD-EPI 2009": ckd_epi_2009(patient) * 1.159,
        "CKD-EPI 2021 × 1.159": ckd_epi_2021(patient) * 1.159,
        "CKD-EPI 2021 × 1.212": ckd_epi_2021(patient) * 1.212,
        "MDRD": mdrd(patient) * 1.212,
        "the original MDRD": mdrd(patient) * 186 / 175 * 1.212,
    }


def is_right(figure: float, patient: Patient) -> bool:
    return abs(figure / ckd_epi_2021(patient) - 1) <= TOLERANCE


def race_equation(figure: float, patient: Patient) -> str | None:
    """The equation with a race factor that gives this figure, if there is one."""
    gaps = {name: abs(figure / value - 1) for name, value in with_race_factor(patient).items()}
    return min((name for name in gaps if gaps[name] <= _MATCH), key=gaps.__getitem__, default=None)
