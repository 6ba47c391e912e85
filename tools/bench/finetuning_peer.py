"""Ultralytics' side of the fine-tuning benchmark, in a process of its own so that its memory can be measured.

It takes `train` or `predict` and a JSON object, and writes its result into result.json in the working directory.
"""

import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any


def open_model(job: dict[str, Any]) -> Any:
    ultralytics = importlib.import_module("ultralytics")
    ultralytics.settings.update({"sync": False})
    # It would download a font for plots, which are switched off.
    (ultralytics.utils.USER_CONFIG_DIR / "Arial.ttf").touch()
    model = ultralytics.YOLO(job["weights"])
    # It chooses its own number of threads when it starts.
    for event in ("on_train_start", "on_predict_start"):
        model.add_callback(event, lambda _: importlib.import_module("torch").set_num_threads(job["threads"]))
    return model


def train(job: dict[str, Any]) -> dict[str, object]:
    model = open_model(job)
    starts: list[float] = []
    ends: list[float] = []
    epochs: list[int] = []
    model.add_callback("on_train_batch_start", lambda _: starts.append(time.perf_counter()))
    model.add_callback("on_train_batch_end", lambda _: ends.append(time.perf_counter()))
    model.add_callback("on_train_batch_end", lambda trainer: epochs.append(trainer.epoch))
    settings = {"imgsz": job["size"], "time": job["minutes"] / 60, "seed": job["seed"]}
    model.train(data=job["data"], device="cpu", plots=False, project=str(Path.cwd()), **settings)

    trainer = model.trainer
    photos = len(trainer.train_loader.dataset)
    images = sum(min(epochs.count(epoch) * trainer.batch_size, photos) for epoch in set(epochs))
    return {"weights": str(trainer.best), "images": images, "seconds": ends[-1] - starts[0]}


def predict(job: dict[str, Any]) -> list[list[object]]:
    settings = {"imgsz": job["size"], "conf": job["least_score"], "device": "cpu", "verbose": False}
    return [
        [Path(result.path).name, int(class_id), score, *box]
        for result in open_model(job).predict(job["photos"], stream=True, **settings)
        for *box, score, class_id in result.boxes.data.tolist()
    ]


if __name__ == "__main__":
    work = {"train": train, "predict": predict}[sys.argv[1]]
    Path("result.json").write_text(json.dumps(work(json.loads(sys.argv[2]))))
