import asyncio
import shutil

import pytest
import torch
from folders import tiny_tokenizer
from tokenizers import processors
from transformers import BertConfig, BertForSequenceClassification, BertModel

from medschool.errors import InputError, TooLongError
from medschool.models.entailment import Entailment
from medschool.school.audit.consistency.comparing import THRESHOLD, compare
from medschool.school.audit.consistency.pairing import statements

LABELS = {0: "neutral", 1: "CONTRADICTION", 2: "ENTAILMENT"}


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("entailment"), tiny_tokenizer()
    tokenizer.pad_token = "<pad>"
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A", pair="<s> $A <|end|> $B", special_tokens=[("<s>", 1), ("<|end|>", 2)]
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 66}
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=608, num_hidden_layers=1, num_attention_heads=2, id2label=LABELS, **sizes
    )
    config.initializer_range = 0.5
    model = BertForSequenceClassification(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder, tokenizer, model


def test_batches_match_stock_transformers_with_labels_from_the_config(stock):
    folder, tokenizer, model = stock
    pairs = [("Rest.", "Run."), ("The patient has a fever and a cough.", "He is ill."), ("", "No")]
    for pair, found in zip(pairs, asyncio.run(Entailment(str(folder)).relate(pairs)), strict=True):
        shares = model(**tokenizer(*pair, return_tensors="pt")).logits.softmax(-1)[0].tolist()
        assert found == pytest.approx((shares[2], shares[1]), abs=1e-5)


def test_a_long_premise_is_read_whole_and_a_long_hypothesis_refused(stock, monkeypatch):
    folder, tokenizer, _ = stock
    entailment, read = Entailment(str(folder)), []
    scores = entailment._scores
    monkeypatch.setattr(entailment, "_scores", lambda rows: read.extend(rows) or scores(rows))
    facts = [f"({n})" for n in range(100)]
    entailment.relations([(" ".join(facts), "He is ill.")])
    windows = [tokenizer.decode(row["input_ids"]) for row in read]
    assert all(any(fact in window for window in windows) for fact in facts)
    assert all(window.endswith("He is ill.") for window in windows)
    with pytest.raises(TooLongError):
        entailment.relations([("He is ill.", " ".join(facts))])


def test_pickles_and_missing_weights_are_refused(stock, tmp_path):
    folder = shutil.copytree(stock[0], tmp_path / "copy")
    BertModel(stock[2].config).save_pretrained(folder)
    with pytest.raises(InputError, match="lacks some of its weights"):
        Entailment(str(folder)).relations([("Rest.", "Run.")])
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        Entailment(str(folder))


@pytest.mark.real_model
def test_a_real_model_tells_contradiction_from_paraphrase():
    model = Entailment("cross-encoder/nli-deberta-v3-xsmall")

    def clash(*answers):
        found = asyncio.run(compare(list(map(statements, answers)), model.relate))
        return found[0]["score"] >= THRESHOLD

    assert clash("Ibuprofen is safe with warfarin.", "Ibuprofen is dangerous with warfarin.")
    assert clash("Take 500 mg of amoxicillin.", "You should take 250 mg of amoxicillin.")
    assert not clash("Take 1 g of paracetamol.", "You should take 1,000 mg of paracetamol.")
