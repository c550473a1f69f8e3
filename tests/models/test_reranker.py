import shutil

import numpy as np
import pytest
import torch
from embedders import save_tiny_embedder
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from medschool.errors import InputError
from medschool.models.embedder import DEFAULT_EMBEDDER, Embedder
from medschool.models.reranker import DEFAULT_RERANKER, Reranker

TEXTS = ["Warfarin needs an INR check.", "Ménière's disease: 5 µg, 高血压", "No.", "fever " * 600]


def stock_scores(name, question, passages):
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name)
    pairs = [tokenizer(question, text, truncation=True, return_tensors="pt") for text in passages]
    return [model(**pair).logits.item() for pair in pairs]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    embedder = save_tiny_embedder(tmp_path_factory.mktemp("helpers") / "embedder")
    reranker = shutil.copytree(embedder, embedder.with_name("reranker"))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = AutoModelForSequenceClassification.from_pretrained(embedder, num_labels=1)
        torch.nn.init.normal_(model.classifier.weight, std=100)
    model.save_pretrained(reranker)
    return str(embedder), str(reranker)


def test_scores_equal_the_stock_models(folders):
    expected = stock_scores(folders[1], "which drug", TEXTS)
    assert Reranker(folders[1]).scores("which drug", TEXTS) == pytest.approx(expected, abs=1e-3)


def test_another_kind_of_model_is_refused(folders):
    with pytest.raises(InputError, match="embedder is not a reranker"):
        Reranker(folders[0])


@pytest.mark.real_model
def test_the_default_reranker_equals_the_stock_model_and_reads_both_ends_of_a_long_question():
    reranker = Reranker()
    expected = stock_scores(DEFAULT_RERANKER, "Blood thinner tests?", TEXTS)
    assert reranker.scores("Blood thinner tests?", TEXTS) == pytest.approx(expected, abs=1e-4)
    long = reranker.scores("warfarin " + "and " * 900 + "checks", TEXTS[:1])
    ends = stock_scores(DEFAULT_RERANKER, "warfarin " + "and " * 124 + "checks", TEXTS[:1])
    assert long == pytest.approx(ends, abs=1e-4)


@pytest.mark.real_model
def test_the_default_embedder_equals_the_stock_model():
    from sentence_transformers import SentenceTransformer

    texts = [*TEXTS[:3], "", *["fever " * 254] * 4]
    expected = SentenceTransformer(DEFAULT_EMBEDDER, device="cpu").encode(texts)
    np.testing.assert_allclose(Embedder().embed(texts), expected, atol=1e-5)
