"""`new`, on folders laid out as the labelling tools export them."""

import filecmp
import itertools
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

WIDTH, HEIGHT = 80, 40
NAMES = ["cat", "dog"]
# Image number: its class and its edges in pixels.
BOXES = {n: (n % 2, 4 + n, 2 + n, 30 + 4 * n, 20 + 2 * n) for n in range(10)}
SUBSET = {n: "train" if n < 8 else "valid" for n in BOXES}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/dusknet/models"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def photo(path, scene, noise=0, **options):
    """Each scene looks different; `noise` makes another frame of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    blocks = np.random.default_rng(scene).integers(20, 230, (8, 8, 3)).repeat(5, 0).repeat(10, 1)
    Image.fromarray(np.uint8(blocks + np.random.default_rng(noise).integers(0, 4, blocks.shape))).save(path, **options)


def fractions(n):
    kind, left, top, right, bottom = BOXES[n]
    return [
        kind,
        (left + right) / 2 / WIDTH,
        (top + bottom) / 2 / HEIGHT,
        (right - left) / WIDTH,
        (bottom - top) / HEIGHT,
    ]


def yolo(n):
    return " ".join(map(str, fractions(n))) + "\n"


def polygon(n):
    kind, left, top, right, bottom = BOXES[n]
    return f"{kind} " + " ".join(f"{x / WIDTH} {y / HEIGHT}" for x, y in [(left, top), (right, top), (20, bottom)])


def voc(n, size=(WIDTH, HEIGHT)):
    kind, left, top, right, bottom = BOXES[n]
    edges = [left + 1, top + 1, right, bottom]  # the first and the last pixel, counted from 1
    box = "".join(f"<{key}>{edge}</{key}>" for key, edge in zip(["xmin", "ymin", "xmax", "ymax"], edges, strict=True))
    return (
        f"<annotation><filename>stale.jpg</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
        f"<object><name>{NAMES[kind]}</name><part><name>head</name></part><bndbox>{box}</bndbox></object></annotation>"
    )


def labelme(n):
    kind, left, top, right, bottom = BOXES[n]
    corners = {"shape_type": "rectangle", "points": [[right, top], [left, bottom]]}
    outline = {"points": [[left, top], [right, top], [20, bottom]]}
    shapes = [{"label": NAMES[kind]} | (corners if n % 3 else outline)]
    return json.dumps({"shapes": shapes, "imagePath": "stale.jpg", "imageWidth": WIDTH, "imageHeight": HEIGHT})


def coco(numbers, name):
    categories = [{"id": 0, "name": "pets", "supercategory": "none"}]
    categories += [{"id": 5 + 2 * i, "name": name, "supercategory": "pets"} for i, name in enumerate(NAMES)]
    annotations = []
    for n in numbers:
        kind, left, top, right, bottom = BOXES[n]
        outline = {"segmentation": [[left, top, right, top, 20, bottom]]}
        box = {"bbox": [left, top, f"{right - left:.4f}", bottom - top]}  # Roboflow quotes some numbers
        annotations.append({"image_id": n, "category_id": 5 + 2 * kind} | (box if n % 3 else outline))
        annotations.append({"image_id": n, "category_id": 5, "bbox": [0, 0, 9, 9], "iscrowd": 1})
    images = [{"id": n, "file_name": name.format(n=n), "width": WIDTH, "height": HEIGHT} for n in numbers]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories})


def listed(pattern, subset):
    return "".join(pattern.format(n=n) + "\r\n" for n in BOXES if SUBSET[n] == subset)


LIST = "\ufeffcat\r\ndog\r\n\r\n"
TRAIN, VALID = range(8), range(8, 10)

# Each has the path of an image, that of its labels and their writer, the other files, and whether it has a split.
LAYOUTS = {
    "roboflow": (
        "{s}/images/{n}_jpg.rf.a1.jpg",
        ("{s}/labels/{n}_jpg.rf.a1.txt", yolo),
        {"data.yaml": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: ['cat', 'dog']"},
        True,
    ),
    "roboflow-darknet": (
        "{s}/{n}.jpg",
        ("{s}/{n}.txt", yolo),
        {"train/_darknet.labels": LIST, "valid/_darknet.labels": LIST, "README.roboflow.txt": "Pets"},
        True,
    ),
    "roboflow-voc": ("{s}/{n}.jpg", ("{s}/{n}.xml", voc), {}, True),
    "roboflow-coco": (
        "{s}/{n}.jpg",
        None,
        {
            "train/_annotations.coco.json": coco(TRAIN, "{n}.jpg"),
            "valid/_annotations.coco.json": coco(VALID, "{n}.jpg"),
        },
        True,
    ),
    "ultralytics-polygons": (
        "images/{day}/{n}.png",
        ("labels/{day}/{n}.txt", polygon),
        {"pets.yaml": "\ufefftrain: /content/images/mon\r\nval: [images/tue]\r\nnames:\r\n  1: dog\r\n  0: cat\r\n"},
        True,
    ),
    "cvat": (
        "obj_train_data/{n}.PNG",
        ("obj_train_data/{n}.txt", yolo),
        {"obj.names": LIST, "train.txt": "".join(f"data/obj_train_data/{n}.PNG\n" for n in BOXES)},
        False,
    ),
    "label-studio": ("images/{n}.jpg", ("labels/{n}.txt", yolo), {"classes.txt": LIST, "notes.json": "{}"}, False),
    "label-studio-coco": ("images/{n}.jpg", None, {"result.json": coco(BOXES, "..\\media\\4\\{n}.jpg")}, False),
    "labelimg": ("my photos/é {n}.jpg", ("saved/é {n}.txt", yolo), {"saved/classes.txt": LIST}, False),
    "labelme": ("{n}.jpg", ("{n}.json", labelme), {"labels.txt": "__ignore__\ncat\ndog\n"}, False),
    "voc-beside": ("{n}.jpg", ("{n}.xml", lambda n: voc(n, (0, 0))), {}, False),
    "voc": (
        "VOC/JPEGImages/a.{n}.jpg",
        ("VOC/Annotations/a.{n}.xml", voc),
        {
            "VOC/ImageSets/Main/train.txt": listed("a.{n}", "train"),
            "VOC/ImageSets/Main/trainval.txt": listed("a.{n}", "train") + listed("a.{n}", "valid"),
            "VOC/ImageSets/Main/val.txt": listed("a.{n}", "valid"),
            "VOC/ImageSets/Main/cat_train.txt": "a.9 -1",
        },
        True,
    ),
    "coco": (
        "{s}2017/{n}.jpg",
        None,
        {
            "annotations/captions_train2017.json": '{"images": [], "annotations": []}',
            "annotations/instances_train2017.json": coco(TRAIN, "{n}.jpg"),
            "annotations/instances_valid2017.json": coco(VALID, "{n}.jpg"),
            "annotations/person_keypoints_train2017.json": coco(TRAIN, "{n}.jpg"),
        },
        True,
    ),
    "lists": (
        "images/{n}.jpg",
        ("labels/{n}.txt", yolo),
        {"names.txt": LIST} | {f"{s}.txt": listed("images/{n}.jpg", s) for s in ["train", "valid"]},
        True,
    ),
    "one-name-in-many-folders": ("images/{n}/frame.jpg", ("labels/{n}/frame.txt", yolo), {"names.txt": LIST}, False),
}


def export(work, layout):
    """Lays out work/photos, and returns each image's number by its path."""
    image, labels, others, _ = LAYOUTS[layout]
    root = work / "photos"
    numbers = {}
    for n in BOXES:
        fields = {"n": n, "s": SUBSET[n], "day": "mon" if n in TRAIN else "tue"}
        photo(root / image.format(**fields), n)
        numbers[root / image.format(**fields)] = n
        if labels:
            put(root / labels[0].format(**fields), labels[1](n))
    for name, text in (others | {"__MACOSX/x/0.jpg": "fork", "._0.jpg": "fork"}).items():
        put(root / name, text)
    return numbers


def result(folder):
    """The subset and the labels of each image, by the path that it links to."""
    found = {}
    for subset in ["train", "valid"]:
        for image in map(Path, (folder / f"{subset}.txt").read_text().splitlines()):
            lines = (folder / "labels" / subset / f"{image.stem}.txt").read_text().splitlines()
            found[(folder / image).resolve()] = subset, [[float(word) for word in line.split()] for line in lines]
    return found


def values(cfg, key):
    return re.findall(rf"^{key}=(.*)", cfg.read_text(), re.MULTILINE)


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reads_each_export_and_leaves_it_alone(run, work, layout):
    numbers = export(work, layout)
    before = snapshot(work / "photos")
    done = run("new photos -out made")
    assert snapshot(work / "photos") == before
    assert [line for line in done.stderr.splitlines() if "warning" in line and "crowd" not in line] == []
    assert (work / "made/model.names").read_text().split() == NAMES

    found = result(work / "made")
    assert found.keys() == numbers.keys()
    for image, (subset, labels) in found.items():
        assert labels == [pytest.approx(fractions(numbers[image]), abs=1e-6)]
        assert subset == SUBSET[numbers[image]] or not LAYOUTS[layout][3]
    assert sorted(labels[0][0] for subset, labels in found.values() if subset == "valid") == [0, 1]


def test_labelmes_circles_get_boxes_and_its_lines_none(run, work):
    export(work, "labelme")
    circle = {"label": "cat", "shape_type": "circle", "points": [[40, 20], [46, 28]]}
    line = {"label": "leash", "shape_type": "line", "points": [[0, 0], [9, 9]]}
    put(work / "photos/0.json", "\ufeff" + json.dumps({"shapes": [circle, line]}))
    assert "0.json: a point or a line is left out" in run("new photos -out made").stderr
    assert result(work / "made")[work / "photos/0.jpg"][1] == [[0, 0.5, 0.5, 0.25, 0.5]]
    assert (work / "made/model.names").read_text().split() == NAMES


@pytest.mark.parametrize(("most", "stray"), list(itertools.permutations([".txt", ".xml", ".json"], 2)))
@pytest.mark.parametrize("has_names", [False, True])
def test_a_stray_label_file_does_not_decide_the_format(run, work, most, stray, has_names):
    writers = {".txt": yolo, ".xml": voc, ".json": labelme}
    for n in BOXES:
        photo(work / f"photos/{n}.jpg", n)
        put(work / f"photos/{n}{most}", writers[most](n))
    put(work / f"photos/0{stray}", writers[stray](0))
    if has_names:
        put(work / "photos/classes.txt", LIST)
    run("new photos -out made -from net.cfg")
    assert len(result(work / "made")) == len(BOXES)


@pytest.mark.parametrize("folder", ["labels_checked", "labels2", "labels-manual", "xml"])
def test_a_few_corrections_are_not_outvoted(refused, work, folder):
    for n in BOXES:
        photo(work / f"photos/images/{n}.jpg", n)
        put(work / f"photos/labels/{n}.txt", yolo(n))
    put(work / "photos/classes.txt", LIST)
    name, text = ("images/0.xml", voc(1)) if folder == "xml" else (f"{folder}/0.txt", yolo(1))
    put(work / "photos" / name, text)
    assert f"photos/labels/0.txt: disagrees with photos/{name}" in refused("new photos -out made -from net.cfg")


def test_a_voc_file_that_names_another_image_gets_a_warning(run, work):
    for n in BOXES:
        photo(work / f"photos/{n}.jpg", n)
        put(
            work / f"photos/{n}.xml",
            re.sub("<filename>.*</filename>", "", voc(n)).replace("<size>", "<filename>1.jpg</filename><size>"),
        )
    assert "0.xml: has another image as its <filename>" in run("new photos -out made -from net.cfg").stderr


def test_a_shipped_model_is_a_start_by_its_name(run, work, root):
    export(work, "lists")
    run("new photos -out made -from cpuNet")
    assert filecmp.cmp(work / "made/start.weights", root / "weights/cpuNet.weights", shallow=False)
    assert (work / "made/start.names").read_text().split() == (root / "cfg/cpuNet.names").read_text().split()


def test_the_printed_commands_work_from_a_folder_with_lists_of_its_own(run, work, detector, root):
    export(work, "lists")
    out = work / "it's a $model"
    check, train = (shlex.split(line) for line in run("new photos -out", out).stdout.splitlines()[-2:])
    assert train == [str(detector), "train", str(out), "-map"]
    assert filecmp.cmp(out / "start.weights", root / "weights/squeezed-edge-yolo.weights", shallow=False)
    put(work / "elsewhere/train.txt", "missing.jpg\n")
    done = subprocess.run([detector, *check[1:]], cwd=work / "elsewhere", capture_output=True, text=True, check=True)
    assert "8 images with 8 labels" in done.stdout
    assert "0 errors" in done.stdout


def test_a_project_that_is_spelt_as_on_windows_keeps_to_its_own_files(run, work):
    export(work, "lists")
    run("new photos -out made -from net.cfg")
    for file in (work / "made/model.data", work / "made/train.txt"):
        file.write_text(file.read_text().replace("/", "\\"))
    put(work / "train.txt", "missing.jpg\n")
    put(work / "images/train/0.jpg", "another project's")
    run("train made/model.data made/model.cfg -steps 1")
    assert (work / "made/backup/model_final.weights").exists()


def test_a_moved_project_keeps_to_its_own_files_even_from_inside_another(run, work, detector):
    export(work, "lists")
    run("new photos -out made -from net.cfg")
    shutil.copytree(work / "made", work / "copy")
    (work / "copy").rename(work / "moved #2")
    shutil.rmtree(work / "photos")  # the images of `made` are links, which now lead nowhere
    put(work / "made/model.names", "only one\n")
    files = [work / "moved #2/model.data", work / "moved #2/model.cfg"]
    for folder in ["made", "moved #2"]:
        subprocess.run([detector, "check", *files], cwd=work / folder, check=True)
        subprocess.run([detector, "train", *files, "-steps", "1", "-map"], cwd=work / folder, check=True)
    assert (work / "moved #2/backup/earlier-1/model_final.weights").exists()
    assert not list((work / "made/backup").iterdir())


def test_picks_renames_and_merges_classes(run, work):
    numbers = export(work, "lists")
    assert "a mirror may change the class 'turnLeft'" in run("new photos -out one -classes dog=turnLeft").stdout
    assert (work / "one/model.names").read_text() == "turnLeft\n"
    assert values(work / "one/model.cfg", "flip") == ["0"]
    for image, (_, labels) in result(work / "one").items():
        assert [label[0] for label in labels] == [0] * (numbers[image] % 2)

    run("new photos -out merged -classes 1=bright,cat=bright")
    assert (work / "merged/model.names").read_text() == "bright\n"
    assert values(work / "merged/model.cfg", "flip") == ["1"]
    assert [len(labels) for _, labels in result(work / "merged").values()] == [1] * 10


def test_exports_side_by_side_keep_their_own_numbering(run, work):
    for n in BOXES:
        photo(work / f"photos/{n % 2}/{n}.jpg", n)
        put(work / f"photos/{n % 2}/{n}.txt", "0 .5 .5 .2 .2")
    put(work / "photos/0/classes.txt", "cat\ndog")
    put(work / "photos/1/classes.txt", "dog\ncat")
    run("new photos -out made")
    assert all(labels[0][0] == int(image.parent.name) for image, (_, labels) in result(work / "made").items())


def test_labels_of_a_missing_image_never_go_to_its_namesake(run, refused, work):
    export(work, "coco")
    tests = work / "photos/annotations/instances_test2017.json"
    put(tests, coco([1], "0.jpg"))
    run("new photos -out made")
    assert result(work / "made")[work / "photos/train2017/0.jpg"] == ("train", [pytest.approx(fractions(0))])
    put(tests, coco([1, 2], "{n}/0.jpg"))
    assert "has both '1/0.jpg' and '2/0.jpg'" in refused("new photos -out other")


def test_roboflows_copies_of_a_photo_stay_together(run, work):
    for scene in range(30):
        photo(work / f"photos/{scene // 3}_jpg.rf.{scene}.jpg", scene)
        put(work / f"photos/{scene // 3}_jpg.rf.{scene}.txt", "0 .5 .5 .2 .2")
    run("new photos -out made")
    valid = [image.name[0] for image in (work / "made/images/valid").iterdir()]
    assert (len(valid), len(set(valid))) == (6, 2)


def test_a_made_split_keeps_frames_together_and_has_each_class_on_both_sides(run, work):
    for scene in range(15):
        for frame in range(3):
            photo(work / f"photos/{frame}-{scene}.png", scene, frame)
            put(work / f"photos/{frame}-{scene}.txt", f"{int(scene < 2)} .5 .5 .2 .2")
    splits = []
    for index, seed in enumerate([0, 0, 1, 2, 3]):
        run(f"new photos -out made{index} -seed {seed} -threads {index + 1}")
        valid = [image.stem for image, (subset, _) in result(work / f"made{index}").items() if subset == "valid"]
        scenes = {int(stem[2:]) for stem in valid}
        assert len(valid) == 3 * len(scenes) == 12
        assert len(scenes & {0, 1}) == 1
        splits.append(scenes)
    assert splits[0] == splits[1] != splits[2]


def test_frames_of_a_fixed_camera_are_split_in_runs(run, work):
    for frame in range(20):
        photo(work / f"photos/{frame}.png", 0, frame)
        put(work / f"photos/{frame}.txt", "0 .5 .5 .2 .2")
    assert "look alike" in run("new photos -out made").stderr
    valid = [int(image.stem) for image, (subset, _) in result(work / "made").items() if subset == "valid"]
    assert len(valid) == 4
    assert len({frame // 2 for frame in valid}) == 2


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_follow_a_rotation_that_their_tool_ignored(run, work, orientation):
    export(work, "voc-beside")
    stored = Image.new("L", (WIDTH, HEIGHT))
    stored.paste(255, BOXES[0][1:])
    stored.getexif()[0x0112] = orientation
    stored.save(work / "photos/0.jpg", exif=stored.getexif())
    put(work / "photos/0.xml", voc(0))
    assert "EXIF" in run("new photos -out made").stderr
    left, top, right, bottom = ImageOps.exif_transpose(stored).getbbox()
    wanted = [
        0,
        (left + right) / 2 / HEIGHT,
        (top + bottom) / 2 / WIDTH,
        (right - left) / HEIGHT,
        (bottom - top) / WIDTH,
    ]
    assert result(work / "made")[work / "photos/0.jpg"][1] == [pytest.approx(wanted, abs=1e-6)]


def test_mends_or_leaves_out_what_is_amiss_and_says_so(run, work):
    export(work, "roboflow-darknet")
    photos = work / "photos"
    put(photos / "train/0.txt", "0 0.1 0.5 0.202 0.2\n0 .5 .5 0 .1\n1 1.5 .5 .1 .1\n")
    put(photos / "train/1.jpg", "not an image")
    (photos / "train/2.txt").unlink()
    (photos / "train/3.jpg").unlink()
    photo(photos / "preview.jpg", 20)
    photo(photos / "test/0.jpg", 21)
    put(photos / "test/0.txt", yolo(0))
    done = run("new photos -out made")
    found = result(work / "made")
    assert {image.stem for image in found} == set("02456789")
    assert found[photos / "train/0.jpg"][1] == [[0, 0.1005, 0.5, 0.201, 0.2]]
    assert found[photos / "train/2.jpg"][1] == []
    assert "less its 1 test image" in done.stdout
    for pattern in [r"0.txt.*no area.*1 more", "1.jpg.*left out", "2.jpg.*nothing", "3.txt.*no image", "preview.*left"]:
        assert re.search(pattern, done.stderr), pattern


def test_reports_every_bad_label_and_writes_nothing(run, work):
    export(work, "lists")
    put(work / "photos/labels/0.txt", "2 .5 .5 .1 .1\n0 40 20 10 10\n")
    put(work / "photos/labels/1.txt", "\n0 .5 .5\n")
    errors = run("new photos -out made", status=1).stderr
    assert re.search(r"0.txt:1: class 2 is out.*\n.*0.txt:2: '40' is not a fraction.*\n.*1.txt:2: has 3 col", errors)
    assert not (work / "made").exists()


NAMELESS_CATEGORY = '{"images": [], "annotations": [], "categories": [{"id": 7, "name": null}]}'


@pytest.mark.parametrize(
    ("layout", "file", "text", "message"),
    [
        ("voc-beside", "0.xml", "<annotation>\n<object>", "0.xml:2: is not XML"),
        ("voc-beside", "0.xml", voc(0).replace(">5<", ">x<"), "0.xml:2: <xmin> is 'x'"),
        ("label-studio-coco", "result.json", '{"images": [', "result.json: is not COCO JSON"),
        ("labelme", "3.json", '{"shapes": [{"label": "cat"}]}', "3.json: is not LabelMe JSON"),
        ("label-studio-coco", "result.json", "{}", "no labels"),
        ("roboflow", "data.yaml", "names: {0: cat, 2: dog}", "data.yaml:1: cannot be read"),
        ("lists", "names.txt", "cat\n\ndog", "names.txt:2: a class has no name"),
        ("roboflow", "data.yaml", "names:\n  0:\n  1: dog", "a class has no name"),
        ("roboflow", "data.yaml", "names: [cat, '']", "data.yaml:1: cannot be read: a class has no name"),
        ("label-studio-coco", "result.json", NAMELESS_CATEGORY, "result.json: category 7 has no name"),
    ],
    ids=["xml", "number", "json", "labelme", "no-labels", "yaml", "names", "yaml-null", "yaml-empty", "coco-null"],
)
def test_names_a_broken_file(refused, work, layout, file, text, message):
    export(work, layout)
    put(work / "photos" / file, text)
    assert message in refused("new photos -out made")


@pytest.mark.parametrize(("layout", "file"), [("roboflow", "data.yaml"), ("label-studio-coco", "result.json")])
def test_a_file_in_utf_16_is_not_passed_over(refused, work, layout, file):
    export(work, layout)
    path = work / "photos" / file
    path.write_text(path.read_text(encoding="utf-8-sig"), encoding="utf-16")
    assert f"{file}: is saved as UTF-16" in refused("new photos -out made")


def test_yaml_lines_may_end_in_cr(run, work):
    export(work, "roboflow")
    put(work / "photos/data.yaml", "names:\r  0: lion\r  1: wolf\r")
    run("new photos -out made")
    assert (work / "made/model.names").read_text().split() == ["lion", "wolf"]


def test_refuses_what_would_lose_work_or_cannot_be_meant(run, refused, work):
    export(work, "lists")
    run("new photos -out made")
    assert "already has model.cfg" in refused("new photos -out made")
    assert "inside the labelled folder" in refused("new photos -out photos/made")
    assert "did you mean 'cat'" in refused("new photos -out other -classes cats")
    assert "OLD=NEW" in refused("new photos -out other -classes cat=")
    assert "not a detector" in refused("new photos -out other -from colour.cfg")
    assert "pull" in refused("new photos -out other -from yolo-fastest-1.1")


@pytest.mark.parametrize(("base", "key", "value"), [("cpuNet", "output", "1452"), ("yolov2-tiny", "filters", "35")])
def test_adapts_older_heads(run, work, root, base, key, value):
    export(work, "lists")
    run("new photos -out made -from", root / f"cfg/{base}.cfg")
    run("check made/model.cfg")
    assert values(work / "made/model.cfg", key)[-1] == value
    assert values(work / "made/model.cfg", "steps") == []
    for anchors in values(work / "made/model.cfg", "anchors"):
        assert all(1 < float(cells) < 26 for cells in anchors.split(","))


def test_the_finest_head_gets_the_smallest_anchors(run, work):
    export(work, "lists")
    head = "[convolutional]\nfilters=6 # keep this\nsize=1\n[yolo]\nclasses=1\nnum=2\nanchors=1,1,2,2\nmask="
    put(
        work / "two.cfg",
        f"[net]\nwidth=8\nheight=8\nchannels=3\n[maxpool]\nsize=2\nstride=2\n{head}0\n[route]\nlayers=0\n[upsample]\n{head}1",
    )
    for n in BOXES:
        put(work / f"photos/labels/{n}.txt", f"0 .5 .5 {0.1 + n / 400} .25\n1 .5 .5 .8 {0.5 + n / 200}")
    run("new photos -out made -from two.cfg -size 400x200")
    cfg = work / "made/model.cfg"
    assert values(cfg, "mask") == ["1", "0"]
    assert values(cfg, "anchors") == ["44,50, 320,104"] * 2
    assert values(cfg, "filters") == ["7 # keep this"] * 2


def test_starts_from_weights_beside_the_cfg_or_in_the_cache(run, work, cache):
    export(work, "lists")
    run("new photos -out a -from net.cfg")
    assert (work / "a/start.weights").read_bytes() == (work / "net.weights").read_bytes()
    cache.mkdir(parents=True)
    for extension in ["cfg", "weights", "names"]:
        shutil.copy(work / f"net.{extension}", cache / f"yolo-fastest-1.1.{extension}")
    run("new photos -out b")
    assert (work / "b/start.weights").read_bytes() == (work / "net.weights").read_bytes()
    assert values(work / "b/model.cfg", "width") == ["32"]


def test_cocos_own_file_gives_the_published_labels(run, work, shared):
    source = shared / "data/coco-val2017"
    (work / "photos").mkdir()
    for name in ["images", "instances_valid.json"]:
        (work / "photos" / name).symlink_to(source / name)
    run("new photos -out made")
    assert (work / "made/model.names").read_text() == (source / "names.txt").read_text()
    found = result(work / "made")
    assert len(found) == 103
    for image, (_, labels) in found.items():
        lines = (source / f"labels/{image.stem}.txt").read_text().splitlines()
        assert labels == [pytest.approx([float(word) for word in line.split()], abs=2e-6) for line in lines]
