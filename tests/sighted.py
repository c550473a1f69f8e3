"""Tiny vision-language models as folders, pictures for them, and stock transformers as oracle."""

import io
from functools import cached_property

import numpy as np
import torch
import transformers
from folders import tiny_tokenizer
from PIL import Image
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

from medschool.data.pictures import decode_picture

REAL_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
_TEXT = {
    "vocab_size": 640,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "max_position_embeddings": 512,
    "pad_token_id": 0,
    "eos_token_id": 2,
}
_TOWER = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "image_size": 16,
    "patch_size": 4,
}
_MARKS = ["<image>", "<fake_token_around_image>", "<end_of_utterance>", "<global-img>", "<boi>"]
_MARKS += ["<eoi>", *(f"<row_{r}_col_{c}>" for r in (1, 2) for c in (1, 2))]


def _template(mark="<image>", start="{{ bos_token }}"):
    """As most such models', it reads only a list of parts."""
    return (
        start + "{% for m in messages %}<|{{ m.role }}|>{% for part in m.content %}"
        "{% if part.type == 'image' %}" + mark + "{% else %}{{ part.text }}{% endif %}"
        "{% endfor %}<|end|>{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}"
    )


def _idefics3(tokenizer):
    images = transformers.Idefics3ImageProcessorPil(
        size={"longest_edge": 32}, max_image_size={"longest_edge": 16}
    )
    processor = transformers.Idefics3Processor(images, tokenizer, 4, _template())
    return processor, {"scale_factor": 2, "pad_token_id": 0}


def _llava(tokenizer, processor="LlavaProcessor", images="CLIPImageProcessorPil", **grid):
    images = getattr(transformers, images)(size={"shortest_edge": 16}, crop_size=16, **grid)
    processor = getattr(transformers, processor)(
        images, tokenizer, 4, "default", _template(start=""), num_additional_image_tokens=1
    )
    return processor, {"vision_config": _TOWER | {"model_type": "clip_vision_model"}, **grid}


def _llava_next(tokenizer):
    grid = {"image_grid_pinpoints": [[16, 32], [32, 16], [32, 32]]}
    return _llava(tokenizer, "LlavaNextProcessor", "LlavaNextImageProcessorPil", **grid)


def _gemma3(tokenizer):
    tokenizer._set_model_specific_special_tokens(
        {"boi_token": "<boi>", "eoi_token": "<eoi>", "image_token": "<image>"}
    )
    images = transformers.Gemma3ImageProcessorPil(size={"height": 16, "width": 16})
    layers = {"sliding_window": 9, "layer_types": ["sliding_attention", "full_attention"]}
    processor = transformers.Gemma3Processor(images, tokenizer, _template("<boi>"), 4)
    return processor, {"text_config": _TEXT | layers, "mm_tokens_per_image": 4}


FAMILIES = {
    "idefics3": _idefics3,
    "smolvlm": _idefics3,
    "llava": _llava,
    "llava_next": _llava_next,
    "gemma3": _gemma3,
}


def save_sighted_model(folder, family="idefics3"):
    tokenizer = tiny_tokenizer(None)
    tokenizer.add_tokens(_MARKS, special_tokens=True)
    tokenizer.pad_token = "<pad>"
    processor, settings = FAMILIES[family](tokenizer)
    parts = {"text_config": _TEXT | {"model_type": "llama"}, "vision_config": dict(_TOWER)}
    config = AutoConfig.for_model(family, **parts | settings)
    config.image_token_id = tokenizer.convert_tokens_to_ids("<image>")
    torch.manual_seed(0)
    model = AutoModelForImageTextToText.from_config(config)
    with torch.no_grad():
        for parameter in model.parameters():  # large enough for a picture to matter
            parameter += 0.2 * torch.randn(parameter.shape)
    processor.save_pretrained(folder)
    model.save_pretrained(folder)
    return folder


def noise(seed, width=40, height=30):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return decode_picture(file.getvalue())


class SightedOracle:
    """The stock processor and model, with pixel values and all of a prompt's pictures at once."""

    def __init__(self, folder, **options):
        self.processor = AutoProcessor.from_pretrained(folder)
        self._folder, self._options = folder, options

    @cached_property
    def model(self):
        return AutoModelForImageTextToText.from_pretrained(self._folder, dtype="float32")

    def inputs(self, chat):
        turns = [
            {
                "role": role,
                "content": [
                    *({"type": "image", "image": p.pixels()} for t, p in chat.pictures if t == n),
                    {"type": "text", "text": text},
                ],
            }
            for n, (role, text) in enumerate(chat.messages)
        ]
        return self.processor.apply_chat_template(
            turns,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=self._options,
        )

    @torch.no_grad()
    def logprob(self, chat, ending):
        inputs = dict(self.inputs(chat))
        tokens = self.processor.tokenizer.encode(ending, add_special_tokens=False)
        tails = {"input_ids": tokens, "attention_mask": 1, "token_type_ids": 0}
        for name in tails.keys() & inputs.keys():
            tail = torch.tensor(tails[name]).expand(1, len(tokens))
            inputs[name] = torch.cat([inputs[name], tail], 1)
        inputs.pop("mm_token_type_ids", None)
        logprobs = self.model(**inputs).logits[0, -len(tokens) - 1 : -1].log_softmax(-1)
        return logprobs[range(len(tokens)), tokens].sum().item()

    def greedy(self, chat, count):
        inputs = self.inputs(chat)
        tokens = self.model.generate(
            **inputs, do_sample=False, min_new_tokens=count, max_new_tokens=count
        )
        return tuple(tokens[0, -count:].tolist())
