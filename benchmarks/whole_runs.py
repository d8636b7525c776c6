#!/usr/bin/env python3
"""Times what `convoy bench` leaves out: start-up with a cold and a warm kernel cache, and whole runs on real data."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
RECIPES = [ROOT / "configs" / f"fashion_{name}.yaml" for name in ("cnn", "resnet9", "resnet9_long")]
# Where Convoy, NVIDIA's driver and PoCL keep what they have compiled.
CACHE_VARIABLES = ("CONVOY_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR")


class Convoy:
    """The program, with caches that start empty."""

    def __init__(self, program: Path, settings: list[str], scratch: Path) -> None:
        self.program = program
        self.flags = [f"--set={setting}" for setting in settings]
        self.environment = os.environ | {name: str(scratch / name) for name in CACHE_VARIABLES}

    def timed(self, *words: str | Path) -> tuple[float, str]:
        """Seconds from start to exit, and what it printed."""
        start = time.monotonic()
        done = subprocess.run([self.program, *words, *self.flags], capture_output=True, text=True, env=self.environment)
        if done.returncode != 0:
            sys.exit(f"convoy {words[0]} {words[1]} ended with status {done.returncode}:\n{done.stderr}")
        return time.monotonic() - start, done.stdout


def print_start_up(convoy: Convoy, config: Path) -> None:
    cold, warm = (convoy.timed("bench", config, "--steps", "1")[0] for _ in range(2))
    print(f"{config.name}, from start to exit with one timed step: {cold:.1f} s cold, {warm:.1f} s warm\n", flush=True)


def print_recipe(convoy: Convoy, config: Path, output: Path) -> None:
    convoy.timed("train", config, "--output", output, "--overwrite", "--set=train.epochs=1")  # fills the caches
    bench = json.loads(convoy.timed("bench", config, "--json")[1])["images_per_second"]
    seconds, _ = convoy.timed("train", config, "--output", output, "--overwrite")
    rows = map(json.loads, (output / "metrics.jsonl").read_text().splitlines())
    epochs = [row for row in rows if row["kind"] == "epoch"]
    speed = median(row["images_per_second"] for row in epochs)
    print(f"| {config.name} | {epochs[-1]['val_accuracy']:.2%} | {seconds:.1f} | {speed:,.0f} | {bench:,.0f} "
          f"| {speed / bench:.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", type=Path, default=RECIPES, help="configs with validation data")
    parser.add_argument("--convoy", type=Path, default=ROOT / "build" / "convoy")
    parser.add_argument("--start-up", type=Path, default=ROOT / "benchmarks/pytorch/workloads/resnet50.yaml")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed to every run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        convoy = Convoy(options.convoy, options.set, Path(scratch))
        print_start_up(convoy, options.start_up)
        print("| config | accuracy | s from start to exit | the median epoch's images/s | `convoy bench` | share |")
        print("| --- " * 6 + "|")
        for config in options.recipes:
            print_recipe(convoy, config, Path(scratch) / "run")


if __name__ == "__main__":
    main()
