#!/usr/bin/env python3
"""Prints Convoy's training speed beside PyTorch's, measured one after the other on this machine.

example: benchmarks/pytorch/compare.py bf16 fp32
"""
import argparse
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
RESNETS = ("resnet9", "resnet18", "resnet50")
OTHERS = ("resnet50_gn", "resnext50_32x4d", "densenet121", "mobilenet_v2")


@dataclass(frozen=True)
class Contest:
    workload: str
    torch_mode: str
    settings: tuple[str, ...]


BF16 = ("train.precision=bf16",)
PORTABLE = ("train.precision=fp32", "train.kernels=portable")
CPU = ("parallel.devices=cpu",)
TABLES = {
    "bf16": [Contest(name, "best", BF16) for name in ("small_cnn", *RESNETS, *OTHERS)]
    + [Contest("vgg16", "bf16", BF16)],
    "fp32": [Contest(name, "fp32", PORTABLE) for name in RESNETS],
    "cpu": [Contest("small_cnn", "cpu", CPU)]
    + [Contest(name, "cpu", (*CPU, "train.batch_size=32")) for name in ("resnet9", "resnet18")],
}


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def measure_convoy(program: Path, contest: Contest) -> dict[str, float]:
    flags = [word for setting in contest.settings for word in ("--set", setting)]
    config = HERE / "workloads" / f"{contest.workload}.yaml"
    return json.loads(output_of([str(program), "bench", str(config), "--json", *flags]))


def measure_torch(contest: Contest) -> float:
    printed = output_of([sys.executable, str(HERE / "torch_peer.py"), contest.workload, contest.torch_mode])
    return float(re.findall(r"([\d,.]+) images/s", printed)[-1].replace(",", ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--convoy", type=Path, default=HERE.parents[1] / "build" / "convoy")
    arguments = parser.parse_args()
    print("| workload | Convoy, images/s | PyTorch | its mode | ratio | ms a step | launches | GiB |")
    print("| --- " * 8 + "|")
    for contest in (contest for table in arguments.tables for contest in TABLES[table]):
        ours, theirs = measure_convoy(arguments.convoy, contest), measure_torch(contest)
        speed = ours["images_per_second"]
        print(f"| {contest.workload} | {speed:,.0f} | {theirs:,.0f} | `{contest.torch_mode}` | {speed / theirs:.2f} "
              f"| {ours['step_ms']:.3f} | {ours['launches_per_step']} | {ours['device_bytes'] / 2**30:.2f} |",
              flush=True)


if __name__ == "__main__":
    main()
