"""`pull` and the names of pulled models. Every download here comes from a folder that the test makes."""

import shutil

import pytest

NAME = "yolo-fastest-1.1"


@pytest.fixture(autouse=True)
def cache(work, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(work / "cache"))
    return work / "cache/dusknet/models"


@pytest.fixture
def pulled(work, cache):
    """The tiny detector, in the cache under a published name."""
    cache.mkdir(parents=True)
    for suffix in (".cfg", ".weights", ".names"):
        shutil.copyfile(work / f"net{suffix}", cache / f"{NAME}{suffix}")


def pulled_column(run):
    rows = [line.split() for line in run("pull").stdout.splitlines() if "yolo-fastest" in line]
    return {row[0]: row[3] for row in rows}


@pytest.mark.parametrize("name", [NAME, f"{NAME}-xl"])
def test_a_model_is_pulled_listed_and_run(run, mirror, cache, name):
    run("pull", name, "-mirror", mirror.as_uri())
    assert {file.name for file in cache.iterdir()} == {f"{name}.{kind}" for kind in ("cfg", "names", "weights")}
    assert pulled_column(run) == {NAME: "no", f"{NAME}-xl": "no", name: "yes"}
    run("check", name)


def test_only_damaged_files_are_fetched_again(run, mirror, cache):
    run("pull", NAME, "-mirror", mirror.as_uri())
    (mirror / f"{NAME}.weights").unlink()
    assert "already" in run("pull", NAME, "-mirror", mirror.as_uri()).stderr
    (cache / f"{NAME}.cfg").write_text("[net]")
    run("pull", NAME, "-mirror", mirror.as_uri())
    assert (cache / f"{NAME}.cfg").read_bytes() == (mirror / f"{NAME}.cfg").read_bytes()


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data * 2, lambda data: b"x" + data[1:]])
def test_nothing_is_kept_if_one_file_differs(refused, mirror, damage):
    weights = mirror / f"{NAME}.weights"
    weights.write_bytes(damage(weights.read_bytes()))
    assert f"{NAME}.weights: is not the published file" in refused("pull", NAME, "-mirror", mirror.as_uri())


def test_failures_name_their_cause(refused, work, monkeypatch):
    empty = (work / "nowhere").as_uri()
    assert "cannot be downloaded" in refused("pull", NAME, "-mirror", empty)
    assert f"did you mean '{NAME}'" in refused("pull yolo-fastest-1.0 -mirror", empty)
    assert "is not a URL" in refused("pull", NAME, "-mirror ./folder")
    assert f"detector pull {NAME}" in refused("test", NAME, "two.png")
    monkeypatch.setenv("PATH", str(work))
    assert "cannot start curl" in refused("pull", NAME, "-mirror", empty)


@pytest.mark.usefixtures("pulled")
@pytest.mark.parametrize("model", [NAME, f"{NAME} {NAME}", f"net.cfg {NAME}", f"{NAME} net.weights"])
def test_a_name_serves_as_cfg_and_as_weights(run, model):
    assert "red: 88%" in run("test", model, "two.png").stdout


@pytest.mark.usefixtures("pulled")
def test_profile_takes_a_name_and_a_file_of_that_name_wins(run, work, cache):
    command = f"profile {NAME} -runs 1 -warmup 0 -size 32,64"
    assert str(cache) in run(command).stdout
    shutil.copyfile(work / "colour.cfg", work / NAME)
    assert str(cache) not in run(command).stdout


def test_a_model_may_be_one_onnx_file(run, refused, work, cache):
    (work / "mirror").mkdir()
    run("export net.cfg net.weights -out mirror/yolox_nano.onnx")
    assert "yolox_nano.onnx: is not the published file" in refused(
        "pull yolox-nano -mirror", (work / "mirror").as_uri()
    )
    shutil.copyfile(work / "mirror/yolox_nano.onnx", cache / "yolox-nano.onnx")
    assert [line.split()[0] for line in run("pull").stdout.splitlines() if " yes " in line] == ["yolox-nano"]
    assert "red: 88%" in run("test yolox-nano two.png").stdout
    run("profile yolox-nano -raw -runs 1")
    assert "no weights for another cfg" in refused("test net.cfg yolox-nano two.png")
