"""Loading a model's weights, whole or not at all."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import transformers
from safetensors import safe_open

from medschool.engine import memory
from medschool.errors import InputError, MedschoolError, OutOfMemoryError
from medschool.models.locate import ModelSpec, read_json
from medschool.models.vision.families import FAMILIES

_GENERATIVE = ("CausalLM", "LMHead", "ConditionalGeneration")


@contextmanager
def quiet() -> Iterator[None]:
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def loading(spec: ModelSpec) -> Iterator[None]:
    """Keep the libraries quiet, and turn whatever they raise into one message."""
    try:
        with quiet():
            yield
    except MedschoolError:
        raise
    except Exception as error:
        if memory.is_out_of_memory(error):
            raise _too_large(spec, "does not fit in the memory that is free") from error
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise InputError(f"{spec.name} can't be loaded: {reason}") from error


def _causal_config(spec: ModelSpec) -> dict[str, Any]:
    config = read_json(spec.base.folder / "config.json")
    kinds = config.get("architectures") or ["CausalLM"]
    if config.get("is_encoder_decoder") or not any(
        g in kind for kind in kinds for g in _GENERATIVE
    ):
        raise InputError(
            f"{spec.name} is a {kinds[0]}. Choose a causal (decoder-only) language model."
        )
    return config


def _loader(config: dict[str, Any]) -> Any:
    sees = config.get("model_type") in FAMILIES
    return transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM


def _attention(config: dict[str, Any]) -> str | None:
    """Older releases' default attention drops Gemma 2's cap without a word."""
    return "eager" if config.get("attn_logit_softcapping") else None


def random_weights(spec: ModelSpec, device: str, dtype_name: str) -> Any:
    """The model's architecture, as it was before any training."""
    config = transformers.AutoConfig.from_pretrained(spec.base.folder, trust_remote_code=False)
    build = partial(
        _loader(_causal_config(spec)).from_config,
        config,
        dtype=getattr(torch, dtype_name),
        attn_implementation=_attention(_causal_config(spec)),
        trust_remote_code=False,
    )
    with torch.device("meta"):
        _check_room(spec, build().num_parameters(), device, dtype_name)
    return build().to(device)


def load_weights(spec: ModelSpec, device: str, dtype_name: str) -> Any:
    config = _causal_config(spec)
    if "quantization_config" not in config:
        _check_room(spec, _stored_parameters(spec), device, dtype_name)
    model, found = _loader(config).from_pretrained(
        spec.base.folder,
        dtype=getattr(torch, dtype_name),
        device_map=None if device == "cpu" else device,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
        attn_implementation=_attention(config),
    )
    # transformers fills gaps with random numbers, which would then be given a score.
    if missing := sorted(found["missing_keys"]):
        raise InputError(
            f"{spec.name} lacks {len(missing)} of its weights, such as {missing[0]}. "
            "Copy or download it again."
        )
    return model


def _stored_parameters(spec: ModelSpec) -> int:
    parameters = 0
    for path in spec.base.folder.glob("model*.safetensors"):
        with safe_open(path, "pt") as file:
            names = file.keys()
            parameters += sum(math.prod(file.get_slice(name).get_shape()) for name in names)
    return parameters


def _check_room(spec: ModelSpec, parameters: int, device: str, dtype_name: str) -> None:
    """Refuse early: Linux would let the load begin, and then kill the process without a word."""
    needed = parameters * getattr(torch, dtype_name).itemsize
    free = memory.free_bytes(torch.device(device))
    if needed > free:
        raise _too_large(
            spec, f"needs {needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free"
        )


def _too_large(spec: ModelSpec, problem: str) -> OutOfMemoryError:
    return OutOfMemoryError(
        f"{spec.name} {problem}. Close other programs or choose a smaller model; "
        "--dtype bfloat16 needs half as much as float32."
    )
