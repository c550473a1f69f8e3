"""From logits to each sample's next token."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from medschool.engine.odds import Odds, likeliest
from medschool.engine.samples import Sample
from medschool.errors import ItemError

NO_TOKEN = -1
# A search over blocks and then within one is far quicker than PyTorch's argmax or cumsum over all.
_BLOCK = 256
# The nucleus is nearly always among this many tokens, which spares sorting the vocabulary.
_LIKELY_NUCLEUS = 512
# Few enough rows for their probabilities to stay in the processor's cache.
_ROWS = {"cpu": 8, "cuda": 256}
_COLDEST = 1e-5


def next_tokens(logits: Tensor, samples: Sequence[Sample]) -> list[int]:
    """`logits` is `(samples, vocabulary)`, and is changed. `NO_TOKEN` where they are not finite."""
    rows = [row for row, sample in enumerate(samples) if sample.decoding.odds]
    if not rows:
        return _choose(logits, samples)
    logprobs = logits[rows].float().log_softmax(-1)
    tokens = _choose(logits, samples)
    values = logprobs[range(len(rows)), [tokens[row] for row in rows]].tolist()
    for row, value, top in zip(rows, values, likeliest(logprobs), strict=True):
        samples[row].odds = Odds(value, top)
    return tokens


def _choose(logits: Tensor, samples: Sequence[Sample]) -> list[int]:
    alike = defaultdict(list)
    too_short = defaultdict(list)
    for row, sample in enumerate(samples):
        rules = sample.decoding
        alike[rules.temperature, rules.top_k, rules.top_p].append(row)
        if sample.allowed is not None:
            logits[row].masked_fill_(
                ~torch.from_numpy(sample.allowed).to(logits.device), -torch.inf
            )
        elif len(sample.written) < rules.min_tokens and rules.end_tokens:
            too_short[rules.end_tokens].append(row)
    for end_tokens, rows in too_short.items():
        logits[torch.tensor(rows)[:, None], torch.tensor(end_tokens)] = -torch.inf

    chosen = torch.empty(len(samples), dtype=torch.long, device=logits.device)
    for (temperature, top_k, top_p), rows in alike.items():
        scores = logits if len(alike) == 1 else logits[rows]
        if temperature < _COLDEST:
            chosen[rows] = _likeliest(scores)
        else:
            draws = torch.tensor([samples[row].draw for row in rows], dtype=torch.float64)
            chosen[rows] = _drawn(scores, draws, temperature, top_k, top_p).to(logits.device)
    tokens: list[int] = chosen.tolist()
    return tokens


def not_a_number() -> ItemError:
    return ItemError("The model's output is not a number. Try --dtype float32 or bfloat16.")


def _blocks(values: Tensor, filler: float) -> Tensor:
    if padding := -values.shape[1] % _BLOCK:
        values = nn.functional.pad(values, (0, padding), value=filler)
    return values.reshape(len(values), -1, _BLOCK)


def _likeliest(logits: Tensor) -> Tensor:
    """The first of equals, as in `generate`."""
    blocks = _blocks(logits, -torch.inf)
    best, block = blocks.amax(-1).max(-1)
    inside = blocks[torch.arange(len(blocks), device=block.device), block].argmax(-1)
    return torch.where(best.isfinite(), block * _BLOCK + inside, NO_TOKEN)


def _drawn(logits: Tensor, draws: Tensor, temperature: float, top_k: int, top_p: float) -> Tensor:
    """Inverts each row's cumulative distribution at its draw, which lies in [0, 1)."""
    size = _ROWS.get(logits.device.type, _ROWS["cpu"])
    tokens = []
    for part, draw in zip(logits.split(size), draws.split(size), strict=True):
        scaled = part.to(torch.float32, copy=True).div_(temperature)
        blocks = _blocks(_truncated(torch.softmax(scaled, -1, out=scaled), top_k, top_p), 0)
        block, draw = _invert(blocks.sum(-1), draw)
        inside, _ = _invert(blocks[torch.arange(len(blocks)), block], draw)
        tokens.append(torch.where(draw.isnan(), NO_TOKEN, block * _BLOCK + inside))
    return torch.cat(tokens)


def _invert(weights: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
    """The column that each draw falls in, and how far into it. It never has weight 0."""
    weights = weights.cpu().double()  # MPS has no float64
    totals = weights.cumsum(-1)
    targets = draws.clamp(0, 1 - 1e-12)[:, None] * totals[:, -1:]
    columns = (totals <= targets).sum(-1, keepdim=True)
    within = 1 - (totals.gather(1, columns) - targets) / weights.gather(1, columns)
    return columns[:, 0], within[:, 0]


def _truncated(probabilities: Tensor, top_k: int, top_p: float) -> Tensor:
    """Top-k and then top-p, as in `generate`. Tokens tied with the last one kept are kept too."""
    size = probabilities.shape[1]
    if 0 < top_k < size:
        probabilities.mul_(probabilities >= probabilities.topk(top_k).values[:, -1:])
    if top_p < 1:
        wanted = top_p * probabilities.sum(-1, keepdim=True)
        top = probabilities.topk(min(size, _LIKELY_NUCLEUS)).values
        if (top.sum(-1, keepdim=True) < wanted).any():
            top = probabilities.sort(descending=True).values
        last = (top.cumsum(-1) < wanted).sum(-1, keepdim=True).clamp_(max=top.shape[1] - 1)
        probabilities.mul_(probabilities >= top.gather(1, last))
    return probabilities
