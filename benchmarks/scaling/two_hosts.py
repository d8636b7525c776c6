#!/usr/bin/env python3
"""Measures how much communication overlap hides, over TCP between two hosts made from network namespaces.

It needs root, iproute2 and two cores. The links are slowed until a step's gradients take half as long as its compute.
"""

import argparse
import os
from pathlib import Path

import cost_model
from namespaces import PAYLOAD_SHARE, make_hosts
from programs import CORES, WORKLOADS, layers_of, step_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("convoy", type=Path)
    parser.add_argument("--config", type=Path, default=WORKLOADS / "resnet9.yaml")
    parser.add_argument("--batch", type=int, default=32, help="images for each host")
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--bucket-mb", type=float, default=cost_model.DEFAULT_BUCKET_MIB)
    parser.add_argument("--deterministic", action="store_true")
    parser.add_argument("--compression", choices=("none", "bf16"), default="none")
    options = parser.parse_args()
    if os.geteuid() != 0 or len(CORES) < 2:
        parser.error("it needs root and two cores")
    convoy, config = options.convoy.resolve(), options.config.resolve()
    buckets = cost_model.buckets_of(layers_of(convoy, config), options.bucket_mb)
    settings = {"parallel.devices": "cpu", "parallel.bucket_mb": options.bucket_mb}
    settings |= {"train.batch_size": 2 * options.batch, "train.micro_batch": options.batch}
    settings |= {"train.deterministic": options.deterministic, "parallel.compression": options.compression}
    sent_share = 0.5 if options.compression == "bf16" else 1

    with make_hosts(2) as hosts:

        def measure(overlap: bool) -> float:
            return step_ms(hosts.launcher(), convoy, config, options.steps, {**settings, "parallel.overlap": overlap})

        compute = measure(overlap=True)
        megabits = 8 * sent_share * sum(bucket.bytes for bucket in buckets) / PAYLOAD_SHARE / (compute / 2) / 1000
        hosts.limit_links(megabits)
        serial, overlapped = measure(overlap=False), measure(overlap=True)

    cluster = cost_model.Cluster(hosts=2, link_gbit=megabits * PAYLOAD_SHARE / sent_share / 1000)
    print(f"full-speed link: {compute:.0f} ms a step")
    for overlap, measured in ((False, serial), (True, overlapped)):
        predicted = cost_model.step_ms(compute, buckets, cluster, overlap)
        print(f"{megabits:.0f} Mbit/s, overlap {'on' if overlap else 'off'}: {measured:.0f} ms (model {predicted:.0f})")
    communication = serial - compute
    print(f"communication is {communication / compute:.0%} of compute", end="; ")
    print(f"overlap hides {(serial - overlapped) / communication:.0%} of it")


if __name__ == "__main__":
    main()
