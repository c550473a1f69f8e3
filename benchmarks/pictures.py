"""What a picture costs a local model, and whether it scores as stock transformers does.

python -m benchmarks.pictures PICTURE [--model MODEL] [--no-split] [--no-stock]
"""

import argparse
import asyncio
import time
from dataclasses import replace

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from medschool.data.pictures import read_picture
from medschool.data.question import Message
from medschool.models.locate import locate
from medschool.models.opening import OpenModels, Resources, Wanted
from medschool.models.protocol import Chat, Sampling

QUESTIONS = ["Is this an X-ray?", "Is the heart enlarged?", "Is there a fracture?"]
ENDINGS = [" Yes", " No"]


async def ours(model, picture):
    await model.blindness()  # loads the processor
    found = []
    for question in QUESTIONS:
        started = time.process_time()
        scores = await model.score(Chat((Message("user", question),)).showing([picture]), ENDINGS)
        seconds = time.process_time() - started
        print(f"{question} {scores.prompt_tokens} tokens, {seconds:.2f} CPU-seconds")
        found.append(scores.logprobs)
    chat = Chat((Message("user", "What does this picture show?"),)).showing([picture])
    print(repr((await model.generate(chat, Sampling(max_tokens=20)))[0].text))
    return found[-1]


@torch.inference_mode()
def stock(folder, picture, options):
    processor = AutoProcessor.from_pretrained(folder)
    model = AutoModelForImageTextToText.from_pretrained(folder, dtype="float32")
    parts = [{"type": "image", "image": picture.pixels()}, {"type": "text", "text": QUESTIONS[-1]}]
    started = time.process_time()
    inputs = processor.apply_chat_template(
        [{"role": "user", "content": parts}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        processor_kwargs=options,
    )
    logprobs = model(**inputs, logits_to_keep=1).logits[0, -1].log_softmax(-1)
    print(f"Stock, any question: {time.process_time() - started:.2f} CPU-seconds")
    tokens = processor.tokenizer(ENDINGS, add_special_tokens=False)["input_ids"]
    return [logprobs[token].item() for (token,) in tokens]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture")
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--no-split", action="store_true")
    parser.add_argument("--no-stock", action="store_true")
    args = parser.parse_args()
    picture = read_picture(args.picture)
    spec = replace(locate(args.model).spec, split_pictures=False if args.no_split else None)
    with OpenModels([Wanted(spec, True, "float32")], Resources("cpu", None, 1, 1)) as models:
        found = asyncio.run(ours(models[0], picture))
    if not args.no_stock:
        options = {"do_image_splitting": False} if args.no_split else {}
        expected = stock(spec.base.folder, picture, options)
        gap = max(abs(a - b) for a, b in zip(found, expected, strict=True))
        print(f"Log-probabilities differ by at most {gap:.1e}")


if __name__ == "__main__":
    main()
