#!/usr/bin/env python3
"""Measures how much communication overlap hides, over TCP between two hosts made from network namespaces.

It needs root, iproute2 and two cores. The hosts are joined by one link, slowed until a step's gradients take half as
long as its compute, and have no route to anywhere else.
"""

import argparse
import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cost_model
from programs import CORES, MPIRUN, WORKLOADS, layers_of, on_cores, output_of, step_ms

SUBNET = "10.77.0.0/24"
ADDRESSES = ("10.77.0.1", "10.77.0.2")
# Of a 1514-byte frame, TCP with timestamps leaves this share to the payload.
PAYLOAD_SHARE = 1448 / 1514

# Takes the place of ssh. MPI and Convoy tell hosts apart by their names.
AGENT = """#!/bin/sh
host=$1
shift
exec ip netns exec "{prefix}$host" unshare --uts taskset -c {core} sh -c "hostname second && $*"
"""


class Hosts:
    def __init__(self, folder: Path) -> None:
        prefix = f"convoy-{os.getpid()}-"
        self.namespaces = [prefix + address for address in ADDRESSES]
        self.agent = folder / "agent"
        self.agent.write_text(AGENT.format(prefix=prefix, core=CORES[1]))
        self.agent.chmod(0o755)

    def create(self) -> None:
        first, second = self.namespaces
        for namespace in self.namespaces:
            output_of(["ip", "netns", "add", namespace])
        output_of(f"ip -n {first} link add wire type veth peer name wire netns {second}".split())
        for namespace, address in zip(self.namespaces, ADDRESSES, strict=True):
            for command in (f"address add {address}/24 dev wire", "link set wire up", "link set lo up"):
                output_of(["ip", "-n", namespace, *command.split()])

    def remove(self) -> None:
        for namespace in self.namespaces:
            subprocess.run(["ip", "netns", "delete", namespace], stderr=subprocess.DEVNULL)

    def limit_link(self, megabits: float) -> None:
        for namespace in self.namespaces:
            limit = f"tbf rate {megabits:.0f}mbit burst 128kb latency 100ms"
            output_of(f"tc -n {namespace} qdisc replace dev wire root {limit}".split())

    def launcher(self) -> list[str]:
        options = {"plm_rsh_agent": str(self.agent), "pml": "ob1", "btl": "self,tcp", "btl_tcp_if_include": SUBNET}
        mpirun = [*MPIRUN, "-np", "2", "--host", ",".join(ADDRESSES)]
        for key, value in options.items():
            mpirun += ["--mca", key, value]
        rename = ["unshare", "--uts", "sh", "-c", 'hostname first && exec "$@"', "sh"]
        return ["ip", "netns", "exec", self.namespaces[0], *rename, *on_cores(CORES[:1]), *mpirun]


@contextlib.contextmanager
def two_hosts() -> Iterator[Hosts]:
    with tempfile.TemporaryDirectory() as folder:
        hosts = Hosts(Path(folder))
        try:
            hosts.create()
            yield hosts
        finally:
            hosts.remove()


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
    wire_share = 0.5 if options.compression == "bf16" else 1

    with two_hosts() as hosts:

        def measure(overlap: bool) -> float:
            return step_ms(hosts.launcher(), convoy, config, options.steps, {**settings, "parallel.overlap": overlap})

        compute = measure(overlap=True)
        megabits = 8 * wire_share * sum(bucket.bytes for bucket in buckets) / PAYLOAD_SHARE / (compute / 2) / 1000
        hosts.limit_link(megabits)
        serial, overlapped = measure(overlap=False), measure(overlap=True)

    cluster = cost_model.Cluster(hosts=2, link_gbit=megabits * PAYLOAD_SHARE / wire_share / 1000)
    print(f"full-speed link: {compute:.0f} ms a step")
    for overlap, measured in ((False, serial), (True, overlapped)):
        predicted = cost_model.step_ms(compute, buckets, cluster, overlap)
        print(f"{megabits:.0f} Mbit/s, overlap {'on' if overlap else 'off'}: {measured:.0f} ms (model {predicted:.0f})")
    communication = serial - compute
    print(f"communication is {communication / compute:.0%} of compute", end="; ")
    print(f"overlap hides {(serial - overlapped) / communication:.0%} of it")


if __name__ == "__main__":
    main()
