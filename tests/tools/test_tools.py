"""The parts of the tools whose faults would go unseen."""

import lint
from bench import training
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
        "| b | 2.00 | 10.0 | failed | 80.0 | 8.00× |",
        "| Geometric mean |  |  |  |  | **4.00×** |",
    ]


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
