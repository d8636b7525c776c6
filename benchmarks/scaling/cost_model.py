"""A step's time from its compute time, its gradients and the cluster.

Backward releases buckets as it works through the layers' FLOPs. Each is added up within a host and then across hosts,
and the host takes the next while the link carries the last. The step ends when backward and the last allreduce have.
Stragglers, data loading and contention in the network are left out.
"""

import math
from dataclasses import dataclass
from typing import Any

MIB = 1 << 20
DEFAULT_BUCKET_MIB = 4
FORWARD_SHARE = 1 / 3


@dataclass(frozen=True)
class Bucket:
    bytes: int
    ready: float  # as a share of the step's compute time


@dataclass(frozen=True)
class Cluster:
    host_ms_per_mib: float = 0  # from device to device within a host
    hosts: int = 1
    link_gbit: float = math.inf  # of each host, each way
    latency_ms: float = 0.01  # of a message between hosts

    def host_ms(self, size: int) -> float:
        return size / MIB * self.host_ms_per_mib

    def link_ms(self, size: int) -> float:
        """A reduce-scatter and an allgather move this much over each link."""
        return 8 * size * 2 * (self.hosts - 1) / self.hosts / (self.link_gbit * 1e6)

    def delay_ms(self) -> float:
        """A bucket waits for a barrier of log2(hosts) rounds, and for those two collectives."""
        return (math.ceil(math.log2(self.hosts)) + 2) * self.latency_ms if self.hosts > 1 else 0


def buckets_of(layers: list[dict[str, Any]], bucket_mib: float = DEFAULT_BUCKET_MIB) -> list[Bucket]:
    """`layers` are those of `convoy check --json`."""
    all_flops = sum(layer["flops"] for layer in layers)
    buckets: list[Bucket] = []
    done = FORWARD_SHARE
    for layer in reversed(layers):
        done += (1 - FORWARD_SHARE) * layer["flops"] / all_flops
        size = 4 * layer["parameters"]
        if size == 0:
            continue
        if buckets and buckets[-1].bytes + size <= bucket_mib * MIB:
            size += buckets.pop().bytes
        buckets.append(Bucket(size, done))
    return buckets


def step_ms(compute_ms: float, buckets: list[Bucket], cluster: Cluster, overlap: bool = True) -> float:
    host_free = link_free = 0.0 if overlap else compute_ms
    for bucket in buckets:
        host_free = max(host_free, bucket.ready * compute_ms) + cluster.host_ms(bucket.bytes)
        link_free = max(link_free, host_free) + cluster.link_ms(bucket.bytes)
    return max(link_free + cluster.delay_ms(), compute_ms)
