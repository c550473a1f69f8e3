"""A lesson's question and answer in words: just as `exam` will later put them."""

from dataclasses import replace

from medschool.data.question import Question
from medschool.models.protocol import Chat
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.templates import DEFAULT, OPEN
from medschool.reasoning.wording import Wording


def prompt_for(question: Question, chat: bool) -> str | Chat:
    if question.open_ended:
        return StepPrompter(Prompter(OPEN, OPEN, (), chat), Wording({})).prompt(question)
    return Prompter(DEFAULT, DEFAULT, (), chat).prompt(question)


def reply_to(question: Question, chat: bool, answer: str | tuple[int, ...] | None = None) -> str:
    """What follows the prompt: the right answer, unless another is given."""
    if answer is None:
        answer = question.references[0] if question.open_ended else question.answer
    if isinstance(answer, str):
        return answer if chat else f" {answer}"
    return Prompter(DEFAULT, DEFAULT, (), chat).reply(question, answer)


def exemplar(question: Question, chat: bool) -> tuple[str, str]:
    """The user's turn and the model's."""
    prompt, reply = prompt_for(replace(question, messages=()), chat), reply_to(question, chat)
    if isinstance(prompt, Chat):
        return prompt.messages[-1].content, prompt.reply_start + reply
    asked, _, cue = prompt.rpartition("\n")
    return asked, cue + reply
