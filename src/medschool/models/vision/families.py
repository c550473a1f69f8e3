"""Which families of model can be shown pictures, and how they differ."""

from typing import NamedTuple


class Family(NamedTuple):
    splitting: str | None = None
    """The processor's switch for showing a picture in tiles too."""
    mutual: bool = False
    """A picture's tokens all see one another."""
    processor: str = "AutoProcessor"


# By `model_type`. Each is compared with stock `transformers` in the tests. In these a picture is a
# run of embeddings with ordinary positions. In others it is not, such as Qwen-VL (positions in
# three dimensions) and Llama 3.2 Vision (cross-attention), and they would score wrongly.
FAMILIES = {
    "gemma3": Family("do_pan_and_scan", mutual=True),
    "idefics3": Family("do_image_splitting"),
    "llava": Family(),
    "llava_next": Family(),
    # Its own processor differs in taking videos, for which it needs torchvision.
    "smolvlm": Family("do_image_splitting", processor="Idefics3Processor"),
}
