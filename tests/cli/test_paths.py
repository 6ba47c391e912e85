"""A path in a .data file or a list means one file, or is refused. `work` is project A, and holds project B."""

import shutil

import pytest

MODEL = "net.cfg net.weights"


@pytest.fixture
def other(labelled):
    """Writes B/obj.data, whose paths all start with ./ unless they are given."""
    cfg = labelled / "net.cfg"
    cfg.write_text(cfg.read_text().replace("[net]", "[net]\nbatch=16"))  # or training warns
    folder = labelled / "B"
    shutil.copytree(labelled / "set", folder / "set")
    (folder / "list.txt").write_text("./set/1.png\n./set/2.png\n")
    shutil.copyfile(labelled / "net.names", folder / "net.names")

    def write(**keys):
        keys = {"classes": 2, "names": "./net.names", "train": "./list.txt", "valid": "./list.txt"} | keys
        (folder / "obj.data").write_text("".join(f"{key}={value}\n" for key, value in keys.items()))
        return "B/obj.data"

    return write


def assert_names_both(message, work, path):
    assert f"could mean {work.resolve() / path} or {work.resolve() / 'B' / path};" in message


@pytest.mark.parametrize(
    ("command", "key", "path"),
    [
        ("map", "valid", "list.txt"),
        ("map", "difficult", "list.txt"),
        ("map", "names", "net.names"),
        ("map -names net.names", "names", "net.names"),
        ("recall", "valid", "list.txt"),
        ("train -steps 1 -clear", "train", "list.txt"),
        ("quantize -out q.int8", "train", "list.txt"),
        ("valid", "results", "set"),
    ],
)
def test_a_key_with_two_meanings_is_refused(refused, work, other, command, key, path):
    assert_names_both(refused(command, other(**{key: path}), MODEL), work, path)


def test_a_path_that_starts_with_a_dot_counts_from_its_file(run, other):
    assert "unique_truth_count = 3 " in run("map", other(), MODEL).stdout
    run("valid", other(results="./set"), MODEL)


def test_a_path_with_one_meaning_is_found_from_either_folder(run, work, other):
    (work / "B/list.txt").rename(work / "B/own.txt")
    assert "unique_truth_count = 3 " in run("map", other(valid="own.txt"), MODEL).stdout
    assert "unique_truth_count = 4 " in run("map", other(valid="list.txt"), MODEL).stdout
    (work / "B/net.names").unlink()
    (work / "B/net.names").symlink_to(work / "net.names")
    run("map", other(valid="own.txt", names="net.names"), MODEL)


@pytest.mark.parametrize("linked", [False, True])
def test_an_image_with_two_meanings_is_refused(refused, work, other, linked):
    if linked:  # one photo, which has a label file in each project
        (work / "B/set/2.png").unlink()
        (work / "B/set/2.png").symlink_to(work / "set/2.png")
    (work / "B/list.txt").write_text("./set/1.png\n\nset/2.png\n")
    message = refused("map", other(), MODEL)
    assert "B/list.txt:3: " in message
    assert_names_both(message, work, "set/2.png")


def test_another_projects_photo_never_stands_in_for_a_broken_link(run, work, other):
    (work / "B/set/2.png").unlink()
    (work / "B/set/2.png").symlink_to("gone.png")
    assert "B/set/2.png" in run("map", other(), MODEL, status=1).stderr


@pytest.mark.parametrize("existing", [[], ["backup"], ["backup", "B/backup"]])
def test_training_never_writes_to_the_backup_of_another_project(run, refused, work, other, existing):
    for folder in existing:
        (work / folder).mkdir()
    anywhere = work / "B/list.txt"
    assert_names_both(refused("train -steps 1", other(train=anywhere, backup="backup"), "net.cfg"), work, "backup")
    # The second is as `new` writes it.
    for keys in ({"train": anywhere, "backup": "./backup"}, {"backup": "backup"}):
        run("train -steps 1 -threads 1", other(**keys), "net.cfg")
        (work / "B/backup/net_final.weights").unlink()
    assert not list(work.glob("backup/*"))


def test_darknets_layout_keeps_its_backup(run, work, other):
    (work / "set.data").unlink()
    for backup in ("backup/", "./backup/"):
        run("train -steps 1 -threads 1", other(train="B/list.txt", backup=backup), "net.cfg")
        (work / "backup/net_final.weights").unlink()
