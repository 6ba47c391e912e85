"""Activations run under their published spellings, and no other function is ever suggested for one."""

import numpy as np
import pytest

from cli.conftest import DETECTOR, write_weights

X = np.linspace(-5, 5, 64, dtype=np.float32).reshape(1, 8, 8)
FUNCTIONS = {
    "hard_swish hardswish HardSwish hard-swish hswish h_swish H-Swish hard_silu": X * np.clip(X + 3, 0, 6) / 6,
    "silu SiLU": X / (1 + np.exp(-X)),
    "none None": X,
}


def write_cfg(work, name):
    (work / "a.cfg").write_text(f"[net]\nwidth=8\nheight=8\nchannels=1\n[conv]\nfilters=1\nactivation={name}\n")


@pytest.mark.parametrize("backend", ["cpu", "blas"])
@pytest.mark.parametrize("names", FUNCTIONS)
def test_published_spellings_run(run, work, names, backend):
    np.save(work / "x.npy", X)
    write_weights(work / "a.weights", [0], [1])
    for name in names.split():
        write_cfg(work, name)
        run("dump a.cfg a.weights x.npy -out out -threads 1 -backend", backend)
        assert np.load(work / "out/0.npy") == pytest.approx(FUNCTIONS[names], abs=1e-5), name


@pytest.mark.usefixtures("labelled")
def test_hard_swish_trains_and_quantizes(run, work):
    body = "[conv]\nfilters=8\nbatch_normalize=1\nactivation=hswish\n[convolutional]"
    (work / "a.cfg").write_text(DETECTOR.replace("[convolutional]", body))
    run("train set.data a.cfg -steps 2 -threads 1")
    run("quantize set.data a.cfg backup/a_final.weights -float none -threads 1 -out a.int8")
    for weights in ("backup/a_final.weights", "a.int8"):
        run("dump a.cfg", weights, "two.png -threads 1 -out", weights + ".out")
    exact, int8 = (np.load(work / folder / "3.npy") for folder in ("backup/a_final.weights.out", "a.int8.out"))
    assert np.abs(int8 - exact).max() < np.abs(exact).max() / 20


def test_another_function_is_never_suggested(refused, work):
    for name in "prelu frelu celu geglu serlu relu1 smish logish e_swish leaky_relu tanhexp hard_shrink logit".split():
        write_cfg(work, name)
        assert "; use one of: linear, " in refused("profile a.cfg"), name
    write_cfg(work, "swsih")
    assert "did you mean 'swish'?" in refused("profile a.cfg")
