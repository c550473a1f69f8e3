"""`medschool tune`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

import medschool
from medschool.cli.options import Device, Dtype, Json, Keys, Seed
from medschool.cli.output import is_follower, plain_console, print_json, run_job
from medschool.errors import InputError
from medschool.report.text import printable

if TYPE_CHECKING:
    from medschool.school.tune.results import TuneResult

_METHODS = ("prompt", "lora", "full", "dpo", "pretrain", "merge")


def _option(metavar: str, meaning: str) -> Any:
    return Option(metavar=metavar, help=meaning)


def tune(
    context: Context,
    method: Annotated[str, Argument(help="prompt, lora, full, dpo, pretrain or merge.")],
    model: Annotated[str, Argument(help="A Hub id, or a model or adapter folder.")],
    data: Annotated[
        list[str] | None,
        Argument(
            help="Files, folders or names, as for exam. Also question-and-answer rows, chat "
            "transcripts, prompt/chosen/rejected rows, or for pretrain raw text."
        ),
    ] = None,
    *,
    out: Annotated[str, _option("DIR", "The folder for the tuned model and its report.")],
    weights: Annotated[
        str | None, _option("W,W,...", "How often to draw from each DATA. By default, by its size.")
    ] = None,
    instruction: Annotated[
        str | None, _option("FILE", "Written guidance that opens every prompt. Not for pretrain.")
    ] = None,
    exemplars: Annotated[
        str | None, _option("FILE", "Answered questions to show first. Not for pretrain.")
    ] = None,
    shots: Annotated[int | None, _option("N", "Show only the first N exemplars.")] = None,
    steps: Annotated[int | None, _option("N", "Train for N steps, each of one batch.")] = None,
    epochs: Annotated[float | None, _option("N", "Or train for N passes over the data.")] = None,
    batch_size: Annotated[int, _option("N", "Examples in a step.")] = 8,
    learning_rate: Annotated[float | None, _option("RATE", "By default, the method's.")] = None,
    weight_decay: Annotated[float, _option("RATE", "Pulls the trained weights to zero.")] = 0.0,
    validation: Annotated[
        float | None,
        _option("SHARE", "Hold this out to test on. 0.1, at most 200 of each DATA. 0 for none."),
    ] = None,
    evaluate_every: Annotated[
        int | None, _option("STEPS", "Measure held-out loss. By default, ten times a run.")
    ] = None,
    save_every: Annotated[
        int | None, _option("STEPS", "Save a point to resume from. By default, by the clock.")
    ] = None,
    max_length: Annotated[
        int | None,
        _option("TOKENS", "Leave out longer examples. For pretrain, the window: 1,024."),
    ] = None,
    soft_tokens: Annotated[
        int | None, _option("N", "For prompt: the vectors to learn. 100 by default.")
    ] = None,
    rank: Annotated[
        int | None, _option("N", "For lora, dpo and pretrain: the LoRA's rank. 16 by default.")
    ] = None,
    train: Annotated[
        str | None,
        _option("lora|full", "For dpo (lora by default) and pretrain (full): what to train."),
    ] = None,
    beta: Annotated[
        float | None, _option("B", "For dpo: higher stays closer to MODEL. 0.1 by default.")
    ] = None,
    from_scratch: Annotated[
        bool,
        Option("--from-scratch", help="For pretrain: MODEL's shape, with random weights."),
    ] = False,
    column: Annotated[str | None, _option("NAME", "For pretrain: a table's text column.")] = None,
    chat: Annotated[
        bool | None,
        Option(
            "--chat/--no-chat",
            help="Use the model's chat template. On if it has one. Not for pretrain.",
        ),
    ] = None,
    keys: Keys = None,
    recompute: Annotated[
        bool,
        Option("--recompute", help="Save memory by recomputing activations, even if they fit."),
    ] = False,
    memory: Annotated[
        float | None, _option("GB", "Memory beyond the weights. By default, what is free.")
    ] = None,
    dtype: Dtype = "auto",
    device: Device = "auto",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Teach a model from examples, and write a folder that any command takes as MODEL.

    The same command resumes a run that stopped.

    \b
    Methods:
      prompt    Learn a soft prompt, and leave the model's weights alone.
      lora      Learn a small adapter. A good first try.
      full      Train every weight. It needs the most memory.
      dpo       Learn to prefer chosen answers to rejected ones.
      pretrain  Learn to predict raw text.
      merge     Fold a LoRA into its model, for servers such as vLLM.
                It takes no DATA, and only --out, --dtype and --json.

    \b
    Examples:
      medschool tune lora ./my-model answers.csv --out tuned
      medschool tune prompt ./my-model qa.csv --instruction style.txt --out soft
      medschool tune full ./my-model medqa qa.csv --weights 3,1 --out mixed
      medschool tune dpo tuned pairs.jsonl --out preferred
      medschool tune merge tuned --out merged
      accelerate launch -m medschool tune pretrain ./my-model notes/ --out read
    """
    if method not in _METHODS:
        raise InputError(f"The method comes first, and is one of: {', '.join(_METHODS)}.")
    apart = ("method", "model", "data", "as_json")
    options = {k: v for k, v in context.params.items() if k not in apart}
    if method == "merge":
        _refuse_training_arguments(context)
        return _merge(model, out, dtype, as_json)
    if not data:
        raise InputError(f"Name the DATA to learn from: medschool tune {method} MODEL DATA.")
    options |= {"weights": _numbers(weights), "progress": not is_follower()}
    return run_job(lambda: medschool.tune(method, model, *data, **options), _print_result, as_json)


def _numbers(weights: str | None) -> list[float] | None:
    try:
        return None if weights is None else [float(weight) for weight in weights.split(",")]
    except ValueError as error:
        raise InputError(
            "--weights takes one number for each DATA, with commas between, such as 3,1."
        ) from error


def _refuse_training_arguments(context: Context) -> None:
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        given = source is not None and source.name == "COMMANDLINE"
        if given and parameter.name not in ("method", "model", "out", "dtype", "as_json"):
            name = "DATA" if parameter.name == "data" else parameter.opts[0]
            raise InputError(f"merge takes no {name}. Run: medschool tune merge MODEL --out DIR.")


def _merge(model: str, out: str, dtype: str, as_json: bool) -> None:
    if is_follower():  # one process merges, or they would fight over the folder
        return
    merged = medschool.merge(model, out=out, dtype=dtype)
    if as_json:
        print_json(merged.to_dict())
    else:
        _say(f"Merged model: {merged.folder}")


def _print_result(result: "TuneResult", _: bool) -> None:
    from medschool.school.tune import wording

    _say(wording.training(result), style="bold")
    _say(wording.verdict(result).sentence)
    if (held_out := result.held_out) and held_out.preferences:
        _say(wording.preference(held_out.preferences))
    for data in result.data:
        for sentence in wording.left_out_sentences(data.name, data):
            _say(sentence)
    _say(wording.kept(result))
    _say(f"Folder: {result.folder}")
    if result.report.exists():  # a run that failed may have one too
        _say(f"Report: {result.report}")
    if result.complete and wording.verdict(result).tone != "bad":
        _say(f"Next, test it on questions of your own: {wording.exam_command(result.folder)}")


def _say(line: str, style: str | None = None) -> None:
    plain_console().print(printable(line), style=style, soft_wrap=True)
