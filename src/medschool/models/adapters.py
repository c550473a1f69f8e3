"""LoRA adapters and soft prompts on one set of base weights, and switching between them."""

from collections.abc import Sequence
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from medschool.engine.soft import splice_soft_prompt
from medschool.errors import InputError
from medschool.models.locate import Files, ModelSpec, adapter_config, is_soft_prompt

Variant = tuple[tuple[str, float], ...]
"""The adapters in use, each with its weight."""


class Adapters:
    """They stay unmerged: their weighted deltas add up, and bfloat16 can't round them away."""

    def __init__(self, specs: Sequence[ModelSpec]) -> None:
        self._specs = specs
        self._files: dict[str, Files] = {
            self._name(spec, n): files
            for spec in specs
            for n, (files, weight) in enumerate(spec.adapters)
            if weight
        }
        self._wrapped: Any = None
        self._soft_prompts: dict[str, Tensor] = {}
        self._soft_prompt: Tensor | None = None

    @staticmethod
    def _name(spec: ModelSpec, number: int) -> str:
        """A mix may list one adapter twice, and then adds it twice."""
        revisions = [files.revision for files, _ in spec.adapters]
        return f"adapter_{revisions[number][-16:]}_{revisions[:number].count(revisions[number])}"

    def variant(self, spec: ModelSpec) -> Variant:
        weights = enumerate(weight for _, weight in spec.adapters)
        return tuple((self._name(spec, n), weight) for n, weight in weights if weight)

    def attach(self, model: Any) -> Any:
        self._wrapped, self._soft_prompts = None, {}
        for name, files in self._files.items():
            if is_soft_prompt(files):
                self._soft_prompts[name] = read_soft_prompt(files, model)
            else:
                self._attach_lora(model, name, files)
        if self._soft_prompts:
            splice_soft_prompt(model, lambda: self._soft_prompt)
        self.switch(self.variant(self._specs[0]))
        return model

    def _attach_lora(self, model: Any, name: str, files: Files) -> None:
        import peft

        if self._wrapped is None:
            config = peft.PeftConfig.from_pretrained(str(files.folder))
            config.base_model_name_or_path = None  # or PEFT warns of the folder's other name
            self._wrapped = peft.PeftModel(model, config, name)
        load_lora(self._wrapped, files, name)
        if len(self._specs) > 1 and self._wrapped.peft_config[name].bias != "none":
            raise InputError(
                f"The adapter {files.folder} changes the base model's biases, which a team's "
                "other members share. Merge it into a model of its own."
            )

    def switch(self, variant: Variant) -> None:
        soft = self._soft_prompts
        self._soft_prompt = next((soft[name] for name, _ in variant if name in soft), None)
        variant = tuple((name, weight) for name, weight in variant if name not in soft)
        if self._wrapped is None:
            return
        from peft.tuners.lora import LoraLayer

        self._wrapped.base_model.set_adapter([name for name, _ in variant], inference_mode=True)
        for layer in self._wrapped.modules():
            if isinstance(layer, LoraLayer):
                for name, weight in variant:
                    layer.set_scale(name, weight)

    def merge(self) -> None:
        """Add the mix in use into the model's weights, one layer at a time, and detach it."""
        from peft.tuners.lora import LoraLayer

        for layer in self._wrapped.modules():
            if isinstance(layer, LoraLayer):
                dtypes = {weight: weight.dtype for weight in layer.get_base_layer().parameters()}
                for weight in dtypes:
                    weight.data = weight.data.float()
                layer.merge()
                for weight, dtype in dtypes.items():
                    weight.data = weight.data.to(dtype)
        self._wrapped.merge_and_unload()
        self._wrapped = None


def load_lora(wrapped: Any, files: Files, name: str, *, trainable: bool = False) -> None:
    """Into PEFT's wrapper, whole or not at all."""
    device = str(wrapped.device)
    found = wrapped.load_adapter(str(files.folder), name, trainable, torch_device=device)
    if unmatched := [*found.missing_keys, *found.unexpected_keys]:
        raise InputError(
            f"The adapter {files.folder} is incomplete or was made for another model: "
            f"{len(unmatched)} weights don't match, such as {unmatched[0]}."
        )


def read_soft_prompt(adapter: Files, model: Any) -> Tensor:
    """`(soft tokens, embedding width)` in float32, on the model's device."""
    words = model.get_input_embeddings().weight
    table = load_file(adapter.folder / "adapter_model.safetensors").get("prompt_embeddings")
    shape = adapter_config(adapter)["num_virtual_tokens"], words.shape[1]
    if table is None or table.shape != shape:
        found = "missing" if table is None else " by ".join(map(str, table.shape))
        raise InputError(
            f"The soft prompt {adapter.folder} is incomplete or was made for another model: its "
            f"prompt_embeddings should be {shape[0]} by {shape[1]}, but is {found}."
        )
    return table.to(words.device, torch.float32, copy=True)
