"""Which of several files is read, and what becomes of a photo whose labels are not."""

import json

import pytest
from test_label_formats import LINE, NEW, TILE, boxes, coco_of, label_each, photos, tiles, voc_of  # noqa: F401
from test_new import cache, photo, put, result  # noqa: F401

# ruff: noqa: F811

OTHER = "0 .2 .2 .1 .1\n"
READERS = [NEW, "map set.data net.cfg net.weights", "check set.data net.cfg", "train set.data net.cfg -steps 1"]


@pytest.fixture
def listed(work):
    """A set with a split, for `new` as photos/ and for the other commands as set.data."""
    names = ["train/a", "train/vue été", "val/c"]
    for n, name in enumerate(names):
        photo(work / f"photos/images/{name}.png", n)
        put(work / f"photos/labels/{name}.txt", LINE)
    put(work / "list.txt", "".join(f"photos/images/{name}.png\n" for name in names))
    put(work / "set.data", "classes=2\nnames=net.names\ntrain=list.txt\nvalid=list.txt\n")
    return work / "photos"


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("rival", ["images/train/a.txt", "labels_corrected/train/a.txt", "labels-v2/train/a.txt"])
def test_every_command_refuses_label_files_that_disagree(run, listed, command, rival):
    put(listed / rival, OTHER)
    error = run(command, status=1).stderr
    assert "disagrees" in error
    assert rival in error
    assert "labels/train/a.txt" in error


@pytest.mark.parametrize("command", READERS[:3])
def test_the_usual_place_decides_and_a_copy_is_no_rival(run, work, listed, command):
    put(listed / "images/train/a.txt", "0 0.500000 0.5 0.5 0.5\r\n")
    put(listed / "labels_old/train/a.txt", OTHER)
    assert "labels_old/train/a.txt: is not read" in run(command).stderr
    assert command != NEW or boxes(work) == tiles()


@pytest.mark.parametrize(
    "name", ["vue%20%C3%A9t%C3%A9", "Vue_été", "vue e\u0301te\u0301", "vue été.png", "8a3f09c1-vue été"]
)
def test_a_label_file_that_a_tool_renamed_is_found(run, refused, work, listed, name):
    (listed / "labels/train/vue été.txt").rename(listed / f"labels/train/{name}.txt")
    assert f"{name}.txt: seems to label" in refused(READERS[1])
    run(NEW)
    assert boxes(work) == tiles()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("labels/train/IMG_7.txt", LINE),
        ("images/train/vue été.xml", voc_of()),
        ("more.csv", "image,xmin,ymin,xmax,ymax\nvue été.png,1,1,9,9"),
    ],
    ids=["renamed", "voc", "csv"],
)
def test_a_photo_whose_labels_were_not_read_is_no_background(run, work, listed, file, text):
    (listed / "labels/train/vue été.txt").unlink()
    put(listed / file, text)
    warnings = run(NEW).stderr
    assert file in warnings
    assert "vue été.png: may have labels" in warnings
    assert boxes(work) == tiles(2)


def test_a_photo_that_lost_every_box_is_no_background(run, work, listed):
    put(listed / "labels/train/a.txt", "0 .5 .5 0 .5")
    assert "a.png: has labels, but none" in run(NEW).stderr
    assert boxes(work) == tiles(2)


def test_folders_of_labels_go_with_the_images_of_their_name(run, work):
    for n, (time, line) in enumerate([("day", LINE), ("night", OTHER)]):
        photo(work / f"photos/images_{time}/a.png", n)
        put(work / f"photos/labels_{time}/a.txt", line)
    run(NEW)
    assert result(work / "made")[work / "photos/images_day/a.png"][1] == [TILE]
    assert result(work / "made")[work / "photos/images_night/a.png"][1] == [[0, 0.2, 0.2, 0.1, 0.1]]


@pytest.mark.parametrize(("usual", "other"), [("data.yaml", "coco8.yaml"), ("obj.names", "coco.names")])
def test_the_usual_name_decides_the_classes(run, work, photos, usual, other):
    label_each(photos, ".txt", LINE)
    for file, name in [(usual, "tile"), (other, "person")]:
        put(photos / file, f"names: [{name}]" if file.endswith("yaml") else name)
    done = run(NEW)
    assert (work / "made/model.names").read_text() == "tile\n"
    assert f"with the classes of {usual}" in done.stdout
    assert f"{other}: is not read" in done.stderr


@pytest.mark.parametrize(
    "files",
    [
        {"data.yaml": "names: [a, b]", "labels/classes.txt": "b\na"},
        {"data.yaml": "names: [a, b]", "labels/train/classes.txt": "b\na"},
        {"data.yaml": "nc: 3", "classes.txt": "a\nb"},
        {"pets.yaml": "names: [a, b]", "coco8.yaml": "names: [b, a]"},
        {"obj.names": "a\nb", "classes.txt": "b\na"},
    ],
)
def test_classes_that_disagree_are_refused(refused, listed, files):
    for file, text in files.items():
        put(listed / file, text)
    error = refused(NEW)
    assert all(word in error for word in [*files, "disagrees"])


@pytest.mark.parametrize("other", ["annotations_v2.json", ".xml", ".txt"])
def test_two_exports_of_the_same_images_must_agree(run, refused, work, photos, other):
    def export(right):
        if other == "annotations_v2.json":
            put(photos / other, json.dumps(coco_of({"bbox": [20, 10, right - 20, 20]})))
        else:
            line = f"0 {(20 + right) / 160} .5 {(right - 20) / 80} .5"
            label_each(photos, other, voc_of((21, 11, right, 30)) if other == ".xml" else line)

    put(photos / "annotations.json", json.dumps(coco_of({})))
    export(70)
    error = refused(NEW)
    assert all(word in error for word in ["annotations.json", other, "disagrees"])
    export(60)
    run(NEW)
    assert boxes(work) == tiles()
