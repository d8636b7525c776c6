#!/usr/bin/env python3
"""Counts the bytes that a host sends in a step, among hosts made from network namespaces. Needs root and iproute2."""

import argparse
import os
import tempfile
from pathlib import Path

from namespaces import make_hosts
from programs import layers_of, output_of

# 17 MiB of gradients, and little compute.
CONFIG = """
data: {format: synthetic, shape: [1, 32, 32], classes: 10}
model: {layers: [flatten, dense: {units: 1000}, dense: {units: 3000}, dense: {units: 128}, dense: {units: 10}]}
train: {epochs: 1, micro_batch: 1}
parallel: {devices: cpu}
"""
FEW_STEPS, MORE_STEPS = 1, 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("convoy", type=Path)
    parser.add_argument("--hosts", type=int, default=4)
    parser.add_argument("--compression", choices=("none", "bf16"), default="none")
    options = parser.parse_args()
    if os.geteuid() != 0 or not 2 <= options.hosts <= 250:
        parser.error("it needs root, and from 2 to 250 hosts")
    convoy, count = options.convoy.resolve(), options.hosts

    with tempfile.TemporaryDirectory() as folder, make_hosts(count) as hosts:
        config = Path(folder) / "config.yaml"
        config.write_text(CONFIG)
        values = sum(layer["parameters"] for layer in layers_of(convoy, config))

        def sent_in(steps: int) -> list[int]:
            before = hosts.bytes_sent()
            settings = [f"train.batch_size={count}", f"data.samples={steps * count}"]
            settings += [f"parallel.compression={options.compression}", f"output={folder}/{steps}"]
            output_of([*hosts.launcher(), convoy, "train", config, *(f"--set={setting}" for setting in settings)])
            return [after - start for start, after in zip(before, hosts.bytes_sent(), strict=True)]

        # The difference of two runs leaves out what starting costs.
        extra = [more - few for few, more in zip(sent_in(FEW_STEPS), sent_in(MORE_STEPS), strict=True)]

    each_step = max(extra) / (MORE_STEPS - FEW_STEPS)
    least = values * (2 if options.compression == "bf16" else 4) * 2 * (count - 1) / count
    print(f"the busiest host sends {each_step / 1e6:.2f} MB a step, {each_step / least:.3f} times the least possible")


if __name__ == "__main__":
    main()
