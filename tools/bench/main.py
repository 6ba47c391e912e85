"""Times Dusknet beside ONNX Runtime, OpenVINO and ncnn on the same networks, after checking that all agree.

tools/benchmark.py                                  the whole suite
tools/benchmark.py my.cfg --size 320,640x384 --threads 1 --peers ncnn,openvino
tools/benchmark.py yolo26n.onnx                     an ONNX file, which the peers get as it is
tools/benchmark.py --onnx                           the suite of ONNX files
tools/benchmark.py --int8                           in 8 bits, beside our fp32 and the peers' int8
tools/benchmark.py --int16                          in fp32 and in 16 bits, with the errors of those and of bf16
tools/benchmark.py detect --help                    from a photo's pixels to its objects
tools/benchmark.py train --help                     training, beside PyTorch
"""

import argparse
import importlib.metadata
import math
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.engines import ONEDNN_ISA, Dusknet, Engine, has_bf16, set_environment, start_peer, time_in_turns
from bench.networks import DETECTOR, SEED_WEIGHTS, Workspace
from bench.options import add_threads, positive
from bench.quantizers import QUANTIZERS
from bench.report import OUR_INT8, OUR_INT16, OURS, Row, error_table, processor_name, table
from bench.suite import ONNX_SUITE, SUITE, EngineError, Network
from bench.worker import PEERS

# Of an output's relative L2 error. For int8 it only tells a working network from a broken one, whose error is about 1.
# With real weights the peers' quantizers reach 0.5. bf16 counts however far off it is, as OpenVINO's users get it.
TOLERANCES = {"fp32": 1e-3, "int16": 1e-2, "fp16": 1e-2, "bf16": math.inf, "int8": 7e-1}
# ONNX Runtime's logistic errs by 1e-7, which is much of a score on noise. Smaller outputs count as this large.
LEAST_MAGNITUDE = 1e-3

Outputs = list[NDArray[np.float32]]


def checked_error(ours: Outputs, theirs: Outputs, tolerance: float, in_any_order: bool) -> float:
    """That of the worst output. `in_any_order` is for a file that ranks its detections, which on noise all but tie."""
    if [output.size for output in theirs] != [output.size for output in ours]:
        raise EngineError("its outputs have other sizes than ours")
    errors = []
    for expected, actual in zip(ours, theirs, strict=True):
        wanted, found = (np.sort(x, None) if in_any_order else x.ravel() for x in (expected, actual))
        error = np.linalg.norm(found - wanted) / max(float(np.linalg.norm(wanted)), LEAST_MAGNITUDE * wanted.size**0.5)
        if not error <= tolerance:
            raise EngineError(f"an output differs from ours by {error:.1e}")
        errors.append(float(error))
    return max(errors)


def measure(network: Network, options: argparse.Namespace) -> Row:
    with ExitStack() as stack:
        workspace = Workspace(network, Path(stack.enter_context(tempfile.TemporaryDirectory())), options.int8)
        print(workspace.title, file=sys.stderr)
        ours = Dusknet(workspace, workspace.weights, options.threads)
        engines: dict[str, Engine] = {OURS: ours}
        errors: dict[str, float] = {}

        def admit(title: str, engine: Engine, precision: str, expected: Outputs = ours.outputs) -> None:
            tolerance = max(TOLERANCES[precision], TOLERANCES["fp16" if workspace.has_halves else "fp32"])
            errors[title] = checked_error(expected, engine.outputs, tolerance, workspace.ranks_its_outputs)
            engines[title] = engine

        if options.int8:
            admit(OUR_INT8, Dusknet(workspace, workspace.int8_weights, options.threads), "int8")
        if options.int16:
            admit(OUR_INT16, Dusknet(workspace, workspace.weights, options.threads, int16=True), "int16")
        for name in options.peers:
            peer = PEERS[name]
            try:
                theirs = stack.enter_context(start_peer(name, workspace, options.threads))
                is_cut = workspace.original is not None and peer.form in QUANTIZERS
                admit(peer.title, theirs, peer.precision, workspace.layers_outputs if is_cut else ours.outputs)
            except EngineError as error:
                print(f"  {peer.title} is left out: {error}", file=sys.stderr)
        return Row(workspace.title, ours.flops, ours.isa, time_in_turns(engines, options.rounds), errors)


def print_report(rows: list[Row], options: argparse.Namespace) -> None:
    peers = [PEERS[name] for name in options.peers]
    versions = ", ".join(sorted({f"{peer.package} {importlib.metadata.version(peer.package)}" for peer in peers}))
    print(f"{processor_name()}, {rows[0].isa}, threads: {options.threads}. {versions}.")
    print("A ratio is the peer's figure over Dusknet's: above 1, Dusknet is ahead.")
    if options.isa and (uncapped := [peer.title for peer in peers if not peer.obeys_isa_cap]):
        print(f"Not capped at {options.isa}, for want of a switch, but counted in the ratios: {', '.join(uncapped)}.")

    rivals = [peer.title for peer in peers if peer.precision != "bf16"]
    bf16 = [peer.title for peer in peers if peer.precision == "bf16"]
    first = OUR_INT8 if options.int8 else OURS
    for ours in (first, OUR_INT16) if options.int16 else (first,):
        our_fp32 = [OURS] if ours != OURS else []
        comparisons = {"To the fastest": rivals, "To bf16": bf16, "To our fp32": our_fp32}
        ratios = {heading: titles for heading, titles in comparisons.items() if titles}
        print(f"\nForward pass, ms (the median in the best of {options.rounds} rounds):\n")
        print(table(rows, rivals + bf16 + our_fp32, ratios, lambda measurement: measurement.forward_ms, ours))
    if rounded := [OUR_INT8, *rivals] if options.int8 else [OUR_INT16, *bf16] if options.int16 else bf16:
        print("\nRelative L2 error of the worst output, against Dusknet in fp32:\n")
        print(error_table(rows, rounded, ".1e"))
    print("\nLoad and first run, ms (for Dusknet a whole `test` process; for a peer, after Python has imported it):\n")
    print(table(rows, rivals, {"To the fastest": rivals}, lambda measurement: measurement.start_up_ms, first))
    print("\nPeak memory over the same span, MB:\n")
    print(table(rows, rivals, {"To the leanest": rivals}, lambda measurement: measurement.peak_mb, first))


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
    precision.add_argument("--int16", action="store_true", help="also time Dusknet with -precision int16")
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
