"""The model to tune: a base model's first layers, with one token for each word of the lessons.

A step's cost goes with layers, tokens and vocabulary, and this task needs few of any.
"""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

from medschool.clinic.ehr.learning.lessons import Syllabus
from medschool.clinic.ehr.learning.notation import LETTERS, asked
from medschool.clinic.ehr.memory.features import stems_of
from medschool.models.locate import ModelSpec
from medschool.models.merged import load_merged, save_model, staging
from medschool.models.weights import loading

_END, _UNKNOWN = "</s>", "<unk>"
_TERMS_OF_A_PHRASE = 4
# Of a weight's typical size, which differs tenfold between families of models.
_RATE = 0.005


def cut_down(base: ModelSpec, syllabus: Syllabus, layers: int, seed: int, folder: Path) -> float:
    """Writes it to `folder`, and returns a learning rate that suits its weights."""
    meanings = _meanings(syllabus)
    with loading(base), torch.no_grad(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        whole = load_merged(base, "cpu", "float32")
        spelling = transformers.AutoTokenizer.from_pretrained(
            base.tokenizer_folder, trust_remote_code=False
        )
        spelt = [spelling.encode(f" {m}", add_special_tokens=False) for m in meanings.values()]
        model = transformers.AutoModelForCausalLM.from_config(
            _smaller(whole.config, layers, len(meanings)), dtype=torch.float32
        )
        # A model that also sees keeps its layers under another name.
        _copy(whole.get_decoder(), model.get_decoder())
        new = torch.tensor([not word.isalpha() for word in meanings])
        for side in ("get_output_embeddings", "get_input_embeddings"):
            rows = _blended(getattr(whole, side)().weight, spelt, new)
            getattr(model, side)().weight.copy_(rows)
    with staging(folder) as staged:
        save_model(model, _tokenizer(list(meanings)), staged)
    sizes = [weight.std().item() for weight in model.parameters() if weight.dim() == 2]
    return float(f"{_RATE * torch.tensor(sizes).median():.2g}")


def _smaller(whole: Any, layers: int, words: int) -> Any:
    config = whole.get_text_config()
    config.num_hidden_layers = min(layers, config.num_hidden_layers)
    if kinds := vars(config).get("layer_types"):
        config.layer_types = kinds[:layers]
    config.vocab_size, config.name_or_path = words, ""
    config.bos_token_id = config.eos_token_id = 0
    config.pad_token_id = None
    return config


def _copy(source: Any, target: Any) -> None:
    weights, words = source.state_dict(keep_vars=True), target.get_input_embeddings().weight
    for name, weight in target.state_dict(keep_vars=True).items():
        if weight is not words:
            weight.copy_(weights[name])


def _blended(table: torch.Tensor, spelt: Sequence[list[int]], new: torch.Tensor) -> torch.Tensor:
    """Each word starts from the tokens that spell it. Noise parts new ones that are spelt alike."""
    centre = table.mean(0)
    size = (table[:: max(1, len(table) // 1000)] - centre).norm(dim=1).median()
    rows = torch.stack([(table[tokens] - centre).sum(0) for tokens in spelt])
    unit = torch.nn.functional.normalize
    directions = unit(unit(rows) + new[:, None] * unit(torch.randn_like(rows)))
    return centre + directions.mul(size)


def _meanings(syllabus: Syllabus) -> dict[str, str]:
    """Each token, with words for it that the base model knows."""
    texts = [f"{asked(lesson.prompt)} {lesson.completion}" for lesson in syllabus.all_lessons]
    words = [_END, _UNKNOWN, *LETTERS, *sorted({word for text in texts for word in text.split()})]
    meanings = {word: " ".join(_terms(word)) or word for word in words}
    spoken = Counter(word for case in syllabus.cases for word in _terms(case.question))
    for word, _ in reversed(spoken.most_common()):
        meanings |= {stem: word for stem in stems_of(word) if stem in meanings}
    phrases = {name: _terms("".join(words)) for name, words in syllabus.phrasebook.phrases.items()}
    spread = Counter(term for terms in phrases.values() for term in terms)
    for name, terms in phrases.items():
        meanings[name] = (
            " ".join(sorted(terms, key=spread.__getitem__)[:_TERMS_OF_A_PHRASE]) or name
        )
    return meanings | {letter: letter for letter in LETTERS}


def _terms(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^\W_]+", text.lower())))


def _tokenizer(words: Sequence[str]) -> Any:
    numbers = {word: number for number, word in enumerate(words)}
    inner = tokenizers.Tokenizer(tokenizers.models.WordLevel(numbers, _UNKNOWN))
    inner.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, eos_token=_END, unk_token=_UNKNOWN
    )
