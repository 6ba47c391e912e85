"""Each way to give an image finds the same as the plainest one."""

import io
import re
import struct

import numpy as np
import pytest
from PIL import Image

import dusknet


def with_alpha(pixels):
    return np.dstack([pixels, np.full(pixels.shape[:2], 7, np.uint8)])


LAYOUTS = {
    "read-only": lambda rgb: rgb,
    "cropped": lambda rgb: rgb[11:-7, 13:-5],
    "upside down": lambda rgb: rgb[::-1],
    "mirrored": lambda rgb: rgb[:, ::-1],
    "reversed channels": lambda rgb: rgb[..., ::-1],
    "all reversed": lambda rgb: rgb[::-1, ::-1, ::-1],
    "every other pixel": lambda rgb: rgb[::2, ::2],
    "every other row": lambda rgb: rgb[::2, :, ::-1],
    "Fortran": np.asfortranarray,
    "transposed": lambda rgb: rgb.transpose(1, 0, 2),
    "planes": lambda rgb: rgb.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "without its alpha": lambda rgb: with_alpha(rgb)[..., :3],
    "reversed without its alpha": lambda rgb: with_alpha(rgb)[..., 2::-1],
    "cropped with alpha": lambda rgb: with_alpha(rgb)[::-1, 3:],
    "one channel": lambda rgb: rgb[..., 1],
    "one channel, kept": lambda rgb: rgb[..., 1:2],
    "grey upside down": lambda rgb: rgb[..., 1].copy()[::-1],
    "repeated rows": lambda rgb: np.broadcast_to(rgb[200], rgb.shape),
    "repeated channels": lambda rgb: np.broadcast_to(rgb[..., :1], rgb.shape),
    "one row": lambda rgb: rgb[200][None],
    "one row of a column": lambda rgb: rgb[:, 200:201].copy().transpose(1, 0, 2),
    "one column": lambda rgb: rgb[:, 200][:, None],
    "one pixel": lambda rgb: rgb[200, 200][None, None],
}


@pytest.fixture(scope="module")
def see(values):
    """So low a threshold that any change of pixels shows."""
    detector = dusknet.Detector("squeezed-edge-yolo", threads=1)

    def call(image, **options):
        found = detector(image, threshold=0, **options)
        assert len(found) > 0
        return values(found)

    return call


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("bgr", [False, True])
def test_strides_change_nothing(see, stop, layout, bgr):
    pixels = LAYOUTS[layout](stop)
    assert see(pixels, bgr=bgr) == see(pixels.copy(order="C"), bgr=bgr)


def test_channels(see, stop):
    bgr = stop[..., ::-1].copy()
    assert see(stop) == see(bgr, bgr=True) == see(with_alpha(stop)) == see(with_alpha(bgr), bgr=True) != see(bgr)
    grey = stop[..., 1].copy()
    assert see(grey) == see(grey[..., None]) == see(grey, bgr=True) == see(np.dstack([grey] * 3))


def test_bgr_is_only_for_arrays(see, stop, tmp_path):
    Image.fromarray(stop).save(tmp_path / "stop.png")
    assert see(stop) == see(Image.fromarray(stop), bgr=True) == see(tmp_path / "stop.png", bgr=True)


# One bit is too few to show it, I and F are refused, and the modes BGR;N left Pillow with version 12.
@pytest.mark.parametrize("mode", [mode for mode in Image.MODES if mode not in ("1", "I", "F") and "BGR" not in mode])
def test_every_pil_mode_shows_the_sign(cpu_net, stop, mode):
    image = Image.fromarray(stop)
    if mode.startswith("I;16"):
        wide = np.asarray(image.convert("L"), np.uint16) << 8
        image = Image.frombytes(mode, image.size, wide.astype(">u2" if mode == "I;16B" else "<u2").tobytes())
    else:
        image = image.convert({"La": "LA", "RGBa": "RGBA", "PA": "P"}.get(mode, "RGB")).convert(mode)
    found = cpu_net(image, threshold=0.05)
    assert found.xyxy[0] == pytest.approx(cpu_net(stop).xyxy[0], abs=20)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
def test_a_pil_image_is_seen_as_its_file_is(see, stop, tmp_path, mode):
    wide = Image.fromarray(stop[..., 0].astype(np.uint16) * 256 + stop[..., 1])
    image = wide if mode == "I;16" else Image.fromarray(stop).convert(mode)
    image.save(tmp_path / "stop.png", compress_level=1, **({"transparency": bytes(range(99))} if mode == "P" else {}))
    with Image.open(tmp_path / "stop.png") as image:
        assert see(image) == see(tmp_path / "stop.png")


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bits", [10, 12])
def test_fewer_bits_in_a_16_bit_image_are_seen(see, stop, tmp_path, bits, suffix):
    grey = stop[..., 1]
    image = Image.fromarray(grey.astype(np.uint16) << (bits - 8))
    image.save(tmp_path / f"stop.{suffix}")
    assert see(image) == see(tmp_path / f"stop.{suffix}") == see(grey)


def test_a_dark_16_bit_image_stays_dark(see, stop, tmp_path):
    dark = stop[..., 1] // 20
    assert see(Image.fromarray(dark.astype(np.uint16) * 257)) == see(dark)
    Image.fromarray(dark.astype(np.uint16) * 16 + 1).save(tmp_path / "dark.tif", tiffinfo={0x0119: 4095})
    with Image.open(tmp_path / "dark.tif") as image:
        assert see(image) == see(tmp_path / "dark.tif") == see(dark)


@pytest.mark.parametrize("suffix", ["jpg", "webp"])
def test_a_photo_has_the_same_pixels_by_path_and_through_pillow(see, stop, tmp_path, suffix):
    Image.fromarray(stop).save(tmp_path / f"stop.{suffix}")
    with Image.open(tmp_path / f"stop.{suffix}") as image:
        assert see(image) == see(tmp_path / f"stop.{suffix}")


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pil_images_are_turned_as_paths_are(tiny, paint, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    with Image.open(paint("stored.png", "rb..")) as image:
        image.save(f"turned.{suffix}", exif=exif, quality=100, subsampling=0)
    with Image.open(f"turned.{suffix}") as image:
        seen = [
            (sorted(zip(found.class_name, found.xyxy.tolist(), strict=True)), found.image_size)
            for found in tiny([image, f"turned.{suffix}", "stored.png"])
        ]
        assert image.size == (200, 100)
    assert seen[0] == seen[1]
    assert (seen[0] == seen[2]) == (orientation == 1)


@pytest.mark.parametrize(
    ("block", "size"),
    [
        (b"no TIFF header", (200, 100)),
        (b"II*\0", (200, 100)),
        # A quarter turn, and a resolution that is text.
        (struct.pack("<4sIH" + "HHII" * 2 + "I", b"II*\0", 8, 2, 0x112, 3, 1, 6, 0x11A, 2, 2, 65, 0), (100, 200)),
    ],
    ids=["foreign", "cut short", "bad tag"],
)
def test_damaged_exif_data_counts_as_it_does_in_a_file(tiny, values, block, size):
    with Image.open("two.png") as image:
        image.save("odd.png", exif=b"Exif\0\0" + block)
    with Image.open("odd.png") as image:
        found = tiny(image)
    assert (values(found), found.image_size) == (values(tiny("odd.png")), size)


def test_a_list_keeps_its_order(tiny, paint, values):
    files = [paint(f"{index}.png", cells) for index, cells in enumerate(["r...", ".b..", "....", "rbdm", "...d"])]
    with Image.open(files[0]) as opened, Image.open(files[1]) as other:
        images = [opened, np.asarray(other)[::-1], str(files[2]), *files[3:]] * 21
        assert list(map(values, tiny(images))) == [values(tiny(image)) for image in images]
    assert tiny([]) == []
    assert [found.class_name for found in tiny((files[0],))] == [["red"]]


@pytest.mark.parametrize(
    ("image", "kind", "text"),
    [
        (None, TypeError, "cv2.imread"),
        (np.zeros((9, 9, 3), np.float32), TypeError, "(image * 255).round().astype('uint8')"),
        (np.zeros((9, 9), np.uint16), TypeError, "image >> 8"),
        (np.zeros((9, 9, 3), np.int64), TypeError, "is int64, not uint8"),
        (np.zeros((3, 9, 9), np.uint8), ValueError, "transpose(1, 2, 0)"),
        (np.zeros((2, 9, 9, 3), np.uint8), ValueError, "list(images)"),
        (np.zeros((9, 9, 2), np.uint8), ValueError, "1, 3 or 4 channels"),
        (np.zeros(9, np.uint8), ValueError, "(9,)"),
        (np.zeros((0, 9, 3), np.uint8), ValueError, "empty"),
        (np.broadcast_to(np.uint8(0), (10**6, 10**6, 3)), ValueError, "pixels"),
        (Image.new("F", (9, 9)), TypeError, "mode F, which does not say what value is white"),
        (Image.new("I", (9, 9)), TypeError, "/ white * 255).round().astype('uint8')"),
        (Image.new("RGB", (0, 9)), ValueError, "empty"),
        (b"\xff\xd8", TypeError, "BytesIO"),
        (io.BytesIO(), TypeError, "PIL.Image.open"),
        (iter([]), TypeError, "make a list"),
        (7, TypeError, "a uint8 array, a PIL image, a path"),
        ("absent.jpg", FileNotFoundError, "absent.jpg"),
        ("", FileNotFoundError, "''"),
        (".", IsADirectoryError, "'.'"),
        ("net.cfg", dusknet.Error, "net.cfg: "),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_not_an_image_is_refused_with_the_remedy(tiny, image, kind, text):
    for given in (image, ["two.png", image]):
        with pytest.raises(kind, match=re.escape(text)):
            tiny(given)
    assert len(tiny("two.png")) == 2


def test_a_refusal_gives_the_place_in_the_list(tiny):
    with pytest.raises(TypeError, match=r"^images\[40\]: the image is None"):
        tiny(["two.png"] * 40 + [None])
