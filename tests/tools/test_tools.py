"""The parts of the tools whose faults would go unseen."""

import numpy as np
import onnx
import pytest
from PIL import Image

import lint
from bench import finetuning_data, training
from bench.detection import missed_share
from bench.layers_only import write_layers
from bench.report import OURS, Measurement, Row, table


def test_the_lint_cache_follows_includes_of_includes(root):
    reached = lint.with_includes(root / "src/export/onnx.cpp")
    assert root / "src/graph/activation.h" in reached
    assert root / "src/image/image.h" not in reached


def test_the_benchmark_compares_with_the_fastest_peer_that_ran():
    def row(network, **rounds):
        return Row(network, 2e9, "avx2", {name: Measurement(0, 0, times) for name, times in rounds.items()})

    rows = [row("a", **{OURS: [3, 2, 30]}, p=[4], q=[6]), row("b", **{OURS: [10]}, q=[80])]
    text = table(rows, ["p", "q"], {"Ratio": ["p", "q"]}, lambda measurement: measurement.forward_ms)
    assert text.splitlines()[2:] == [
        "| a | 2.00 | 2.00 | 4.00 | 6.00 | 2.00× |",
        "| b | 2.00 | 10.0 | none | 80.0 | 8.00× |",
        "| Geometric mean |  |  |  |  | **4.00×** |",
    ]


def test_objects_agree_only_with_the_same_class_and_place():
    box, faint = [0, 0, 10, 10, 0.9, 1], [20, 20, 30, 30, 0.26, 1]
    ours = [np.array([box, faint]), np.array([box])]
    assert missed_share(ours, [np.array([[0, 0, 10, 11, 0.3, 1]]), np.array([box])]) == 0
    assert missed_share(ours, [np.array([[0, 0, 10, 10, 0.9, 2]]), np.array([box])]) == 0.5
    assert missed_share(ours, [np.array([[5, 0, 15, 10, 0.9, 1]]), np.empty((0, 6))]) == 1


@pytest.mark.parametrize(("name", "channels"), [("yolov8n", [64] * 3 + [80] * 3), ("yolov5n-fp16", [255] * 3)])
def test_the_quantizers_get_a_file_up_to_its_last_convolutions(shared, tmp_path, name, channels):
    write_layers(shared / f"onnx/models/{name}.onnx", (1, 3, 640, 640), tmp_path / "layers.onnx")
    outputs = [port.type.tensor_type for port in onnx.load(tmp_path / "layers.onnx").graph.output]
    assert sorted(port.shape.dim[1].dim_value for port in outputs) == channels
    assert {port.elem_type for port in outputs} == {onnx.TensorProto.FLOAT}


def test_the_training_benchmark_alternates_and_keeps_each_best_round():
    turns = []

    def trainer(name, step_seconds):
        def run(steps):
            turns.append(name)
            return steps * step_seconds.pop(0)

        return run

    rates = training.best_rates({"a": trainer("a", [0.1, 1, 0.5]), "b": trainer("b", [9, 4, 8])}, rounds=2)
    assert rates == {"a": 32, "b": 4}
    assert turns == ["a", "b"] * 3


def test_the_fine_tuning_benchmark_scores_on_photos_that_no_engine_sees(tmp_path):
    source = tmp_path / "source"
    for kind in ("images", "labels"):
        (source / kind).mkdir(parents=True)
    for number in range(23):
        Image.new("RGB", (200, 100)).save(source / f"images/{number}.png")
        (source / f"labels/{number}.txt").write_text("0 .2 .2 .1 .1\n" + "1 .5 .5 .2 .4\n" * (number != 22))
    (source / "names.txt").write_text("other\nkept\n")
    for key, numbers in [("train", range(20)), ("valid", range(20, 23))]:
        (source / f"{key}.txt").write_text("".join(f"images/{number}.png\n" for number in numbers))

    data = finetuning_data.DataSet(tmp_path / "set")
    finetuning_data.copy_set(source, data.folder, "kept")
    assert {int(photo.stem) for photo in data.for_training.glob("train/images/*")} == set(range(17))
    assert {int(photo.stem) for photo in data.for_training.glob("val/images/*")} == {17, 18, 19}
    assert {int(photo.stem) for photo in data.test_photos.iterdir()} == {20, 21}

    found = [finetuning_data.Found(photo, 0, 0.9, 80, 30, 120, 70) for photo in ("20.png", "21.png")]
    assert finetuning_data.coco_ap(data, found) == pytest.approx(1)
    assert finetuning_data.coco_ap(data, found[:1]) == pytest.approx(51 / 101)
    assert finetuning_data.coco_ap(data, []) == 0
