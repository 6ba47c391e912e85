"""Random networks give the results of `blas` on the other backends, and in ONNX Runtime.

DUSKNET_SEEDS=FIRST:END picks other seeds, and pytest's -s shows how near each batch came to its tolerances.
"""

import json
import os
import re
import subprocess
import tempfile

import numpy as np
import onnxruntime
import pytest

SEEDS = range(*map(int, os.environ.get("DUSKNET_SEEDS", "0:250").split(":")))
BATCH = 250


def run_export(stem, tolerances):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(stem + ".onnx", options)
    shape = session.get_inputs()[0].shape
    image, expected = np.split(np.fromfile(stem + ".floats", np.float32), [np.prod(shape)])
    outputs = session.run(None, {"image": image.reshape(shape)})
    assert [list(output.shape) for output in outputs] == [output.shape for output in session.get_outputs()]
    if None in tolerances:  # the oracle overflowed
        return {"share": 0, "draws": 0}
    parts = np.split(expected, np.cumsum([output.size for output in outputs[:-1]], dtype=int))
    errors = [np.linalg.norm(output.ravel() - part.astype(float)) for output, part in zip(outputs, parts, strict=True)]
    return {"share": np.max(np.divide(errors, tolerances)), "draws": 1}


def finished(check):
    try:
        return run_export(**check) if "stem" in check else check
    except Exception as error:
        return {"error": str(error)}


def run_trials(detector, seeds):
    with tempfile.TemporaryDirectory() as folder:
        command = [detector.parent / "tests/random_networks_trials", str(seeds.start), str(seeds.stop), folder]
        result = subprocess.run(command, capture_output=True, text=True)
        trials = [json.loads(line) for line in result.stdout.splitlines()]
        assert result.returncode == 0, f"seed {seeds.start + len(trials)} crashed: {result.stderr}"
        for trial in trials:
            trial["checks"] = {name: finished(check) for name, check in trial["checks"].items()}
    return trials


def faults_in(trials):
    return [
        f"seed {trial['seed']}, {name}: {check} with {trial['settings']}\n    {' '.join(trial['cfg'].split())}"
        for trial in trials
        for name, check in trial["checks"].items()
        if not check.get("share", np.nan) <= 1
    ]


@pytest.mark.parametrize("first", SEEDS[::BATCH])
def test_every_way_to_run_a_network_agrees(detector, root, first):
    trials = run_trials(detector, range(first, min(first + BATCH, SEEDS.stop)))
    for name in sorted({name for trial in trials for name in trial["checks"]}):
        checks = [trial["checks"][name] for trial in trials if name in trial["checks"]]
        shares = [check["share"] for check in checks if check.get("draws")]
        draws = sorted(check["draws"] for check in checks if check.get("draws", 0) > 1)
        print(f"{name}: {len(shares)} of {len(checks)} compared, worst {max(shares, default=0):.2g}, draws {draws}")
    faults = faults_in(trials)
    print(*faults, sep="\n")
    assert not faults

    if first == 0 and len(trials) == BATCH:
        words = {word for trial in trials for word in trial["cfg"].split()}
        sections = re.findall(r'LAYER\(\w+, "(\w+)"', (root / "src/layers/registry.h").read_text())
        for header in (root / "src/heads").glob("*.h"):
            sections += re.findall(r'\.section = "(\w+)"', header.read_text())
        activations = re.findall(r'^    \{(?:\.name = )?"(\w+)"', (root / "src/layers/parts.cpp").read_text(), re.M)
        assert sections and activations
        assert {f"[{name}]" for name in sections} | {f"activation={name}" for name in activations} <= words
