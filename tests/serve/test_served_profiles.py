"""What is served is what was examined."""

import base64
import json

import openai
import peft
import pytest
import torch
from folders import Oracle, bank
from libraries import use_word_helpers, write_files
from mock_server import MockServer, Said
from served import CHAT, GOUT, TEXT, served
from sighted import SightedOracle, noise, save_sighted_model

import medschool
from medschool.data.question import Message
from medschool.models.protocol import Chat

QUESTIONS = ["What causes gout?", "How is asthma treated?", "Why do zebras sneeze?"]
LIBRARY = {"gout.md": "Urate causes gout.", "asthma.md": "Asthma is treated with an inhaler."}


@pytest.fixture(scope="module")
def profiles(model_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiles")
    torch.manual_seed(1)
    config = peft.LoraConfig(r=4, init_lora_weights=False, target_modules=["q_proj", "up_proj"])
    peft.get_peft_model(Oracle(model_folder).model, config).save_pretrained(folder / "lora")
    base = f"model = {json.dumps(str(model_folder))}\ndtype = 'float32'\nmax_tokens = 9\n"
    tuned = "system = 'Be careful.'\nadapters = [{ path = 'lora', weight = 0.7 }]\n"
    write_files(folder / "guidelines", LIBRARY)
    files = {
        "ward.toml": f"{base}{tuned}temperature = 0.9\ntop_k = 20",
        "clinic.toml": f"{base}{tuned}library = 'guidelines'",
        "old/ward.toml": base,
    }
    write_files(folder, files)
    with pytest.MonkeyPatch.context() as patch:
        use_word_helpers(patch)
        yield {name: folder / name for name in files}


@pytest.fixture(scope="module")
def live(profiles, model_folder):
    with served(*profiles.values(), model_folder) as live:
        yield live


def asking(question):
    return [{"role": "user", "content": question}]


def test_profiles_are_offered_in_order_on_one_base(live, profiles):
    names = [model.id for model in live.client.models.list()]
    assert names == ["ward", "clinic", "ward-2", "tiny"]
    assert len(live.engines) == 1
    assert live.client.models.retrieve("clinic").id == "clinic"
    assert live.chat(model=str(profiles["old/ward.toml"])).model == "ward-2"
    assert live.said(model="ward-2") == live.said(model="tiny")
    assert live.said(model="ward", temperature=0) != live.said(model="tiny")
    assert live.post(CHAT, {"messages": GOUT, "model": None}, 400)["error"]["param"] == "model"


@pytest.mark.parametrize("name", ["ward", "clinic"])
def test_replies_are_those_of_exam(live, profiles, name, write_rows, tmp_path):
    earlier = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Yes?"}]
    rows = [{"question": question, "answer": "Unknown."} for question in QUESTIONS]
    rows.append(rows[0] | {"messages": earlier})
    exam = medschool.exam(
        profiles[f"{name}.toml"], write_rows(rows), out=tmp_path / "run", progress=False
    )
    for row, answer in zip(rows, exam.answers, strict=True):
        messages = row.get("messages", []) + asking(row["question"])
        said = live.said(messages, model=name, max_tokens=None)
        assert [said] == (answer.replies or [answer.answer])  # no model says that it has no source


def test_replies_are_those_of_ask(live, profiles):
    asked = medschool.ask(profiles["ward.toml"], QUESTIONS[0], progress=False)
    assert live.said(model="ward", max_tokens=None).strip() == asked.answer


def test_scores_are_those_of_exam(live, profiles, write_rows, tmp_path, model_folder):
    (row,) = bank(1)
    options = "".join(f"{a}. {text}\n" for a, text in zip("ABCD", row["options"], strict=True))
    question, encode = (
        f"Question: {row['question']}\n{options}Answer:",
        Oracle(model_folder).tokenizer,
    )
    exam = medschool.exam(
        profiles["ward.toml"],
        write_rows([row]),
        prompt="lm-eval",
        out=tmp_path / "r",
        progress=False,
    )
    prompts = encode([f"{question} {a}" for a in "ABCD"], add_special_tokens=False).input_ids
    context = len(encode(question, add_special_tokens=False).input_ids)
    body = {"prompt": prompts, "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
    choices = live.post(TEXT, body)["choices"]
    scores = [sum(choice["logprobs"]["token_logprobs"][context:-1]) for choice in choices]
    assert scores == pytest.approx(list(exam.answers[0].logprobs.values()), abs=1e-4)


def test_exam_can_sit_a_served_model(live, model_folder, write_rows, tmp_path, monkeypatch):
    monkeypatch.setenv(f"MEDSCHOOL_KEY_127_0_0_1_{live.serving.port}", live.serving.api_key)
    options = {"prompt": "lm-eval", "progress": False}
    data, url = write_rows(bank(2)), f"{live.serving.base_url}#tiny"
    remote = medschool.exam(url, data, out=tmp_path / "remote", **options)
    local = medschool.exam(model_folder, data, out=tmp_path / "local", dtype="float32", **options)
    for theirs, ours in zip(remote.answers, local.answers, strict=True):
        assert theirs.logprobs == pytest.approx(ours.logprobs, abs=1e-4)


def test_a_library_gives_sources_and_is_followed(live, profiles):
    (source,) = live.chat(model="clinic").sources
    assert (source["number"], source["file"], source["text"]) == (1, "gout.md", LIBRARY["gout.md"])
    first, *_ = live.chat(model="clinic", stream=True)
    assert first.sources == [source]
    unknown = asking("Describe leprosy.")
    nothing = live.chat(unknown, model="clinic")
    assert (nothing.sources, nothing.usage.completion_tokens) == ([], 0)
    (choice,) = live.chat(unknown, model="clinic", response_format={"type": "json_object"}).choices
    assert choice.message.content is None
    assert choice.message.refusal == nothing.choices[0].message.content
    write_files(profiles["clinic.toml"].parent / "guidelines", {"new.md": "Leprosy is curable."})
    assert [source["file"] for source in live.chat(unknown, model="clinic").sources] == ["new.md"]
    assert "library" in live.post(TEXT, {"model": "clinic", "prompt": "a"}, 400)["error"]["message"]


def test_pictures_reach_the_model_in_their_turns(tmp_path):
    folder, pictures = save_sighted_model(tmp_path / "sighted"), (noise(1), noise(2))
    turns = [Message("user", "This?"), Message("assistant", "A lung."), Message("user", "And?")]
    messages = [turn._asdict() for turn in turns]
    for message, picture in zip(messages[::2], pictures, strict=True):
        url = f"data:image/png;base64,{base64.b64encode(picture.data).decode()}"
        text = {"type": "text", "text": message["content"]}
        message["content"] = [{"type": "image_url", "image_url": {"url": url}}, text]
    oracle = SightedOracle(folder)
    expected = oracle.greedy(Chat(tuple(turns)).showing(pictures[:1], 0).showing(pictures[1:]), 8)
    with served(folder) as live:
        said = live.said(messages, extra_body={"ignore_eos": True})
    assert said == oracle.processor.tokenizer.decode(expected)


def test_a_profile_of_another_server(tmp_path):
    with MockServer(lambda _: Said("Urate does.", thinking="Hmm.")) as mock:
        write_files(tmp_path, {"far.toml": f"model = '{mock.url}'\nsystem = 'Be careful.'"})
        with served(tmp_path / "far.toml", dtype="auto") as live:
            message = live.chat().choices[0].message
            assert (message.content, message.reasoning_content) == ("Urate does.", "Hmm.")
            assert mock.requests[0].text == "Be careful.\nWhat causes gout?"
            chunks = live.chat(stream=True)
            assert "".join(c.choices[0].delta.content or "" for c in chunks) == "Urate does."
            with pytest.raises(openai.BadRequestError, match="logprobs"):
                live.chat(logprobs=True)
