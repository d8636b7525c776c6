#!/usr/bin/env python3
"""Rehearses a host of several GPUs on one: a rank trains while stand-ins do the others' share of the host transport.

The stand-ins launch no kernels, so their gradients are always ready. Real GPUs have a link each, so the stand-ins
make no copies either, unless --copies puts them all on the one GPU's link.
"""

import argparse
from pathlib import Path

from programs import MPIRUN, WORKLOADS, json_lines, output_of, step_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--config", type=Path, default=WORKLOADS / "resnet50.yaml")
    parser.add_argument("--ranks", type=int, default=8)
    parser.add_argument("--batch", type=int, default=256, help="images for each rank")
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--copies", action="store_true")
    options = parser.parse_args()
    if options.ranks < 2:
        parser.error("--ranks must be at least 2")
    build = options.build.resolve()
    if (build / "CMakeCache.txt").exists():
        output_of(["cmake", "--build", build, "--target", "convoy_program", "stand_in"])

    # This run also fills the caches, so the stand-ins need not check any kernel.
    alone = step_ms([], build / "convoy", options.config, options.steps, {"train.batch_size": options.batch})
    bench = [build / "convoy", "bench", options.config, "--json", "--steps", options.steps]
    bench += [f"--set=train.batch_size={options.ranks * options.batch}", "--set=parallel.transport=host"]
    # Nothing overwrites a stand-in's gradients, so with copies the sums grow without bound.
    bench += ["--set=train.on_non_finite=skip"]
    stand_in = ["env", f"LD_PRELOAD={build}/benchmarks/scaling/libstand_in.so"]
    stand_in += ["STAND_IN_COPIES=1", *bench] if options.copies else bench
    together = json_lines([*MPIRUN, "-np", 1, *bench, ":", "-np", options.ranks - 1, *stand_in])[0]["step_ms"]
    print(f"alone: {alone:.1f} ms a step; beside the stand-ins: {together:.1f}, or {alone / together:.0%}")


if __name__ == "__main__":
    main()
