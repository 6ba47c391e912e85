"""The keys of [net] that say how an image becomes the input, against Pillow and against their definitions."""

import subprocess

import numpy as np
import pytest
from PIL import Image


def noise(width, height):
    return np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8)


@pytest.fixture
def dump(detector, tmp_path):
    """Runs a network that changes nothing."""

    def run(keys, source):
        net = "\n".join(f"[net] width=32 height=32 channels=3 {keys} [maxpool] size=1 stride=1".split())
        (tmp_path / "a.cfg").write_text(net)
        (tmp_path / "a.weights").write_bytes(np.int32([0, 2, 5, 0, 0]).tobytes())
        words = [detector, "dump", "a.cfg", "a.weights", source, "-out", "out", "-threads", "2"]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def input_of(dump, tmp_path):
    def run(keys, pixels):
        Image.fromarray(pixels).save(tmp_path / "image.png")
        done = dump(keys, "image.png")
        assert done.returncode == 0, done.stderr
        return np.load(tmp_path / "out/0.npy").transpose(1, 2, 0)

    return run


def bilinear(pixels, width, height):
    """With pixel centres at a half."""
    values = pixels.astype(float)
    for axis, length in enumerate((height, width)):
        old = np.arange(values.shape[axis])
        new = (np.arange(length) + 0.5) * len(old) / length - 0.5
        values = np.apply_along_axis(lambda line, new=new, old=old: np.interp(new, old, line), axis, values)
    return values


@pytest.mark.parametrize(("size", "fitted"), [((90, 58), (32, 21)), ((7, 12), (19, 32)), ((32, 1), (32, 1))])
@pytest.mark.parametrize("align", ["centre", "top_left"])
def test_a_letterbox_in_the_way_of_opencv(input_of, size, fitted, align):
    keys = f"fit=letterbox align={align} resize=opencv padding_level=114 channel_order=bgr mean=10,20,30 std=2,4,8"
    levels = (input_of(keys, noise(*size)) * [2, 4, 8] + [10, 20, 30])[..., ::-1]
    left, top = [(32 - side) // 2 if align == "centre" else 0 for side in fitted]
    expected = np.full((32, 32, 3), 114.0)
    expected[top : top + fitted[1], left : left + fitted[0]] = bilinear(noise(*size), *fitted)
    np.testing.assert_array_equal(levels, levels.round())
    np.testing.assert_allclose(levels, expected, atol=0.5001, rtol=0)


@pytest.mark.parametrize(
    ("size", "fitted", "corner"),
    [((250, 169), (47, 32), (8, 0)), ((9, 14), (32, 49), (0, 8)), ((32, 32), (32, 32), (0, 0))],
)
def test_a_centre_crop_in_the_way_of_pillow(input_of, size, fitted, corner):
    left, top = corner
    expected = np.asarray(Image.fromarray(noise(*size)).resize(fitted, Image.BILINEAR))[
        top : top + 32, left : left + 32
    ]
    np.testing.assert_allclose(input_of("resize=pillow std=1", noise(*size)), expected, atol=1, rtol=0)


def test_a_tensor_goes_in_as_it_is(dump, tmp_path):
    tensor = noise(32, 32).transpose(2, 0, 1).astype(np.float32, order="C")
    np.save(tmp_path / "x.npy", tensor)
    assert dump("channel_order=bgr mean=5 std=3", "x.npy").returncode == 0
    np.testing.assert_array_equal(np.load(tmp_path / "out/0.npy"), tensor)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("mean=1,2", "has 2 numbers for mean"),
        ("std=1,0,1", "has a std below 1"),
        ("fit=stretch letter_box=1", "another fit"),
        ("resize=opencw", "opencv"),
        ("nms=2", "from 0 to 1"),
    ],
)
def test_a_bad_key_is_refused_at_its_line(dump, keys, message):
    error = dump(keys, "x.npy").stderr
    assert "a.cfg:" in error
    assert message in error
