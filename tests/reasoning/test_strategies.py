"""Each method's steps, with a scripted model."""

import re
from asyncio import run
from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import QUESTION, answers, candidate

from medschool.data.question import Question
from medschool.errors import InputError, ItemError, TooLongError
from medschool.models.protocol import Alternatives, Continued, Reply, Sampling
from medschool.reasoning.experts import experts, read_fields
from medschool.reasoning.medprompt import Chains, medprompt
from medschool.reasoning.neighbours import Neighbours
from medschool.reasoning.strategies import (
    chain_of_thought,
    direct,
    ensemble_refinement,
    self_consistency,
)
from medschool.reasoning.team import Router, team
from medschool.reasoning.wording import read_wording
from medschool.runs.log import Log
from medschool.runs.memo import Memo

WORKED = Question("Which is a statin?", ("Simvastatin", "Senna"), (0,), explanation="The name.")
OPEN = Question("What causes gout?", (), ())


def test_chain_of_thought_shows_worked_exemplars_and_reads_the_reply():
    sitter = candidate(["A biopsy is no use. So the answer is (B)."], [WORKED])
    answer = run(chain_of_thought(sitter, QUESTION))
    assert (answer.choice, answer.status, answer.confidence) == ((1,), "answered", None)
    shot, worked, asked = sitter.model.calls[0].turns
    assert shot.startswith("Question: Which is a statin?\nA. Simvastatin\nB. Senna\n\nReason step")
    assert worked == "The name.\nAnswer: A"
    assert "D. Digoxin" in asked


def test_plain_text_ends_on_a_cue_and_stops_at_an_invented_question():
    sitter = candidate(answers("B"), [WORKED], chat=False)
    run(chain_of_thought(sitter, QUESTION))
    (call,) = sitter.model.calls
    assert "\nReasoning: The name.\nAnswer: A\n\nQuestion: Which drug" in call.last
    assert call.last.endswith("\nReasoning:")
    assert call.sampling.stop == ("\n\nQuestion:",)


def test_self_consistency_votes_and_an_unclear_reply_has_no_vote():
    sitter = candidate(answers("CB-B-A-B-C-"))
    answer = run(self_consistency(sitter, QUESTION))
    assert (answer.choice, answer.confidence) == ((1,), 3 / 11)
    assert answer.votes == {(0,): 1, (1,): 3, (2,): 2}
    (call,) = sitter.model.calls
    assert len(set(call.seeds)) == 11
    assert (sitter.transcript.cost.prompt, sitter.transcript.cost.generated) == (10, 33)


def test_a_tie_goes_to_the_earliest_and_no_vote_is_no_answer():
    assert run(self_consistency(candidate(answers("DAAD")), QUESTION, samples=4)).choice == (3,)
    answer = run(self_consistency(candidate(answers("---")), QUESTION, samples=3))
    assert (answer.choice, answer.status, answer.confidence) == (None, "unparsed", None)


@given(st.text("AAB-C", min_size=1, max_size=15))
def test_an_early_stop_draws_the_fewest_samples_that_settle_the_full_vote(letters):
    def settled(count):
        top = [*sorted(Counter(letters[:count].replace("-", "")).values(), reverse=True), 0, 0]
        return top[0] - top[1] > len(letters) - count or count == len(letters)

    full, early = candidate(answers(letters)), candidate(answers(letters))
    expected = run(self_consistency(full, QUESTION, samples=len(letters)))
    actual = run(self_consistency(early, QUESTION, samples=len(letters), early_stop=True))
    seeds = tuple(seed for call in early.model.calls for seed in call.seeds)
    assert actual.choice == expected.choice
    assert seeds == full.model.calls[0].seeds[: next(filter(settled, range(1, 16)))]


def test_seeds_follow_the_run_and_the_question():
    def seeds(question, seed):
        run(self_consistency(sitter := candidate(lambda _: "A", seed=seed), question))
        return set(sitter.model.calls[0].seeds)

    assert seeds(QUESTION, 0) == seeds(QUESTION, 0)
    assert not seeds(QUESTION, 0) & (seeds(QUESTION, 1) | seeds(WORKED, 0))


def test_refinement_shows_all_drafts_without_thinking_and_votes_on_the_refined_only():
    drafts = [Reply(f"Draft {n} {{text}}. Answer: A", thinking="private doubt") for n in range(11)]
    sitter = candidate([*drafts, *answers("C" * 12 + "A" * 10 + "B" * 11)], [WORKED])
    answer = run(ensemble_refinement(sitter, QUESTION))
    assert (answer.choice, answer.confidence) == ((2,), 12 / 33)
    first, second = sitter.model.calls
    assert (len(first.seeds), len(second.seeds)) == (11, 33)
    assert second.turns[:-1] == first.turns[:-1]
    assert second.last.startswith(first.last.split("\n\nReason step")[0])
    assert all(draft.text in second.last for draft in drafts)
    assert "private doubt" not in second.last
    assert [a.stage for a in sitter.transcript.attempts] == ["draft"] * 11 + ["refinement"] * 33


def test_a_refinement_prompt_past_the_context_is_reported():
    def script(call):
        if "Attempt 1" in call.last:
            raise TooLongError("It has 9,000 tokens.")
        return "Answer: A"

    with pytest.raises(TooLongError, match=r"11 drafts is too long.*9,000"):
        run(ensemble_refinement(candidate(script), QUESTION))


def test_a_long_answer_is_refined_once():
    sitter = candidate(["Urate.", "Beer.", "Urate crystals."])
    assert run(ensemble_refinement(sitter, OPEN, samples=2)).text == "Urate crystals."
    assert "Beer." in sitter.model.calls[1].last


@pytest.mark.parametrize(
    ("ending", "choice", "status"),
    [(Reply("Answer: B"), (1,), "answered"), (Reply("Well", "length"), None, "cut_off")],
)
def test_a_reply_at_the_limit_is_asked_for_its_final_answer(ending, choice, status):
    unfinished = Reply("", "length", thinking="Answer: A, or", thinking_tokens=5)
    sitter = candidate([unfinished, ending])
    answer = run(chain_of_thought(sitter, QUESTION))
    assert (answer.choice, answer.status) == (choice, status)
    follow_up = sitter.model.calls[1]
    assert isinstance(follow_up.prompt, Continued)
    assert (follow_up.prompt.reply, follow_up.sampling.thinking) == (unfinished, "off")
    assert sitter.transcript.attempts[0].final == ending.text


def test_a_question_that_the_model_began_to_invent_is_not_the_one_concluded():
    sitter = candidate([Reply("It is hard.\n\nQuestion:", "length"), "Answer: B"])
    run(chain_of_thought(sitter, QUESTION))
    assert sitter.model.calls[1].prompt.reply.text == "It is hard."


def test_a_reply_that_settled_before_the_limit_is_not_asked_again():
    sitter = candidate([Reply("The answer is D. It works by", "length")])
    assert run(chain_of_thought(sitter, QUESTION)).choice == (3,)
    assert len(sitter.model.calls) == 1


@pytest.mark.parametrize(
    ("text", "choice", "scored_by"),
    [
        ("A", (0,), "top_logprobs"),
        ("A biopsy is no use. Answer: C", (2,), "text"),
        ("A biopsy", None, "text"),
    ],
)
def test_direct_trusts_a_servers_probabilities_only_at_the_replys_choice(text, choice, scored_by):
    top = Alternatives("A", {"A": -0.5, " A": -3.0, "B": -2.0, "The": -2.5})
    answer = run(direct(candidate([Reply(text, alternatives=(top,))]), QUESTION))
    assert (answer.choice, answer.scored_by) == (choice, scored_by)
    if answer.logprobs:
        assert answer.logprobs == pytest.approx({(0,): np.logaddexp(-0.5, -3), (1,): -2})


def test_direct_with_thinking_leaves_the_reply_unstarted():
    sitter = candidate(answers("B"), sampling=Sampling(thinking=100))
    assert run(direct(sitter, QUESTION)).choice == (1,)
    assert sitter.model.calls[0].prompt.reply_start == ""


class ByNumber:
    """Texts are near as their numbers are."""

    revision = "test"

    def embed(self, texts):
        angles = np.array([float(re.search(r"[\d.]+", text)[0]) for text in texts]) / 100
        return np.stack([np.cos(angles), np.sin(angles)], 1).astype(np.float32)


def case(number, **fields):
    return replace(QUESTION, text=f"Case {number}", place=f"line {number}", **fields)


def knows_even_cases(call):
    number = re.search(r"Case ([\d.]+)", call.last)[1]
    drug = "Insulin" if number.isdigit() and int(number) % 2 else "Protamine"
    return f"Chain for {number}.\nAnswer: {re.search(rf'(.)[.] {drug}', call.last)[1]}"


def test_medprompt_shows_the_nearest_solved_chains_and_maps_shuffled_votes_back(tmp_path):
    asked = case(10.2)
    neighbours = Neighbours(ByNumber(), [case(n) for n in range(40)], [asked], None)

    def sit():
        sitter = candidate(knows_even_cases)
        with closing(Log(tmp_path / "log")) as log:
            chains = Chains(neighbours, Memo(log, ""))
            return sitter, run(medprompt(sitter, asked, chains=chains, shots=3))

    sitter, answer = sit()
    assert (answer.choice, answer.confidence) == ((1,), 1)
    assert answer.trace["exemplars"] == ["line 8", "line 12", "line 10"]
    chains, votes = sitter.model.calls[:-5], sitter.model.calls[-5:]
    assert [re.search(r"Case (\d+)", c.last)[1] for c in chains] == ["10", "11", "9", "12", "8"]
    assert all(call.turns[1] == "Chain for 8.\nAnswer: B" for call in votes)
    assert len({call.last for call in votes}) > 2
    assert len({attempt.reply.text for attempt in sitter.transcript.attempts}) > 1
    assert len(sit()[0].model.calls) == 5  # the chains were kept


def test_a_failed_chain_fails_the_question_and_is_not_kept(tmp_path):
    def down(_):
        raise ItemError("down")

    with closing(Log(tmp_path / "log")) as log:
        chains = Chains(Neighbours(ByNumber(), [case(2)], [case(1.5)], None), Memo(log, ""))
        with pytest.raises(ItemError):
            run(medprompt(candidate(down), case(1.5), chains=chains))
        answer = run(medprompt(candidate(knows_even_cases), case(1.5), chains=chains))
    assert answer.trace["exemplars"] == ["line 2"]


@pytest.mark.parametrize(("objections", "revisions"), [(0, 0), (1, 1), (9, 3)])
def test_experts_go_through_five_stages(objections, revisions):
    def script(call):
        text = call.last
        version = int((re.findall(r"REPORT (\d)", text) or [0])[0])
        if "Name 5" in text:
            return (
                "Here they are:\n1. Cardiology\n2. Haematology\n3. Surgery\n4. Genetics\n5. Urology"
            )
        if "Name 2" in text:
            return "Pharmacy, Toxicology"
        if "Do you agree" in text:
            return "No." if "in Surgery" in text and version < objections else "Yes"
        if "what should be changed" in text:
            return "Mention bleeding."
        if "Merge these" in text or "Rewrite the report" in text:
            return f"REPORT {version + ('Rewrite' in text)}"
        if field := re.search(r"specialist in (\w+)", text):
            return f"VIEW of {field[1]}"
        return "Answer: B"

    sitter = candidate(script)
    answer = run(experts(sitter, QUESTION))
    assert answer.choice == (1,)
    assert answer.trace["dissenters"] == [["Surgery"]] * revisions + [[]] * (revisions < 3)
    attempts = sitter.transcript.attempts
    prompts = {a.stage: call.last for a, call in zip(attempts, sitter.model.calls, strict=True)}
    assert Counter(attempt.stage for attempt in attempts) == Counter(
        question_fields=1, option_fields=1, question_analysis=5, option_analysis=2, report=1,
        vote=7 * min(revisions + 1, 3), edit=revisions, revise=revisions, answer=1,
    )  # fmt: skip
    assert "Protamine" not in prompts["question_analysis"]
    assert prompts["option_analysis"].count("VIEW of") == 5
    assert prompts["report"].count("VIEW of") == 7
    assert not revisions or "Surgery: Mention bleeding." in prompts["revise"]
    assert f"REPORT {revisions}" in prompts["answer"]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (
            "1. **Cardiology**: the heart\n2) Renal medicine - kidneys",
            ["Cardiology", "Renal medicine"],
        ),
        ("Medical Field: Neurology | Psychiatry | Surgery", ["Neurology", "Psychiatry"]),
        ("Neurology\nneurology", ["Neurology", "internal medicine"]),
        ("I am not able to think of any right now.", ["internal medicine", "pharmacology"]),
    ],
)
def test_specialties_are_read_from_a_list(text, fields):
    assert read_fields(text, 2) == fields


def members(**letters):
    own = {name: candidate(answers(votes), name=name) for name, votes in letters.items()}
    return candidate([], members=own).afresh()


def test_a_team_follows_its_surest_member():
    answer = run(team(members(one="AAB", two="CCC", three="AA-"), QUESTION, samples=3))
    assert (answer.choice, answer.confidence, answer.trace) == ((2,), 1, {"followed": "two"})
    assert [own.choice for own in answer.members.values()] == [(0,), (2,), (0,)]


@pytest.mark.parametrize(
    ("asked", "votes", "followed"),
    [
        (case(90, subject="renal"), "AAB", "one"),
        (case(3, subject="heart"), "AAB", "two"),
        (case(3, subject="unseen"), "AAB", "one"),
        (case(44), "AAB", "two"),
        (case(3, subject="renal"), "---", "two"),
    ],
)
def test_a_team_follows_the_best_on_the_topic_if_it_answers(asked, votes, followed):
    marks = {
        case(n, subject="renal" if n < 20 else "heart"): {"one": n < 20, "two": n >= 20}
        for n in range(50)
    }
    router = Router(marks, Neighbours(ByNumber(), list(marks), [asked], None))
    answer = run(team(members(one=votes, two="CCC"), asked, samples=3, router=router))
    assert answer.trace["followed"] == followed


@pytest.mark.parametrize(
    ("toml", "problem"),
    [
        ('[refinement]\nchoice = "Think again."', "{attempts}"),
        ('[reasoning]\ninstructions = "Think."', "is unknown"),
        ('instruction = "Think."', "not a section"),
        ("[reasoning]\ninstruction = 3", "text in quotes"),
        ("[reasoning", "not valid TOML"),
    ],
)
def test_wording_that_would_lose_part_of_a_prompt_is_refused(tmp_path, toml, problem):
    (tmp_path / "own.toml").write_text(toml)
    with pytest.raises(InputError, match=problem):
        read_wording(tmp_path / "own.toml")
