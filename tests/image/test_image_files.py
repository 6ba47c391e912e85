"""Each kind of image file gives the pixels that were put into it, or those that Pillow reads."""

import io
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

HEIGHT, WIDTH = 21, 37
RGB = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
GREY = RGB[..., :1]
RGBA = np.dstack([RGB, RGB[::-1, :, 0]])
MAX_SAMPLE_VALUE, ORIENTATION, PHOTOMETRIC = 281, 274, 262


@pytest.fixture
def dump(detector, tmp_path):
    """Runs a network that changes nothing."""

    def run(data, height=HEIGHT, width=WIDTH):
        (tmp_path / "image").write_bytes(data)
        (tmp_path / "a.cfg").write_text(
            f"[net]\nwidth={width}\nheight={height}\nchannels=3\n[maxpool]\nsize=1\nstride=1\n"
        )
        (tmp_path / "a.weights").write_bytes(np.int32([0, 2, 5, 0, 0]).tobytes())
        words = [detector, "dump", "a.cfg", "a.weights", "image", "-out", "out", "-letter_box", "-threads", "1"]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def check(dump, tmp_path):
    def run(data, expected=None):
        if expected is None:
            expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))
        height, width = expected.shape[:2]
        done = dump(data, height, width)
        assert (done.returncode, len(done.stderr.splitlines())) == (0, 1), done.stderr  # no library adds a line
        pixels = np.load(tmp_path / "out/0.npy").reshape(3, height, width).transpose(1, 2, 0)
        np.testing.assert_array_equal(np.round(pixels * 255), np.broadcast_to(expected, pixels.shape))

    return run


def saved(kind, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(RGBA if "A" in mode else RGB).convert(mode).save(file, kind, **options)
    return file.getvalue()


def png(samples, significant_bits=None):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    channels = samples.shape[2]
    header = chunk(b"IHDR", struct.pack(">2I5B", WIDTH, HEIGHT, 16, [0, 4, 2, 6][channels - 1], 0, 0, 0))
    stated = chunk(b"sBIT", bytes([significant_bits] * channels)) if significant_bits else b""
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    return b"\x89PNG\r\n\x1a\n" + header + stated + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def pgm(samples, white=65535):
    return b"P5 %d %d %d\n" % (WIDTH, HEIGHT, white) + samples.astype(">u2").tobytes()


def tiff(samples, bits=16, *, tiled=False, planar=False, tags=None):
    """Big-endian, with the tags first, in tiles of 16×16 pixels or strips of 16 rows."""
    channels = samples.shape[2]
    planes = np.dsplit(samples, channels) if planar else [samples]
    if tiled:
        planes = [np.pad(plane, ((0, -HEIGHT % 16), (0, -WIDTH % 16), (0, 0))) for plane in planes]
    step = 16 if tiled else WIDTH
    blocks = [p[y : y + 16, x : x + step] for p in planes for y in range(0, HEIGHT, 16) for x in range(0, WIDTH, step)]
    digits = [(block[..., None] >> np.arange(bits)[::-1] & 1).reshape(len(block), -1) for block in blocks]
    packed = [np.packbits(rows, axis=1).tobytes() for rows in digits]
    lengths = list(map(len, packed))
    start = 1024
    offsets = start + np.cumsum([0, *lengths[:-1]])
    fields = {256: WIDTH, 257: HEIGHT, 258: bits, PHOTOMETRIC: 1 + (channels > 2), 277: channels, 284: 1 + planar}
    fields |= {322: 16, 323: 16, 324: offsets, 325: lengths} if tiled else {278: 16, 273: offsets, 279: lengths}
    fields |= tags or {}
    head, arrays = b"MM\0*" + struct.pack(">IH", 8, len(fields)), b""
    for tag, value in sorted(fields.items()):
        count = np.size(value)
        head += struct.pack(">HHII", tag, 4, count, value if count == 1 else start // 2 + len(arrays))
        arrays += np.array(value, ">u4").tobytes()
    return head.ljust(start // 2, b"\0") + arrays.ljust(start // 2, b"\0") + b"".join(packed)


def widened(pixels, bits):
    return np.round(pixels / 255 * (2**bits - 1)).astype(np.uint16)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"subsampling": 1}, {"progressive": True}], ids=str)
def test_a_jpeg_has_pillows_pixels(check, mode, options):
    check(saved("JPEG", mode, **options))


@pytest.mark.parametrize("transform", [None, 0, 2], ids=["no Adobe marker", "CMYK", "YCCK"])
def test_four_inks_have_pillows_pixels(check, transform):
    file = io.BytesIO()
    Image.frombytes("CMYK", (WIDTH, HEIGHT), RGBA.tobytes()).save(file, "JPEG")
    data = bytearray(file.getvalue())
    marker = data.index(b"Adobe")
    if transform is None:
        data[marker] = 0
    else:
        data[marker + 11] = transform
    check(data)


@pytest.mark.parametrize("marker", [b"\xff\xdb", b"\xff\xc0", b"\xff\xda"])
def test_stray_bytes_in_a_jpeg_are_passed_over(check, marker):
    check(saved("JPEG").replace(marker, b"\0\1\2" + marker, 1))


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize("frames", [1, 2])
def test_a_webp_has_pillows_pixels(check, mode, lossless, frames):
    others = [Image.new(mode, (WIDTH, HEIGHT), "red")] * (frames - 1)
    check(saved("WEBP", mode, lossless=lossless, save_all=True, append_images=others))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"])
@pytest.mark.parametrize("options", [{"big_tiff": True}, {"compression": "tiff_lzw"}], ids=str)
def test_a_tiff_has_pillows_pixels(check, mode, options):
    check(saved("TIFF", mode, **options))


@pytest.mark.parametrize(("mode", "compression"), [("YCbCr", "jpeg"), ("RGB", "jpeg"), ("1", "group4")])
def test_a_scanners_tiff_has_pillows_pixels(check, mode, compression):
    check(saved("TIFF", mode, compression=compression))


@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("tiled", [False, True])
@pytest.mark.parametrize("planar", [False, True])
def test_the_layout_of_a_tiff_changes_nothing(check, bits, tiled, planar):
    check(tiff(widened(RGBA, bits), bits, tiled=tiled, planar=planar), RGB)
    check(tiff(widened(GREY, bits), bits, tiled=tiled, planar=planar), GREY)


def test_what_a_tiff_calls_grey(check):
    check(tiff(GREY, 8, tags={PHOTOMETRIC: 0}), 255 - GREY)
    check(tiff(RGB, 8, tags={PHOTOMETRIC: 1}), RGB)


@pytest.mark.parametrize(("kind", "mode"), [("WEBP", "RGB"), ("TIFF", "RGB"), ("TIFF", "P")])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_it_is_turned_upright(check, kind, mode, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    check(saved(kind, mode, exif=exif))


@pytest.mark.parametrize("write", [png, pgm, tiff])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_a_depth_that_is_not_stated_is_found(check, write, bits):
    check(write(widened(GREY, bits)), GREY)
    check(write(GREY.astype(np.uint16) << (bits - 8)), GREY)


def test_alpha_does_not_hide_the_depth(check):
    samples = np.dstack([widened(RGB, 10), np.full_like(GREY, 65535, np.uint16)])
    check(png(samples), RGB)
    check(tiff(samples), RGB)


def test_a_stuck_pixel_does_not_hide_the_depth(check):
    pixels = np.tile(GREY, (2, 1, 1))
    samples = widened(pixels, 12)
    pixels[0, 0], samples[0, 0] = 255, 65535
    check(b"P5 %d %d 65535\n" % (WIDTH, 2 * HEIGHT) + samples.astype(">u2").tobytes(), pixels)


def test_a_dark_image_stays_dark_if_its_depth_is_known(check):
    dark = GREY // 20
    twelve_bits = widened(dark, 12) + 1
    for data in (
        png(twelve_bits, significant_bits=12),
        png(widened(dark, 16), significant_bits=12),
        png(widened(dark, 16) + 1, significant_bits=16),
        pgm(twelve_bits, white=4095),
        tiff(twelve_bits, bits=12),
        tiff(twelve_bits, tags={MAX_SAMPLE_VALUE: 4095}),
        png(widened(dark, 16)),
    ):
        check(data, dark)


def test_a_stated_depth_that_the_samples_exceed_is_not_believed(check):
    check(png(widened(GREY, 16), significant_bits=10), GREY)
    check(tiff(widened(GREY, 12), tags={MAX_SAMPLE_VALUE: 255}), GREY)


def run_length_bmp(bits, codes):
    palette = b"".join(bytes([0, 0, 10 * index, 0]) for index in range(16))
    header = struct.pack("<IiiHHI20x", 40, 5, 3, 1, bits, 1 if bits == 8 else 2)
    return b"BM" + struct.pack("<8xI", 54 + len(palette)) + header + palette + bytes.fromhex(codes)


# From the bottom: a run that is padded past the edge, single pixels and a run, and a skip.
RLE8 = run_length_bmp(8, "0807 0000  0003 01020300 0204 0000  0002 0200 0109 0001")
RLE4 = run_length_bmp(4, "0877 0000  0003 1230 0244 0000  0002 0200 0290 0001")


@pytest.mark.parametrize("data", [RLE8, RLE4], ids=["RLE8", "RLE4"])
def test_run_length_bmps(check, data):
    check(data, np.array([[0, 0, 9, 0, 0], [1, 2, 3, 4, 4], [7] * 5])[..., None] * [10, 0, 0])


WHOLE = {
    "lossy WebP": saved("WEBP"),
    "WebP with alpha": saved("WEBP", "RGBA"),
    "strips": tiff(RGB, 8),
    "tiles": tiff(RGB, 8, tiled=True),
    "tags last": saved("TIFF", compression="tiff_lzw"),
    "RLE8": RLE8,
}


@pytest.mark.parametrize("kind", WHOLE)
def test_a_file_that_is_cut_off_is_refused(dump, kind):
    data = WHOLE[kind]
    for length in (14, 30, len(data) // 2, len(data) - 5):
        done = dump(data[:length])
        assert done.returncode == 1
        assert "is truncated" in done.stderr, length


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (saved("TIFF", "F"), "floating-point"),
        (tiff(RGBA, 16, tags={PHOTOMETRIC: 5}), "CMYK"),
        (tiff(GREY, 8, tags={254: 1}), "raw file"),
        (tiff(GREY, 8, tags={259: 50505}), "cannot be decoded (Compression scheme 50505"),
        (tiff(GREY, 8, tags={256: 60000, 257: 60000, 278: 30000}), "250 megapixels"),
        (tiff(GREY, 8, tiled=True, tags={322: 65536, 323: 65536}), "smaller tiles"),
        (b"RIFF\0\0\0\1WEBPVP8X\x0a\0\0\0\0\0\0\0" + 2 * (59999).to_bytes(3, "little"), "250 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_is_one_line_with_the_cause(dump, data, cause):
    (line,) = dump(data).stderr.splitlines()
    assert cause in line
