"""What a model is tuned on."""

from dataclasses import dataclass

from medschool.data.question import Question


@dataclass(frozen=True)
class Lesson:
    """One training example. It has `questions` or `text`, never both."""

    place: str
    """Where its author finds it: "line 12", or in a folder "notes/a.txt"."""
    fingerprints: tuple[str, ...]
    """Of every question that it gives away. Lessons that share the first are held out together."""
    questions: tuple[Question, ...] = ()
    """Each has a key or exactly one reference. A transcript has one for each reply to learn."""
    rejected: str | tuple[int, ...] | None = None
    """A worse answer to its one question: text, or the indexes of wrong options."""
    text: str = ""


@dataclass(frozen=True)
class Course:
    """The lessons of one DATA argument."""

    name: str
    source: str
    lessons: tuple[Lesson, ...]
    sha256: str
    """Of what was read, so that saving the same lessons another way changes nothing."""
    no_target: tuple[str, ...] = ()
    """The places of rows that have nothing to learn, and were left out."""
    notes: tuple[str, ...] = ()
