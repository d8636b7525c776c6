#!/usr/bin/env python3
"""Prints the time for one image on the CPU, in Convoy and in ONNX Runtime, from host input to host output.

Both run the same model on the same number of threads. They take turns, and the median turn of each counts.

example: benchmarks/inference/compare.py --threads 1
"""
import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ("resnet18:64", "resnet18:224", "mobilenet_v2:224")


def run_convoy(program: Path, threads: int, *words: str | Path) -> str:
    limits = {"POCL_MAX_PTHREAD_COUNT": str(threads), "POCL_CPU_MAX_CU_COUNT": str(threads)}
    done = subprocess.run([program, *words], capture_output=True, text=True, env=os.environ | limits)
    if done.returncode != 0:
        sys.exit(f"convoy {words[0]} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def write_config(folder: Path, preset: str, side: int) -> Path:
    config = folder / "model.yaml"
    config.write_text(json.dumps({
        "data": {"format": "synthetic", "shape": [3, side, side], "classes": 1000, "samples": 2},
        "model": {"preset": preset},
        "train": {"epochs": 1, "batch_size": 2},
        "parallel": {"devices": "cpu"},
        "output": str(folder / "run")}))
    return config


def onnx_runtime_ms(model: Path, side: int, threads: int, calls: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    inputs = {session.get_inputs()[0].name: np.random.default_rng(0).random((1, 3, side, side), np.float32)}
    start = time.perf_counter()
    while time.perf_counter() - start < 0.2:
        session.run(None, inputs)
    start = time.perf_counter()
    for _ in range(calls):
        session.run(None, inputs)
    return 1000 * (time.perf_counter() - start) / calls


def compare(arguments: argparse.Namespace, folder: Path, preset: str, side: int) -> tuple[float, float]:
    def convoy(*words: str | Path) -> str:
        return run_convoy(arguments.convoy, arguments.threads, *words)

    config, model = write_config(folder, preset, side), folder / "model.onnx"
    convoy("train", config)
    convoy("export", folder / "run" / "model.safetensors", model)
    ours, theirs = [], []
    for _ in range(arguments.turns):
        report = convoy("bench", config, "--inference", "--json", f"--steps={arguments.calls}",
                        "--set=train.batch_size=1")
        ours.append(json.loads(report)["step_ms"])
        theirs.append(onnx_runtime_ms(model, side, arguments.threads, arguments.calls))
    return statistics.median(ours), statistics.median(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS, metavar="PRESET:SIDE")
    parser.add_argument("--convoy", type=Path, default=ROOT / "build" / "convoy")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--calls", type=int, default=50, help="in each turn")
    arguments = parser.parse_args()
    print(f"| model | image | threads | Convoy, ms | ONNX Runtime {onnxruntime.__version__} | ratio |")
    print("| --- " * 6 + "|")
    for workload in arguments.workloads:
        preset, side = workload.split(":")
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = compare(arguments, Path(folder), preset, int(side))
        print(f"| `{preset}` | {side}×{side} | {arguments.threads} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |",
              flush=True)


if __name__ == "__main__":
    main()
