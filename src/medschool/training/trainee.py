"""A model with the weights to train marked on it: a soft prompt, a LoRA adapter, or all of them."""

from dataclasses import dataclass
from typing import Any, Literal

import peft
import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from medschool.engine.soft import splice_soft_prompt
from medschool.errors import InputError
from medschool.models.adapters import load_lora, read_soft_prompt
from medschool.models.locate import Files

Trained = Literal["prompt", "lora", "full"]

# A soft prompt starts as tokens from among these, which in most vocabularies are common words.
_COMMON_TOKENS = (500, 5000)


@dataclass(frozen=True)
class Trainee:
    model: Any
    """The `transformers` model, with any adapter inside it."""
    trained: Trained
    adapter: Any = None
    """PEFT's wrapper, which saves it."""

    @property
    def parameters(self) -> list[nn.Parameter]:
        return [p for p in (self.adapter or self.model).parameters() if p.requires_grad]

    @property
    def dtypes(self) -> list[torch.dtype]:
        """PEFT holds an adapter in float32, but it is to compute in the model's dtype."""
        dtype = self.model.get_input_embeddings().weight.dtype
        return [dtype if self.adapter else parameter.dtype for parameter in self.parameters]


def whole_model(model: Any) -> Trainee:
    if getattr(model, "is_quantized", False):
        raise InputError("A quantised model's own weights can't be trained. Use `tune lora`.")
    return Trainee(model.requires_grad_().eval(), "full")


def new_lora(model: Any, rank: int) -> Trainee:
    """PEFT's "all-linear" would add fused experts, of which each pass then makes a whole copy."""
    targets = {
        name
        for parent in model.modules()
        for name, child in parent.named_children()
        if isinstance(child, nn.Linear | Conv1D)
        and child is not model.get_output_embeddings()
        and not (name == "out_proj" and "Mixer" in type(parent).__name__)  # Mamba never calls it
    }
    config = peft.LoraConfig(
        task_type="CAUSAL_LM", r=rank, lora_alpha=2 * rank, target_modules=sorted(targets)
    )
    return _with_adapter(model, peft.get_peft_model(model, config))


def new_soft_prompt(model: Any, length: int) -> Trainee:
    """Words' embeddings have the scale that the model expects, which random numbers may not."""
    embed = model.get_input_embeddings()
    low, high = _COMMON_TOKENS if len(embed.weight) > _COMMON_TOKENS[1] else (0, len(embed.weight))
    with torch.no_grad():
        start = embed(torch.randint(low, high, (length,)).to(model.device))
    config = peft.PromptTuningConfig(
        task_type="CAUSAL_LM", num_virtual_tokens=length, token_dim=start.shape[1]
    )
    trainee = _with_adapter(model, peft.get_peft_model(model, config))
    trainee.parameters[0].data = start.float()
    return trainee


def continued(model: Any, files: Files) -> Trainee:
    """An adapter that is there already goes on learning."""
    config: Any = peft.PeftConfig.from_pretrained(str(files.folder))
    config.inference_mode, config.base_model_name_or_path = False, None
    if config.is_prompt_learning:
        config.prompt_tuning_init = "RANDOM"  # or PEFT fetches the tokenizer that it began with
    adapter: Any = peft.get_peft_model(model, config)
    if config.is_prompt_learning:
        adapter.prompt_encoder["default"].embedding.weight.data = read_soft_prompt(files, model)
    else:
        load_lora(adapter, files, "default", trainable=True)
    return _with_adapter(model, adapter)


def _with_adapter(model: Any, adapter: Any) -> Trainee:
    """Dropout stays off: a shared prefix would share it, and a resumed run would differ."""
    adapter.eval()
    if not adapter.active_peft_config.is_prompt_learning:
        return Trainee(model, "lora", adapter)
    table: Tensor = adapter.prompt_encoder["default"].embedding.weight
    splice_soft_prompt(model, lambda: table.requires_grad_())
    return Trainee(model, "prompt", adapter)
