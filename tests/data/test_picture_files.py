"""Picture files as users save them. Expected pixels are worked out with NumPy."""

import io
import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from medschool.data import pictures
from medschool.data.pictures import decode_picture, read_picture
from medschool.errors import InputError

COLOURS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
RAMP = np.arange(256, dtype=np.uint8).reshape(8, 32)


def saved(image, kind="PNG", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def pixels(data):
    return np.array(decode_picture(data).pixels())


def test_the_same_pixels_are_one_picture_in_any_format(tmp_path):
    files = [saved(COLOURS, kind) for kind in ("PNG", "TIFF", "BMP")]
    files += [
        saved(COLOURS, "WEBP", lossless=True),
        saved(Image.fromarray(COLOURS).convert("RGBA")),
    ]
    assert len(set(map(decode_picture, files))) == 1
    (path := tmp_path / "misnamed.jpg").write_bytes(files[0])
    assert (np.array(read_picture(path).pixels()) == COLOURS).all()
    assert decode_picture(saved(COLOURS[::-1])) != read_picture(path)
    assert decode_picture(saved(RAMP.reshape(32, 8))) != decode_picture(saved(RAMP))
    assert decode_picture(saved(np.dstack([RAMP] * 3))) == decode_picture(saved(RAMP))


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize(
    ("orientation", "upright"),
    [(6, np.rot90(COLOURS, -1)), (3, np.rot90(COLOURS, 2)), (2, COLOURS[:, ::-1])],
    ids=["turned", "upside down", "mirrored"],
)
def test_a_picture_is_shown_as_a_viewer_turns_it(kind, orientation, upright):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert np.array_equal(pixels(saved(COLOURS, kind, exif=exif, lossless=True)), upright)


DEEP = {
    "12 bits in a PNG": saved(RAMP.astype(np.uint16) * 16),
    "16 bits in a TIFF": saved(RAMP.astype(np.uint16) * 257, "TIFF"),
    "big-endian": saved((RAMP.astype(np.uint16) * 4 + 900).astype(">u2"), "TIFF"),
    "Hounsfield units": saved(RAMP.astype(np.int32) * 8 - 1024, "TIFF"),
    "fractions": saved(np.where(RAMP, RAMP / 255, 0).astype(np.float32), "TIFF"),
    "white is zero": saved((255 - RAMP).astype(np.uint16) * 16, "TIFF", tiffinfo={262: 0}),
}


@pytest.mark.parametrize("kind", DEEP)
def test_deep_greys_are_spread_and_not_clipped(kind):
    assert np.array_equal(pixels(DEEP[kind])[..., 0], RAMP)


def test_deep_pictures_without_contrast_or_numbers_are_read():
    assert not pixels(saved(np.full((4, 4), 700, np.uint16))).any()
    gaps = np.array([[np.nan, 1, 3, np.inf]], np.float32)
    assert pixels(saved(gaps, "TIFF"))[0, :, 0].tolist() == [0, 0, 255, 0]


@pytest.mark.parametrize(("ink", "backdrop"), [(0, 255), (255, 0)])
def test_a_drawing_on_nothing_stays_visible(ink, backdrop):
    drawing = np.array([[[ink] * 3 + [255], [ink] * 3 + [0]]], np.uint8)
    assert pixels(saved(drawing))[0, :, 0].tolist() == [ink, backdrop]


def test_a_palette_with_a_clear_colour():
    image = Image.fromarray(np.array([[0, 1]], np.uint8), "P")
    image.putpalette([200, 0, 0, 0, 0, 0])
    for kind in ("PNG", "GIF"):
        assert pixels(saved(image, kind, transparency=1)).tolist() == [[[200, 0, 0], [255] * 3]]


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_printing_inks(kind):
    red = Image.new("CMYK", (8, 8), (0, 255, 255, 0))
    assert pixels(saved(red, kind))[4, 4] == pytest.approx([255, 0, 0], abs=2)


def test_nothing_but_pixels_is_kept():
    notes, exif = PngImagePlugin.PngInfo(), Image.Exif()
    notes.add_text("Patient", "Jane Doe")
    exif[0x010E] = "Jane Doe"
    data = saved(COLOURS, pnginfo=notes, exif=exif, icc_profile=b"Jane Doe", dpi=(9, 9)) + b"Jane"
    assert decode_picture(data).data == decode_picture(saved(COLOURS)).data


def test_a_large_picture_is_scaled_down():
    picture = decode_picture(saved(Image.new("L", (4096, 100))))
    assert (picture.width, picture.height) == picture.pixels().size == (2048, 50)


def frames(kind, **options):
    more = [Image.fromarray(COLOURS[::-1])]
    return saved(COLOURS, kind, save_all=True, append_images=more, **options)


def test_a_phones_second_picture_and_a_tiffs_preview_are_not_frames():
    assert pixels(frames("MPO")).shape == COLOURS.shape
    assert np.array_equal(pixels(frames("TIFF", tiffinfo={254: 1})), COLOURS)


REFUSED = {
    "dicom": (bytes(128) + b"DICM" + bytes(50), "is DICOM"),
    "dicom that is a TIFF too": (saved(COLOURS, "TIFF")[:128] + b"DICM", "is DICOM"),
    **{kind: (frames(kind), "several frames") for kind in ("TIFF", "GIF", "PNG", "WEBP")},
    "empty": (b"", "not a JPEG"),
    "heic": (b"\0\0\0\x18ftypheic" + bytes(50), "Save it as PNG or JPEG"),
    "postscript": (saved(COLOURS, "EPS"), "not a JPEG"),
    "cut png": (saved(COLOURS)[:-60], "cut short"),
    "cut jpeg": (saved(np.tile(COLOURS, (9, 9, 1)), "JPEG")[:-500], "cut short"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_cannot_be_shown_is_refused_with_advice(kind):
    data, message = REFUSED[kind]
    with pytest.raises(InputError, match=message):
        decode_picture(data)


def test_limits_and_paths(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "pipe")
    for name, message in (("", "not a file"), ("pipe", "not a file"), ("gone", "No such file")):
        with pytest.raises(InputError, match=message):
            read_picture(tmp_path / name)
    for limit, message in (("MAX_PIXELS", "megapixels"), ("MAX_BYTES", "MB")):
        monkeypatch.setattr(pictures, limit, 50)
        with pytest.raises(InputError, match=message):
            decode_picture(saved(COLOURS))


@pytest.mark.parametrize(("outlier", "shown"), [(65_535, 255), (-32_768, 0)])
def test_a_label_or_padding_far_outside_the_greys_does_not_flatten_them(outlier, shown):
    greys = RAMP.astype(np.int32) * 16
    found = pixels(saved(np.vstack([greys, np.full_like(greys, outlier)]), "TIFF"))[..., 0]
    assert np.array_equal(found, np.vstack([RAMP, np.full_like(RAMP, shown)]))


def deep_colour(values):
    """Pillow can't write a PNG with 16 bits a channel."""
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    file = io.BytesIO()
    file.write(b"\x89PNG\r\n\x1a\n")
    header = struct.pack(">IIBBBBB", values.shape[1], values.shape[0], 16, 2, 0, 0, 0)
    for kind, data in (b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b""):
        PngImagePlugin.putchunk(file, kind, data)
    return file.getvalue()


def test_deep_colour_is_shown_unless_it_would_be_black():
    values = COLOURS.astype(np.uint16)
    assert np.array_equal(pixels(deep_colour(values * 257)), COLOURS)
    with pytest.raises(InputError, match="would look black"):
        decode_picture(deep_colour(values * 16))
