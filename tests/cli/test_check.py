"""What `check` shows of a training run: counts, doubtful files, augmentation and the contact sheet."""

import re
import shutil

import numpy as np
import pytest
from PIL import Image

CHECK = "check set.data net.cfg"


@pytest.fixture(autouse=True)
def split(labelled):
    (labelled / "train.txt").write_text("set/1.png\nset/2.png\nset/4.png\n")
    (labelled / "valid.txt").write_text("set/3.png\n")
    (labelled / "set.data").write_text("classes=2\nnames=net.names\ntrain=train.txt\nvalid=valid.txt\n")


def set_net(work, keys):
    (work / "net.cfg").write_text((work / "net.cfg").read_text().replace("[net]\n", f"[net]\n{keys}\n"))


def add_to(path, line):
    path.write_text(f"{path.read_text()}{line}\n")


def counts(done):
    rows = re.findall(r"^  (\S.*?)  +(\d+) +(\d+)$", done.stdout, re.MULTILINE)
    return {title: (int(train), int(valid)) for title, train, valid in rows}


def test_counts_by_class_and_split(run, work):
    (work / "set/1.txt").unlink()
    add_to(work / "set/2.txt", "1 .5 .5 .1 .5")
    done = run(CHECK)
    assert counts(done) == {
        "red": (1, 0),
        "blue": (2, 1),
        "boxes under 4 pixels at 32x32": (1, 0),
        "missing label files": (1, 0),
        "empty label files": (1, 0),
        "images turned by EXIF data": (0, 0),
    }
    assert "train has 1 box with a side under 4 pixels at 32x32, starting with set/2.txt" in done.stderr
    assert "valid has no labels for red" in done.stderr


def test_boxes_are_measured_as_the_network_sees_them(run, work):
    set_net(work, "letter_box=1")
    assert counts(run(CHECK))["boxes under 4 pixels at 32x32"] == (0, 1)
    assert counts(run(CHECK, "-size 64"))["boxes under 4 pixels at 64x64"] == (0, 0)


def test_orphans_are_label_files_and_not_notes(run, work):
    (work / "set/classes.txt").write_text("red\nblue\n")
    assert "no image for" not in run(CHECK).stderr
    (work / "set/lost.txt").write_text("0 .5 .5 .5 .5\n")
    assert re.search(r"no image for 1 label file, starting with \S*set/lost.txt", run(CHECK).stderr)


def test_a_copy_in_both_splits_is_found(run, work):
    assert "shares" not in run(CHECK).stderr
    shutil.copy(work / "set/2.png", work / "set/3.png")
    assert "valid shares 1 image with train, starting with set/3.png" in run(CHECK).stderr


def test_a_turned_photo_is_named(run, work):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(work / "set/3.png", format="JPEG", exif=exif)
    assert "valid has 1 image turned by EXIF data, starting with set/3.png" in run(CHECK).stderr


def test_a_flip_is_doubted_for_sided_classes(run, work):
    (work / "net.names").write_text("upright\nturnLeft\n")
    assert "mirrors no images, since a mirror may change the class 'turnLeft'" in run(CHECK).stderr
    set_net(work, "hue=.1\nmosaic=1\nflip=1")
    done = run(CHECK)
    assert re.search(r"augmentation +jitter=0.2, hue=0.1, mosaic, flip", done.stdout)
    assert "a mirror may change the class 'turnLeft'; set flip=0" in done.stderr
    (work / "net.cfg").write_text((work / "net.cfg").read_text().replace("flip=1", "flip=0"))
    done = run(CHECK)
    assert "flip" not in done.stdout + done.stderr


def test_training_keys_matter_only_with_a_train_list(run, work):
    set_net(work, "batch=2\nsubdivisions=4")
    assert "error: net.cfg:3: " in run(CHECK, status=1).stderr
    run("check net.cfg")


def test_the_sheet_shows_the_sound_images_with_their_labels(run, work):
    (work / "train.txt").write_text("set/1.png\nset/absent.png\n")
    run(CHECK, "-draw sheet.jpg", status=1)
    tile = np.asarray(Image.open(work / "sheet.jpg"), dtype=int)[30:350, 6:326]
    assert tile[80, 80] == pytest.approx([255, 0, 0], abs=8)
    assert tile[240, 240] == pytest.approx([0, 0, 0], abs=8)
    assert tile[115:121, 80, 1].max() > 150  # the lower edge of the amber frame


def test_the_sheet_never_replaces_an_input(run, refused, work):
    photo = (work / "set/3.png").rename(work / "set/3.jpg")
    before = photo.read_bytes()
    (work / "valid.txt").write_text("set/3.jpg\n")
    assert "error: set/3.jpg: " in run(CHECK, "-draw set/3.jpg", status=1).stderr
    assert photo.read_bytes() == before
    assert "end its name with .jpg" in refused(CHECK, "-draw net.cfg")
    assert "nothing to draw" in run("check net.cfg -draw sheet.jpg", status=1).stderr
