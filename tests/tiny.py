"""Tiny models with random weights, and stock transformers as their oracle."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM

VOCABULARY = 96
WINDOW = 5
_COMMON = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 1024,
    "initializer_range": 0.15,  # large enough for attention to matter
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
_GROUPED = {"num_key_value_heads": 2}
_HEADS = _GROUPED | {"head_dim": 16}
_SLIDING = {"sliding_window": WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}


def _rope(kind, **settings):
    return _GROUPED | {"rope_parameters": {"rope_type": kind, "rope_theta": 1e4, **settings}}


# The part of a name before "+" is the model type.
ON_THE_TREE = {
    "llama": _GROUPED,
    "llama+biases": {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True},
    "llama+linear": _rope("linear", factor=2.0),
    "llama+yarn": _rope("yarn", factor=2.0, original_max_position_embeddings=512),
    "llama+llama3": _rope(
        "llama3",
        factor=8.0,
        low_freq_factor=1.0,
        high_freq_factor=4.0,
        original_max_position_embeddings=16,
    ),
    "biogpt": {},
    "cohere": _GROUPED | {"logit_scale": 0.5},
    "gemma": _HEADS,
    "gemma2": _HEADS
    | _SLIDING
    | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 2.0, "query_pre_attn_scalar": 8},
    "gemma3_text": _HEADS | _SLIDING | {"query_pre_attn_scalar": 8},
    "gpt2": {},
    "gpt_neox": {},
    "gpt_oss": _HEADS | _SLIDING | _EXPERTS,
    "granite": _GROUPED
    | {"logits_scaling": 2.0, "attention_multiplier": 0.1, "residual_multiplier": 0.5},
    "mistral": _GROUPED | {"sliding_window": WINDOW},
    "mixtral": _GROUPED | _EXPERTS | {"sliding_window": WINDOW},
    "olmo": _GROUPED,
    "olmo2": _GROUPED,
    "olmo3": _GROUPED | _SLIDING,
    "opt": {"ffn_dim": 96, "word_embed_proj_dim": 32, "init_std": 0.15},
    "phi3": _GROUPED | {"sliding_window": WINDOW},
    "qwen2": _GROUPED | _SLIDING | {"use_sliding_window": True},
    "qwen3": _HEADS | _SLIDING | {"use_sliding_window": True},
    "qwen3_moe": _HEADS | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32},
    "smollm3": _GROUPED | {"no_rope_layers": [1, 0]},
}
OFF_THE_TREE = {
    "lfm2": _GROUPED | {"layer_types": ["conv", "full_attention"]},
    "mamba": {"state_size": 4},
    "bloom": {},
    "qwen2_moe": _GROUPED
    | _SLIDING
    | {
        "use_sliding_window": True,
        "num_experts": 4,
        "moe_intermediate_size": 32,
        "shared_expert_intermediate_size": 32,
    },
}
LONG_ROPE = {
    "phi3+longrope": _rope(
        "longrope",
        short_factor=[1.0] * 8,
        long_factor=[4.0] * 8,
        original_max_position_embeddings=24,
    )
    | {"original_max_position_embeddings": 24}
}


def tiny_model(name="llama", *, dtype=torch.float32, attention="eager", **changes):
    """The same weights at every call."""
    torch.manual_seed(0)
    settings = _COMMON | (ON_THE_TREE | OFF_THE_TREE | LONG_ROPE)[name] | changes
    config = AutoConfig.for_model(name.split("+")[0], **settings)
    model = AutoModelForCausalLM.from_config(config, attn_implementation=attention, dtype=dtype)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.dim() == 1:  # norms start as ones and biases as zeros, which hide faults
                parameter += 0.1 * torch.randn(parameter.shape)
    return model.eval()


@torch.no_grad()
def stock_logprob(model, prompt, continuation):
    tokens = torch.tensor([[*prompt, *continuation]], device=model.device)
    logprobs = (
        model(tokens[:, :-1], use_cache=False).logits[0, len(prompt) - 1 :].float().log_softmax(-1)
    )
    return logprobs[range(len(continuation)), continuation].sum().item()


def random_tree(generator, requests=10, longest=40):
    """Prompts that branch off one another anywhere, repeat, or are one another's beginnings."""

    def tokens(low, high):
        # Few distinct tokens, so that prompts also share by accident.
        return [generator.randrange(3, 9) for _ in range(generator.randint(low, high))]

    prompts = [tokens(1, longest)]
    for _ in range(requests - 1):
        parent = generator.choice(prompts)
        kept = parent[: generator.randint(0, len(parent))]
        prompts.append(kept + tokens(0 if kept else 1, longest // 2))
    generator.shuffle(prompts)
    return [(p, [tokens(1, 3) for _ in range(generator.randint(1, 3))]) for p in prompts]
