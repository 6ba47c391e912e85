"""Times Dusknet beside ONNX Runtime, OpenVINO and ncnn on the same networks, after checking that all agree.

tools/benchmark.py                                  the whole suite
tools/benchmark.py my.cfg --size 320,640x384 --threads 1 --peers ncnn,openvino
tools/benchmark.py yolo26n.onnx                     an ONNX file, which the peers get as it is
tools/benchmark.py --onnx                           the suite of ONNX files
tools/benchmark.py --int8                           in 8 bits, beside our fp32 and the peers' int8
tools/benchmark.py --int16                          in 16 bits, beside our fp32 and the peers' fp32 and bf16
tools/benchmark.py train --help                     training, beside PyTorch
"""

import argparse
import importlib.metadata
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from bench.engines import ONEDNN_ISA, Dusknet, Engine, has_bf16, set_environment, start_peer
from bench.networks import DETECTOR, SEED_WEIGHTS, Workspace
from bench.options import add_threads, positive
from bench.report import OURS, Measurement, Row, processor_name, table
from bench.suite import ONNX_SUITE, SUITE, EngineError, Network
from bench.worker import PEERS

TURN_MS = 200  # what one engine runs for in one round
MIN_RUNS = 3
# Of an output's relative L2 error. bf16 keeps 8 bits of each number, and the error grows with the depth.
# For int8 it only tells a working network from a broken one, whose error is about 1.
TOLERANCES = {"fp32": 1e-3, "int16": 1e-2, "fp16": 1e-2, "bf16": 1e-1, "int8": 3e-1}
# ONNX Runtime's logistic errs by 1e-7, which is much of a score on noise. Smaller outputs count as this large.
LEAST_MAGNITUDE = 1e-3
OUR_FP32 = "Dusknet fp32"


def check_agreement(ours: Engine, theirs: Engine, tolerance: float, in_any_order: bool = False) -> None:
    """`in_any_order` is for a file that ranks its own detections, whose scores on noise are all but equal."""
    if [output.size for output in theirs.outputs] != [output.size for output in ours.outputs]:
        raise EngineError("its outputs have other sizes than ours")
    for expected, actual in zip(ours.outputs, theirs.outputs, strict=True):
        wanted, found = (np.sort(x, None) if in_any_order else x.ravel() for x in (expected, actual))
        error = np.linalg.norm(found - wanted) / max(float(np.linalg.norm(wanted)), LEAST_MAGNITUDE * wanted.size**0.5)
        if not error <= tolerance:
            raise EngineError(f"an output differs from ours by {error:.1e}")


def time_in_turns(engines: dict[str, Engine], rounds: int) -> dict[str, Measurement]:
    measurements = {name: Measurement(e.start_up.ms, e.start_up.peak_mb) for name, e in engines.items()}
    runs = {name: max(MIN_RUNS, int(TURN_MS / engine.median_ms(1, 1))) for name, engine in engines.items()}
    for _ in range(rounds):
        for name, engine in engines.items():
            measurements[name].rounds_ms.append(engine.median_ms(1 + runs[name] // 10, runs[name]))
    return measurements


def measure(network: Network, options: argparse.Namespace) -> Row:
    with ExitStack() as stack:
        workspace = Workspace(network, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        print(workspace.title, file=sys.stderr)
        ours = Dusknet(workspace, workspace.weights, options.threads)
        engines: dict[str, Engine] = {OURS: ours}
        if options.int8:
            engines = {OURS: Dusknet(workspace, workspace.int8_weights, options.threads), OUR_FP32: ours}
            check_agreement(ours, engines[OURS], TOLERANCES["int8"])
        if options.int16:
            engines = {OURS: Dusknet(workspace, workspace.weights, options.threads, int16=True), OUR_FP32: ours}
            check_agreement(ours, engines[OURS], TOLERANCES["int16"], workspace.ranks_its_outputs)
        for name in options.peers:
            peer = PEERS[name]
            try:
                theirs = stack.enter_context(start_peer(name, workspace, options.threads))
                tolerance = max(TOLERANCES[peer.precision], TOLERANCES["fp16" if workspace.has_halves else "fp32"])
                check_agreement(ours, theirs, tolerance, workspace.ranks_its_outputs)
                engines[peer.title] = theirs
            except EngineError as error:
                print(f"  {peer.title} is left out: {error}", file=sys.stderr)
        return Row(workspace.title, ours.flops, ours.isa, time_in_turns(engines, options.rounds))


def print_report(rows: list[Row], options: argparse.Namespace) -> None:
    peers = [PEERS[name] for name in options.peers]
    versions = ", ".join(sorted({f"{peer.package} {importlib.metadata.version(peer.package)}" for peer in peers}))
    print(f"{processor_name()}, {rows[0].isa}, threads: {options.threads}. {versions}.")
    print("A ratio is the peer's figure over Dusknet's: above 1, Dusknet is ahead.")
    if options.isa and (uncapped := [peer.title for peer in peers if not peer.obeys_isa_cap]):
        print(f"Not capped at {options.isa}, for want of a switch, but counted in the ratios: {', '.join(uncapped)}.")

    rivals = [peer.title for peer in peers if peer.precision != "bf16"]
    bf16 = [peer.title for peer in peers if peer.precision == "bf16"]
    our_fp32 = [OUR_FP32] if options.int8 or options.int16 else []
    comparisons = {"To the fastest": rivals, "To bf16": bf16, "To our fp32": our_fp32}
    ratios = {heading: titles for heading, titles in comparisons.items() if titles}
    print(f"\nForward pass, ms (the median in the best of {options.rounds} rounds):\n")
    print(table(rows, rivals + bf16 + our_fp32, ratios, lambda measurement: measurement.forward_ms))
    print("\nLoad and first run, ms (for Dusknet a whole `test` process; for a peer, after Python has imported it):\n")
    print(table(rows, rivals, {"To the fastest": rivals}, lambda measurement: measurement.start_up_ms))
    print("\nPeak memory over the same span, MB:\n")
    print(table(rows, rivals, {"To the leanest": rivals}, lambda measurement: measurement.peak_mb))


def peer_names(int8: bool) -> list[str]:
    return [name for name, peer in PEERS.items() if (peer.precision == "int8") == int8]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/benchmark.py", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cfgs", nargs="*", type=Path, metavar="MODEL", help="a cfg or ONNX file; default: the suite")
    parser.add_argument("--onnx", action="store_true", help="take the suite of ONNX files")
    parser.add_argument("--size", help="sizes for each MODEL, such as 320,640x384 (default: its own)")
    add_threads(parser)
    parser.add_argument("--isa", choices=ONEDNN_ISA, help="caps Dusknet and OpenVINO; the others cannot be capped")
    precision = parser.add_mutually_exclusive_group()
    precision.add_argument("--int8", action="store_true", help="time every engine in 8 bits")
    precision.add_argument("--int16", action="store_true", help="time Dusknet with -precision int16")
    parser.add_argument(
        "--peers", help=f"default: {','.join(peer_names(False))}; with --int8: {','.join(peer_names(True))}"
    )
    parser.add_argument("--rounds", type=positive, default=6, help="default: 6")
    options = parser.parse_args()
    if options.size and not options.cfgs:
        parser.error("--size needs a MODEL: the suite has its own sizes")
    known = peer_names(options.int8)
    has_onnx = options.onnx or any(Network(model).is_onnx for model in options.cfgs)
    usual = [name for name in known if not (has_onnx and PEERS[name].form == "ncnn")]  # which cannot read the original
    options.peers = list(dict.fromkeys(options.peers.split(","))) if options.peers else usual
    if not set(options.peers) <= set(known):
        parser.error(f"--peers: choose among {','.join(known)}")
    return options


def chosen_networks(options: argparse.Namespace) -> list[Network]:
    if options.cfgs:
        sizes = options.size.split(",") if options.size else [None]
        return [Network(cfg.resolve(), size) for cfg in options.cfgs for size in sizes]
    suite = ONNX_SUITE if options.onnx else SUITE
    for network in suite:
        if not network.cfg.exists():
            print(f"Leaving out {network.cfg}, which is missing", file=sys.stderr)
    return [network for network in suite if network.cfg.exists()]


def main() -> int:
    options = parse_options()
    if not (DETECTOR.exists() and SEED_WEIGHTS.exists()):
        sys.exit("The programs are not built; run `make benchmark`")
    set_environment(options.isa)
    if any(PEERS[name].needs_bf16 for name in options.peers) and not has_bf16(options.isa):
        print("Leaving out bf16, which this instruction set lacks", file=sys.stderr)
        options.peers = [name for name in options.peers if not PEERS[name].needs_bf16]
    try:
        rows = [measure(network, options) for network in chosen_networks(options)]
    except EngineError as error:
        sys.exit(str(error))
    print_report(rows, options)
    return 0 if all(PEERS[name].title in row.measurements for row in rows for name in options.peers) else 1


if __name__ == "__main__":
    sys.exit(main())
