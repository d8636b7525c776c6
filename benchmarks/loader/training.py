"""`convoy train` on class folders of JPEGs, beside `convoy bench` on synthetic data and PyTorch's DataLoader alone.

usage: training.py CONVOY FOLDER [CACHE]
A FOLDER that does not exist is filled with 30,720 images like ImageNet's. The cache, which takes 0.6 MB for each image,
is made in the folder CACHE, or else among the temporary files, and is removed afterwards.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from compare import make_images, torch_images_per_second

IMAGES = 30720
EPOCHS = 4
SYNTHETIC = {"format": "synthetic", "classes": 1000}


@contextmanager
def on_cores(count: int) -> Iterator[int]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield min(count, len(allowed))
    finally:
        os.sched_setaffinity(0, allowed)


def write_config(folder: Path, model: str, data: dict[str, object]) -> Path:
    config = {
        "data": {"shape": [3, 224, 224], **data},
        "model": {"preset": model},
        "optimizer": {"type": "sgd", "lr": 0.01, "momentum": 0.9, "weight_decay": 0.0005},
        "train": {"epochs": EPOCHS, "batch_size": 256},
        "output": str(folder / "run"),
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    return folder / "config.yaml"


def bench_speed(convoy: str, model: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        report = subprocess.check_output([convoy, "bench", write_config(Path(folder), model, SYNTHETIC), "--json"])
    return float(json.loads(report)["images_per_second"])


def train_speed(convoy: str, model: str, images: Path, **more: str) -> float:
    """The median of the epochs after the first."""
    data = {"format": "folder", "train": {"path": str(images)}, "augment": ["random_resized_crop", "flip"], **more}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([convoy, "train", write_config(Path(folder), model, dict(data))], stdout=sys.stderr, check=True)
        rows = map(json.loads, (Path(folder) / "run" / "metrics.jsonl").read_text().splitlines())
    return float(statistics.median([row["images_per_second"] for row in rows if "data_seconds" in row][1:]))


def print_row(model: str, cores: int, data: str, speed: float, other: str, other_speed: float) -> None:
    figures = f"{speed:,.0f} | {other}: {other_speed:,.0f} | {speed / other_speed:.2f}"
    print(f"| {model} | {cores} | {data} | {figures} |", flush=True)


def main(convoy: str, images: Path, cache_parent: str | None) -> None:
    if not images.exists():
        make_images(images, IMAGES)
    print("| model | cores | data | images/s | beside | ratio |\n| --- | --- | --- | --- | --- | --- |", flush=True)
    synthetic = {model: bench_speed(convoy, model) for model in ("resnet50", "resnet18")}
    with on_cores(16) as cores:
        print_row("resnet50", cores, "JPEGs", train_speed(convoy, "resnet50", images), "bench", synthetic["resnet50"])
    with on_cores(4) as cores, tempfile.TemporaryDirectory(dir=cache_parent) as cache:
        speed = train_speed(convoy, "resnet50", images)
        print_row("resnet50", cores, "JPEGs", speed, "DataLoader", torch_images_per_second(images))
        speed = train_speed(convoy, "resnet18", images)
        print_row("resnet18", cores, "JPEGs", speed, "bench", synthetic["resnet18"])
        speed = train_speed(convoy, "resnet18", images, cache=cache)
        print_row("resnet18", cores, "cache", speed, "bench", synthetic["resnet18"])


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]).resolve(), sys.argv[3] if len(sys.argv) == 4 else None)
