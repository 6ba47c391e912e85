"""The commands that take labelled images: map, recall, valid, calc_anchors and check."""

import json
import re
import resource
import subprocess

import pytest

pytestmark = pytest.mark.usefixtures("labelled")

MODEL = "set.data net.cfg net.weights"


def set_keys(work, text):
    """Puts these lines first, in place of those that set the same keys."""
    keys = {line.partition("=")[0] for line in text.splitlines()}
    old = (work / "set.data").read_text().splitlines(keepends=True)
    (work / "set.data").write_text(text + "".join(line for line in old if line.partition("=")[0] not in keys))


def test_map_prints_darknets_report(run):
    done = run("detector map", MODEL)
    assert done.stdout == (
        "\n calculation mAP (mean average precision)...\n"
        "\n detections_count = 8, unique_truth_count = 4  \n"
        "class_id = 0, name = red, ap = 100.00%   \t (TP = 2, FP = 0) \n"
        "class_id = 1, name = blue, ap = 50.00%   \t (TP = 1, FP = 1) \n"
        "\n for conf_thresh = 0.25, precision = 0.75, recall = 0.75, F1-score = 0.75 \n"
        " for conf_thresh = 0.25, TP = 3, FP = 1, FN = 1, average IoU = 75.00 % \n"
        "\n IoU threshold = 50 %, used Area-Under-Curve for each unique Recall \n"
        " mean average precision (mAP@0.50) = 0.750000, or 75.00 % \n"
        f"\nCOCO AP[.50:.95] = {(1 + 51 / 101) / 2:f}\n"
    )
    assert "Total Detection Time: " in done.stderr


def test_map_flags(run):
    text = run("map", MODEL, "-points 11 -iou_thresh 0.75 -thresh 0.8").stdout
    assert "IoU threshold = 75 %, used 11 Recall-points" in text
    assert f"(mAP@0.75) = {(1 + 6 / 11) / 2:f}" in text
    assert "conf_thresh = 0.80, TP = 3, FP = 0, FN = 1" in text


def test_map_names_the_classes_without_labels(run, work):
    (work / "list.txt").write_text("set/1.png\n")
    text = run("map", MODEL).stdout
    assert re.findall(r"mAP@0.50.*", text) == ["mAP@0.50) = 0.500000, or 50.00 % "]
    assert "counted as 0 in Darknet's mean: blue\nMean AP over the 1 class with labels = 1.000000\n" in text


def test_map_leaves_out_boxes_on_difficult_objects(run, work):
    (work / "hard.txt").write_text("".join(f"set/hard_{name}.png\n" for name in "1234"))
    (work / "set/hard_4.txt").write_text("1 .25 .75 .25 .25\n")
    set_keys(work, "difficult=hard.txt\n")
    assert "TP = 3, FP = 0" in run("map", MODEL).stdout


def test_map_goes_on_past_an_unreadable_image(run, work):
    (work / "set/3.png").write_text("broken")
    done = run("map", MODEL, status=1)
    assert "error: set/3.png" in done.stderr
    assert "unique_truth_count = 3" in done.stdout


def test_recall(run):
    done = run("recall", MODEL)
    assert "    3     3     4\tRPs/Img: 1.00\tIOU: 75.00%\tRecall:75.00%\n" in done.stderr
    assert done.stdout.startswith("Found 3 of 4 labels (75.00%)")


@pytest.mark.parametrize(
    ("line", "stale"),
    [
        (f"map {MODEL}", "train backup results"),
        (f"valid {MODEL}", "train backup difficult"),
        (f"recall {MODEL}", "train names"),
        ("calc_anchors set.data -width 64 -height 64 -num_of_clusters 1", "valid names"),
    ],
)
def test_stale_paths_that_are_not_needed_do_no_harm(run, work, line, stale):
    set_keys(work, "".join(f"{key}=/gone/{key}\n" for key in stale.split()))
    assert "gone" not in run(line).stderr


@pytest.mark.parametrize(
    ("line", "keys", "message"),
    [
        (f"map {MODEL}", "valid=gone.txt\n", "set.data:1: valid=gone.txt does not exist"),
        (f"map {MODEL} -points 1", "", "-points cannot be 1"),
        ("map set.data colour.cfg colour.weights", "", "has no head"),
        *[
            (f"valid {MODEL}", f"eval={name}\n", f"eval={name} is not supported")
            for name in ["imagenet", "bdd", "kitti"]
        ],
        (f"valid {MODEL}", "results=two.png\n", "cannot be written"),
        ("calc_anchors set.data -width 64", "", "-height N is missing"),
        ("calc_anchors set.data -width 64 -height 64 -num_of_clusters 3", "", "3"),
    ],
)
def test_refusals(refused, work, line, keys, message):
    set_keys(work, keys)
    assert message in refused(line)


def test_a_data_set_that_has_moved(run, refused, work):
    run("valid", MODEL)
    results = (work / "results/comp4_det_test_red.txt").read_text()
    (work / "set").rename(work / "moved")
    assert "list.txt: lists images that are not there, starting with set/1.png" in refused("map", MODEL)
    assert "set.data:4: no image of this list could be read" in run("valid", MODEL, status=1).stderr
    assert (work / "results/comp4_det_test_red.txt").read_text() == results


def test_valid_writes_voc_files(run, work):
    (work / "net.names").write_text("red/orange\nblue\n")
    run("valid", MODEL)
    assert sorted(path.name for path in (work / "results").iterdir()) == [
        "comp4_det_test_blue.txt",
        "comp4_det_test_red_orange.txt",
    ]
    first = (work / "results/comp4_det_test_red_orange.txt").read_text().splitlines()[0]
    assert first == "1 0.880797 26.000000 13.500000 76.000000 38.500000"


@pytest.mark.parametrize(
    ("images", "voc_ids", "coco_ids"),
    [
        (["COCO_val2014_000042.png", "000007.png"], ["COCO_val2014_000042", "000007"], [42, 7]),
        (["cam.1.png", "cam.2.png"], ["cam.1", "cam.2"], [1, 2]),
        (["a/5.png", "b c/5.png"], ["a/5.png", "b_c/5.png"], [1, 2]),
    ],
)
def test_valid_gives_each_image_an_id_of_its_own(run, work, paint, images, voc_ids, coco_ids):
    for image in images:
        paint(image, "r...")
    (work / "list.txt").write_text("\n".join(images))
    run("valid", MODEL, "-out my_")
    assert [line.split()[0] for line in (work / "results/my_red.txt").read_text().splitlines()] == voc_ids

    set_keys(work, "eval=coco\nresults=out/coco\n")
    run("valid", MODEL)
    records = [each for each in json.loads((work / "out/coco/coco_results.json").read_text()) if each["score"] > 0.5]
    assert [each["image_id"] for each in records] == coco_ids
    assert [each.get("file_name") for each in records] == (images if coco_ids == [1, 2] else [None, None])
    assert (records[0]["category_id"], records[0]["bbox"]) == (1, [25, 12.5, 50, 25])


def test_valid_writes_more_classes_than_the_soft_limit_of_open_files(run, work, detector):
    """Each class has more lines than wait in memory."""
    (work / "many.cfg").write_text(
        "[net]\nwidth=32\nheight=32\nchannels=3\n[convolutional]\nfilters=45\n[yolo]\nclasses=40\nanchors=1,1\n"
    )
    subprocess.run([detector.with_name("seed_weights"), "many.cfg", "many.weights"], cwd=work, check=True)
    (work / "many.data").write_text("classes=40\nvalid=list.txt\n")
    few = (32, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    run("valid many.data many.cfg many.weights", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, few))
    assert [path.stat().st_size > 1 << 16 for path in (work / "results").iterdir()] == [True] * 40


def test_calc_anchors(run, work):
    (work / "set/3.txt").write_text("1 .25 .25 .5 .5\n")
    text = run("detector calc_anchors set.data -num_of_clusters 2 -width 416 -height 208").stdout
    assert " avg IoU = 100.00 % \n" in text
    assert "\nanchors = 104, 52, 208,104\n" in text
    assert (work / "anchors.txt").read_text() == "104, 52, 208,104"
    assert (work / "counters_per_class.txt").read_text() == "counters_per_class = 2, 2"


def test_calc_anchors_in_cells_without_a_class_count(run, work):
    (work / "set.data").write_text("train=list.txt\n")
    text = run("calc_anchors set.data -num_of_clusters 1 -width 16 -height 16").stdout
    assert "counters_per_class = 2, 2\n" in text
    assert "anchors = 5.0000,3.5000\n" in text


def test_check_passes_a_sound_project(run):
    done = run("check", MODEL)
    assert "a detector with 3 layers and 2 classes, at 32x32" in done.stdout
    assert re.search(r"valid +4 images with 4 labels\n +found +0 errors, 2 warnings\n", done.stdout)
    assert "batch=1" in done.stderr
    assert "valid shares 4 images with train" in done.stderr
    assert "0 errors, 0 warnings" in run("check colour.cfg").stdout


def test_check_reports_every_problem_once(run, work):
    (work / "net.weights").write_bytes((work / "net.weights").read_bytes()[:-4])
    (work / "net.names").write_text("red\n")
    (work / "set/1.txt").write_text("2 .5 .5 .1 .1\n0 .5 .5\n")
    (work / "set/2.png").write_text("broken")
    set_keys(work, "classes=3\n")
    done = run("check", MODEL, status=1)
    places = re.findall(r"^error: (\S+): ", done.stderr, re.MULTILINE)
    assert places == ["net.weights", "set.data:1", "net.names", "set/1.txt:1", "set/1.txt:2", "set/2.png"]
    assert "6 errors" in done.stdout


def test_check_reads_the_data_set_of_a_broken_cfg(run, work):
    (work / "net.cfg").write_text((work / "net.cfg").read_text().replace("linear", "lineer"))
    (work / "set/1.txt").write_text("2 .5 .5 .1 .1\n")
    places = re.findall(r"^error: (\S+): ", run("check", MODEL, status=1).stderr, re.MULTILINE)
    assert places == ["net.cfg:14", "set/1.txt:1"]
