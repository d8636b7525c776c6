#!/usr/bin/env python3
"""Kills a run at random moments, on a new layout each time, and demands the bits of an unbroken run.

usage: soak.py CONVOY [--kills N] [--seed N] [--max-ranks N]
A checkpoint is saved after every step, so most kills land in or near a save.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONFIG = Path(__file__).parent / "files" / "small.yaml"
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"
ROWS_PER_EPOCH = 5
MOST_ROWS_BETWEEN_KILLS = 8
TIMEOUT_SECONDS = 600


def command(convoy: Path, output: Path, epochs: int, ranks: int, split: int) -> list[str]:
    words = [*MPIRUN.split(), "-np", str(ranks), str(convoy), "train", str(CONFIG), "--output", str(output)]
    for setting in (f"train.epochs={epochs}", "train.checkpoint_every=1", f"parallel.split={split}"):
        words += ["--set", setting]
    return words


def count_rows(output: Path) -> int:
    metrics = output / "metrics.jsonl"
    return metrics.read_bytes().count(b"\n") if metrics.exists() else 0


def kill_once(words: list[str], output: Path, chance: random.Random) -> None:
    """Kills one rank or all of them: one time in four while they start up, else after some more rows."""
    in_start_up = chance.random() < 0.25
    last_row = count_rows(output) + chance.randint(1, MOST_ROWS_BETWEEN_KILLS)
    deadline = time.monotonic() + (chance.uniform(0.2, 1.5) if in_start_up else TIMEOUT_SECONDS)
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as job:
        while job.poll() is None and count_rows(output) < last_row and time.monotonic() < deadline:
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.005))
        if job.poll() is not None:
            sys.exit(f"the run ended by itself with status {job.returncode}:\n{job.communicate()[1].decode()}")
        children = subprocess.run(["pgrep", "-P", str(job.pid)], capture_output=True, text=True, check=False)
        ranks = [int(word) for word in children.stdout.split()]
        for victim in (chance.sample(ranks, chance.choice([1, len(ranks)])) if ranks else [job.pid]):
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
        job.communicate(timeout=TIMEOUT_SECONDS)


def finish(words: list[str]) -> None:
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"the run ended with status {done.returncode}:\n{done.stderr}")


def results(output: Path) -> dict[str, object]:
    rows = [json.loads(line) for line in (output / "metrics.jsonl").read_text().splitlines()]
    untimed = [{key: row[key] for key in row if "second" not in key and key != "slowest_rank"} for row in rows]
    models = {name: (output / name).read_bytes() for name in ("model.safetensors", "best.safetensors")}
    return {"metrics.jsonl": untimed, **models}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("convoy", type=Path)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--max-ranks", type=int, default=4)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    # A run goes on for a moment after the row that dooms it, and must not reach its end.
    epochs = 20 + 3 * arguments.kills * MOST_ROWS_BETWEEN_KILLS // ROWS_PER_EPOCH
    with tempfile.TemporaryDirectory() as scratch:
        unbroken, broken = Path(scratch) / "unbroken", Path(scratch) / "broken"
        finish(command(arguments.convoy, unbroken, epochs, 1, 1))
        for kill in range(1, arguments.kills + 1):
            ranks, split = chance.randint(2, arguments.max_ranks), chance.randint(1, 2)
            kill_once(command(arguments.convoy, broken, epochs, ranks, split), broken, chance)
            print(f"kill {kill} on {ranks}x{split}: {count_rows(broken)} rows", flush=True)
        finish(command(arguments.convoy, broken, epochs, 1, 1))
        expected, found = results(unbroken), results(broken)
    if differing := [name for name in expected if found[name] != expected[name]]:
        sys.exit(f"differs from the unbroken run: {', '.join(differing)}")
    print(f"after {arguments.kills} kills, the models and every row match the unbroken run")


if __name__ == "__main__":
    main()
