"""A few held-out questions, answered by the model as it was and as it is."""

from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from medschool.errors import TooLongError
from medschool.models.locate import ModelSpec, locate
from medschool.models.opening import OpenModels, Resources, Wanted
from medschool.models.protocol import Chat, Model, Reply, Sampling
from medschool.models.tuned import Tuned
from medschool.runs.loop import run_sync, together
from medschool.school.tune.asking import prompt_for, reply_to
from medschool.school.tune.material import Item
from medschool.school.tune.results import BeforeAfter
from medschool.school.tune.syllabus import Syllabus

SAMPLES = 6
SAMPLE_TOKENS = 160
_OPENING_TOKENS = 32


def before_and_after(syllabus: Syllabus, folder: Path, device: str) -> list[BeforeAfter]:
    options, chat = syllabus.options, syllabus.language.chat is not None
    after = locate(folder).spec
    assert isinstance(after, ModelSpec)
    specs = [after] if options.from_scratch else [syllabus.student.before, after]
    if options.method == "pretrain":
        specs = [replace(spec, tuned=Tuned()) for spec in specs]

    async def ask(models: OpenModels, dataset: str, item: Item) -> BeforeAfter:
        shown, prompt, reference = _question(syllabus, item, chat)
        replies = await together(*(_reply(models[n], prompt) for n in range(len(specs))))
        before, after = [Reply(""), *replies][-2:]
        return BeforeAfter(
            dataset=dataset,
            question=shown,
            reference=reference.strip(),
            before=before.text.strip(),
            after=after.text.strip(),
            cut_off=(before.finish == "length", after.finish == "length"),
        )

    # The courses take turns, and a question that has several answers is asked once.
    columns = [
        [(m.course.name, item) for item in {item.group: item for item in m.held_out}.values()]
        for m in syllabus.materials
    ]
    chosen = [pair for row in zip_longest(*columns) for pair in row if pair][:SAMPLES]
    wanted = [Wanted(spec, chat, syllabus.dtype) for spec in specs]
    with OpenModels(wanted, Resources(device, None, concurrency=1, timeout=0)) as models:
        return run_sync(together(*(ask(models, *pair) for pair in chosen)))


def _question(syllabus: Syllabus, item: Item, chat: bool) -> tuple[str, str | Chat, str]:
    """What a reader is shown, what the model is given, and the answer that was held out."""
    if item.lesson.questions:
        question = item.lesson.questions[-1]
        prompt = prompt_for(question, chat)
        shown = prompt if isinstance(prompt, str) else prompt.messages[-1].content
        return shown, prompt, reply_to(question, chat)
    language = syllabus.language
    tokens = item.example.rows[0].read[len(language.encoder.start) :].tolist()
    cut = max(1, min(_OPENING_TOKENS, len(tokens) // 2))
    opening = language.decoder.text(tokens[:cut])
    return opening, opening, language.decoder.text(tokens[cut : cut + SAMPLE_TOKENS])


async def _reply(model: Model, prompt: str | Chat) -> Reply:
    try:
        return (await model.generate(prompt, Sampling(max_tokens=SAMPLE_TOKENS, thinking="off")))[0]
    except TooLongError:
        return Reply("", "length")
