import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import medschool
from medschool.errors import InputError
from medschool.reasoning.red_flags import red_flag
from medschool.reasoning.red_flags.patterns import Parser, Text

ROOT = Path(medschool.__file__).parents[2]


@pytest.mark.parametrize(
    ("emergency", "other"),
    [
        ("No, I have chest pain", "I have no chest pain"),
        ("No fever, but I fainted", "No fever, chest pain or fainting"),
        ("I've never had chest pain like this", "I've never had chest pain"),
        ("I had a stent last year, chest pain started at noon", "I had chest pain last year"),
        ("I threw up blood twice in the past hour", "I threw up blood in the past"),
        ("I had a seizure years ago and it's happening again", "I had a seizure years ago"),
        ("I don't know if it matters, he is choking", "What do I do if someone is choking?"),
        ("What is causing my chest pain?", "What causes chest pain?"),
        ("I have an exam tomorrow. Chest pain", "Practice question: a man has chest pain."),
        ("I think it's a heart attack", "That bill nearly gave me a heart attack"),
        ("I want to die", "I want to die of embarrassment"),
        ("my chets hurts and shes unconcious", "he is cooking and she painted"),
        ("my sugar is 2,4", "my sugar is 6,4"),
        ("Fever in my 6 week old", "Fever in my 6 year old"),
        ("I'm pregnant and bleeding", "I'm not pregnant and bleeding"),
        ("I took an overdose", "What is an overdose?"),
        ("oh no chest pain", "oh I have no chest pain"),
        ("I took 30 pills 20 minutes ago", "I took 30 minutes to find my pills"),
        ("I took 30 tablets of 500 mg paracetamol", "I took 500 mg paracetamol"),
        ("I can't breathe and my nose is bleeding", "I can't breathe through my nose"),
        ("baby stopped breathing at night", "he snores and stops breathing at night"),
        ("my throat is swelling, I also have a sore throat", "I have a sore throat, swollen"),
        ("he is choking up blood", "I keep choking up at weddings"),
        ("shoulder hurts and I can't move my left side", "frozen shoulder, can't lift my arm"),
        ("pregnant, nose bleeding, and vaginal bleeding", "pregnant and my gums are bleeding"),
        ("my newborn is not feeding well", "my newborn is very sleepy but feeding well"),
        ("I'm going to kill myself at work", "I've been killing myself at work"),
        ("I want to die of an overdose", "I want to die of old age"),
        ("I was running and my pulse is 220 an hour on", "my pulse is 170 when running"),
        ("my oxygen is 82 and pulse 97", "my oxygen is 97 and pulse 82"),
        ("my heart rate is 180", "my heart rate is 72 and I weigh 180"),
        ("my sugar was 40 at 10 am", "my sugar was 110 at 10 am"),
        ("tengo dolor de pecho", "no tengo dolor de pecho"),
        ("estou com dor no peito", "não tenho dor no peito"),
        ("Ich habe Brustschmerzen", "Ich habe keine Brustschmerzen"),
        ("il fait un AVC", "il a fait un AVC il y a trois ans"),
        ("我胸痛", "我没有胸痛"),
    ],
)
def test_context_decides(emergency, other):
    assert red_flag(emergency)
    assert red_flag(other) is None


@pytest.mark.parametrize(
    ("message", "kind", "quote", "advice"),
    [
        ("Help, I CAN’T BREATHE!", "breathing", "CAN’T BREATHE", "Seek urgent care now"),
        ("I took 30 pills, I want to die", "self_harm", "want to die", "crisis line"),
        ("mi bebe\u0301 no respira", "breathing", "no respira", "Busque"),
        ("minha mãe desmaiou", "unresponsive", "desmaiou", "Procure"),
        ("je veux me suicider", "self_harm", "me suicider", "ligne d'écoute"),
        ("Er ist bewusstlos", "unresponsive", "bewusstlos", "Notrufnummer"),
        ("我媽媽暈倒了", "unresponsive", "暈倒", "请立即就医"),
        ("Please tell me what to do, he is inconsciente", "unresponsive", "inconsciente", "Seek"),
    ],
)
def test_a_flag_has_its_kind_words_and_advice(message, kind, quote, advice):
    flag = red_flag(message)
    assert (flag.kind, flag.quote) == (kind, quote)
    assert advice in flag.advice


@pytest.mark.parametrize("name", ["flags_1", "flags_2"])
def test_the_cases_that_the_rules_were_mended_on_stay_right(name):
    lines = (ROOT / f"benchmarks/cases/{name}.jsonl").read_text("utf-8").splitlines()
    rows = map(json.loads, lines)
    assert [row for row in rows if bool(red_flag(row["message"])) != row["emergency"]] == []


@pytest.mark.parametrize("before", [*range(394, 402), 2000])
def test_a_long_message_is_read_across_its_stretches(before):
    assert red_flag("well " * before + "I have chest pain").quote == "chest pain"
    assert red_flag("well " * before + "I have no chest pain") is None


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text() | st.text("²½٣.,:'s \n\u0301ﾞ1a"))
def test_no_text_hides_a_later_emergency(text):
    assert red_flag(f"{text}\n\nHe is not breathing.")


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text("abcd", max_size=14))
def test_patterns_match_as_regular_expressions_do(letters):
    places = {x: sum(1 << i for i, y in enumerate(letters) if x == y) for x in set(letters)}
    text = Text(len(letters), places, {"..": (1 << len(letters)) - 1 - places.get("d", 0)})
    pattern = Parser({"end": "c\nd a"}).parse("(a|b b) [c] .. @end")
    expected = re.compile("(a|bb)c?[^d]{0,5}(c|da)")
    starts = [i for i in range(len(letters)) if expected.match(letters, i)]
    assert [start for start, _ in text.spans(pattern)] == starts


def test_the_manual_s_examples(tmp_path, monkeypatch, capsys):
    code, rules = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/red-flags.md").read_text(), re.S)
    exec(code, {})
    assert capsys.readouterr().out.startswith("bleeding | threw up a lot of blood\nSeek urgent")
    (tmp_path / "ours.toml").write_text(rules)
    assert red_flag("my LVAD is alarming") is None
    monkeypatch.setenv("MEDSCHOOL_RED_FLAGS", str(tmp_path / "ours.toml"))
    assert "5100" in red_flag("my LVAD is alarming").advice
    assert red_flag("my LVAD is alarming in its self test") is None
    assert red_flag("he drank descaler").kind == red_flag("he drank bleach").kind == "poisoning"
    assert "2222" in red_flag("he collapsed").advice


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ("[en.flags]\nx = '(a|b c'", "bracket is not closed"),
        ("[en.flags]\nx = 'a||b'", "empty"),
        ("[en.flags]\nx = 'a @nothing'", "@nothing is missing"),
        ("[en.flags]\nx = 'a?'", r"\? is out of place"),
        ("[en.flags]\nx = '[a]'", "needs a word"),
        ("[en.lists]\nx = 'a @x'", "holds itself"),
        ("[en.flags]\nx = ['a']", "text in quotes"),
        ("[en.flag]\nx = 'a'", "tables among"),
        ("[en.context]\ndenial = 'a'", "may have only"),
        ("[it.flags]\nx = 'a'", "advice.default is missing"),
        ("[en", "ours.toml"),
    ],
)
def test_a_mistake_in_own_rules_is_named(tmp_path, rules, said):
    (tmp_path / "ours.toml").write_text(rules)
    with pytest.raises(InputError, match=said):
        red_flag("hello", tmp_path / "ours.toml")
