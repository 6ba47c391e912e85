"""The networks of cfg/families, from labelled pictures to a trained detector."""

import json
import re
import subprocess

import numpy as np
import pytest

FAMILIES = "yolov3 yolov4 yolov5 yolov6 yolov7 yolov8 mobile cpunet squeezed-edge".split()


@pytest.fixture(scope="module")
def shapes(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes") / "shapes"
    command = [detector.with_name("scenes"), "shapes", folder, "-count", "800", "-size", "64", "-smallest", "0.3"]
    subprocess.run(command, check=True, capture_output=True)
    return folder


@pytest.fixture
def project(run, root, work, shapes):
    """Writes the folder p for a family, and returns its cfg."""

    def write(family):
        run("new", shapes, "-from", root / f"cfg/families/{family}.cfg", "-size 64 -out p")
        return work / "p/model.cfg"

    return write


def weights_in(file):
    return np.fromfile(file, np.float32, offset=20)


def test_a_small_one_learns_shapes_and_keeps_them_in_int8(run, project):
    assert "learning_rate=0.01\n" in project("cpunet").read_text()  # its own
    run("train p/model.data p/model.cfg -steps 800")
    run("quantize p/model.data p/model.cfg p/backup/model_final.weights -out model.int8")
    for weights in ["p/backup/model_final.weights", "model.int8"]:
        report = run("map p/model.data p/model.cfg", weights).stdout
        assert float(re.search(r"mAP@0.50\) = ([\d.]+)", report)[1]) > 0.8, weights


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_yolov6_does_not_stall_at_its_own_rate(run, root, work, shared, seed):
    """From random filters alone, these seeds reach 0.04 and 0.32."""
    run("new", shared / "data/bccd", "-from", root / "cfg/families/yolov6.cfg", "-size 96 -out p")
    assert "learning_rate=0.01\n" in (work / "p/model.cfg").read_text()
    run(f"train p -steps 100 -seed {seed}")
    assert json.loads(run("map p -json").stdout)["map"] > 0.42


@pytest.mark.parametrize("family", FAMILIES)
def test_gradients_are_finite_and_reach_the_first_layer(run, work, project, family):
    cfg = project(family)
    cfg.write_text(cfg.read_text().replace("batch=16", "batch=2"))
    run("train p/model.data p/model.cfg -steps 2")
    weights = weights_in(work / "p/backup/model_final.weights")
    assert np.isfinite(weights).all()
    assert weights[:8].any()  # biases, which start at 0


@pytest.mark.parametrize("classes", [5, 80])  # with 80, the class branch is wider too
def test_other_classes_are_one_key_and_keep_the_rest(run, refused, detector, work, project, classes):
    cfg = project("cpunet")
    cfg.write_text(re.sub(r"learning_rate=.*", "learning_rate=0\nlearning_rate_min=0", cfg.read_text()))
    (work / "other.cfg").write_text(cfg.read_text().replace("classes=3", f"classes={classes}"))
    subprocess.run([detector.with_name("seed_weights"), "other.cfg", "other.weights"], cwd=work, check=True)
    assert f"is for {classes} classes, not 3" in refused("test p/model.cfg other.weights two.png")

    assert "class scores are reset (layer 13)" in run("train p/model.data p/model.cfg other.weights -steps 1").stderr
    run("partial other.cfg other.weights body.weights 13")
    box_branch = len(weights_in(work / "body.weights")) + np.arange(2 * 64)  # its first biases and scales
    trained, other = weights_in(work / "p/backup/model_final.weights"), weights_in(work / "other.weights")
    np.testing.assert_array_equal(trained[box_branch], other[box_branch])
    assert trained[-3 * 32 - 1] == pytest.approx(np.log(0.01 / 0.99))  # the last class bias
