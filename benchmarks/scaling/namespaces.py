"""Hosts made from network namespaces, joined by a switch, with no route to anywhere else. Needs root and iproute2."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from programs import CORES, MPIRUN, json_lines, on_cores, output_of

SUBNET = "10.77.0.0/24"
# Of a 1514-byte frame, TCP with timestamps leaves this share to the payload.
PAYLOAD_SHARE = 1448 / 1514

# Takes the place of ssh. MPI and Convoy tell hosts apart by their names. Each host has one core, in turn.
AGENT = """#!/bin/bash
host=$1
shift
cores=({cores})
number=${{host##*.}}
exec ip netns exec "{prefix}$host" unshare --uts taskset -c "${{cores[(number - 1) % ${{#cores[@]}}]}}" \\
  sh -c "hostname host$number && $*"
"""


class Hosts:
    def __init__(self, folder: Path, count: int) -> None:
        prefix = f"convoy-{os.getpid()}-"
        self.addresses = [f"10.77.0.{number + 1}" for number in range(count)]
        self.namespaces = [prefix + address for address in self.addresses]
        self.switch = prefix + "switch"
        self.agent = folder / "agent"
        self.agent.write_text(AGENT.format(prefix=prefix, cores=" ".join(map(str, CORES))))
        self.agent.chmod(0o755)

    def create(self) -> None:
        for namespace in (self.switch, *self.namespaces):
            output_of(["ip", "netns", "add", namespace])
        output_of(f"ip -n {self.switch} link add hub up type bridge".split())
        for port, (namespace, address) in enumerate(zip(self.namespaces, self.addresses, strict=True)):
            cable = f"link add port{port} up master hub type veth peer name uplink netns {namespace}"
            output_of(["ip", "-n", self.switch, *cable.split()])
            for command in (f"address add {address}/24 dev uplink", "link set uplink up", "link set lo up"):
                output_of(["ip", "-n", namespace, *command.split()])

    def remove(self) -> None:
        for namespace in (self.switch, *self.namespaces):
            subprocess.run(["ip", "netns", "delete", namespace], stderr=subprocess.DEVNULL)

    def limit_links(self, megabits: float) -> None:
        for namespace in self.namespaces:
            limit = f"tbf rate {megabits:.0f}mbit burst 128kb latency 100ms"
            output_of(f"tc -n {namespace} qdisc replace dev uplink root {limit}".split())

    def bytes_sent(self) -> list[int]:
        links = [json_lines(f"ip -n {name} -json -stats link show uplink".split()) for name in self.namespaces]
        return [lines[0][0]["stats64"]["tx"]["bytes"] for lines in links]

    def launcher(self) -> list[str]:
        options = {"plm_rsh_agent": str(self.agent), "pml": "ob1", "btl": "self,tcp", "btl_tcp_if_include": SUBNET}
        mpirun = [*MPIRUN, "-np", str(len(self.addresses)), "--host", ",".join(self.addresses)]
        for key, value in options.items():
            mpirun += ["--mca", key, value]
        rename = ["unshare", "--uts", "sh", "-c", 'hostname host1 && exec "$@"', "sh"]
        return ["ip", "netns", "exec", self.namespaces[0], *rename, *on_cores(CORES[:1]), *mpirun]


@contextlib.contextmanager
def make_hosts(count: int) -> Iterator[Hosts]:
    with tempfile.TemporaryDirectory() as folder:
        hosts = Hosts(Path(folder), count)
        try:
            hosts.create()
            yield hosts
        finally:
            hosts.remove()
