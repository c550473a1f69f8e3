"""The two small BERTs that search a library by default, run without padding.

Importing transformers and sentence-transformers would triple the wait for a first search. No
check against them can be made at load, then, so only the models that the tests compare come here.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn import functional

from medschool.models.hardware import choose_device
from medschool.models.locate import read_json

# More would outgrow a CPU's cache.
_CPU_TOKENS = 768
_GPU_TOKENS = 16_384


class Bert:
    def __init__(self, folder: Path, device: str) -> None:
        self._device, self._config = choose_device(device), read_json(folder / "config.json")
        self._weights = {
            name.removeprefix("bert."): weight.float()
            for name, weight in load_file(folder / "model.safetensors", self._device).items()
        }
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()

    @torch.inference_mode()
    def means(self, texts: Sequence[Encoding]) -> Tensor:
        """(text, width), on the CPU: the mean of each text's last states, as a unit vector."""
        means = torch.stack([states.mean(0) for states in self._states(texts)])
        return functional.normalize(means).cpu()

    @torch.inference_mode()
    def logits(self, texts: Sequence[Encoding]) -> Tensor:
        """(text, label), on the CPU."""
        first = torch.stack([states[0].clone() for states in self._states(texts)])
        return self._linear("classifier", self._linear("pooler.dense", first).tanh()).cpu()

    def _states(self, texts: Sequence[Encoding]) -> Iterator[Tensor]:
        most, start, tokens = _CPU_TOKENS if self._device == "cpu" else _GPU_TOKENS, 0, 0
        for end, text in enumerate(texts, 1):
            if (tokens := tokens + len(text)) >= most or end == len(texts):
                yield from self._forward(texts[start:end])
                start, tokens = end, 0

    def _forward(self, texts: Sequence[Encoding]) -> Sequence[Tensor]:
        lengths = [len(text) for text in texts]
        states = self._looked_up("word", [n for text in texts for n in text.ids])
        states += self._looked_up("token_type", [n for text in texts for n in text.type_ids])
        states += self._looked_up("position", [n for length in lengths for n in range(length)])
        states = self._normed("embeddings", states)
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._attention(f"{layer}.attention.self", states, lengths)
            states = self._added(f"{layer}.attention.output", attended, states)
            wide = functional.gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._added(f"{layer}.output", wide, states)
        return list(states.split(lengths))

    def _attention(self, name: str, states: Tensor, lengths: list[int]) -> Tensor:
        shape = (1, len(states), self._config["num_attention_heads"], -1)
        queries, keys, values = (
            self._linear(f"{name}.{part}", states).view(shape).transpose(1, 2).split(lengths, 2)
            for part in ("query", "key", "value")
        )
        texts = map(functional.scaled_dot_product_attention, queries, keys, values)
        return torch.cat([text[0].transpose(0, 1).flatten(1) for text in texts])

    def _looked_up(self, kind: str, ids: list[int]) -> Tensor:
        table = self._weights[f"embeddings.{kind}_embeddings.weight"]
        return table[torch.tensor(ids, device=self._device)]

    def _added(self, name: str, inputs: Tensor, residual: Tensor) -> Tensor:
        return self._normed(name, self._linear(f"{name}.dense", inputs).add_(residual))

    def _linear(self, name: str, states: Tensor) -> Tensor:
        return functional.linear(states, *self._pair(name))

    def _normed(self, name: str, states: Tensor) -> Tensor:
        pair, epsilon = self._pair(f"{name}.LayerNorm"), self._config["layer_norm_eps"]
        return functional.layer_norm(states, states.shape[1:], *pair, epsilon)

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def load_bert(folder: Path, device: str) -> Bert | None:
    """None if its files are damaged, which the stock loader then explains."""
    try:
        return Bert(folder, device)
    except Exception:  # safetensors and tokenizers raise the bare class
        return None
