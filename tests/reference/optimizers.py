"""A config's optimizer for each tensor: PyTorch's own, or LARS, LAMB and Muon as their authors state them."""

import re
from collections.abc import Iterable
from typing import Protocol

import torch
from torch import Tensor
from torch_model import Options, matches

DEFAULTS: dict[str, Options] = {
    "lars": {"momentum": 0.9, "trust_coefficient": 0.001},
    "lamb": {"eps": 1e-6},
    "muon": {"momentum": 0.95, "nesterov": True, "ns_steps": 5},
}


class Optimizer(Protocol):
    param_groups: list[Options]

    def step(self) -> object: ...


def orthogonalized(matrix: Tensor, iterations: int) -> Tensor:
    """What Newton-Schulz iterations do to the singular values."""
    left, values, right = torch.linalg.svd(matrix / matrix.norm(), full_matrices=False)
    for _ in range(iterations):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    return left @ values.diag() @ right


class Scaled:
    """LARS, LAMB or Muon on one tensor."""

    def __init__(self, tensor: Tensor, options: Options) -> None:
        self.tensor, self.options, self.param_groups = tensor, options, [{"lr": options["lr"]}]
        self.first, self.second, self.steps = torch.zeros_like(tensor), torch.zeros_like(tensor), 0

    def step(self) -> None:
        if self.tensor.grad is not None:
            self.steps += 1
            getattr(self, self.options["type"])(self.tensor.data, self.tensor.grad, self.param_groups[0]["lr"])

    def with_momentum(self, gradient: Tensor) -> Tensor:
        self.first = self.options["momentum"] * self.first + gradient
        return gradient + self.options["momentum"] * self.first if self.options["nesterov"] else self.first

    def lars(self, weight: Tensor, gradient: Tensor, lr: float) -> None:
        decay = self.options["weight_decay"]
        trust = self.options["trust_coefficient"] * weight.norm() / (gradient.norm() + decay * weight.norm())
        weight -= lr * self.with_momentum(trust * (gradient + decay * weight))

    def lamb(self, weight: Tensor, gradient: Tensor, lr: float) -> None:
        beta1, beta2 = self.options["betas"]
        self.first, self.second = self.first.lerp(gradient, 1 - beta1), self.second.lerp(gradient**2, 1 - beta2)
        spread = (self.second / (1 - beta2**self.steps)).sqrt() + self.options["eps"]
        direction = self.first / (1 - beta1**self.steps) / spread + self.options["weight_decay"] * weight
        weight -= lr * weight.norm() / direction.norm() * direction

    def muon(self, weight: Tensor, gradient: Tensor, lr: float) -> None:
        direction = orthogonalized(self.with_momentum(gradient).flatten(1), self.options["ns_steps"])
        rows, columns = direction.shape
        if self.options.get("renormalize"):
            weight *= rows**0.5 / weight.norm()
        weight *= 1 - lr * self.options["weight_decay"]
        weight -= lr * max(1, rows / columns) ** 0.5 * direction.view_as(weight)


def options_for(settings: Options, name: str) -> Options:
    given = settings | next((group for group in settings.get("groups", []) if matches(name, group["match"])), {})
    common = {"momentum": 0, "nesterov": False, "betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0, "start_epoch": 1}
    return common | DEFAULTS.get(given["type"], {}) | given


def make_optimizer(o: Options, tensor: Tensor) -> Optimizer:
    if tensor.dim() > 1 and o["type"] in DEFAULTS:
        return Scaled(tensor, o)
    decay = o["weight_decay"] if tensor.dim() > 1 or o.get("decay_norm_and_bias", True) else 0
    if o["type"] in ("sgd", "lars"):
        return torch.optim.SGD([tensor], o["lr"], o["momentum"], weight_decay=decay, nesterov=o["nesterov"])
    adam = torch.optim.Adam if o["type"] == "adam" else torch.optim.AdamW
    return adam([tensor], o["lr"], tuple(o["betas"]), o["eps"], decay)


def blocks_after(layers: Iterable[str], name: str) -> int:
    """For layer decay, where the layers that have no number in their names all come last."""

    def block(text: str) -> str:
        found = re.match(r".*?\d+(\.\d+)*\.", text + ".")
        return found[0] if found else ""

    return list(dict.fromkeys(map(block, layers)))[::-1].index(block(name))
