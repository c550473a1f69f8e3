"""A model with its LoRA adapters added into its weights, and saving a model as a folder."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor
from transformers import GenerationConfig

from medschool.engine.check import TOLERANCE, random_tokens
from medschool.errors import InputError, writing_to
from medschool.models.adapters import Adapters
from medschool.models.locate import ModelSpec, is_soft_prompt, read_json
from medschool.models.weights import load_weights, loading, quiet
from medschool.runs.folder import replacing

_CONFIGURATIONS = ("adapter_config.json", "config.json")
_DTYPES = ("float32", "bfloat16", "float16")


def stored_dtype(spec: ModelSpec) -> str:
    """The number format of the base's files."""
    config = read_json(spec.base.folder / "config.json")
    named = config.get("dtype") or config.get("torch_dtype")
    return str(named) if named in _DTYPES else "float32"


def check_mergeable(spec: ModelSpec) -> None:
    if any(is_soft_prompt(files) for files, _ in spec.adapters):
        raise InputError(
            f"{spec.name} has a soft prompt, which is input to a model and can't be merged into "
            "its weights. Use it as it is, or start from a LoRA or from its base model."
        )
    if spec.adapters and "quantization_config" in read_json(spec.base.folder / "config.json"):
        raise InputError(
            f"The base of {spec.name} is quantised, so merging would round the adapter away. "
            "Name the unquantised model in a profile."
        )


def load_merged(spec: ModelSpec, device: str, dtype_name: str) -> Any:
    """A stock model, with every weight trainable. Each is summed in float32 and rounded once."""
    check_mergeable(spec)
    with loading(spec):
        if not any(weight for _, weight in spec.adapters):
            return load_weights(spec, device, dtype_name)
        exact = dtype_name if dtype_name == stored_dtype(spec) else "float32"
        model = _merged(load_weights(spec, device, exact), spec)
    if exact != dtype_name:
        # `model.to` would also round the rotary frequencies.
        for parameter in model.parameters():
            parameter.data = parameter.data.to(getattr(torch, dtype_name))
        model.config.dtype = model.dtype
    return model.requires_grad_(True)


@torch.no_grad()
def _merged(model: Any, spec: ModelSpec) -> Any:
    words, head = model.get_input_embeddings(), model.get_output_embeddings()
    adapters = Adapters([spec])
    adapters.attach(model).eval()
    adapted = model.get_input_embeddings() is not words or model.get_output_embeddings() is not head
    if adapted and head.weight is words.weight:  # or a change to one would change the other
        head.weight = torch.nn.Parameter(head.weight.clone())
        model.config.tie_word_embeddings = False
        model.config.get_text_config().tie_word_embeddings = False
    before = _probe(model)
    adapters.merge()
    # The median, as bfloat16's own rounding moves a few positions by a whole nat.
    difference = (_probe(model) - before).abs().median().item()
    if not difference <= TOLERANCE[model.dtype]:
        raise InputError(
            f"Merging would change what {spec.name} says (log-probabilities move by "
            f"{difference:.2g}). Try --dtype float32, merge one adapter at a time, or use it "
            "unmerged."
        )
    return model


def _probe(model: Any) -> Tensor:
    tokens = random_tokens(model, 3, 16).to(model.device)
    logits: Tensor = model(input_ids=tokens, use_cache=False).logits
    return logits.float().log_softmax(-1)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Yields a folder whose files then move to `folder`, for their owner only.

    The configuration arrives last, so a save that is cut short is no model.
    """
    with writing_to(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".saving-", dir=folder) as name:
            staged = Path(name)
            with quiet(), as_os_errors():
                yield staged
            files = sorted(staged.rglob("*"), key=lambda path: path.name in _CONFIGURATIONS)
            for path in filter(Path.is_file, files):
                target = folder / path.relative_to(staged)
                target.parent.mkdir(mode=0o700, exist_ok=True)
                with replacing(target) as partial:
                    path.replace(partial)


@contextmanager
def as_os_errors() -> Iterator[None]:
    """safetensors has an error of its own for a full disk."""
    try:
        yield
    except SafetensorError as error:
        raise OSError(str(error)) from error


def save_model(model: Any, tokenizer: Any, folder: Path) -> None:
    """Into a folder from `staging`."""
    # Many models have generation settings that transformers loads but refuses to save.
    generation, model.generation_config = model.generation_config, GenerationConfig()
    try:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    finally:
        model.generation_config = generation
    generation.to_json_file(folder / "generation_config.json")
    if model.name_or_path:  # a model that sees needs its picture processor too
        for path in Path(model.name_or_path).glob("*processor_config.json"):
            shutil.copyfile(path, folder / path.name)
