"""The engine beside stock transformers on a GPU: real architectures, random weights and tokens.

The stock side is given every advantage that lm-eval's method allows: prompts sorted by length, its
best batch size, one pass for all four options, and logits for the last position only.
"""

import random
import time
from statistics import median

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from medschool.engine.engine import Engine

SHAPES = {
    "Llama 3.2 1B": (2048, 8192, 16, 500),
    "Llama 3.1 8B": (4096, 14336, 32, 250),
}
OPTIONS = [10, 11, 12, 13]
SHOT_TOKENS = 846  # five MedQA exemplars


def build(hidden, inner, layers):
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=128256,
        hidden_size=hidden,
        intermediate_size=inner,
        num_hidden_layers=layers,
        num_attention_heads=32,
        num_key_value_heads=8,
        max_position_embeddings=8192,
        initializer_range=0.005,
    )
    with torch.device("cuda"):
        return AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()


def prompts(count, shared, seed):
    """Lengths are spread like MedQA's, around 225 tokens."""
    generator = random.Random(seed)
    shots = generator.choices(range(128000), k=shared)
    lengths = (int(generator.lognormvariate(5.35, 0.38)) for _ in range(count))
    return [shots + generator.choices(range(128000), k=length) for length in lengths]


@torch.inference_mode()
def stock(model, rows, batch_size):
    order = sorted(range(len(rows)), key=lambda n: -len(rows[n]))
    scores = torch.empty(len(rows), len(OPTIONS), device="cuda")
    for first in range(0, len(rows), batch_size):
        batch = order[first : first + batch_size]
        width = len(rows[batch[0]])
        tokens = torch.tensor(
            [rows[n] + [0] * (width - len(rows[n])) for n in batch], device="cuda"
        )
        hidden = model.model(tokens, use_cache=False).last_hidden_state
        last = hidden[range(len(batch)), [len(rows[n]) - 1 for n in batch]]
        scores[batch] = model.lm_head(last).float().log_softmax(-1)[:, OPTIONS]
    return scores.cpu()


def ours(engine, rows):
    futures = [engine.score(row, [[option] for option in OPTIONS]) for row in rows]
    return torch.tensor([future.result() for future in futures])


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def compare(name, shape, count):
    model = build(*shape)
    with Engine(lambda: build(*shape)) as engine:
        assert engine.plain_reason is None, engine.plain_reason
        for shared in (0, SHOT_TOKENS):
            trial = prompts(64, shared, "trial")
            stock(model, trial, 32), ours(engine, trial)
            best = min((8, 16, 32, 64), key=lambda size: timed(stock, model, trial, size)[1])
            theirs, mine = [], []
            for seed in range(3):
                rows = prompts(count, shared, seed)
                expected, seconds = timed(stock, model, rows, best)
                theirs.append(count / seconds)
                actual, seconds = timed(ours, engine, rows)
                mine.append(count / seconds)
            print(
                f"{name}, {shared} shared tokens: medschool {median(mine):.0f}/s, stock "
                f"{median(theirs):.0f}/s (batch {best}), {median(mine) / median(theirs):.2f}x; "
                f"mean difference {(actual - expected).abs().mean():.4f}",
                flush=True,
            )


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    for name, (*shape, count) in SHAPES.items():
        compare(name, shape, count)
