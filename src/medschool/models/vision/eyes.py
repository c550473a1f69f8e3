"""A picture as the text that stands for it in a prompt, and as the embeddings behind that text."""

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor

from medschool.data.pictures import Picture
from medschool.engine import memory, onednn
from medschool.engine.inlays import Inlay, inlay_ids
from medschool.errors import BlindError, InputError, ItemError, OutOfMemoryError
from medschool.models.locate import ModelSpec
from medschool.models.vision.families import FAMILIES
from medschool.models.weights import loading

_TOWER_INPUTS = ("pixel_values", "pixel_attention_mask", "image_sizes")


def open_eyes(spec: ModelSpec, config: Any, tokenizer: Any) -> "Eyes | None":
    family = FAMILIES.get(config.model_type)
    if spec.split_pictures is not None and not (family and family.splitting):
        raise InputError(f"{spec.name} has no choice in splitting pictures. Remove split_pictures.")
    return Eyes(spec, config, tokenizer) if family else None


def why_blind(name: str, config: Any) -> str:
    """For a model that has no `Eyes`."""
    if getattr(config, "vision_config", None) is None:
        return f"{name} reads only text. Choose a vision-language model to show it pictures."
    return (
        f"Pictures can't be shown to the {config.model_type} family of {name} in this process. "
        "Run it on a server such as vLLM, and give that server's URL as MODEL."
    )


class Eyes:
    def __init__(self, spec: ModelSpec, config: Any, tokenizer: Any) -> None:
        self._spec, self._family = spec, FAMILIES[config.model_type]
        self._token: int = config.image_token_id
        """Each of these in a prompt is one row of a picture."""
        self._options: dict[str, bool] = {}
        if self._family.splitting and spec.split_pictures is not None:
            self._options[self._family.splitting] = spec.split_pictures
        self._using_processor = threading.RLock()
        self._layout = lru_cache(maxsize=1024)(self._lay_out)
        added = tokenizer.added_tokens_decoder.get(self._token)
        if added and not added.special:  # or a user's text could spell it
            added.special = True
            tokenizer.add_tokens([added], special_tokens=True)

    def prepare(self, pictures: Sequence[Picture], room: int) -> int:
        """Do the slow part of `expand`. Returns their rows, counted no further than past `room`."""
        with self._using_processor:
            rows, _ = 0, self._processor
            for picture in pictures:
                if (rows := rows + self._layout(picture.width, picture.height)[1]) > room:
                    break
            return rows

    def expand(self, text: str, pictures: Sequence[Picture]) -> str:
        """Each mark that the chat template has left for a picture becomes that picture's tokens."""
        first, *rest = text.split(self._processor.image_token)
        if len(rest) != len(pictures):
            raise BlindError(
                f"The chat template of {self._spec.name} has no place for these pictures. "
                "Use the template that came with the model."
            )
        layouts = (self._layout(picture.width, picture.height)[0] for picture in pictures)
        return first + "".join(map(str.__add__, layouts, rest))

    def inlays(self, pictures: Sequence[Picture]) -> list[Inlay]:
        inlays = []
        for picture in pictures:
            rows = self._layout(picture.width, picture.height)[1]
            ids = inlay_ids((picture.digest, self._spec.split_pictures), rows)
            inlays.append(Inlay(ids, partial(self._look, picture, rows), self._family.mutual))
        return inlays

    def inlaid(self, tokens: list[int], inlays: Sequence[Inlay]) -> list[int]:
        """With the pictures' own ids. Any later such token is one that the model wrote."""
        places = [n for n, token in enumerate(tokens) if token == self._token]
        ids = [id for inlay in inlays for id in inlay.ids]
        if len(places) < len(ids):
            raise ItemError("The tokenizer does not fit this model. Check the model's files.")
        tokens = tokens.copy()
        for place, id in zip(places, ids, strict=False):
            tokens[place] = id
        return tokens

    @cached_property
    def _processor(self) -> Any:
        try:
            with loading(self._spec):
                return getattr(transformers, self._family.processor).from_pretrained(
                    self._spec.base.folder, trust_remote_code=False
                )
        except InputError as error:
            raise BlindError(
                f"The picture processor of {self._spec.name} can't be loaded. Copy "
                "preprocessor_config.json and processor_config.json from the original model."
            ) from error

    def _process(self, image: Image.Image, tensors: str | None) -> Any:
        with self._using_processor:
            return self._processor(
                text=self._processor.image_token,
                images=[[image]],
                add_special_tokens=False,
                return_tensors=tensors,
                **self._options,
            )

    def _lay_out(self, width: int, height: int) -> tuple[str, int]:
        """Text, as its line breaks may merge with the template's; and how many rows it has."""
        try:
            tokens = list(self._process(Image.new("RGB", (width, height)), None)["input_ids"][0])
        except (ValueError, ZeroDivisionError) as error:
            raise ItemError(
                f"{self._spec.name} can't take a picture of {width} by {height} pixels."
            ) from error
        with self._using_processor:
            text = self._processor.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        return text, tokens.count(self._token)

    def _look(self, picture: Picture, count: int, model: Any) -> Tensor:
        if model.device.type == "cpu" and onednn.available(model.dtype):
            onednn.pack_weights(model.get_encoder(modality="image"))
        try:
            inputs = self._process(picture.pixels(), "pt").to(model.device, dtype=model.dtype)
            wanted = {name: inputs[name] for name in _TOWER_INPUTS if name in inputs}
            parts = model.get_image_features(**wanted, return_dict=True).pooler_output
        except Exception as error:
            if not memory.is_out_of_memory(error):
                raise
            raise OutOfMemoryError(
                "There is too little memory to look at a picture. Close other programs, lower "
                "--memory or choose a smaller model."
            ) from error
        rows = torch.cat([part.flatten(0, -2) for part in parts])
        if len(rows) != count:
            raise ItemError("The picture processor does not fit this model. Check its files.")
        return rows
