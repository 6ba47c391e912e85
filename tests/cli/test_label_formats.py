"""`new` reads what each tool means by its labels, or says why it cannot."""

import json

import pytest
from test_new import cache, photo, put, result  # noqa: F401

TILE = [0, 0.5, 0.5, 0.5, 0.5]  # in the 80×40 photos, from (20, 10) to (60, 30)
LINE = "0 .5 .5 .5 .5\n"
NEW = "new photos -out made -from net.cfg -threads 1"


@pytest.fixture
def photos(work):
    for n in range(3):
        photo(work / f"photos/p{n}.png", n)
    return work / "photos"


def label_each(photos, extension, text, encoding="utf-8"):
    for n in range(3):
        (photos / f"p{n}{extension}").write_bytes(text.encode(encoding))


def coco_of(*annotations, ids=(0, 1, 2), name="tile"):
    """Each annotation is on each image."""
    return {
        "images": [{"id": id, "file_name": f"p{n}.png", "width": 80, "height": 40} for n, id in enumerate(ids)],
        "categories": [{"id": 1, "name": name}],
        "annotations": [
            {"image_id": id, "category_id": 1, "bbox": [20, 10, 40, 20]} | each for id in ids for each in annotations
        ],
    }


def voc_of(edges=(21, 11, 60, 30), more="", name="tile"):
    box = "".join(f"<{key}>{edge}</{key}>" for key, edge in zip(["xmin", "ymin", "xmax", "ymax"], edges, strict=True))
    size = "<size><width>80</width><height>40</height></size>"
    return f"<annotation>{size}<object><name>{name}</name><bndbox>{box}</bndbox>{more}</object></annotation>"


def boxes(work):
    return [labels for _, labels in result(work / "made").values()]


def tiles(count=3):
    return [[pytest.approx(TILE, abs=1e-6)]] * count


MASK = {"iscrowd": 1, "segmentation": {"counts": [0, 3200], "size": [40, 80]}}


@pytest.mark.parametrize(
    ("annotations", "word"),
    [
        ([{"bbox": [30, 0, 20, 40], "attributes": {"rotation": 90}}], ""),
        ([MASK], "CVAT marks every mask"),
        ([{}, MASK | {"bbox": [0, 0, 9, 9]}], "a crowd region"),
        ([{}, {"bbox": [0, 0, 9, 9], "iscrowd": "1"}], "a crowd region"),
        ([{}, {}], "repeats a box"),
        ([{"bbox": [60, 30, -40, -20]}], "negative size"),
    ],
)
def test_coco_gives_the_tile(run, work, photos, annotations, word):
    put(photos / "result.json", json.dumps(coco_of(*annotations)))
    assert word in run(NEW).stderr
    assert boxes(work) == tiles()


def test_cvats_masks_are_objects_among_its_boxes(run, work, photos):
    put(photos / "result.json", json.dumps(coco_of({"bbox": [0, 0, 8, 4]}, MASK | {"attributes": {"occluded": False}})))
    run(NEW)
    assert boxes(work) == [[[0, 0.05, 0.05, 0.1, 0.1], TILE]] * 3


@pytest.mark.parametrize(
    ("coco", "message"),
    [
        (coco_of({}, ids=(0, 1, 1)), "image id 1 to both 'p1.png' and 'p2.png'"),
        (coco_of({}) | {"categories": [{"id": 1, "name": "a"}, {"id": 1, "name": "b"}]}, "category id 1 to both"),
        (coco_of({"bbox": [20, 10, 40, 20, 0.7]}), "is not left, top, width and height"),
        (coco_of({"bbox": [0.25, 0.25, 0.5, 0.5]}), "in fractions of the image"),
    ],
)
def test_coco_that_could_mean_two_things_is_refused(refused, photos, coco, message):
    put(photos / "result.json", json.dumps(coco))
    error = refused(NEW)
    assert "result.json" in error
    assert message in error


def test_an_image_with_two_annotators_is_refused(refused, photos):
    coco = coco_of({})
    coco["images"].append(coco["images"][0] | {"id": 9})
    coco["annotations"].append({"image_id": 9, "category_id": 1, "bbox": [21, 10, 40, 20]})
    put(photos / "result.json", json.dumps(coco))
    assert "'p0.png' twice, with different boxes" in refused(NEW)


TURNED = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
RO_LABELIMG = "<robndbox><cx>40</cx><cy>20</cy><w>20</w><h>40</h><angle>1.57079633</angle></robndbox>"


@pytest.mark.parametrize(
    "xml",
    [
        voc_of(),
        voc_of((20, 10, 60, 30), "<attributes/>"),
        voc_of((30, 0, 50, 40), TURNED),
        voc_of().split("<bndbox>")[0] + RO_LABELIMG + "</object></annotation>",
    ],
    ids=["pixels-from-1", "cvat", "cvat-turned", "rolabelimg"],
)
def test_voc_gives_the_tile(run, work, photos, xml):
    label_each(photos, ".xml", xml)
    assert "warning" not in run(NEW).stderr
    assert boxes(work) == tiles()


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("瓷砖", "GB2312"), ("タイル", "Shift_JIS"), ("плитка", "windows-1251"), ("é", "ISO-8859-1"), ("瓷砖", "UTF-16")],
)
def test_xml_is_read_in_the_encoding_that_it_declares(run, work, photos, name, encoding):
    label_each(photos, ".xml", f'<?xml version="1.0" encoding="{encoding}"?>' + voc_of(name=name), encoding)
    run(NEW)
    assert (work / "made/model.names").read_text() == name + "\n"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("classes.txt", "瓷砖"),
        ("data.yaml", "names: [瓷砖]"),
        ("p0.xml", voc_of(name="瓷砖")),
        ("p0.json", '{"shapes": [{"label": "瓷砖", "points": [[0, 0], [9, 9]]}]}'),
        ("result.json", json.dumps(coco_of({}, name="瓷砖"), ensure_ascii=False)),
    ],
    ids=["list", "yaml", "voc", "labelme", "coco"],
)
def test_text_in_an_undeclared_encoding_is_refused(refused, photos, file, text):
    if file in ("classes.txt", "data.yaml"):
        label_each(photos, ".txt", LINE)
    (photos / file).write_bytes(text.encode("gbk"))
    error = refused(NEW)
    assert file in error
    assert "save it as UTF-8" in error


def test_labelmes_groups_are_one_object_and_its_ignored_regions_none(run, work, photos):
    parts = [
        {"label": "tile", "points": points, "group_id": 0} for points in ([[20, 10], [30, 30]], [[50, 10], [60, 20]])
    ]
    label_each(photos, ".json", json.dumps({"shapes": [*parts, {"label": "__ignore__", "points": [[0, 0], [9, 9]]}]}))
    assert "__ignore__ is left out" in run(NEW).stderr
    assert boxes(work) == tiles()
    assert (work / "made/model.names").read_text() == "tile\n"


@pytest.mark.parametrize(
    ("keypoints", "shape"), [(".3 .3 1 .7 .7 1", "[2, 3]"), (".3 .3 2", "[1, 3]"), (".3 .3 .7 .6", "[2, 2]")]
)
def test_a_pose_needs_its_shape(run, work, photos, keypoints, shape):
    label_each(photos, ".txt", f"0 .5 .5 .5 .5 {keypoints}")
    assert f"kpt_shape: {shape}" in run(NEW, status=1).stderr
    put(photos / "data.yaml", f"names: [tile]\nkpt_shape: {shape}")
    run(NEW)
    assert boxes(work) == tiles()


@pytest.mark.parametrize(
    ("line", "yaml", "box"),
    [
        ("0 .5 .5 .6 .5 .6 .6 .5 .6", "", [0, 0.55, 0.55, 0.1, 0.1]),
        ("0 .5 .5 .5 .5 .3 .3 .7 .6", "task: segment", [0, 0.5, 0.45, 0.4, 0.3]),
    ],
)
def test_a_polygon_that_resembles_a_pose_is_read(run, work, photos, line, yaml, box):
    label_each(photos, ".txt", line)
    put(photos / "data.yaml", f"names: [tile]\n{yaml}")
    run(NEW)
    assert boxes(work) == [[box]] * 3


@pytest.mark.parametrize(
    ("line", "message"), [("0 .5 .5 .5 .5 .78", "a score, a track or an angle"), ("0 .5 .5 -.5 .5", "negative size")]
)
def test_a_line_is_not_guessed_at(refused, photos, line, message):
    label_each(photos, ".txt", LINE)
    put(photos / "p1.txt", line)
    assert message in refused(NEW)


def test_a_repeated_line_counts_once_in_map_too(run, labelled):
    before = run("map set.data net.cfg net.weights").stdout
    put(labelled / "set/1.txt", "0 .25 .25 .25 .25\n" * 2)
    done = run("map set.data net.cfg net.weights")
    assert done.stdout == before
    assert "1.txt: repeats a box" in done.stderr


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("export.csv", "image,xmin,ymin,xmax,ymax,label\np0.png,20,10,60,30,tile"),
        ("annotations.xml", '<annotations><image name="p0.png"><box label="tile"/></image></annotations>'),
        ("project-1.json", '[{"annotations": [{"result": [{"type": "rectanglelabels"}]}]}]'),
        ("_annotations.txt", "p0.png 20,10,60,30,0"),
        ("p0.json", '[{"image": "p0.png", "annotations": [{"coordinates": {}}]}]'),
    ],
    ids=["vott", "cvat", "label-studio", "keras", "createml"],
)
def test_a_format_that_is_not_read_is_named(refused, photos, file, text):
    put(photos / file, text)
    assert f"{file} was not understood" in refused(NEW)


@pytest.mark.parametrize("line", [r'path: "C:\Users\me"', r'path: "D:\sets"', r'train: "images\train"'])
def test_backslashes_in_yaml_are_blamed(refused, photos, line):
    label_each(photos, ".txt", LINE)
    put(photos / "data.yaml", f"names: [tile]\n{line}")
    assert "data.yaml:2: has backslashes" in refused(NEW)
