"""HealthBench's rows, whose `prompt` is a conversation that ends in the question."""

from dataclasses import replace

from medschool.data import cells
from medschool.data.rows import Row

# Some copies on the Hub lack one or another of these.
_NOT_ASKED = ("prompt", "prompt_id", "example_tags", "ideal_completions_data", "canary")
_LAST_TURN = 'the last turn of "prompt" must be the question, with the role "user".'


def in_usual_columns(row: Row) -> Row:
    """Any other row is returned as it is."""
    values = row.values
    if "question" in values or not cells.holds_turns(turns := cells.unpacked(values.get("prompt"))):
        return row
    assert isinstance(turns, list)
    if not cells.holds_turns(turns[-1:]) or turns[-1].get("role") != "user":
        return replace(row, problem=_LAST_TURN)
    tags = cells.unpacked(values.get("example_tags"))
    themes = [t for t in tags if str(t).startswith("theme:")] if isinstance(tags, list) else []
    usual = {"question": turns[-1].get("content"), "messages": turns[:-1]}
    if "prompt_id" in values:
        usual["id"] = values["prompt_id"]
    if themes:
        usual["subject"] = themes[0].removeprefix("theme:")
    if "ideal_completions_data" in values:
        ideal = cells.unpacked(values["ideal_completions_data"])
        usual["reference answer"] = ideal.get("ideal_completion") if isinstance(ideal, dict) else ""
    return replace(row, values=usual | {k: v for k, v in values.items() if k not in _NOT_ASKED})
