"""`README.md`: a model card for the Hub. It holds no training text and no paths."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from medschool.models import tuned
from medschool.report.numbers import loss, percent
from medschool.report.text import markdown
from medschool.runs.folder import RunFolder
from medschool.school.tune import wording
from medschool.school.tune.results import TuneResult


def write_card(folder: RunFolder, result: TuneResult) -> None:
    sections = (_front_matter, _summary, _results, _use, _data, _settings, _limits)
    blocks = (block for section in sections for block in section(result))
    folder.write("README.md", ["\n\n".join(blocks), "\n"])


def _hub_id(result: TuneResult) -> str | None:
    """A folder's name has no slash, and its revision is not a commit."""
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", result.base, re.ASCII):
        return None
    is_commit = re.fullmatch(r"[0-9a-f]{40}", result.base_revision)
    return result.base if "/" in result.base or is_commit else None


def _from_scratch(result: TuneResult) -> bool:
    return bool(result.settings.get("from_scratch"))


def _front_matter(result: TuneResult) -> Iterator[str]:
    from huggingface_hub import ModelCardData

    metadata = ModelCardData(
        # The Hub would list a model with none of the base's weights as its fine-tune.
        base_model=None if _from_scratch(result) else _hub_id(result),
        library_name="transformers" if result.trained == "full" else "peft",
        pipeline_tag="text-generation",
        tags=["medschool", result.method],
    )
    yield f"---\n{metadata.to_yaml()}\n---"


def _summary(result: TuneResult) -> Iterator[str]:
    yield f"# {wording.method(result)} of {markdown(result.model)}"
    if not result.complete:
        yield f"**{wording.INCOMPLETE}**"
    base = f"{markdown(result.base)}, revision {markdown(result.base_revision)}"
    origin = "It began with random weights in the shape of" if _from_scratch(result) else "Base:"
    trained = wording.count(result.trained_parameters, "trained parameter")
    yield f"{wording.kept(result)} It has {trained}. {origin} {base}."


def _results(result: TuneResult) -> Iterator[str]:
    yield "## Results"
    yield wording.verdict(result).sentence
    if held_out := result.held_out:
        if held_out.preferences:
            yield wording.preference(held_out.preferences)
        yield wording.SELECTION
    yield from map(markdown, result.notes)
    yield f"{wording.training(result)} Losses are in {wording.unit(result)}."


def _use(result: TuneResult) -> Iterator[str]:
    if result.kept_step is None:
        return
    yield "## Use"
    yield "Any medschool command takes this folder as MODEL. In Python, with stock libraries:"
    source, imports, adapter = '"path/to/this-folder"', [], []
    if result.trained != "full":
        imports = ["from peft import PeftModel"]
        adapter = [f"model = PeftModel.from_pretrained(model, {source})"]
        source = '"path/to/the-base-model"'
        if hub_id := _hub_id(result):
            source = f"{json.dumps(hub_id)}, revision={json.dumps(result.base_revision)}"
    code = [
        *imports,
        "from transformers import AutoModelForCausalLM, AutoTokenizer",
        "",
        f"tokenizer = AutoTokenizer.from_pretrained({source})",
        f"model = AutoModelForCausalLM.from_pretrained({source})",
        *adapter,
    ]
    yield "\n".join(["```python", *code, "```"])
    yield (
        f"`{tuned.FILE}` holds any `instruction` and `exemplars` that the model was tuned with. "
        "medschool sends them for you. Other programs must send the instruction as the system "
        "message, each exemplar as a user's and an assistant's turn, and then the question."
    )


def _data(result: TuneResult) -> Iterator[str]:
    yield "## Data"
    rows = (
        [
            data.name,
            f"{data.examples:,}",
            percent(data.share),
            f"{sum(map(len, wording.left_out(data).values())):,}",
            f"{loss(held.before)} → {loss(held.after)}" if (held := data.held_out) else "–",
            data.sha256,
        ]
        for data in result.data
    )
    yield _table(
        ["Name", "Trained on", "Share", "Left out", "Held-out loss", "Examples' hash"], rows
    )


def _settings(result: TuneResult) -> Iterator[str]:
    yield "## Settings"
    yield _table(["Setting", "Value"], [*wording.settings(result).items()])
    yield _table(["Environment", "Value"], [*result.environment.items()])


def _limits(result: TuneResult) -> Iterator[str]:
    yield "## Limits"
    yield f"This model is not a medical device. {wording.MEANING}"
    yield (
        "A tuned model can repeat its training data, so share it only as you would share that "
        f"data. `{tuned.FILE}` and `answers.html` hold some of that text as it was written."
    )


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (heads, ["---"] * len(heads), *rows)
    return "\n".join(f"| {' | '.join(map(markdown, line))} |" for line in lines)
