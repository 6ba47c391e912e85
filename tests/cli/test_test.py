"""The `test` command."""

import csv
import json
import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

TEST = "test net.cfg net.weights"
PROMPT = "Enter Image Path: "


def untimed(text):
    return re.sub(r"Predicted in \d+\.\d{6} milli-seconds\.", "...", text)


def frames(work):
    return json.loads((work / "r.json").read_bytes())


def test_one_image(run, work):
    done = run(TEST, "two.png")
    assert untimed(done.stdout) == "two.png: ...\nblue: 88%\nred: 88%\n"
    assert re.search(r"layer +kind +output +ms +share", done.stderr)
    assert re.search(r"convolutional +2x2x7 +\d+\.\d{3} +\d+\.\d%", done.stderr)
    picture = Image.open(work / "predictions.jpg")
    assert (picture.format, picture.size) == ("JPEG", (200, 100))
    assert np.abs(np.int16(picture) - np.int16(Image.open(work / "two.png"))).max() > 100


def test_ext_output(run):
    line = run(TEST, "two.png -ext_output").stdout.splitlines()[1]
    assert line == "blue: 88%\t(left_x:   25   top_y:   63   width:   50   height:   25)"


def test_json_is_darknets_with_sizes_and_boxes_in_pixels(run, work, paint):
    paint("one.png", "r...")
    run(TEST, "one.png -out r.json")
    assert (work / "r.json").read_text() == (
        '[\n{\n "frame_id":1, \n "filename":"one.png", \n "width":200, "height":100, \n "objects": [ \n'
        '  {"class_id":0, "name":"red", "relative_coordinates":'
        '{"center_x":0.250000, "center_y":0.250000, "width":0.250000, "height":0.250000}, "confidence":0.880797, '
        '"box":[25.00, 12.50, 75.00, 37.50]}\n ] \n}\n]'
    )


def test_json_lines_hold_what_json_does(run, work, paint):
    paint("none.png", "....")
    run(TEST, "two.png none.png -out r.json")
    run(TEST, "two.png none.png -out r.jsonl")
    lines = (work / "r.jsonl").read_text()
    assert [json.loads(line) for line in lines.splitlines()] == frames(work)
    (work / "list.txt").write_text("two.png\nnone.png\n")
    with (work / "list.txt").open() as listing:
        assert run(TEST, "-out -", stdin=listing).stdout == lines
    assert run(TEST, "-out -", input="two.png\nnone.png\n").stdout == lines
    assert run(TEST, "two.png none.png -out -").stdout == lines
    assert json.loads(run("detector test net.cfg net.weights two.png -out -").stdout) == frames(work)[0]
    assert not (work / "-").exists()


@pytest.mark.parametrize("name", ["-", "r.jsonl"])
def test_json_lines_come_with_each_image(detector, work, name):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([detector, *TEST.split(), "-out", name], cwd=work, text=True, **pipes) as process:
        for number in (1, 2):
            print("two.png", file=process.stdin, flush=True)
            line = next(line for line in process.stdout if "two.png" in line)
            last = line if name == "-" else (work / name).read_text().splitlines()[-1]
            assert json.loads(last)["frame_id"] == number
        process.communicate()
    assert process.returncode == 0


def test_csv_has_a_row_for_each_object_and_no_formula(run, work, paint):
    paint("none.png", "....")
    paint('=a,"b".png', ".rb.")
    (work / "net.names").write_bytes(b"@SUM(1)\nbl\xfce\n")
    run(TEST, 'none.png =a,"b".png -out r.CSV')
    with (work / "r.CSV").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == "frame_id filename time width height class_id name confidence left top right bottom".split()
    image = ["2", '\'=a,"b".png', "", "200", "100"]
    assert sorted(rows) == [
        [*image, "0", "'@SUM(1)", "0.880797", "125.00", "12.50", "175.00", "37.50"],
        [*image, "1", "bl\ufffde", "0.880797", "25.00", "62.50", "75.00", "87.50"],
    ]
    run("test colour.cfg colour.weights none.png -t 1 -out r.CSV")
    assert re.fullmatch(r"1,none.png,,200,100,0,red,0\.\d+,,,,", (work / "r.CSV").read_text().splitlines()[1])


def test_flags_reach_the_detector(run, work, paint):
    def boxes(flags):
        run(TEST, "both.png -out r.json", flags)
        return [(each["name"], each["relative_coordinates"]["height"]) for each in frames(work)[0]["objects"]]

    paint("both.png", "m...")
    assert boxes("") == boxes("-backend blas -threads 3") == [("red", 0.25), ("blue", 0.25)]
    assert boxes("-agnostic") == [("red", 0.25)]
    assert boxes("-agnostic -nms 1") == boxes("")
    assert boxes("-letter_box")[0] == ("red", 0.5)
    assert boxes("-size 32x64")[0] == ("red", 0.125)


def test_the_best_score_is_given_when_nothing_passes(run, paint):
    paint("one.png", "r...")
    done = run(TEST, "one.png -thresh 0.9")
    assert untimed(done.stdout) == "one.png: ...\n"
    assert "nothing scores above the threshold of 0.9; the best is red at 0.881" in done.stderr


def test_where_names_come_from(run, work):
    def names(line):
        return re.findall(r"(\w+): 88%", run(line, "two.png").stdout)

    (work / "flag.txt").write_text("f0\nf1\n")
    (work / "data.txt").write_text("d0\nd1\n")
    (work / "a.data").write_text("names=data.txt\ntrain=/gone/train.txt\nvalid=C:\\gone.txt\nbackup=/gone\n")
    (work / "other.names").write_text("o0\no1\n")
    assert names(f"{TEST} other.names") == ["o1", "o0"]
    (work / "stale.data").write_text("names=/gone/obj.names\n")
    assert names("test a.data net.cfg net.weights -names flag.txt") == ["d1", "d0"]
    assert names("test stale.data net.cfg net.weights -names flag.txt") == ["f1", "f0"]
    assert names(f"{TEST} -names flag.txt") == ["f1", "f0"]
    (work / "net.names").write_text("dont_show red\nblue\n")
    assert names(TEST) == ["blue"]
    (work / "net.names").unlink()
    assert names(TEST) == ["1", "0"]


def test_files_are_found_under_other_names(run, work, paint):
    (work / "weights").mkdir()
    (work / "net.weights").rename(work / "weights/net.weights")
    paint("data/stop.jpg", "r...")
    assert untimed(run("test net.cfg weights stop.jpg").stdout) == "stop.jpg: ...\nred: 88%\n"


@pytest.mark.parametrize("weights", ["net.weights", "net.backup"])
@pytest.mark.parametrize(
    ("data", "cfg"), [("obj.txt", "yolo.cfg.txt"), ("obj", "yolo"), ("data.cfg", "yolo.cfg"), ("obj.data", "yolo.data")]
)
def test_model_files_may_have_any_names(run, work, data, cfg, weights):
    (work / data).write_text("names=net.names\n")
    (work / "net.cfg").rename(work / cfg)
    (work / "net.weights").rename(work / weights)
    assert "red: 88%" in run("test", data, cfg, weights, "two.png").stdout
    assert "0: 88%" in run("test", cfg, weights, "two.png").stdout


def test_model_files_may_be_pipes(run, work):
    assert "0: 88%" in run("test /dev/stdin net.weights two.png", input=(work / "net.cfg").read_text()).stdout
    assert "red: 88%" in run("test /dev/stdin net.cfg net.weights two.png", input="names=net.names").stdout


def test_a_cfg_under_another_name_is_blamed_for_its_own_fault(refused, work):
    (work / "yolo").write_text("")
    assert "yolo: is empty" in refused("test yolo net.weights two.png")


def test_a_folder_runs_in_order_past_a_bad_image(run, work, paint):
    names = [f"in/{index:02}.PNG" for index in range(12)]
    for index, name in enumerate(names):
        paint(name, "rb"[index % 2] + "...")
    (work / names[5]).write_text("not an image")
    (work / "in/notes.txt").write_text("passed over")
    (work / "in/._00.PNG").write_text("passed over")
    done = run(TEST, "in -out r.json -threads 3", status=1)
    good = [(index + 1, name, ["red", "blue"][index % 2]) for index, name in enumerate(names) if index != 5]
    assert untimed(done.stdout) == "".join(f"{name}: ...\n{colour}: 88%\n" for _, name, colour in good)
    assert [(each["frame_id"], each["filename"], each["objects"][0]["name"]) for each in frames(work)] == good
    assert re.fullmatch(r"error: in/05.PNG: .*\n12 images in .*; 1 could not be read\nWrote .*\n", done.stderr)
    assert not (work / "predictions.jpg").exists()


def test_draw_keeps_pictures_whose_names_collide(run, work, paint):
    for name in ["a/x.png", "a/x.jpg", "b/x-2.png", "b/x.png"]:
        paint(name, "r...")
    run(TEST, "a b -draw new/drawn")
    assert {path.name for path in (work / "new/drawn").iterdir()} == {"x.jpg", "x-2.jpg", "x-2-2.jpg", "x-3.jpg"}


def test_save_labels(run, work, refused, paint):
    run(TEST, "two.png -save_labels")
    assert (work / "two.txt").read_text() == "1 0.2500 0.7500 0.2500 0.2500\n0 0.7500 0.2500 0.2500 0.2500\n"
    assert (work / "classes.txt").read_text() == "red\nblue\n"
    (work / "two.txt").unlink()
    paint("two.jpg", "r...")
    paint("classes.png", "r...")
    assert "name of the list of classes" in refused(TEST, "classes.png -replace_labels")
    assert "label file of both" in refused(TEST, "two.png two.jpg -save_labels")
    assert "classifier" in refused("test colour.cfg colour.weights two.png -save_labels")


RED = "0.2500 0.2500 0.2500 0.2500\n"


def test_label_files_are_kept_unless_a_flag_asks(run, work, paint):
    mine = {"images/a.txt": "1 .5 .5 .1 .1\n", "images/b.TXT": "", "labels/c.txt": "1 .5 .5 .2 .2\n"}
    (work / "set/labels").mkdir(parents=True)
    for name in "abcd":
        paint(f"set/images/{name}.png", "r...")
    for name, text in mine.items():
        (work / "set" / name).write_text(text)

    def labels():
        return {str(path.relative_to(work / "set")): path.read_text() for path in work.glob("set/*/?.[tT]*")}

    notes = run(TEST, "set/images -save_labels").stderr
    assert "Wrote 1 label file, and kept 3 " in notes
    assert "Wrote the class names to set/images/classes.txt" in notes
    assert "check that the kept labels follow" in notes
    assert labels() == {**mine, "images/d.txt": f"0 {RED}"}
    assert "Wrote 0 label files, and kept 4 " in run(TEST, "set/images -save_labels").stderr
    assert "Wrote 4 label files, replacing 4\n" in run(TEST, "set/images -replace_labels").stderr
    assert labels() == dict.fromkeys([*mine, "images/d.txt"], f"0 {RED}")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("images/a b.xml", "<annotation><object></object></annotation>"),
        ("Annotations/a b.xml", "<annotation><object></object></annotation>"),
        ("images/a b.json", '{"shapes": [{"points": []}]}'),
        ("labels/a%20b.txt", "1 .5 .5 .1 .1"),
    ],
)
def test_an_image_with_labels_of_another_form_gets_no_guesses(run, work, paint, name, text):
    paint("set/images/a b.png", "r...")
    paint("set/images/c.png", "r...")
    (work / "set" / name).parent.mkdir(exist_ok=True)
    (work / "set" / name).write_text(text)
    assert "Wrote 1 label file, and kept 1 " in run(TEST, "set/images -save_labels").stderr
    assert sorted(file.name for file in work.glob("set/images/*.txt")) == ["c.txt", "classes.txt"]


@pytest.mark.parametrize(
    ("name", "text", "number"),
    [
        ("names.txt", "blue\nred\n", 1),
        ("labels.txt", "blue\nred\n", 1),
        ("signs.yaml", "train: images\nnames: [blue, red]\n", 1),
        ("other.yaml", "train: elsewhere\nnames: [blue, red]\n", 0),
        ("compose.yaml", "{{ not yaml", 0),
    ],
)
def test_labels_follow_each_list_that_new_would_read(run, work, paint, name, text, number):
    paint("set/images/a.png", "r...")
    (work / "set" / name).write_text(text)
    run(TEST, "set/images -save_labels")
    assert (work / "set/images/a.txt").read_text() == f"{number} {RED}"


def test_a_caption_is_never_replaced_by_labels(refused, work):
    (work / "two.txt").write_text("2 squares on a black ground\n")
    assert "two.txt: exists, and is not a label file" in refused(TEST, "two.png -replace_labels")


@pytest.mark.parametrize("name", ["images/train/classes.txt", "labels/train/classes.txt", "obj.names", "data.yaml"])
def test_labels_follow_the_class_list_that_is_there(run, refused, work, paint, name):
    def write_list(*names):
        path = work / "set" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"names: {dict(enumerate(names))}" if path.suffix == ".yaml" else "\r\n".join(names))
        return path

    paint("set/images/train/a.png", "r...")
    write_list("cat", "blue")
    assert re.search(f"{name}: has no class .red.", refused(TEST, "set/images/train -save_labels"))
    path = write_list("blue", "cat", "Red")
    before = path.read_bytes()
    assert f"{name}, and not as in the model" in run(TEST, "set/images/train -save_labels").stderr
    assert (work / "set/images/train/a.txt").read_text() == f"2 {RED}"
    assert (work / "set/images/train/classes.txt").read_text().split() == ["blue", "cat", "Red"]
    assert path.read_bytes() == before


def test_class_lists_that_disagree_are_refused(refused, work):
    (work / "classes.txt").write_text("red\nblue\n")
    (work / "data.yaml").write_text("names: [blue, red]\n")
    assert "data.yaml: numbers the classes otherwise than classes.txt" in refused(TEST, "two.png -save_labels")


def test_a_classifier(run, work, paint):
    paint("blue.png", "bbbb")
    done = run("test colour.cfg colour.weights blue.png -t 2 -out r.json")
    assert re.fullmatch(r"blue.png: \.\.\.\nblue: 0\.9\d{5}\nred: 0\.0\d{5}\n", untimed(done.stdout))
    assert [each["class_id"] for each in frames(work)[0]["objects"]] == [2, 0]


def test_the_prompt_answers_each_path_before_it_reads_the_next(detector, work, paint):
    paint("one.png", "r...")
    with subprocess.Popen(
        [detector, *TEST.split()], cwd=work, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def until_prompt():
            text = ""
            while not text.endswith(PROMPT):
                character = process.stdout.read(1)
                assert character
                text += character
            return untimed(text.removesuffix(PROMPT))

        assert until_prompt() == ""
        pictures = set()
        for name, objects in [("one.png", "red: 88%\n"), ("two.png", "blue: 88%\nred: 88%\n")]:
            print(name, file=process.stdin, flush=True)
            assert until_prompt() == f"{name}: ...\n{objects}"
            pictures.add((work / "predictions.jpg").read_bytes())
        assert len(pictures) == 2
    assert process.returncode == 0


def test_a_redirected_list_gives_what_a_pipe_gives(run, work, paint):
    paint("o ne.png", "r...")
    text = '\ufefftwo.png\r\nmissing.png\r\n"o ne.png"'
    (work / "list.txt").write_text(text, encoding="utf-8")

    def outputs(**options):
        done = run(TEST, "-out r.json", status=1, **options)
        assert "error: missing.png" in done.stderr
        picture = (work / "predictions.jpg").read_bytes()
        (work / "predictions.jpg").unlink()
        return untimed(done.stdout), frames(work), picture

    piped = outputs(input=text)
    assert piped[0] == f"{PROMPT}two.png: ...\nblue: 88%\nred: 88%\n{PROMPT * 2}o ne.png: ...\nred: 88%\n{PROMPT}"
    with (work / "list.txt").open() as listing:
        assert outputs(stdin=listing) == piped
    (work / "train.list").symlink_to("list.txt")
    for name in ["list.txt", "train.list"]:
        assert untimed(run(TEST, name, status=1).stdout) == piped[0].replace(PROMPT, "")


def test_no_paths_give_an_empty_array(run, work):
    assert run(TEST, "-out r.json").stdout == PROMPT
    assert frames(work) == []


@pytest.mark.parametrize("name", ["a b.png", 'it\'s "x".PNG', "größe 犬.png", "[1,2]", "{0}%s\\n.png", "bad\udcff.png"])
def test_any_name_stays_text(run, work, paint, name):
    paint(name, "r...")
    (work / "net.names").write_bytes(b'12 "q" \\ \xe9\nblue\n')
    done = run(TEST, Path(name), "-out r.json -draw drawn")
    assert done.stdout.startswith(f"{name}: Predicted")
    assert frames(work)[0]["filename"] == name.replace("\udcff", "\ufffd")
    assert frames(work)[0]["objects"][0]["name"] == '12 "q" \\ \ufffd'
    assert (work / "drawn" / name).with_suffix(".jpg").exists()


@pytest.mark.parametrize("how", ["operand", "pipe", "link"])
def test_an_input_named_predictions_jpg_is_kept(run, work, paint, how):
    photo = paint("photo.jpg" if how == "link" else "predictions.jpg", "r...")
    if how == "link":
        (work / "predictions.jpg").symlink_to(photo)
    before = photo.read_bytes()
    done = run(TEST, input=photo.name) if how == "pipe" else run(TEST, photo.name)
    assert "red: 88%" in done.stdout
    assert "no picture is drawn" in done.stderr
    assert photo.read_bytes() == before


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        *[(f"two.png -out {name}", "is also an input") for name in ["net.cfg", "net.weights", "net.names"]],
        ("in -out in/../link", "is also an input"),
        ("in -out two.png", "results are JSON"),
        ("list.txt -out list.txt", "is also an input"),
        ("in -draw in", "holds the input in/a.png"),
        ("two.png -draw .", "holds the input two.png"),
        ("in -out gone/r.json", "gone/r.json: cannot be written"),
        ("in -out in", "in: cannot be written"),
        ("in -draw two.png", "two.png: cannot be written"),
        ("missing.png -out r.json", "missing.png"),
        ("empty", "has no images"),
    ],
)
def test_nothing_is_lost(refused, work, paint, rest, message):
    paint("in/a.png", "r...")
    paint("in/b.png", "b...")
    (work / "link").symlink_to("in/b.png")
    (work / "empty").mkdir()
    (work / "list.txt").write_text("in/a.png\nin/b.png\n")
    assert message in refused(TEST, rest)


def test_an_image_too_wide_for_a_jpeg_is_named(refused, work):
    Image.new("L", (70000, 1)).save(work / "strip.png")
    assert re.match(r"error: strip.png: .*65500.*; scale the image down", refused(TEST, "strip.png"))


def test_json_never_replaces_an_image_named_at_the_prompt(run, work):
    before = (work / "two.png").rename(work / "photo").read_bytes()
    assert "is not a file of results" in run(TEST, "-out photo", input="photo\n", status=1).stderr
    assert (work / "photo").read_bytes() == before


def test_a_closed_pipe_ends_it_quietly_and_cleanly(run, work):
    before = set(work.iterdir())
    reader, writer = os.pipe()
    os.close(reader)
    done = run(TEST, "two.png two.png two.png -out r.json", stdout=writer, status=141)
    os.close(writer)
    assert done.stderr == ""
    assert set(work.iterdir()) == before


def test_a_closed_stdin_is_an_empty_one(run):
    assert run(TEST, preexec_fn=lambda: os.close(0)).stdout == PROMPT


def test_a_full_disk_is_an_error(refused):
    with Path("/dev/full").open("w") as full:
        assert "cannot write to stdout" in refused(TEST, "two.png two.png", stdout=full)


def test_a_terminal_gets_a_progress_bar(detector, work):
    screen, terminal = pty.openpty()
    command = [detector, *TEST.split(), "two.png", "two.png"]
    done = subprocess.run(command, cwd=work, stdout=subprocess.PIPE, stderr=terminal, check=True)
    os.close(terminal)
    shown = ""
    while "2 images in" not in shown:
        shown += os.read(screen, 4096).decode(errors="replace")
    os.close(screen)
    assert f"│{'█' * 15}{' ' * 15}│ 1/2" in shown
    assert b"\x1b" not in done.stdout


def test_a_score_above_one_is_shown_as_certain_and_stays_darknets_in_json(run, work):
    weights = work / "v1.weights"
    weights.write_bytes(weights.read_bytes().replace(np.float32(0.22).tobytes(), np.float32(1.5).tobytes()))
    assert "11: 100%" in run("test v1.cfg v1.weights two.png -out result.json").stdout
    assert json.loads((work / "result.json").read_text())[0]["objects"][0]["confidence"] == 1.5
