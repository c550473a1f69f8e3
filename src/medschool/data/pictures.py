"""A user's picture file as the 8-bit, upright pixels that a model is shown, and nothing else."""

import hashlib
import io
import os
import re
import stat
import struct
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from medschool.errors import InputError

MAX_BYTES = 200_000_000
MAX_PIXELS = 120_000_000
LONGEST_SIDE = 2048
"""Larger pictures are scaled down to this, which few models read past."""

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")
_SAVE_AS = "Save it as PNG or JPEG."
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error)
_TIFF_SUBFILE, _REDUCED_COPY = 254, 1
_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_LIGHT = 192
_CONTINUOUS = 200
"""Fewer greys than this may be the classes of a mask."""
_DARK = 64


@dataclass(frozen=True)
class Picture:
    """Made by `read_picture` or `decode_picture`. It holds no name, place, date or device."""

    data: bytes = field(repr=False, compare=False)
    digest: str
    """SHA-256 of the pixels and their size, so a file's metadata does not change it."""
    width: int
    height: int
    media_type: str = "image/png"

    def pixels(self) -> Image.Image:
        return Image.open(io.BytesIO(self.data)).convert("RGB")


def read_picture(path: str | os.PathLike[str]) -> Picture:
    path = Path(path)
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path} is not a file. Name one picture.")
        with path.open("rb") as file:
            return decode_picture(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"Can't read the picture {path}: {error.strerror}.") from error


def decode_picture(data: bytes, name: str = "The picture") -> Picture:
    """`name` stands for the picture in messages."""
    if data[128:132] == b"DICM" or name.lower().endswith((".dcm", ".dicom")):
        raise InputError(
            f"{name} is DICOM, and what it shows depends on the window. Export the view that you "
            "mean as PNG from your viewer, without the patient's details."
        )
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} has over {MAX_BYTES // 10**6} MB. Crop it or scale it down.")
    try:
        with warnings.catch_warnings(action="ignore"):  # of sizes, and of metadata that we drop
            image = _shown(Image.open(io.BytesIO(data), formats=_FORMATS), name)
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"{name} is not a JPEG, PNG, WebP, TIFF, BMP or GIF picture, or is damaged. {_SAVE_AS}"
        ) from error
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged or cut short. Copy it again. {_SAVE_AS}") from error
    image.info.clear()
    image.save(saved := io.BytesIO(), "PNG", compress_level=1)
    digest = hashlib.sha256(f"{image.mode} {image.size}".encode() + image.tobytes()).hexdigest()
    return Picture(saved.getvalue(), digest, *image.size)


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} has over {MAX_PIXELS // 10**6} megapixels. Crop it or scale it down."
    )


def _shown(image: Image.Image, name: str) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)
    if _has_more_frames(image):
        raise InputError(
            f"{name} has several frames or pages, and a model would see only one. Save each that "
            "you mean as a picture of its own."
        )
    # Pillow turns 8-bit TIFFs of this kind the right way, and leaves deeper ones as negatives.
    negative = getattr(image, "tag_v2", {}).get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO
    deep = any(re.search(";16[BLN]", str(tile.args)) for tile in getattr(image, "tile", ()))
    ImageOps.exif_transpose(image, in_place=True)
    if deep and image.mode in ("RGB", "RGBA") and np.asarray(image)[..., :3].max() < _DARK:
        raise InputError(
            f"{name} has 16-bit colour and uses little of that range, so it would look black. "
            "Export it in 8 bits, or in 16-bit grey."
        )
    if image.mode == "F" or image.mode.startswith("I"):
        image = _stretched(image)
        image = ImageOps.invert(image) if negative else image
    elif image.has_transparency_data:
        image = _flattened(image.convert("RGBA"))
    image = image.convert("L" if image.mode in ("1", "L") else "RGB")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS, reducing_gap=None)
    first, *others = (band.tobytes() for band in image.split())
    return image.getchannel(0) if all(band == first for band in others) else image


def _has_more_frames(image: Image.Image) -> bool:
    """A phone's JPEG may carry a depth map, and a TIFF smaller copies of itself."""
    if image.format != "TIFF":
        return image.format != "MPO" and getattr(image, "is_animated", False)
    try:
        for number in range(1, 32):
            image.seek(number)
            if not getattr(image, "tag_v2", {}).get(_TIFF_SUBFILE, 0) & _REDUCED_COPY:
                break
    except EOFError:
        image.seek(0)
        return False
    return True


def _stretched(image: Image.Image) -> Image.Image:
    """From its darkest value to its lightest: a radiograph uses 10 to 14 of its 16 bits."""
    values = np.array(image, np.float32)
    known = np.isfinite(values)
    values = _without_outliers(values, known)
    low = values.min(where=known, initial=np.inf)
    values -= low
    values[~known] = 0
    values *= 255 / (values.max() or 1)
    return Image.fromarray(values.round().astype(np.uint8))


def _without_outliers(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A label at 65,535 on a 12-bit radiograph, or padding at -32,768, would leave it flat."""
    levels = np.unique(values[known])
    if len(levels) < _CONTINUOUS:
        return values
    low, high = np.percentile(levels, [1, 99], method="nearest")
    near = levels[(levels >= 2 * low - high) & (levels <= 2 * high - low)]
    return np.where(known, values.clip(near[0], near[-1]), values)


def _flattened(image: Image.Image) -> Image.Image:
    """On white, or on black where a light drawing would vanish on white."""
    alpha = image.getchannel("A")
    counts = image.convert("L").histogram(alpha)
    backdrop = Image.new("RGB", image.size, "white" if any(counts[:_LIGHT]) else "black")
    backdrop.paste(image, mask=alpha)
    return backdrop
