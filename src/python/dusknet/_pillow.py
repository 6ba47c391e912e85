"""The pixels of a PIL image, as the engine would have read them from its file."""

import struct

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from . import _engine

BITS_PER_SAMPLE = 0x0102
ORIENTATION = 0x0112
MAX_SAMPLE_VALUE = 0x0119
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# These have no direct way to RGB, or warn of their transparency on it.
DETOURS = {"1": "L", "La": "LA", "RGBa": "RGBA", "P": "RGBA"}


def pixels_of(image: Image.Image) -> NDArray[np.uint8]:
    if image.mode in ("I", "F"):
        raise TypeError(
            f"the image has the mode {image.mode}, which does not say what value is white; "
            "give (numpy.asarray(image) / white * 255).round().astype('uint8'), or the path of a 16-bit file"
        )
    white = stated_white(image)
    image = upright(image)
    if image.mode.startswith("I;16"):
        grey = np.ascontiguousarray(image, np.uint16)
        return np.frombuffer(_engine.grey_to_8_bits(grey, white), np.uint8).reshape(grey.shape)
    if image.mode in DETOURS:
        image = image.convert(DETOURS[image.mode])
    return np.asarray(image if image.mode in ("L", "RGB", "RGBA") else image.convert("RGB"))


def stated_white(image: Image.Image) -> int:
    """What a TIFF's tags say. Pillow keeps no such word of a PNG."""
    tags = getattr(image, "tag_v2", {})
    bits = int(np.max(tags.get(BITS_PER_SAMPLE, 16)))
    return (1 << bits) - 1 if bits < 16 else int(np.max(tags.get(MAX_SAMPLE_VALUE, 65535)))


def upright(image: Image.Image) -> Image.Image:
    """Goes by the EXIF block alone, as the engine does. `exif_transpose` also heeds XMP, and fails on a damaged tag."""
    image.load()  # a PNG's block may follow its pixels
    exif = Image.Exif()
    try:
        exif.load(image.info.get("exif", b""))
    except (SyntaxError, struct.error):  # its header is damaged
        return image
    turn = TURNS.get(exif.get(ORIENTATION, 1))
    return image if turn is None else image.transpose(turn)
