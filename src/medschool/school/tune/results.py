"""What a tuning run found. Losses are in nats: for each target token, or in DPO for each pair."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

Interval = tuple[float, float]


class Loss(BaseModel):
    """On the first and the last step's batch, before that step's update."""

    first: float | None
    last: float | None


class Point(BaseModel):
    step: int
    loss: float


class Share(BaseModel):
    value: float
    interval: Interval


class Preferences(BaseModel):
    """Shares of the held-out pairs. A tie counts as half, so chance is 0.5."""

    accuracy: Share
    """Tuning favoured the chosen answer more than the rejected one. It is 0.5 at the start."""
    likelier_before: Share
    """The chosen answer is the more probable, token for token."""
    likelier_after: Share


class HeldOut(BaseModel):
    examples: int
    before: float
    """The model as given, with the written instruction and exemplars but no new soft prompt."""
    after: float
    interval: Interval | None
    """95%, of after minus before. None with too few questions."""
    preferences: Preferences | None = None


class DataFigures(BaseModel):
    """One DATA argument."""

    name: str
    sha256: str
    examples: int
    """Trained on."""
    share: float
    """Of the examples drawn."""
    target_share: float
    """Of the target tokens drawn, which is its share of the loss except in DPO."""
    epochs: float
    held_out: HeldOut | None
    too_long: list[str]
    """The places of examples that were left out, as are the next two."""
    no_target: list[str]
    same_answers: list[str]
    """Pairs whose chosen and rejected answers are the same tokens."""


class BeforeAfter(BaseModel):
    """Greedy answers to a held-out question. They may hold patient text."""

    dataset: str
    question: str
    """Or the beginning of a text."""
    reference: str
    before: str
    after: str
    cut_off: tuple[bool, bool]
    """Whether each reached the token limit."""


class Neighbour(BaseModel):
    word: str
    cosine: float


class SoftVector(BaseModel):
    nearest: list[Neighbour]
    started_as: str
    """The nearest word before tuning."""
    kept_direction: float
    """The cosine between the vector before and after."""
    cluster: int


class SoftWords(BaseModel):
    vectors: list[SoftVector]
    clusters: list[list[Neighbour]]
    """The words nearest each cluster's centre."""
    random_cosine: float
    """How near a random vector is to its nearest word, for scale."""


class Tokens(BaseModel):
    """Read in this invocation's training steps."""

    requested: int = 0
    computed: int = 0


class Seconds(BaseModel):
    load: float = 0
    run: float = 0
    """Training, with DPO's reference, evaluation and checkpoints."""


class TuneResult(BaseModel):
    method: str
    """prompt, lora, full, dpo or pretrain."""
    trained: str
    """Which weights: prompt, lora or full."""
    model: str
    """The name of the model that was tuned. Never a whole path."""
    base: str
    """The Hub id or folder name of the weights underneath it."""
    base_revision: str
    folder: Path
    steps: int
    planned_steps: int
    kept_step: int | None
    """The step whose weights are in the folder. None if it holds no model."""
    trained_parameters: int
    loss: Loss
    held_out: HeldOut | None
    data: list[DataFigures]
    training_curve: list[Point]
    held_out_curve: list[Point]
    settings: dict[str, Any]
    """Flat, and safe to show: numbers, names and hashes."""
    environment: dict[str, str]
    """The device, and the libraries' versions."""
    notes: list[str]
    """Safe to show."""
    reading_notes: list[str] = []
    """What the readers left out or noticed. They name files and columns."""
    incomplete: str | None
    """Why it stopped early, if it did."""
    soft_words: SoftWords | None = None
    answers: list[BeforeAfter] = []
    tokens: Tokens = Tokens()
    seconds: Seconds = Seconds()

    @property
    def complete(self) -> bool:
        return self.incomplete is None

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def to_dict(self) -> dict[str, Any]:
        bulky = {"training_curve", "held_out_curve", "soft_words", "answers"}
        # By way of text, where a loss that is not a number becomes null.
        return {
            **json.loads(self.model_dump_json(exclude=bulky)),
            "complete": self.complete,
            "report": str(self.report),
        }
