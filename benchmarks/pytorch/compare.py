#!/usr/bin/env python3
"""Prints Convoy's training speed beside PyTorch's, measured one after the other on this machine.

example: benchmarks/pytorch/compare.py bf16 fp32
"""
import argparse
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
RESNETS = ("resnet9", "resnet18", "resnet50")
OTHERS = ("resnet50_gn", "resnext50_32x4d", "densenet121", "mobilenet_v2")
MODERN = ("efficientnet_b0", "unet", "convnext_tiny", "vit_small_patch16_224")
IMPORTED = ("regnet_y_800mf", "mobilenet_v3_large", "shufflenet_v2_x1_0", "squeezenet1_1", "swin_t",
            "vit_b_16", "vit_b_32", "mixer_s16_224", "mobilevit_s")
SIZES = (("resnet18", 32, 128), ("resnet18", 64, 64), ("resnet50", 64, 64), ("resnet50", 224, 8),
         ("mobilenet_v2", 96, 32), ("efficientnet_b0", 96, 32), ("shufflenet_v2_x1_0", 224, 32),
         ("convnext_tiny", 128, 16), ("unet", 128, 8), ("vit_small_patch16_224", 384, 64),
         ("vit_small_patch16_224", 1024, 2))


@dataclass(frozen=True)
class Contest:
    workload: str
    torch_mode: str
    settings: tuple[str, ...]
    imported: bool = False
    torch_flags: tuple[str, ...] = ()


BF16 = ("train.precision=bf16",)
PORTABLE = ("train.precision=fp32", "train.kernels=portable")
CPU = ("parallel.devices=cpu",)


def resized(workload: str, side: int, batch: int) -> Contest:
    settings = (*BF16, f"data.shape=[3, {side}, {side}]", f"train.batch_size={batch}")
    return Contest(workload, "best", settings, workload in IMPORTED, (f"--side={side}", f"--batch={batch}"))


TABLES = {
    "bf16": [Contest(name, "best", BF16) for name in ("small_cnn", *RESNETS, *OTHERS, *MODERN)],
    "imported": [Contest(name, "best", BF16, imported=True) for name in IMPORTED],
    "sizes": [resized(*each) for each in SIZES],
    "eager": [Contest(name, "bf16", BF16) for name in (*RESNETS, *OTHERS, *MODERN, "vgg16")],
    "fp32": [Contest(name, "fp32", PORTABLE) for name in (*RESNETS, *MODERN)],
    "cpu": [Contest("small_cnn", "cpu", CPU)]
    + [Contest(name, "cpu", (*CPU, "train.batch_size=32")) for name in ("resnet9", "resnet18", *MODERN)],
    "cpu_bf16": [Contest(name, "cpu_bf16", (*CPU, *BF16, "train.batch_size=128")) for name in ("resnet9", "resnet18")],
}


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


@cache
def exported(workload: str, folder: str) -> str:
    path = f"{folder}/{workload}.onnx"
    output_of([sys.executable, str(HERE / "torch_peer.py"), workload, path])
    return path


def measure_convoy(program: Path, folder: str, contest: Contest, *flags: str) -> dict[str, float]:
    settings = [f"--set={setting}" for setting in contest.settings]
    config = HERE / "workloads" / f"{'resnet50' if contest.imported else contest.workload}.yaml"
    if contest.imported:
        settings.append(f"--set=model={{onnx: {exported(contest.workload, folder)}}}")
    return json.loads(output_of([str(program), "bench", str(config), "--json", *settings, *flags]))


def warm_torch(contest: Contest) -> subprocess.Popen[str]:
    command = [sys.executable, str(HERE / "torch_peer.py"), contest.workload, contest.torch_mode, "--wait",
               *contest.torch_flags]
    peer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    if "ready\n" not in (peer.stdout or ()):
        sys.exit(f"{' '.join(command)} ended with status {peer.wait()}")
    return peer


def print_row(contest: Contest, ours: dict[str, float], peer: subprocess.Popen[str]) -> None:
    printed = peer.communicate("\n")[0]
    speed, theirs = ours["images_per_second"], float(re.findall(r"([\d,.]+) images/s", printed)[-1].replace(",", ""))
    name = " ".join((contest.workload, *contest.torch_flags))
    print(f"| {name} | {speed:,.0f} | {theirs:,.0f} | `{contest.torch_mode}` | {speed / theirs:.2f} "
          f"| {ours['step_ms']:.3f} | {ours['launches_per_step']} | {ours['device_bytes'] / 2**30:.2f} "
          f"| {printed.split('peak ')[-1].strip()} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--convoy", type=Path, default=HERE.parents[1] / "build" / "convoy")
    parser.add_argument("--only", nargs="+", metavar="WORKLOAD")
    parser.add_argument("--together", type=int, default=1, metavar="N",
                        help="compile N rows at once, which must fit the device together; they are timed one by one")
    arguments = parser.parse_args()
    contests = [contest for table in arguments.tables for contest in TABLES[table]]
    contests = [contest for contest in contests if contest.workload in (arguments.only or [contest.workload])]
    print("| workload | Convoy, images/s | PyTorch | its mode | ratio | ms a step | launches | GiB | PyTorch's peak |")
    print("| --- " * 9 + "|")
    for first in range(0, len(contests), arguments.together):
        rows = contests[first : first + arguments.together]
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2 * len(rows)) as pool:
            warming = [pool.submit(measure_convoy, arguments.convoy, folder, contest, "--steps=1") for contest in rows]
            peers = list(pool.map(warm_torch, rows))
            for future in warming:
                future.result()
            for contest, peer in zip(rows, peers, strict=True):
                print_row(contest, measure_convoy(arguments.convoy, folder, contest), peer)


if __name__ == "__main__":
    main()
