"""The embedder against stock transformers, and what it refuses to load."""

import shutil

import numpy as np
import pytest
import torch
from embedders import WIDTH, WINDOW, save_tiny_embedder
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

from medschool.errors import InputError, MedschoolError
from medschool.models.embedder import Embedder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_embedder(tmp_path_factory.mktemp("embedders") / "tiny")


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def unit(vector):
    return vector / np.linalg.norm(vector)


def stock(folder, text):
    tokens = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    with torch.no_grad():
        return unit(AutoModel.from_pretrained(folder)(**tokens)[0][0].mean(0).numpy())


def test_rows_equal_stock_mean_pooling_and_loading_is_quiet(folder, capfd):
    texts = ["Which drug?", "", "A patient has a fever of 39 °C. Which test is first?"]
    vectors = Embedder(str(folder)).embed(texts)
    assert capfd.readouterr() == ("", "")
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [stock(folder, text) for text in texts], atol=1e-5)
    assert Embedder(str(folder)).embed([]).shape == (0, WIDTH)


def test_a_long_text_is_the_mean_of_its_windows(folder):
    halves = ["a " * (WINDOW - 8), "b " * (WINDOW - 8)]
    (vector,) = Embedder(str(folder)).embed(["".join(halves)])
    expected = unit(stock(folder, halves[0]) + stock(folder, halves[1]))
    np.testing.assert_allclose(vector, expected, atol=1e-5)


@pytest.mark.parametrize("start", ["the patient " * 100, "x.y," * 100, "which " * 40 + "?" * 90])
def test_the_last_word_of_a_long_text_counts(folder, start):
    one, other = Embedder(str(folder)).embed([start + " a", start + " b"])
    assert np.abs(one - other).max() > 1e-4


def test_the_revision_follows_every_file_but_not_the_place(folder, copy):
    assert Embedder(str(copy)).revision == Embedder(str(folder)).revision
    (copy / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    assert Embedder(str(copy)).revision != Embedder(str(folder)).revision


def test_a_cached_hub_model_works_offline(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(MedschoolError, match="not on this machine"):
        Embedder("ward/tiny")
    shutil.copytree(folder, tmp_path / "models--ward--tiny/snapshots" / ("a" * 40))
    (tmp_path / "models--ward--tiny/refs").mkdir()
    (tmp_path / "models--ward--tiny/refs/main").write_text("a" * 40)
    embedder = Embedder("ward/tiny")
    assert embedder.revision == "a" * 40
    np.testing.assert_allclose(embedder.embed(["fever"])[0], stock(folder, "fever"), atol=1e-5)


def test_pickles_own_code_and_other_models_are_refused(copy):
    (copy / "model.safetensors").rename(copy / "pytorch_model.bin")
    with pytest.raises(InputError, match="Pickles"):
        Embedder(str(copy))
    modules = copy / "modules.json"
    modules.write_text(modules.read_text().replace("sentence_transformers.models", "custom"))
    with pytest.raises(InputError, match="own code is never run"):
        Embedder(str(copy))
    modules.unlink()
    with pytest.raises(InputError, match="not a sentence-transformers model"):
        Embedder(str(copy))


def test_missing_or_damaged_weights_are_not_made_up(copy):
    weights = load_file(copy / "model.safetensors")
    del weights["embeddings.word_embeddings.weight"]
    save_file({name: value.clone() for name, value in weights.items()}, copy / "model.safetensors")
    with pytest.raises(InputError, match="lacks 1 of its weights"):
        Embedder(str(copy)).embed(["fever"])
    (copy / "model.safetensors").write_bytes(b"torn")
    with pytest.raises(InputError, match="can't be loaded"):
        Embedder(str(copy)).embed(["fever"])


@pytest.mark.real_model
def test_the_default_model_reads_a_vignettes_last_sentence():
    vignette = "A 54-year-old man comes to the clinic. He lives alone and walks daily. " * 25
    endings = ["Which antidote reverses warfarin?", "Which nerve is damaged in wrist drop?"]
    queries = ["vitamin K for anticoagulant overdose", "radial palsy of the hand"]
    vectors = Embedder().embed([*(vignette + ending for ending in endings), *queries])
    assert (vectors[2:] @ vectors[:2].T).argmax(axis=1).tolist() == [0, 1]
