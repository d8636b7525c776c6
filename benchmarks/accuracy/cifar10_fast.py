"""Trains configs/cifar10_fast.yaml with several seeds, and times it as airbench times itself.

That time is the training epochs and the last validation. A validation is taken as all that lies between two epochs'
training, which also holds the start of a checkpoint.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Run(NamedTuple):
    accuracy: float
    timed_seconds: float
    whole_seconds: float


def train(convoy: Path, settings: list[str], folder: Path) -> Run:
    command = [str(convoy), "train", str(ROOT / "configs/cifar10_fast.yaml"), "--output", str(folder), "--overwrite"]
    command += [f"--set={each}" for each in settings]
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        lines = [(time.monotonic(), line) for line in process.stdout or ()]
    whole = time.monotonic() - start
    if process.returncode != 0:
        sys.exit("".join(line for _, line in lines))
    rows = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    epochs = [row for row in rows if row["kind"] == "epoch"]
    training = [row["train_samples"] / row["images_per_second"] for row in epochs]
    ends = [moment for moment, line in lines if "val_accuracy" in line][: len(epochs)]
    validation = median(end - before - own for (before, end), own in zip(pairwise(ends), training[1:], strict=True))
    return Run(epochs[-1]["val_accuracy"], sum(training) + validation, whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--convoy", type=Path, default=ROOT / "build" / "convoy")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed to every run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        train(options.convoy, options.set, Path(folder))  # fills the caches
        seeds = range(1, options.seeds + 1)
        runs = [train(options.convoy, [*options.set, f"seed={seed}"], Path(folder)) for seed in seeds]
    accuracies, timed, whole = zip(*runs, strict=True)
    print(f"accuracy {mean(accuracies):.2%} ({', '.join(f'{each:.2%}' for each in accuracies)})")
    print(f"{median(timed):.3f} s timed, and {median(whole):.2f} s from start to exit")


if __name__ == "__main__":
    main()
