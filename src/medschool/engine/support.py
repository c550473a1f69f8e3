"""Which models the prefix tree can hold, as far as their configuration tells."""

from typing import Any

# Each is compared with stock `transformers` on random trees in the tests. No flag in a
# configuration says "tokens mix only in attention", so other families take the plain path.
FAMILIES = frozenset(
    {
        "biogpt",
        "cohere",
        "gemma",
        "gemma2",
        "gemma3_text",
        "gpt2",
        "gpt_neox",
        "gpt_oss",
        "granite",
        "llama",
        "mistral",
        "mixtral",
        "olmo",
        "olmo2",
        "olmo3",
        "opt",
        "phi3",
        "qwen2",
        "qwen3",
        "qwen3_moe",
        "smollm3",
    }
)


def obstacle(model: Any) -> str | None:
    """Why the tree can't hold this model, if it can't."""
    config = model.config.get_text_config()
    layer_types = set(getattr(config, "layer_types", None) or ())
    if other := sorted(layer_types - {"full_attention", "sliding_attention"}):
        return f"it has {other[0]} layers"
    if config.model_type not in FAMILIES:
        return f"the {config.model_type} family is not among those tested on the tree"
    if getattr(config, "use_bidirectional_attention", False):
        return "its attention is bidirectional"
    if model.device.type not in ("cpu", "cuda"):
        return f"the tree runs on CPU and CUDA, not on {model.device.type}"
    return None


def packable_length(model: Any) -> float:
    """The longest sequence whose result does not depend on what it is batched with.

    Some rotary embeddings change frequencies once the batch's largest position passes a limit.
    """
    config = model.config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    limit = float("inf")
    for settings in [rope, *(item for item in rope.values() if isinstance(item, dict))]:
        kind = settings.get("rope_type", "")
        if kind == "longrope":
            limit = min(limit, settings["original_max_position_embeddings"])
        elif "dynamic" in kind:
            limit = min(limit, config.max_position_embeddings)
    return limit
