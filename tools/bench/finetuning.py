"""Fine-tunes the same model with Dusknet and with Ultralytics, each with its defaults, and scores both alike.

tools/benchmark.py finetune                         every set, with three seeds: about ten hours
tools/benchmark.py finetune bccd --models yolo26n --minutes 1.5 --peer-minutes 3 --seeds 1

Each finished run is kept in the cache folder, so the same command goes on where it was stopped.
"""

import argparse
import csv
import hashlib
import importlib.metadata
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

from bench.finetuning_data import SETS, UNRELATED_PHOTOS, DataSet, Found, coco_ap, data_set, false_alarms
from bench.networks import DETECTOR, run
from bench.options import add_threads, positive
from bench.report import OURS, markdown, number, processor_name
from bench.suite import SHARED, EngineError
from folders import cache_folder

PEER = "Ultralytics"
MODELS = SHARED / "onnx/models"  # NAME.onnx was exported from NAME.pt
LEAST_SCORE = 0.001


@dataclass
class Job:
    engine: str
    data: str
    model: str
    minutes: float
    seed: int
    size: int
    threads: int


@dataclass
class Outcome:
    coco_ap: float
    false_alarms: float
    images_per_second: float  # from the first step to the last, with the evaluations between them
    wall_minutes: float  # of all commands up to the trained weights
    peak_mb: float


def run_for_peak_mb(command: Sequence[str | Path], folder: Path) -> float:
    log = folder / "log.txt"
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise EngineError(log.read_text()[-2000:])
    return usage.ru_maxrss / 1024


class Dusknet:
    def __init__(self, job: Job, data: DataSet, folder: Path) -> None:
        self.folder = folder
        self.threads = ["-threads", str(job.threads)]
        base = ["-from", str(MODELS / f"{job.model}.onnx"), "-size", str(job.size)]
        run([DETECTOR, "new", data.for_training, "-out", "project", *base, *self.threads], folder)
        flags = ["-minutes", str(job.minutes), "-seed", str(job.seed), "-map", *self.threads]
        self.peak_mb = run_for_peak_mb([DETECTOR, "train", "project", *flags], folder)
        *_, last = csv.DictReader((folder / "project/backup/model_log.csv").read_text().splitlines())
        self.images_per_second = int(last["images"]) / float(last["seconds"])

    def predict(self, photos: Path) -> list[Found]:
        flags = ["-thresh", str(LEAST_SCORE), "-out", "-", *self.threads]
        results = map(json.loads, run([DETECTOR, "test", "project", photos, *flags], self.folder).splitlines())
        return [
            Found(Path(result["filename"]).name, found["class_id"], found["confidence"], *found["box"])
            for result in results
            for found in result["objects"]
        ]


class Ultralytics:
    def __init__(self, job: Job, data: DataSet, folder: Path) -> None:
        self.job = job
        self.folder = folder
        trained, self.peak_mb = self.call(
            "train", weights=str(MODELS / f"{job.model}.pt"), data=str(data.for_training / "data.yaml")
        )
        self.weights = trained["weights"]
        self.images_per_second = trained["images"] / trained["seconds"]

    def predict(self, photos: Path) -> list[Found]:
        rows, _ = self.call("predict", weights=self.weights, photos=str(photos), least_score=LEAST_SCORE)
        return [Found(*row) for row in rows]

    def call(self, work: str, **arguments: object) -> tuple[Any, float]:
        command = [sys.executable, "-m", "bench.finetuning_peer", work, json.dumps(asdict(self.job) | arguments)]
        peak_mb = run_for_peak_mb(command, self.folder)
        return json.loads((self.folder / "result.json").read_text()), peak_mb


def measure(job: Job, data: DataSet) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        engine = Dusknet(job, data, Path(folder)) if job.engine == OURS else Ultralytics(job, data, Path(folder))
        minutes = (time.perf_counter() - start) / 60
        ap = coco_ap(data, engine.predict(data.test_photos))
        alarms = false_alarms(engine.predict(UNRELATED_PHOTOS))
        return Outcome(ap, alarms, engine.images_per_second, minutes, engine.peak_mb)


def outcome_of(job: Job) -> Outcome:
    """From the cache, if this processor and this version of the engine have finished the job before."""
    cache = cache_folder("finetuning")
    version = DETECTOR.read_bytes() if job.engine == OURS else importlib.metadata.version("ultralytics").encode()
    file = cache / f"{hashlib.sha256(f'{job} {processor_name()}'.encode() + version).hexdigest()[:16]}.json"
    if not file.exists():
        print(job, file=sys.stderr)
        outcome = measure(job, data_set(job.data, cache))
        file.with_suffix(".part").write_text(json.dumps({"job": asdict(job), "outcome": asdict(outcome)}))
        file.with_suffix(".part").replace(file)
    return Outcome(**json.loads(file.read_text())["outcome"])


def figures(seeds: Sequence[Outcome]) -> list[str]:
    mean = Outcome(**{key: statistics.mean(asdict(each)[key] for each in seeds) for key in asdict(seeds[0])})
    aps = [each.coco_ap for each in seeds]
    spread = f" ({min(aps):.3f} to {max(aps):.3f})" if len(aps) > 1 else ""
    costs = map(number, (mean.wall_minutes, mean.images_per_second, mean.peak_mb))
    return [f"{mean.coco_ap:.3f}{spread}", f"{mean.false_alarms:.0%}", *costs]


def minutes_list(text: str) -> list[float]:
    return [float(word) for word in text.split(",") if word]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/benchmark.py finetune",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"default: {' '.join(SETS)}")
    parser.add_argument("--models", default="yolo26n,yolov8n", help="default: %(default)s")
    parser.add_argument("--minutes", type=minutes_list, default="1.5,10", help="Dusknet's; default: %(default)s")
    parser.add_argument("--peer-minutes", type=minutes_list, default="3,10", help="default: %(default)s")
    parser.add_argument("--no-peer", action="store_true", help="run Dusknet alone, and do not install Ultralytics")
    parser.add_argument("--seeds", type=positive, default=3, help="how many; default: %(default)s")
    parser.add_argument("--size", type=positive, default=320, help="default: %(default)s")
    add_threads(parser)
    options = parser.parse_args()
    if not set(options.sets) <= set(SETS):
        parser.error(f"choose among {', '.join(SETS)}")
    return options


def main() -> None:
    options = parse_options()
    if not DETECTOR.exists():
        sys.exit("The program is not built; run `make`")
    if not MODELS.exists():
        sys.exit(f"The models and photos are not in {SHARED}")
    os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(cache_folder("ultralytics"))}
    budgets = [(OURS, minutes) for minutes in options.minutes]
    budgets += [] if options.no_peer else [(PEER, minutes) for minutes in options.peer_minutes]
    headings = ["Minutes", "COCO AP", "Unrelated photos with a box", "Minutes in all", "Images a second", "Peak MB"]
    lines = [["Data", "Model", "Engine", *headings], ["---"] * 3 + ["--:"] * len(headings)]
    for data, model, (engine, minutes) in product(options.sets or SETS, options.models.split(","), budgets):
        jobs = [Job(engine, data, model, minutes, seed, options.size, options.threads) for seed in range(options.seeds)]
        try:
            lines.append([data, model, engine, f"{minutes:g}", *figures([outcome_of(job) for job in jobs])])
        except EngineError as error:
            sys.exit(str(error))
    print(f"{processor_name()}, threads: {options.threads}, size: {options.size}, seeds: {options.seeds}\n")
    print(markdown(lines))


if __name__ == "__main__":
    main()
