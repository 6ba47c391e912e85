"""`-backend cuda` from outside: on the emulated GPU, or on a real one if DUSKNET_TEST_GPU is set."""

import ctypes
import json
import os
import re

import pytest

TEST = "test net.cfg net.weights"
CUDA = "-backend cuda"


@pytest.fixture
def detector(detector, request):
    """The tests that ask for `gpu` run the program that is linked with the emulator."""
    emulates = "gpu" in request.fixturenames and "DUSKNET_TEST_GPU" not in os.environ
    return detector.with_name("detector_emulated") if emulates else detector


@pytest.fixture
def gpu():
    pass


def has_driver():
    try:
        return ctypes.CDLL("libcuda.so.1") is not None
    except OSError:
        return False


def results_in(text):
    """Without the times, and with fractions cut to the two places that fp16 keeps."""
    return re.sub(r"(0\.\d\d)\d+", r"\1", re.sub(r"[\d.]+ (milli-seconds|Seconds)", "", text))


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize(
    "command",
    [
        f"{TEST} two.png -ext_output",
        f"{TEST} set set set -letter_box",
        "test colour.cfg colour.weights set",
        "test v1.cfg v1.weights two.png -thresh .1",
        "map set.data net.cfg net.weights",
        "recall set.data net.cfg net.weights",
    ],
)
def test_prints_what_the_cpu_does(run, labelled, gpu, command, precision):
    expected = results_in(run(command).stdout)
    assert re.search(r"\d ?%|red: 0.71", expected)
    assert results_in(run(command, CUDA, f"-i 0 -precision {precision}").stdout) == expected


def test_runs_an_int8_file(run, labelled, gpu):
    run("quantize set.data net.cfg net.weights -out net.int8", CUDA)
    command = "test net.cfg net.int8 set -ext_output"
    assert "red: 88%" in (expected := results_in(run(command).stdout))
    assert results_in(run(command, CUDA).stdout) == expected


def test_gives_the_best_score_when_nothing_passes(run, gpu):
    assert "the best is red at 0.881" in run(TEST, "two.png -thresh .9", CUDA).stderr


def test_profile_times_each_layer(run, gpu):
    (result,) = json.loads(run("profile net.cfg -runs 3 -warmup 1 -json -precision fp16", CUDA).stdout)
    assert (result["backend"], result["precision"]) == ("cuda", "fp16")
    assert [layer["ms"] > 0 for layer in result["layers"]] == [True, True, False]
    assert ("joules" in result) == ("DUSKNET_TEST_GPU" in os.environ)


def test_the_cpu_is_the_default(run, gpu):
    assert json.loads(run("profile net.cfg -runs 1 -warmup 0 -json").stdout)[0]["backend"] == "cpu"


def test_training_is_refused(refused, labelled):
    assert "the cuda backend cannot train; train with the cpu backend" in refused(
        "train set.data net.cfg -steps 1", CUDA
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [("-precision bf16", "'bf16' is not available on a GPU; use fp32 or fp16"), ("-i first", "-i cannot be 'first'")],
)
def test_bad_flags_are_refused(refused, flags, message):
    assert message in refused(TEST, "two.png", CUDA, flags)


def test_says_why_it_cannot_run(refused, detector):
    if "DUSKNET_TEST_GPU" in os.environ:
        reason = "there is no GPU 999; choose from 0 to "
    elif "DUSKNET_CUDA:BOOL=ON" not in (detector.parent / "CMakeCache.txt").read_text():
        reason = "this build has no backend 'cuda'; build it with `make GPU=1`"
    else:
        reason = "GPU" if has_driver() else "the cuda backend finds no NVIDIA driver"
    assert reason in refused(TEST, "two.png -i 999", CUDA)


def test_the_program_holds_no_emulator(detector):
    assert b"EmulatedDevice" not in detector.read_bytes()
