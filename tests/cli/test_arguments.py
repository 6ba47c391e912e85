"""Commands, flags and help, and Darknet's spellings of them."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

TEST = "test net.cfg net.weights two.png"
COMMANDS = [
    *["test", "demo", "profile", "dump", "check"],
    *["new", "pull", "train"],
    *["map", "valid", "recall", "calc_anchors", "partial", "quantize", "import", "export"],
    *["sweep", "pareto"],
]
SPELLINGS = ["detector test", "detect", "yolo test", "classifier predict", "classify"]


def objects(done):
    return done.stdout.split("seconds.\n")[1].splitlines()


def test_help_lists_every_command(run):
    text = run("--help").stdout
    assert re.findall(r"^  (\w+)  ", text, re.MULTILINE) == COMMANDS
    assert run("help").stdout == run("-h").stdout == run(status=1).stderr == text


def test_version(run):
    assert re.fullmatch(r"Dusknet \d+\.\d+\.\d+\n", run("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS + SPELLINGS)
def test_each_help_has_an_example_that_parses(run, work, monkeypatch, command):
    text = run(command, "--help").stdout
    assert text == run("help", command).stdout
    example = shlex.split(text.split("Example:\n")[1])
    assert " ".join(example).startswith(f"detector {command} ")
    monkeypatch.setenv("XDG_CACHE_HOME", str(work))
    offline = ["-mirror", (work / "absent").as_uri()] if command == "pull" else []
    error = run(*example[1:], *offline, status=1).stderr
    assert re.match(r"error: \S+: (no such file|cannot be read as a folder|cannot be downloaded)", error)


@pytest.mark.parametrize(
    "line",
    [
        f"{TEST} -thresh 0.1",
        f"{TEST} --thresh 0.1",
        f"{TEST} --thresh=0.1",
        f"{TEST} -thresh 1e-1 -thresh 0.9",
        f"-thresh .1 {TEST}",
        "detector -thresh 0.1 test net.cfg -dont_show net.weights -i -1 two.png",
        "test -thresh 0.1 net.weights net.cfg -- two.png",
        "test -thresh 0.1 net.weights net.names net.cfg two.png",
    ],
)
def test_flags_stand_anywhere(run, line):
    assert objects(run(line)) == ["blue: 88%", "red: 12%", "red: 88%", "blue: 12%"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tset", "unknown command 'tset'; did you mean 'test'?"),
        ("detector calc_anchor", "did you mean 'calc_anchors'?"),
        ("yolo tset", "unknown command 'yolo tset'; did you mean 'yolo test'?"),
        ("nightmare", "unknown command 'nightmare'; use one of: test, demo, profile"),
        (f"{TEST} -tresh 0.5", "test has no flag '-tresh'; did you mean '-thresh'?"),
        (f"-tresh 0.5 {TEST}", "'-tresh'; did you mean '-thresh'?"),
        (f"{TEST} --dont-show", "did you mean '-dont_show'?"),
        (f"{TEST} -unfused", "test has no flag '-unfused'; --help lists"),
        ("--verison", "did you mean '-version'?"),
        (f"{TEST} -thresh", "-thresh needs a value"),
        (f"{TEST} -out -ext_output", "-out needs a value"),
        (f"{TEST} -ext_output=0", "-ext_output takes no value"),
        (f"{TEST} -thresh 25", "-thresh cannot be '25'; give a number from 0 to 1"),
        (f"{TEST} -thresh 0,5", "with a decimal point"),
        (f"{TEST} -nms nan", "-nms cannot be 'nan'"),
        (f"{TEST} -threads 0", "-threads cannot be '0'"),
        (f"{TEST} -size 32x", "-size cannot be '32x'"),
        (f"{TEST} -size 99999999999", "-size cannot be"),
        (f"{TEST} -backend tpu", "no backend 'tpu'"),
        (f"{TEST} -precision fp16", "'fp16' is not available"),
        (f"{TEST} -precision int16 -backend blas", "int16 is not available on the blas backend"),
        (f"{TEST} -precision int8", "a file from 'detector quantize'"),
        ("test", "MODEL is missing; usage: detector test "),
        ("test net.cfg two.png", "WEIGHTS is missing"),
        ("test net.weights two.png", "MODEL is missing"),
        ("map net.cfg net.weights", "DATA is missing"),
        ("dump net.cfg net.weights two.png", "-out DIR is missing"),
        ("dump net.cfg net.weights two.png two.png -out d", "'two.png' is one argument too many"),
    ],
)
def test_a_slip_gets_one_clear_message(refused, line, message):
    assert message in refused(line)


def test_an_exported_model_is_not_taken_for_weights(run, refused):
    run("export net.cfg net.weights -out net.onnx")
    assert "net.onnx: is an ONNX model" in refused("test net.cfg net.onnx two.png")


@pytest.mark.parametrize("last_words", [[b"0.5\r"], [b"0.5", b"-dont_show\r"], [b"0.5", b"\r"]])
def test_a_script_with_windows_line_endings(run, last_words):
    assert objects(run("test net.cfg", b"net\r.weights", "two.png -thresh", *last_words)) == ["blue: 88%", "red: 88%"]


def test_an_empty_argument_is_named_as_such(refused):
    assert "an argument is empty" in refused(TEST, b"")


@pytest.mark.parametrize(
    "command",
    [
        "classifier train",
        *[f"yolo {word}" for word in ["train", "valid", "recall", "demo", "demo_cam", "demo_vid"]],
    ],
)
def test_absent_commands_are_refused_by_name(refused, command):
    assert f"this version has no '{command}' command" in refused("detector", command, "a.data -seed 1 -map")


# Between them these are all of Darknet's flags. The tests of each command show what the first do.
TAKEN_BY_TEST = [
    "-thresh .5",
    "-ext_output",
    "-dont_show",
    "-out r.json",
    "-letter_box",
    "-save_labels",
    "-nogpu",
    "-t 1",
]
IGNORED_BY_TEST = [
    *["-hier .5", "-map", "-mAP_epochs 4", "-clear", "-points 11", "-iou_thresh .5", "-i 0", "-gpus 0,1"],
    *["-benchmark", "-benchmark_layers", "-show_imgs", "-chart c.png", "-num_of_clusters 5", "-width 9", "-height 9"],
    *["-show", "-c 0", "-s 0", "-avgframes 3", "-out_filename v.avi", "-prefix p", "-json_file_output j"],
    *["-dontdraw_bbox", "-time_limit_sec 1", "-mjpeg_port -1", "-json_port -1", "-http_post_host none"],
]


@pytest.mark.parametrize("flag", TAKEN_BY_TEST + IGNORED_BY_TEST)
def test_darknets_flags_work_or_give_a_notice(run, flag):
    done = run("test", flag, "net.cfg net.weights two.png")
    assert "red: 88%" in done.stdout
    assert (f"note: {flag.split()[0]} is ignored: " in done.stderr) == (flag in IGNORED_BY_TEST)


def test_no_flag_of_darknet_is_left_out(shared):
    table = (shared / "darknet/commands.md").read_text().split("## 2.")[0]
    flags = set(re.findall(r"`(-[a-zA-Z_]+)", table))
    assert flags == {flag.split()[0] for flag in TAKEN_BY_TEST + IGNORED_BY_TEST}


@pytest.mark.parametrize("spelling", ["detector test", "detect"])
def test_darknets_spellings_list_the_heads(run, spelling):
    lines = run(spelling, "net.cfg net.weights", input="two.png\n").stdout.splitlines()
    assert lines[0] == "Enter Image Path:  Detection layer: 2 - type = 28 "
    assert lines[1].startswith("two.png: Predicted in ")
    assert run(spelling, "v1.cfg v1.weights two.png").stdout.startswith("two.png: Predicted in ")


def test_detect_has_its_own_threshold_and_data(run, work):
    assert "threshold of 0.24;" in run("detect v1.cfg v1.weights two.png").stderr
    (work / "other.names").write_text("a\nb\n")
    assert objects(run("detect net.cfg net.weights two.png")) == ["blue: 88%", "red: 88%"]
    (work / "cfg").mkdir()
    (work / "cfg/coco.data").write_text("names=other.names\n")
    assert objects(run("detect net.cfg net.weights two.png")) == ["b: 88%", "a: 88%"]
    assert "note: cfg/coco.data is ignored" in run("detect v1.cfg v1.weights two.png").stderr


def test_yolo_test(run, paint):
    assert re.fullmatch(
        r"two.png: Predicted in \d\.\d{6} seconds.\ndog: 22%\n", run("yolo test v1.cfg v1.weights two.png").stdout
    )
    paint("order.png", ".mb.")
    assert objects(run("yolo test net.cfg net.weights order.png")) == ["red: 88%", "blue: 88%"]


def test_classifier_spellings(run, work, paint):
    paint("red.png", "rrrr")
    (work / "c.data").write_text("labels=colour.names\n")
    (work / "top.data").write_text("labels=colour.names\ntop=2\n")

    def classes(line):
        size, time, *rest = run(line, "colour.cfg colour.weights red.png").stdout.splitlines()
        assert size == "32 32"
        assert time.startswith("red.png: Predicted in ")
        return [re.fullmatch(r"(\w+): \d\.\d{6}", each)[1] for each in rest]

    assert classes("classifier predict c.data") == ["red"]
    assert classes("classifier predict top.data") == ["red", "green"]
    assert classes("classifier predict top.data -t 1") == ["red"]
    assert classes("classify") == ["red", "green", "blue"]


def test_a_locale_with_decimal_commas_changes_nothing(run, work):
    if not shutil.which("localedef") or subprocess.call(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", work / "de"]):
        pytest.skip("needs localedef and the source of a German locale")
    german = {**os.environ, "LOCPATH": str(work), "LC_ALL": "de"}
    assert subprocess.check_output(["locale", "decimal_point"], env=german) == b",\n"
    done = run(TEST, "-thresh 0.5", env=german)
    assert re.fullmatch(r"two.png: Predicted in \d+\.\d{6} milli-seconds.\nblue: 88%\nred: 88%\n", done.stdout)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export net.cfg net.weights -out net.tflite", "cannot end in .tflite"),
        ("export net.cfg net.weights -out net.INT8", "cannot end in .int8"),
        ("test net.cfg net.weights two.png -draw out.jpg", "pictures are drawn into a folder"),
        ("test net.cfg net.weights two.png -names two.yaml", "is not a plain list of names"),
        ("test net.weights two.png", "net.weights holds only weights"),
        ("test net.cfg net.weights two.png -conf 0.5", "did you mean '-thresh'?"),
        ("predict net.cfg net.weights two.png", "did you mean 'test'?"),
        ("profile torch.cfg", "multiply a value for pixels from 0 to 1 by 255"),
    ],
)
def test_habits_from_other_tools_are_met_with_a_remedy(refused, work, command, message):
    (work / "two.yaml").write_text("nc: 2\nnames: [a, b]\n")
    (work / "torch.cfg").write_text("[net]\nwidth=8\nheight=8\nchannels=3\nmean=0.485,0.456,0.406\n[avgpool]\n")
    before = set(work.iterdir())
    assert message in refused(command)
    assert set(work.iterdir()) == before
