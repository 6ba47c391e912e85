"""The split that `new` keeps or makes."""

import json

import pytest
from test_label_formats import LINE, NEW
from test_new import cache, photo, put, result  # noqa: F401


def lay_out(work, names, scene=lambda n: n):
    for n, name in enumerate(names):
        photo(work / f"photos/{name}.png", scene(n), n)
        put(work / f"photos/{name}.txt", LINE)


def names_in(work, subset):
    found = result(work / "made").items()
    return {str(image.relative_to(work / "photos").with_suffix("")) for image, (side, _) in found if side == subset}


@pytest.mark.parametrize(
    ("file", "base"),
    [
        ("data.yaml", "set"),
        ("data.yaml", "/content/datasets/set"),
        ("data.yaml", r"C:\me\set"),
        ("cfg/a.yaml", "../set"),
    ],
)
def test_a_yaml_with_a_path_and_no_names_gives_the_split(run, work, file, base):
    lay_out(work, ["set/mon/a", "set/mon/b", "set/tue/c", "set/tue/d", "train/e"])
    put(work / "photos" / file, f"path: {base}\ntrain: mon\nval: tue\nnc: 2\n")
    assert f"the folder's own, from {file}" in run(NEW).stdout
    assert names_in(work, "train") == {"set/mon/a", "set/mon/b"}
    assert names_in(work, "valid") == {"set/tue/c", "set/tue/d"}
    assert (work / "made/model.names").read_text() == "class0\nclass1\n"


def test_nc_must_be_the_number_of_names(refused, work):
    lay_out(work, "ab")
    put(work / "photos/data.yaml", "names: [a]\nnc: 2")
    assert "data.yaml:2: nc is '2', but there is 1 name" in refused(NEW)


@pytest.mark.parametrize(
    ("first", "second", "is_split"),
    [
        ("train_station", "test_drive", False),
        ("training ground", "val gardena", False),
        ("pets_train", "pets_val", True),
        ("train", "val_night", True),
        ("obj_Train_data", "obj_Validation_data", True),
        ("train_station/train", "train_station/val", True),
    ],
)
def test_which_folders_are_a_split(run, work, first, second, is_split):
    lay_out(work, [f"{folder}/{n}" for folder in (first, second) for n in range(5)])
    assert ("the folder's own" in run(NEW).stdout) == is_split
    assert len(names_in(work, "valid")) == (5 if is_split else 2)


@pytest.mark.parametrize(
    "pattern",
    ["clip{}_frame{:03}", "walk{}_mp4-{}_jpg.rf.a1", "videos/{}/{:04}", "GOPR00{}_{:06}", "frame{1}_clip{0}"],
)
@pytest.mark.parametrize("fixed_camera", [False, True])
def test_the_frames_of_a_clip_stay_together(run, work, pattern, fixed_camera):
    clips = [{pattern.format(clip, frame) for frame in range(3)} for clip in range(5)]
    lay_out(
        work, ["other/still", *(name for clip in clips for name in sorted(clip))], lambda n: 0 if fixed_camera else n
    )
    run(NEW)
    valid = names_in(work, "valid") - {"other/still"}
    assert valid in clips


def test_a_single_clip_is_cut_and_the_summary_says_so(run, work):
    lay_out(work, [f"frame_{n:03}" for n in range(20)])
    done = run(NEW)
    assert "similar images on both sides" in done.stdout
    assert "flatter" in done.stderr
    assert len({int(name[-3:]) // 2 for name in names_in(work, "valid")}) == 2


def test_photos_numbered_by_class_are_no_clips(run, work):
    for n in range(15):
        photo(work / f"photos/class{n // 5}_{n}.png", n)
        put(work / f"photos/class{n // 5}_{n}.txt", f"{n // 5} .5 .5 .5 .5")
    assert "keeping near-duplicates together" in run(NEW).stdout
    assert sorted(name[:6] for name in names_in(work, "valid")) == ["class0", "class1", "class2"]


def test_there_is_a_split_even_if_each_image_has_a_class_of_its_own(run, work):
    for n in range(3):
        photo(work / f"photos/{n}.png", n)
        shapes = [{"label": label, "points": [[n, 0], [20, 20]]} for label in ("tile", f"rare{n}")]
        put(work / f"photos/{n}.json", json.dumps({"shapes": shapes}))
    assert "train has no boxes of rare" in run(NEW).stderr
    assert len(names_in(work, "valid")) == 1
