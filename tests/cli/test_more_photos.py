"""`new` with an earlier project, with backgrounds, and with tiles."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from test_new import cache, photo, put  # noqa: F401

FIRST = "new photos -out first -from net.cfg"
SECOND = "new photos -out second -from first -seed 5"


def add(work, scenes, folder="photos"):
    """A box's width tells which scene it is, whatever becomes of the photo's name."""
    for scene in scenes:
        photo(work / f"{folder}/p{scene}.png", scene)
        put(work / f"{folder}/p{scene}.txt", f"{scene % 2} .5 .5 {0.1 + scene / 1000} .25\n")
    put(work / "photos/classes.txt", "red\nblue\n")


def sides(project):
    """By scene."""
    labels = [(file.parent.name, file.read_text().split()) for file in project.glob("labels/*/*.txt")]
    return {round(1000 * (float(words[3]) - 0.1)): side for side, words in labels if words}


def contents(folder):
    return {
        path: path.readlink() if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if not path.is_dir()
    }


def rename(work, scenes, suffix=".png"):
    """Each gets the name of the next."""
    (work / "photos").rename(work / "old")
    put(work / "photos/classes.txt", "red\nblue\n")
    for scene, other in zip(scenes, np.roll(scenes, 1), strict=True):
        shutil.copy(work / f"old/p{scene}.txt", work / f"photos/p{other}.txt")
        with Image.open(work / f"old/p{scene}.png") as image:
            image.save(work / f"photos/p{other}{suffix}")
    shutil.rmtree(work / "old")


@pytest.fixture
def first(run, work):
    add(work, range(30))
    run(FIRST)
    return sides(work / "first")


@pytest.mark.parametrize("change", ["none", "renamed", "saved anew", "edited"])
def test_photos_keep_their_sides(run, work, first, change):
    before = contents(work / "first")
    if change == "edited":
        for scene in range(30):
            photo(work / f"photos/p{scene}.png", 500 + scene)
    elif change != "none":
        rename(work, range(30), ".png" if change == "renamed" else ".jpg")
    add(work, range(30, 60))
    assert "as in first for 30 photos; for 30 new ones" in run(SECOND).stdout
    second = sides(work / "second")
    assert first.items() <= second.items()
    assert list(second.values()).count("valid") == 12
    assert contents(work / "first") == before


def test_removed_photos_are_remembered_in_a_moved_folder(run, work, first):
    shutil.rmtree(work / "photos")
    add(work, range(20, 40))
    run(SECOND)
    shutil.rmtree(work / "first")
    add(work, range(40))
    (work / "photos").rename(work / "moved")
    run("new moved -out third -from second")
    assert sides(work / "third") == first | sides(work / "second")


def test_a_near_duplicate_joins_its_original(run, work, first):
    for scene in range(30):
        photo(work / f"photos/z{scene}.png", scene, noise=1)
        put(work / f"photos/z{scene}.txt", f"{scene % 2} .5 .5 {0.2 + scene / 1000} .25\n")
    run(SECOND)
    assert sides(work / "second") == first | {scene + 100: side for scene, side in first.items()}


def test_the_project_overrules_the_folder_and_its_lists_overrule_its_record(run, work, first):
    train, valid = [(work / f"first/{side}.txt").read_text().splitlines(keepends=True) for side in ("train", "valid")]
    put(work / "first/train.txt", "".join(train + valid[:1]))
    put(work / "first/valid.txt", "".join(valid[1:]))
    first[int(Path(valid[0]).stem[1:])] = "train"
    shutil.rmtree(work / "photos")
    add(work, [*range(20), 40], "photos/train")
    add(work, [*range(20, 30), 41], "photos/val")
    assert "as in the earlier project" in run(SECOND).stderr
    assert sides(work / "second") == first | {40: "train", 41: "valid"}


def test_a_project_without_a_record(run, refused, work, first):
    put(work / "first/photos.jsonl", '{"version":2}')
    assert "later release" in refused(SECOND)
    put(work / "first/photos.jsonl", '{"version":1}\n{"source":')
    assert "photos.jsonl:2: is damaged" in refused(SECOND)
    (work / "first/photos.jsonl").unlink()
    add(work, range(30, 40))
    run(SECOND)
    assert first.items() <= sides(work / "second").items()

    # Now its links lead nowhere, and one photo that it trained on has another name.
    (work / "photos").rename(work / "moved")
    scene = next(scene for scene, side in first.items() if side == "train")
    for suffix in (".png", ".txt"):
        (work / f"moved/p{scene}{suffix}").rename(work / f"moved/other{suffix}")
    assert "all the new photos go to train" in run("new moved -out third -from first").stderr
    assert sides(work / "third") == first | dict.fromkeys(range(30, 40), "train")


@pytest.mark.usefixtures("first")
def test_the_model_goes_on_with_its_anchors_and_classes(run, work):
    def anchors(project):
        return [line for line in (work / project / "model.cfg").read_text().splitlines() if line.startswith("anchors")]

    def scores(project):
        found = json.loads(run("test", project, "two.png -thresh 0.5 -out -").stdout)["objects"]
        return {each["name"]: each["confidence"] for each in found}

    run("train first -steps 1")
    add(work, range(300, 330))
    put(work / "photos/p300.txt", "2 .5 .5 .5 .5\n")
    put(work / "photos/classes.txt", "red\nblue\ngreen\n")
    run(SECOND, "-classes green,blue,red")
    assert anchors("second") == anchors("first")
    run("train second -steps 1")
    assert set(scores("first")) == {"red", "blue"}
    assert scores("second") == pytest.approx(scores("first"), abs=0.02)


def test_backgrounds(run, refused, work):
    def empty(project):
        files = (work / project).glob("labels/*/*.txt")
        return sorted((file.parent.name, file.name) for file in files if not file.read_text())

    add(work, range(20))
    for scene in range(100, 110):
        photo(work / f"walls/deep/w{scene}.png", scene)
    shutil.copy(work / "photos/p0.png", work / "walls")
    assert "folder of backgrounds" in refused("new photos -out walls/x -from net.cfg -backgrounds walls")
    assert "p0.png: is also a photo with labels" in run(FIRST, "-backgrounds walls").stderr
    assert [side for side, _ in empty("first")] == ["train"] * 8 + ["valid"] * 2
    run(SECOND)
    assert empty("second") == empty("first")
    shutil.rmtree(work / "walls")
    assert "is gone" in run("new photos -out third -from second").stderr


def test_tiles(run, work):
    random = np.random.default_rng(0)
    for scene in range(10):
        pixels = np.zeros((200, 300, 3), np.uint8)
        pixels[..., 1] = random.integers(0, 200, (4, 6)).repeat(50, 0).repeat(50, 1)
        x, y = random.integers(0, 280), random.integers(0, 180)
        pixels[y : y + 12, x : x + 20] = (255, 0, 0)
        put(work / f"photos/p{scene}.txt", f"0 {(x + 10) / 300} {(y + 6) / 200} {20 / 300} {12 / 200}\n")
        Image.fromarray(pixels).save(work / f"photos/p{scene}.png")
    assert "of 100x100" in run(FIRST, "-tile_size 100").stdout
    assert "tile_size=100" in (work / "first/model.cfg").read_text()

    train, valid = [list(map(Path, (work / f"first/{side}.txt").read_text().split())) for side in ("train", "valid")]
    assert [path.parent.name for path in valid] == ["valid"] * 2
    assert {path.stem.split("_")[0] for path in train} == {f"p{n}" for n in range(10)} - {path.stem for path in valid}
    labelled = 0
    for path in train:
        with Image.open(work / "first" / path) as tile:
            assert tile.size == (100, 100)
            rows, columns = np.nonzero(np.asarray(tile)[..., 0] > 128)
        words = (work / f"first/labels/tiles/{path.stem}.txt").read_text().split()
        assert bool(words) == (rows.size > 0)
        if words:
            x, y, width, height = 100 * np.array(words[1:], float)
            edges = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
            assert [x - width / 2, y - height / 2, x + width / 2, y + height / 2] == pytest.approx(edges, abs=0.01)
            labelled += 1
    assert 8 <= labelled < len(train)

    run("train first -steps 1 -map")
    assert (
        run("map first -json").stdout
        == run("map first -tile_size 100 -json").stdout
        != run("map first -tile_size 0 -json").stdout
    )
    assert "for 10 photos" in run(SECOND).stdout
    assert (work / "second/train.txt").read_text() == (work / "first/train.txt").read_text()
    run("new photos -out third -from first -tile_size 0")
    assert "tile_size" not in (work / "third/model.cfg").read_text()
    assert "of 32x32" in run("new photos -out fourth -from net.cfg -tile").stdout
