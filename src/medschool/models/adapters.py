"""LoRA adapters on one set of base weights, and switching between mixes of them."""

from collections.abc import Sequence
from typing import Any

from medschool.errors import InputError
from medschool.models.locate import Files, ModelSpec

Variant = tuple[tuple[str, float], ...]
"""The adapters in use, each with its weight."""


class Adapters:
    """They stay unmerged: their weighted deltas add up, and bfloat16 can't round them away."""

    def __init__(self, specs: Sequence[ModelSpec]) -> None:
        self._specs = specs
        self._files: dict[str, Files] = {
            self._name(spec, n): files
            for spec in specs
            for n, (files, _) in enumerate(spec.adapters)
        }
        self._wrapped: Any = None

    @staticmethod
    def _name(spec: ModelSpec, number: int) -> str:
        """A mix may list one adapter twice, and then adds it twice."""
        revisions = [files.revision for files, _ in spec.adapters]
        return f"adapter_{revisions[number][-16:]}_{revisions[:number].count(revisions[number])}"

    def variant(self, spec: ModelSpec) -> Variant:
        return tuple((self._name(spec, n), weight) for n, (_, weight) in enumerate(spec.adapters))

    def attach(self, model: Any) -> Any:
        if not self._files:
            return model
        import peft

        self._wrapped = None
        for name, files in self._files.items():
            if self._wrapped is None:
                config = peft.PeftConfig.from_pretrained(str(files.folder))
                config.base_model_name_or_path = None  # or PEFT warns of the folder's other name
                self._wrapped = peft.PeftModel(model, config, name)
            found = self._wrapped.load_adapter(
                str(files.folder), name, torch_device=str(model.device)
            )
            if unmatched := [*found.missing_keys, *found.unexpected_keys]:
                raise InputError(
                    f"The adapter {files.folder} is incomplete or was made for another model: "
                    f"{len(unmatched)} weights don't match, such as {unmatched[0]}."
                )
            if len(self._specs) > 1 and self._wrapped.peft_config[name].bias != "none":
                raise InputError(
                    f"The adapter {files.folder} changes the base model's biases, which a team's "
                    "other members share. Merge it into a model of its own."
                )
        self.switch(self.variant(self._specs[0]))
        return model

    def switch(self, variant: Variant) -> None:
        if self._wrapped is None:
            return
        from peft.tuners.lora import LoraLayer

        self._wrapped.base_model.set_adapter([name for name, _ in variant], inference_mode=True)
        for layer in self._wrapped.modules():
            if isinstance(layer, LoraLayer):
                for name, weight in variant:
                    layer.set_scale(name, weight)
