#!/usr/bin/env python3
"""Measures strong and weak scaling over ranks x devices, and allreduce bandwidth by size, on this host.

It checks the cost model against those runs, projects ResNet-50 to 256 GPUs, and writes CSV files and a plot.
"""

import argparse
import csv
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cost_model
from plot import Chart, write_svg
from programs import CORES, MPIRUN, WORKLOADS, json_lines, layers_of, on_cores, output_of, step_ms

Row = dict[str, Any]
Run = tuple[int, int, int]  # ranks, devices in each, and the whole batch

SIZES_MIB = (1, 4, 16, 100)

# The projection's inputs; docs/scaling.md says where each comes from.
GPU_STEP_MS, GPU_BATCH, GPUS_IN_HOST, GPU_HOST_MS_PER_MIB = 22.6, 256, 4, 0.137
LINKS_GBIT = (25, 100, 400)


def powers_of_two(most: int) -> list[int]:
    return [1 << power for power in range(most.bit_length())]


def launcher(options: argparse.Namespace, ranks: int, devices: int, first: int = 0) -> list[str]:
    """Holds a job to the cores or GPUs from number `first` on."""
    end = first + ranks * devices
    visible = ",".join(map(str, range(first, end)))
    on_gpus = ["env", f"CUDA_VISIBLE_DEVICES={visible}", f"ROCR_VISIBLE_DEVICES={visible}"]
    held = on_cores(CORES[first:end]) if options.devices == "cpu" else on_gpus
    return [*held, *MPIRUN, "-np", str(ranks)] if ranks > 1 else held


def time_run(options: argparse.Namespace, run: Run, first: int = 0) -> float:
    ranks, devices, batch = run
    split = devices if options.devices == "cpu" else 1
    settings = {"train.batch_size": batch, "parallel.devices": options.devices, "parallel.split": split}
    return step_ms(launcher(options, ranks, devices, first), options.convoy, options.config, options.steps, settings)


def time_apart(options: argparse.Namespace, jobs: int, batch: int) -> float:
    """The slowest of so many one-device jobs at once. They exchange nothing, so it is the machine's own limit."""
    with ThreadPoolExecutor(jobs) as pool:
        return max(pool.map(lambda first: time_run(options, (1, 1, batch), first), range(jobs)))


def measure_allreduce(options: argparse.Namespace) -> list[Row]:
    rows = []
    for ranks in powers_of_two(options.replicas)[1:]:
        rows += json_lines([*launcher(options, ranks, 1), options.allreduce, options.devices, *SIZES_MIB])
    for row in rows:
        for way in ("convoy", "plain"):
            row[f"{way}_gb_per_second"] = row["mib"] * cost_model.MIB / row[f"{way}_ms"] / 1e6
    return rows


def measure_scaling(options: argparse.Namespace, allreduce: list[Row]) -> list[Row]:
    counts = powers_of_two(options.replicas)
    small, large = options.batch, options.batch * counts[-1]
    layouts = [(ranks, devices) for ranks in counts for devices in counts if ranks * devices <= counts[-1]]
    runs = [("weak", (ranks, devices, small * ranks * devices)) for ranks, devices in layouts]
    runs += [("strong", (ranks, devices, large)) for ranks, devices in layouts]

    # Other work on the host only ever adds time, so each run keeps its fastest round.
    times = {run: float("inf") for _, run in runs}
    apart = dict.fromkeys(counts, float("inf"))
    for _ in range(options.rounds):
        for run in times:
            times[run] = min(times[run], time_run(options, run))
        for jobs in counts[1:]:
            apart[jobs] = min(apart[jobs], time_apart(options, jobs, small))
    apart[1] = times[1, 1, small]

    buckets = cost_model.buckets_of(layers_of(options.convoy, options.config))
    host_ms_per_mib = {row["ranks"]: row["convoy_ms"] / row["mib"] for row in allreduce if row["mib"] == SIZES_MIB[-1]}
    image_ms = (times[1, 1, large] - times[1, 1, small]) / (large - small)
    rows = []
    for kind, run in runs:
        ranks, devices, batch = run
        replicas, alone = ranks * devices, small if kind == "weak" else large
        machine_limit = apart[1] / apart[replicas]
        compute_ms = (times[1, 1, small] + image_ms * (batch / replicas - small)) / machine_limit
        # A CPU's allreduces run on the cores that compute, so overlap hides none of them.
        cluster = cost_model.Cluster(host_ms_per_mib.get(replicas, 0))
        model_ms = cost_model.step_ms(compute_ms, buckets, cluster, overlap=options.devices == "gpu")
        speed = 1000 * batch / times[run]
        efficiency = speed / (replicas * 1000 * alone / times[1, 1, alone])
        rows.append(
            {"scaling": kind, "ranks": ranks, "devices": devices, "batch": batch, "step_ms": times[run]}
            | {"images_per_second": speed, "efficiency": efficiency, "machine_limit": machine_limit}
            | {"model_ms": model_ms, "model_error": model_ms / times[run] - 1}
        )
    return rows


def project(convoy: Path) -> list[Row]:
    buckets = cost_model.buckets_of(layers_of(convoy, WORKLOADS / "resnet50.yaml"))
    rows = []
    for link in LINKS_GBIT:
        for hosts in powers_of_two(256 // GPUS_IN_HOST):
            gpus = hosts * GPUS_IN_HOST
            ms = cost_model.step_ms(GPU_STEP_MS, buckets, cost_model.Cluster(GPU_HOST_MS_PER_MIB, hosts, link))
            rows.append(
                {"link_gbit": link, "gpus": gpus, "step_ms": ms}
                | {"images_per_second": 1000 * gpus * GPU_BATCH / ms, "efficiency": GPU_STEP_MS / ms}
            )
    return rows


def lines_of(rows: list[Row], name: str, point: Callable[[Row], tuple[float, float]]) -> dict[str, Any]:
    lines: dict[str, Any] = {}
    for row in rows:
        lines.setdefault(name.format(**row), []).append(point(row))
    return lines


def charts(scaling: list[Row], allreduce: list[Row], projection: list[Row]) -> list[Chart]:
    def efficiency(kind: str) -> Chart:
        rows = [row for row in scaling if row["scaling"] == kind]
        lines = lines_of(rows, "{devices} in a rank", lambda row: (row["ranks"] * row["devices"], row["efficiency"]))
        return Chart(f"Efficiency of {kind} scaling", "devices", lines)

    bandwidth = lines_of(allreduce, "Convoy, {ranks} ranks", lambda row: (row["mib"], row["convoy_gb_per_second"]))
    bandwidth |= lines_of(allreduce, "plain MPI, {ranks} ranks", lambda row: (row["mib"], row["plain_gb_per_second"]))
    projected = lines_of(projection, "{link_gbit} Gbit/s a host", lambda row: (row["gpus"], row["efficiency"]))
    return [
        efficiency("weak"),
        efficiency("strong"),
        Chart("Allreduce from device to device, GB/s", "MiB", bandwidth),
        Chart("Projected efficiency of ResNet-50", "GPUs", projected),
    ]


def write_csv(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: round(v, 3) if isinstance(v, float) else v for key, v in row.items()} for row in rows)
    print(f"{path}\n{path.read_text()}", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--output", type=Path, default=Path("runs/scaling"))
    parser.add_argument("--config", type=Path, default=WORKLOADS / "resnet9.yaml")
    parser.add_argument("--devices", choices=("cpu", "gpu"), default="cpu", help="on a CPU, a device is one core")
    parser.add_argument("--replicas", type=int, help="the most devices in a job (default: all cores)")
    parser.add_argument("--batch", type=int, default=32, help="images for each device of the largest job")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.replicas is None and options.devices == "gpu":
        parser.error("--devices gpu needs --replicas, the number of GPUs")
    if options.replicas is None:
        options.replicas = len(CORES)
    if options.replicas < 2 or (options.devices == "cpu" and options.replicas > len(CORES)):
        parser.error(f"--replicas must be at least 2, and on the CPU at most its {len(CORES)} cores")
    if min(options.batch, options.steps, options.rounds) < 1:
        parser.error("--batch, --steps and --rounds must be at least 1")
    options.convoy = options.build.resolve() / "convoy"
    options.allreduce = options.build.resolve() / "benchmarks/scaling/allreduce_benchmark"
    return options


def main() -> None:
    options = parse_options()
    if (options.build / "CMakeCache.txt").exists():
        output_of(["cmake", "--build", options.build, "--target", "convoy_program", "allreduce_benchmark"])
    options.output.mkdir(parents=True, exist_ok=True)
    allreduce = measure_allreduce(options)
    write_csv(options.output / "allreduce.csv", allreduce)
    scaling = measure_scaling(options, allreduce)
    write_csv(options.output / "scaling.csv", scaling)
    projection = project(options.convoy)
    write_csv(options.output / "projection.csv", projection)
    write_svg(options.output / "scaling.svg", charts(scaling, allreduce, projection))
    print(options.output / "scaling.svg")


if __name__ == "__main__":
    main()
