"""Input just past each limit is refused by name, within 4 GB."""

import os
import resource
import shutil
import struct
from functools import partial

import pytest

MIB = 1 << 20
MODEL = "net.cfg net.weights"
NEW = "new photos -from net.cfg -out made -threads 1"
PARETO = "pareto table.csv -cost a -gain b"
ANCHORS = "calc_anchors set.data -width 64 -height 64"
NET = "[net] width=64 height=64 channels=3 "
WIDE = "[net] width=8192 height=8192 channels=3 "


@pytest.fixture
def refusal(run, labelled):
    (labelled / "photos").mkdir()
    shutil.copyfile(labelled / "two.png", labelled / "photos/a.png")
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (4 << 30, 4 << 30))
    return lambda line: run(line, status=1, preexec_fn=cap).stderr


@pytest.mark.parametrize(
    ("name", "limit", "line"),
    [
        ("net.cfg", 1, f"test {MODEL} two.png"),
        ("set.data", 16, f"map set.data {MODEL}"),
        ("net.names", 16, f"test {MODEL} two.png"),
        ("set/1.txt", 16, f"map set.data {MODEL}"),
        ("list.txt", 256, f"map set.data {MODEL}"),
        ("table.csv", 256, PARETO),
        ("photos/a.txt", 16, NEW),
        ("photos/a.xml", 16, NEW),
        ("photos/data.yaml", 16, NEW),
        ("photos/a.json", 1024, NEW),
        ("photos/instances.json", 1024, NEW),
    ],
)
def test_a_long_file(refusal, work, name, limit, line):
    (work / name).write_text("text\n" * 1000)
    os.truncate(work / name, limit * MIB + 1)  # a hole, which takes no room
    assert f"{name}: is over the limit of {limit} MiB" in refusal(line)


@pytest.mark.parametrize(
    ("header", "length", "message"),
    [
        (b"P6 20000 12501 255\n", 751 * MIB, "the limit is 250 megapixels"),
        (b"BM" + struct.pack("<12x3i", 40, 30000, 30000), 2600 * MIB, "the limit is 250 megapixels"),
        (b"P6 100 100 255\n", 2048 * MIB + 1, "the limit of 2 GiB"),
    ],
)
def test_a_large_image(refusal, work, header, length, message):
    (work / "large.png").write_bytes(header)
    os.truncate(work / "large.png", length)
    assert message in refusal(f"test {MODEL} large.png -threads 1")


CONTENTS = {
    "over the limit of 65536 columns": ("table.csv", "a,b" + "," * 65535, PARETO),
    "or 20000000 cells": ("table.csv", "a,b" + ",c" * 9998 + "\n1,2" * 2001, PARETO),
    "limit of 100 levels": ("photos/all.json", '{"images": ' + "[" * 200_000 + "]" * 200_000 + "}", NEW),
    "4294967496 is out of range": ("photos/a.json", '{"shapes": [], "imageWidth": 4294967496}', NEW),
    "1e+30 is out of range": ("photos/a.json", '{"shapes": [], "imageWidth": 1e30}', NEW),
    "limit of 10000 unnamed classes": ("photos/a.txt", "10000 .5 .5 .5 .5", NEW),
    "1.txt:100: after 100 bad lines": ("set/1.txt", "x\n" * 1000, "check set.data net.cfg -threads 1"),
    "from 1 to 16777216": ("set.data", "train=list.txt\nclasses=2000000000", ANCHORS),
}


@pytest.mark.parametrize("message", CONTENTS)
def test_too_much_in_a_file(refusal, work, message):
    name, text, line = CONTENTS[message]
    (work / name).write_text(text)
    assert message in refusal(line)


def test_a_high_class_where_none_are_counted(refusal, work):
    (work / "set.data").write_text("train=list.txt")
    (work / "set/1.txt").write_text("100000 .5 .5 .5 .5")
    assert "from 0 to 99999" in refusal(ANCHORS)


NETWORKS = {
    "over the limit of 4096": NET + "[avg] " * 4097,
    "from 1 to 8192": "[net] width=8193 height=64 channels=3 [avg]",
    "over the limit of 1048576 for a side": "[net] width=8192 height=1 channels=1 [upsample] stride=129",
    "from 1 to 4096": NET + "[conv] size=4097",
    "from 1 to 256": NET + "[c3] filters=8 repeats=257",
    "1 to 256": NET + "[avg] [anchor_free] layers=0 classes=1 bins=257",
    "8 layers at most": NET + "[avg] [anchor_free] classes=1 layers=" + "0," * 9,
    "from 0.01 to 16": NET + "width_multiple=17 [avg]",
    "from 1 to 16777216": NET + "[conv] filters=16777217",
    "limit of 32768 operations": NET + "[c3] filters=8 repeats=256 " * 30,
    "limit of 2^31 values": WIDE + "[conv] filters=32",
    "tensors at once, over the limit of 16": WIDE + "[conv] filters=30 [softmax] [softmax] [shortcut] from=0,1",
    "parameters, over the limit of 4": NET + "[connected] output=30000 " * 2,
    "TFLOP, over the limit of 100": WIDE + "[conv] filters=16 size=127",
}


@pytest.mark.parametrize("message", NETWORKS)
def test_a_large_network(refusal, work, message):
    (work / "net.cfg").write_text(NETWORKS[message].replace(" ", "\n"))
    assert message in refusal("profile net.cfg")


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        (f"test {MODEL} two.png -size", 8192),
        (f"test {MODEL} two.png -threads", 1024),
        ("test colour.cfg colour.weights two.png -t", 1_000_000),
        ("train set.data net.cfg -steps", 100_000_000),
        ("train set.data net.cfg -minutes", 1_000_000),
        ("train set.data net.cfg -mAP_epochs", 1_000_000),
        ("profile net.cfg -runs", 100_000),
        ("profile net.cfg -warmup", 100_000),
        ("profile net.cfg -fps", 10_000),
        (f"map set.data {MODEL} -points", 10_001),
        (f"quantize set.data {MODEL} -out net.int8 -images", 4096),
        ("sweep net.cfg -out search -batch", 256),
        (f"{ANCHORS} -num_of_clusters", 1000),
        ("calc_anchors set.data -height 64 -width", 65536),
    ],
)
def test_a_large_value_of_a_flag(refusal, line, limit):
    assert f"to {limit}" in refusal(f"{line} {limit + 1}")


def test_too_many_candidates(refusal):
    values = ",".join(str(1 + step / 10) for step in range(101))
    assert "the limit is 10000" in refusal(f"sweep net.cfg -out search -depth {values} -width {values}")
