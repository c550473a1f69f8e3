"""Checked drafts: `medschool.write.letter(...)` is `medschool write letter`, and so on."""

from typing import TYPE_CHECKING

from medschool.runs.lazy import lazily

if TYPE_CHECKING:
    from medschool.clinic.write.describe.job import describe
    from medschool.clinic.write.describe.learning.job import learn
    from medschool.clinic.write.letter.job import letter
    from medschool.clinic.write.note.job import note
    from medschool.clinic.write.review.job import export, serve

__all__ = ["describe", "export", "learn", "letter", "note", "serve"]

_PACKAGES = {
    "letter": "letter",
    "note": "note",
    "describe": "describe",
    "learn": "describe.learning",
    "serve": "review",
    "export": "review",
}
__getattr__, __dir__ = lazily(
    __name__, {name: f"medschool.clinic.write.{job}.job" for name, job in _PACKAGES.items()}
)
