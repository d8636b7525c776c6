"""Runs the programs that the scaling benchmarks time."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

WORKLOADS = Path(__file__).resolve().parents[1] / "pytorch" / "workloads"
# Unbound ranks share out the cores, and hwloc would hide some GPUs from them.
MPIRUN = ["env", "HWLOC_COMPONENTS=-opencl", "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]


def cores_before_siblings() -> list[int]:
    """The CPUs that this process may use, with no two hyperthreads of a core until each core has been listed."""

    def place_among_siblings(cpu: int) -> int:
        path = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        first = re.split("[,-]", path.read_text())[0] if path.exists() else cpu
        return cpu - int(first)

    return sorted(os.sched_getaffinity(0), key=lambda cpu: (place_among_siblings(cpu), cpu))


CORES = cores_before_siblings()


def output_of(command: list[Any]) -> str:
    words = [str(word) for word in command]
    try:
        result = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600)
    except (OSError, subprocess.TimeoutExpired) as error:
        sys.exit(str(error))
    if result.returncode != 0:
        sys.exit(f"{shlex.join(words)}\nfailed with status {result.returncode}:\n{result.stderr}")
    return result.stdout


def json_lines(command: list[Any]) -> list[Any]:
    return [json.loads(line) for line in output_of(command).splitlines()]


def on_cores(cores: list[int]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores))]


def step_ms(launcher: list[str], convoy: Path, config: Path, steps: int, settings: dict[str, Any]) -> float:
    overrides = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    return json_lines([*launcher, convoy, "bench", config, "--json", "--steps", steps, *overrides])[0]["step_ms"]


def layers_of(convoy: Path, config: Path) -> list[dict[str, Any]]:
    return json_lines([convoy, "check", config, "--json"])[0]["layers"]
