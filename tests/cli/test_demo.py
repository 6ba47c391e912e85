"""The `demo` command, on videos that ffmpeg makes here."""

import base64
import io
import json
import os
import resource
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image

DEMO = "demo net.cfg net.weights"
PASSWORD = "s3cret @:/'%&?"
CELLS = ["r...", ".b..", "..r.", "...b", "....", "r..b"]


@pytest.fixture
def ffmpeg(work):
    return lambda line: subprocess.check_output(["ffmpeg", "-nostdin", "-v", "error", *line.split()], cwd=work)


@pytest.fixture
def clip(work, paint, ffmpeg):
    """in.mkv: a lossless frame for each of CELLS, ten a second."""
    for index, cells in enumerate(CELLS):
        paint(f"{index}.png", cells)
    ffmpeg("-r 10 -i %d.png -c:v ffv1 in.mkv")
    return work / "in.mkv"


@pytest.fixture
def start(detector, work):
    """Starts the command in a process group of its own, as a shell does."""
    started = []

    def call(line, **options):
        words = [detector, *DEMO.split(), *line.split()]
        started.append(subprocess.Popen(words, cwd=work, stdout=subprocess.PIPE, start_new_session=True, **options))
        return started[-1]

    yield call
    for process in started:
        with process:
            process.kill()


class Site(SimpleHTTPRequestHandler):
    """Serves files. Under /bare/ it keeps their lengths to itself, and under /locked/ it wants the PASSWORD."""

    def do_GET(self):
        if "/locked/" in self.path:
            self.server.arguments += arguments_of_descendants(os.getpid())
        login = "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        is_known = self.headers["Authorization"] == login or self.path.endswith("?key=" + quote(PASSWORD, safe=""))
        if "/locked/" in self.path and not is_known:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
        else:
            super().do_GET()

    def translate_path(self, path):
        return super().translate_path(path.replace("/bare/", "/").replace("/locked/", "/"))

    def send_header(self, keyword, value):
        if keyword != "Content-Length" or "/bare/" not in self.path:
            super().send_header(keyword, value)


def arguments_of_descendants(parent):
    """Of the programs that a process has started, and those that they have."""
    lines = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):  # it has just ended
            if f"\nPPid:\t{parent}\n" in status.read_text(errors="replace"):
                lines += [status.with_name("cmdline").read_text(), *arguments_of_descendants(status.parent.name)]
    return lines


@pytest.fixture
def site(work, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Site, directory=work)) as server:
        server.arguments, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def recording(clip, ffmpeg):
    """CELLS ten times over, as long.ts and as the playlist long.m3u8."""
    ffmpeg("-stream_loop 9 -i in.mkv -c:v libx264 -preset ultrafast -qp 0 -g 10 long.ts")
    ffmpeg("-i long.ts -c copy -hls_time 1 -hls_list_size 0 long.m3u8")


def wait_for(process, start):
    assert any(line.startswith(start) for line in process.stdout)


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)
    process.stdout.read()
    assert process.wait() == -signal.SIGINT


def results(work):
    return json.loads((work / "r.json").read_text())


def seen(work):
    """Each frame's objects, written as CELLS is."""

    def cells(frame):
        letters = ["."] * 4
        for each in frame["objects"]:
            place = each["relative_coordinates"]
            letters[int(place["center_x"] * 2) + 2 * int(place["center_y"] * 2)] = each["name"][0]
        return "".join(letters)

    return [cells(frame) for frame in results(work)]


def probe(path):
    """The video's stream, the time of each frame, and the length."""
    words = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_frames", "-show_format", path]
    found = json.loads(subprocess.check_output([*words, "-select_streams", "v"]))
    times = [float(frame["best_effort_timestamp_time"]) for frame in found["frames"]]
    return found["streams"][0], [time - times[0] for time in times], float(found["format"]["duration"])


def test_each_frame_gets_what_test_gives_its_image(run, work, clip):
    done = run(DEMO, "in.mkv -out r.json")
    run("test net.cfg net.weights 0.png 1.png 2.png 3.png 4.png 5.png -out images.json")
    images = json.loads((work / "images.json").read_text())
    for index, image in enumerate(images):
        del image["filename"]
        image["time"] = index / 10
    assert results(work) == images
    assert seen(work) == CELLS
    assert done.stdout.startswith("Objects:\n\nred: 88%\n\nFPS:")
    assert done.stdout.count("AVG_FPS:") == 6
    assert done.stderr.startswith("6 frames in ")


def test_json_lines_and_csv(run, work, clip):
    run(DEMO, "in.mkv -out r.json")
    lines = run(DEMO, "in.mkv -out -").stdout
    assert [json.loads(line) for line in lines.splitlines()] == results(work)
    run(DEMO, "in.mkv -out r.jsonl")
    assert (work / "r.jsonl").read_text() == lines
    run(DEMO, "in.mkv -out r.csv")
    rows = (work / "r.csv").read_text().splitlines()[1:]
    assert (len(rows), rows[1]) == (6, "2,,0.100000,200,100,1,blue,0.880797,125.00,12.50,175.00,37.50")


@pytest.mark.parametrize("extension", ["mp4", "MKV", "avi", "webm", "mov", "ts"])
def test_the_video_keeps_its_frames_and_length(run, work, clip, extension):
    for _ in range(2):  # the second run knows the first's video by its mark
        run(DEMO, f"in.mkv -out_filename out.{extension}")
    stream, times, length = probe(work / f"out.{extension}")
    assert (stream["width"], stream["height"], stream["pix_fmt"]) == (200, 100, "yuv420p")
    assert times == pytest.approx(np.arange(6) / 10)
    assert length == pytest.approx(0.6)
    assert not list(work.glob(".dusknet*"))


@pytest.mark.parametrize("flag", ["", "-dontdraw_bbox"])
def test_boxes_are_drawn(run, work, clip, ffmpeg, flag):
    run(DEMO, "in.mkv -out_filename out.mp4 -prefix p", flag)
    assert len(list(work.glob("p_*.jpg"))) == 6
    for picture in [io.BytesIO(ffmpeg("-i out.mp4 -frames:v 1 -c:v png -f image2pipe -")), work / "p_00000001.jpg"]:
        image = np.int16(Image.open(picture))
        assert np.abs(image[24, 50] - (255, 0, 0)).max() < 10
        brightening = (image - np.int16(Image.open(work / "0.png"))).mean(axis=2)
        assert (brightening.max() > 100) == (not flag)


@pytest.mark.parametrize("extension", ["mkv", "mp4", "webm"])
@pytest.mark.parametrize("seconds", [0.4, 5])
def test_a_file_keeps_its_sound_in_step_and_every_frame(run, work, clip, ffmpeg, extension, seconds):
    ffmpeg(f"-itsoffset 0.2 -i in.mkv -f lavfi -i sine=d={seconds} -c:v copy -c:a pcm_s16le loud.mkv")
    assert run(DEMO, f"loud.mkv -out_filename out.{extension}").stderr.startswith("6 frames in ")
    video, times, _ = probe(work / f"out.{extension}")
    assert times == pytest.approx(np.arange(6) / 10)
    packet = 0.05  # sound is cut and padded to whole packets
    assert float(video["start_time"]) == pytest.approx(0.2, abs=packet)
    sound = np.frombuffer(ffmpeg(f"-i out.{extension} -ar 8000 -f s16le -"), np.int16)
    assert len(sound) / 8000 == pytest.approx(min(seconds, 0.8), abs=packet)
    assert sound.std() > 1000
    assert b"Drawn by Dusknet" in (work / f"out.{extension}").read_bytes()
    assert not list(work.glob(".dusknet*"))


def test_a_variable_frame_rate_is_kept(run, work, clip, ffmpeg):
    timing = "-fps_mode" if b"-fps_mode" in ffmpeg("-h long") else "-vsync"
    ffmpeg(f"-i in.mkv -vf settb=1/1000,setpts=N*N*37 {timing} passthrough -enc_time_base 1/1000 -c:v ffv1 uneven.mkv")
    run(DEMO, "uneven.mkv -out r.json -out_filename out.mkv")
    assert seen(work) == CELLS
    _, times, length = probe(work / "out.mkv")
    assert times == pytest.approx(np.arange(6) ** 2 * 0.037)
    assert length == pytest.approx(probe(work / "uneven.mkv")[2])


def test_rotation_is_honoured(run, work, clip, ffmpeg):
    ffmpeg("-i in.mkv -c:v png flat.mov")
    movie = bytearray((work / "flat.mov").read_bytes())
    matrix = movie.rindex(b"tkhd") + 44
    movie[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()  # a quarter turn clockwise
    (work / "phone.mov").write_bytes(movie)
    run(DEMO, "phone.mov -out r.json -out_filename out.mp4")
    assert seen(work) == [cells[2] + cells[0] + cells[3] + cells[1] for cells in CELLS]
    stream = probe(work / "out.mp4")[0]
    assert (stream["width"], stream["height"], stream.get("side_data_list")) == (100, 200, None)


def test_odd_sides_and_oblong_pixels(run, work, clip, ffmpeg):
    ffmpeg("-i in.mkv -vf scale=201:99,setsar=2 -c:v ffv1 odd.mkv")
    run(DEMO, "odd.mkv -out r.json -out_filename out.mp4")
    assert seen(work) == CELLS
    stream = probe(work / "out.mp4")[0]
    assert (stream["width"], stream["height"], stream["sample_aspect_ratio"]) == (202, 100, "2:1")


def test_a_grey_classifier(run, work, clip):
    (work / "grey.cfg").write_text("[net]\nwidth=32\nheight=32\nchannels=1\n[avgpool]\n[softmax]\n")
    (work / "grey.weights").write_bytes((work / "net.weights").read_bytes()[:20])
    assert run("demo grey.cfg grey.weights in.mkv").stdout.count("0: 1.000000\n") == 6


@pytest.mark.parametrize("name", ["-i.mkv", "12:30.mkv", "pipe:1.mkv", "a b'$c%d.mkv"])
def test_awkward_names(run, work, clip, name):
    clip.rename(work / name)
    run(DEMO, "-json_file_output r.json", Path(f"--out_filename=./{name}.mp4"), "--", Path(name))
    assert seen(work) == CELLS
    assert len(probe(work / f"{name}.mp4")[1]) == 6


def test_a_file_on_stdin_drops_nothing(run, work, clip, ffmpeg):
    ffmpeg("-stream_loop 49 -i in.mkv -c:v png long.mov")
    with (work / "long.mov").open() as video:
        run(DEMO, "- -out r.json", stdin=video)
    assert seen(work) == CELLS * 50


@pytest.mark.parametrize("threads", [1, 3, 20])
def test_frames_that_run_side_by_side_stay_in_order(run, work, clip, ffmpeg, threads):
    ffmpeg("-stream_loop 19 -i in.mkv -c copy long.mkv")
    run(DEMO, f"long.mkv -out r.json -threads {threads}")
    assert seen(work) == CELLS * 20


@pytest.mark.parametrize("flag", ["", "-every_frame"])
def test_a_pipe_keeps_every_frame(start, work, recording, flag):
    process = start(f"- -out r.json {flag}", stdin=subprocess.PIPE)
    process.communicate((work / "long.ts").read_bytes())
    assert process.returncode == 0
    assert seen(work) == CELLS * 10


def test_a_named_pipe_keeps_every_frame(start, work, recording):
    os.mkfifo(work / "fifo")
    process = start("fifo -out r.json")
    (work / "fifo").write_bytes((work / "long.ts").read_bytes())
    process.communicate()
    assert seen(work) == CELLS * 10


def test_a_file_is_never_live(run, work, recording):
    assert "is not read as a live source" in run(DEMO, "long.ts -live -out r.json").stderr
    assert seen(work) == CELLS * 10


def test_a_live_source_is_never_kept_waiting(start, work, clip, ffmpeg):
    stream = ffmpeg("-stream_loop 99 -i in.mkv -c:v rawvideo -pix_fmt rgb24 -f nut -")
    os.mkfifo(work / "p_00000001.jpg")  # the first frame's picture holds everything up until it is read
    held = os.open(work / "p_00000001.jpg", os.O_RDWR)
    os.write(held, bytes(65536))
    process = start("- -live -out r.json -prefix p", stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdin.write(stream)
    os.read(held, 65536)
    _, notes = process.communicate()
    os.close(held)
    numbers = [frame["frame_id"] for frame in results(work)]
    assert numbers == sorted(set(numbers))
    assert numbers[-1] == 600
    assert seen(work) == [CELLS[(number - 1) % 6] for number in numbers]
    assert f"dropped {600 - len(numbers)} frame" in notes.decode()


def test_ctrl_c_leaves_valid_outputs(start, work, clip, ffmpeg):
    process = start("- -out r.json -out_filename out.mp4", stdin=subprocess.PIPE)
    process.stdin.write(ffmpeg("-stream_loop 19 -i in.mkv -c:v libx264 -f h264 -"))
    process.stdin.flush()
    wait_for(process, b"FPS:")
    press_ctrl_c(process)
    assert len(probe(work / "out.mp4")[1]) == len(results(work)) > 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_that_also_ends_the_reader_of_stdout(start, work, clip, ffmpeg, stop):
    ffmpeg("-stream_loop 999 -i in.mkv -c copy long.mkv")  # its lines are more than a pipe holds
    process = start("long.mkv -out r.json -out_filename out.mp4")
    wait_for(process, b"FPS:")
    os.killpg(process.pid, stop)
    process.stdout.close()
    assert process.wait() == -stop
    assert 0 < len(probe(work / "out.mp4")[1]) == len(results(work)) < 6000


@pytest.mark.parametrize("path", ["long.ts?a=1", "bare/long.ts", "bare/video", "long.m3u8", "locked/long.m3u8"])
def test_a_recording_over_http_ends_and_drops_nothing(run, work, recording, site, path):
    (work / "video").symlink_to("long.ts")
    user = "admin@" if "locked" in path else ""
    run(
        DEMO,
        f"http://{user}{site.host}/{path} -out r.json",
        env={**os.environ, "DUSKNET_PASSWORD": PASSWORD},
        timeout=120,
    )
    assert seen(work) == CELLS * 10
    assert [frame["time"] for frame in results(work)] == pytest.approx(np.arange(60) / 10)


def test_a_playlist_that_lacks_a_segment_is_damaged(run, work, recording, site):
    (work / "long2.ts").unlink()
    assert "is damaged" in run(DEMO, f"http://{site.host}/long.m3u8", status=1).stderr


@pytest.mark.parametrize("url", ["{}/bare/camera", "admin@{}/locked/bare/camera", "{}/long.ts -live"])
def test_a_camera_over_http_reconnects(start, work, recording, ffmpeg, site, url):
    (work / "camera").write_bytes(ffmpeg("-i in.mkv -f mpjpeg -"))
    process = start(
        "http://" + url.format(site.host), stderr=subprocess.STDOUT, env={**os.environ, "DUSKNET_PASSWORD": PASSWORD}
    )
    assert any(b"reconnecting" in line for line in process.stdout)
    wait_for(process, b"FPS:")
    press_ctrl_c(process)


@pytest.mark.parametrize("url", ["http://admin@{}/locked/in.mkv", "http://{}/locked/in.mkv?key={{password}}"])
def test_a_password_given_apart_is_in_no_arguments_and_no_message(run, refused, work, clip, site, url):
    url = url.format(site.host)
    run(DEMO, url, "-out r.json", env={**os.environ, "DUSKNET_PASSWORD": PASSWORD})
    assert seen(work) == CELLS
    message = refused(DEMO, url, env={**os.environ, "DUSKNET_PASSWORD": "s3cret, but wrong"})
    assert "***" in message
    assert any(line.startswith("ffmpeg") for line in site.arguments)
    assert "s3cret" not in message + "".join(site.arguments)


def test_a_video_that_cannot_be_finished_replaces_nothing(run, work, clip):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    (work / "out.avi").write_text("Drawn by Dusknet")
    done = run(DEMO, "in.mkv -out_filename out.avi", status=1, preexec_fn=fill_the_disk)
    assert "out.avi: cannot be written" in done.stderr
    assert (work / "out.avi").read_text() == "Drawn by Dusknet"
    assert not list(work.glob(".dusknet*"))


def test_a_stream_reconnects_even_at_another_size(start, work, clip, ffmpeg):
    streams = [ffmpeg(f"-i {image} -c:v ffv1 -f matroska -") for image in ["0.png", "1.png -s 400x200"]]
    with socket.create_server(("127.0.0.1", 0)) as server:
        process = start(f"tcp://127.0.0.1:{server.getsockname()[1]} -out r.json -out_filename out.mp4")
        for stream, line in zip(streams, [b"red", b"blue"], strict=True):
            with server.accept()[0] as connection:
                connection.sendall(stream)
            wait_for(process, line)
        press_ctrl_c(process)
    assert seen(work) == CELLS[:2]
    assert len(probe(work / "out.mp4")[1]) == 2


def test_a_stream_that_never_starts_is_an_error(refused):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        assert "Connection refused" in refused(DEMO, f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_password_is_never_printed(refused, scheme):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unanswered.getsockname()[1]}/live"
        message = refused(DEMO, f"{scheme}://admin:se:cret@{place}")
    assert f"{scheme}://admin:***@{place}: cannot be read" in message
    assert "cret" not in message


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("admin:s/e@cret@camera/live", "admin:***@camera/live"),
        ("camera:88/video?user=admin&Password=secret&channel=1", "camera:88/video?user=admin&Password=***&channel=1"),
        ("camera/video?usr=admin&pwd=secret", "camera/video?usr=admin&pwd=***"),
        ("camera:9000?passphrase=secret", "camera:9000?passphrase=***"),
        ("camera/a:b@c", "camera/a:b@c"),
    ],
)
def test_a_password_is_hidden_wherever_cameras_take_it(refused, given, shown):
    message = refused(DEMO, f"unknown://{given}")  # ffmpeg connects to nothing, and quotes the URL
    assert f"unknown://{shown}: cannot be read" in message
    assert "Protocol not found" in message
    assert "cret" not in message


@pytest.mark.parametrize(("source", "lowered"), [("in.mkv", 5), ("- -live", 0)])
def test_only_a_files_decoder_gives_way(refused, work, clip, source, lowered):
    (work / "ffmpeg").write_text('#!/bin/sh\necho "[error] at $(nice)." >&2\n')
    (work / "ffmpeg").chmod(0o755)
    message = refused(DEMO, source, input="", env={"PATH": f"{work}:{os.environ['PATH']}"})
    assert f"at {min(os.nice(0) + lowered, 19)}." in message


def test_the_time_limit_ends_a_silent_source(refused, work):
    reader, writer = os.pipe()
    assert "no frame within the time limit" in refused(DEMO, "- -time_limit_sec 1 -out r.json", stdin=reader)
    os.close(reader)
    os.close(writer)


def test_the_window(run, clip):
    done = run(DEMO, "in.mkv -show", env={**os.environ, "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"})
    assert done.stderr.startswith("6 frames in ")


def test_closing_the_window_stops_and_keeps_the_outputs(run, work, clip, ffmpeg):
    ffmpeg("-stream_loop 49 -i in.mkv -c copy long.mkv")
    (work / "ffplay").symlink_to(shutil.which("true"))
    run(DEMO, "long.mkv -show -out r.json", env={**os.environ, "PATH": f"{work}:{os.environ['PATH']}"})
    assert 0 < len(results(work)) < 300


def test_a_file_that_is_cut_short(run, work, clip):
    clip.write_bytes(clip.read_bytes()[:-100])
    assert "in.mkv: is damaged: " in run(DEMO, "in.mkv -out r.json", status=1).stderr
    assert seen(work) == CELLS[:5]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in.mkv -out_filename in.mkv", "is also an input"),
        ("in.mkv -out_filename link.mkv", "is also an input"),
        ("file://{work}/in.mkv -out_filename in.mkv", "is also an input"),
        ("in.mkv -out in.mkv", "is also an input"),
        ("in.mkv -out net.names", "is also an input"),
        ("in.mkv -out x.mp4 -out_filename ./x.mp4", "both the video and the results"),
        ("in.mkv -live -every_frame", "are opposites"),
        ("unknown://camera?key={{password}}", "set DUSKNET_PASSWORD"),
        ("in.mkv -out_filename out.txt", "end it in .mp4"),
        ("in.mkv -out_filename absent/out.mp4", "create its folder"),
        ("absent.mp4", "absent.mp4: no such file"),
        (".", "is a folder"),
        ("in.mkv in.mkv", "one argument too many"),
        ("-c 99999", "there is no /dev/video99999"),
        ("broken.mp4 -out r.jsonl -out_filename out.mkv", "broken.mp4: cannot be read as a video: "),
        ("sound.wav", "it holds no video"),
    ],
)
def test_a_slip_gets_one_clear_message(refused, work, clip, ffmpeg, line, message):
    (work / "link.mkv").symlink_to("in.mkv")
    (work / "broken.mp4").write_text("not a video")
    if "sound" in line:
        ffmpeg("-f lavfi -i sine=d=0.1 sound.wav")
    assert message in refused(DEMO, line.format(work=work))


def test_the_file_behind_stdin_is_an_input(refused, clip):
    with clip.open() as video:
        assert "is also an input" in refused(DEMO, "- -out_filename in.mkv", stdin=video)


def test_without_ffmpeg(refused, work, clip):
    assert "cannot start ffmpeg" in refused(DEMO, "in.mkv -out r.json", env={"PATH": str(work)})


def test_an_mp4_with_its_index_at_the_end_is_no_stream(run, work, ffmpeg):
    ffmpeg("-f lavfi -i testsrc=size=320x240 -frames:v 20 -c:v mjpeg -q:v 1 late.mov")
    with subprocess.Popen(["cat", work / "late.mov"], stdout=subprocess.PIPE) as cat:
        assert "so give it as a file" in run(DEMO, "-", stdin=cat.stdout, status=1).stderr
