"""A config's layer list in PyTorch: the executable form of the arithmetic in docs/layers.md."""

import math
from fnmatch import fnmatch
from functools import reduce
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

ACTIVATIONS = {
    "relu": F.relu,
    "relu6": F.relu6,
    "leaky_relu": F.leaky_relu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "silu": F.silu,
    "gelu": F.gelu,
    "softmax": lambda x: F.softmax(x, 1),
    "hard_sigmoid": F.hardsigmoid,
    "hard_swish": F.hardswish,
}
Options = dict[str, Any]


def pair(value: int | list[int]) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value[0], value[1])


def split_layer(layer: str | Options) -> tuple[str, Options]:
    return (layer, {}) if isinstance(layer, str) else next((kind, options or {}) for kind, options in layer.items())


def matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch(name, pattern) or fnmatch(name, pattern + ".*") for pattern in patterns)


def over_channels(values: Tensor, x: Tensor) -> Tensor:
    return values.view(*values.shape, *[1] * (x.dim() - 2))


class Model:
    """Runs a layer list over named tensors, and draws at random any tensor that it was not given."""

    def __init__(self, config: Options, tensors: dict[str, Tensor]) -> None:
        self.layers, self.freeze, self.tensors = config["layers"], config.get("freeze", []), tensors
        self.training = False
        self.named: dict[str, Tensor] = {}
        self.statistics: dict[str, list[tuple[int, float, Tensor]]] = {}

    def frozen(self, name: str) -> bool:
        return matches(name, self.freeze)

    def tensor(self, name: str, *shape: int, centre: float = 0.0) -> Tensor:
        if name not in self.tensors:
            spread = math.sqrt(1.5 / math.prod(shape[1:])) if len(shape) > 1 else 0.1
            self.tensors[name] = centre + spread * torch.randn(shape)
        return self.tensors[name]

    def __call__(self, x: Tensor) -> Tensor:
        self.named = {"input": x}
        return self.run(x, self.layers)

    def run(self, x: Tensor, layers: list[Any], prefix: str = "") -> Tensor:
        for position, layer in enumerate(layers):
            kind, options = split_layer(layer)
            name = options.get("name", f"{prefix}{position}")
            if isinstance(options.get("from"), str):
                x = self.named[options["from"]]
            x = ACTIVATIONS[kind](x) if kind in ACTIVATIONS else getattr(self, kind)(x, name, options)
            if "activation" in options:
                x = ACTIVATIONS[options["activation"]](x)
            self.named[name] = x
        return x

    def conv(self, x: Tensor, name: str, o: Options) -> Tensor:
        kernel, stride, dilation = pair(o["kernel"]), pair(o.get("stride", 1)), pair(o.get("dilation", 1))
        padding, groups = o.get("padding", 0), o.get("groups", 1)
        if padding == "same":
            h, w = (
                max((math.ceil(n / s) - 1) * s + (k - 1) * d + 1 - n, 0)
                for n, k, s, d in zip(x.shape[2:], kernel, stride, dilation, strict=True)
            )
            x = F.pad(x, (w // 2, w - w // 2, h // 2, h - h // 2))
        weight = self.tensor(f"{name}.weight", o["filters"], x.shape[1] // groups, *kernel)
        bias = self.tensor(f"{name}.bias", o["filters"]) if o.get("bias", True) else None
        return F.conv2d(x, weight, bias, stride, 0 if isinstance(padding, str) else padding, dilation, groups)

    def dense(self, x: Tensor, name: str, o: Options) -> Tensor:
        weight = self.tensor(f"{name}.weight", o["units"], x.shape[1])
        return F.linear(x, weight, self.tensor(f"{name}.bias", o["units"]) if o.get("bias", True) else None)

    def affine(self, name: str, channels: int) -> tuple[Tensor, Tensor]:
        return self.tensor(f"{name}.weight", channels, centre=1), self.tensor(f"{name}.bias", channels)

    def batch_norm(self, x: Tensor, name: str, o: Options) -> Tensor:
        weight, bias = self.affine(name, x.shape[1])
        mean = self.tensor(f"{name}.running_mean", x.shape[1])
        variance = self.tensor(f"{name}.running_var", x.shape[1], centre=1)
        if not self.training or self.frozen(name):
            return F.batch_norm(x, mean, variance, weight, bias, False, 0, o.get("eps", 1e-5))
        if x.numel() == x.shape[1]:
            return 0 * x * weight.view_as(x) + bias.view_as(x)
        values = x.detach().transpose(0, 1).flatten(1)
        for key, value in (("running_mean", values.mean(1)), ("running_var", values.var(1))):
            self.statistics.setdefault(f"{name}.{key}", []).append((len(x), o.get("momentum", 0.1), value))
        return F.batch_norm(x, None, None, weight, bias, True, 0, o.get("eps", 1e-5))

    def update_running_statistics(self) -> None:
        for name, parts in self.statistics.items():
            average = sum(count * value for count, _, value in parts) / sum(count for count, _, _ in parts)
            self.tensors[name].lerp_(average, parts[0][1])
        self.statistics.clear()

    def group_norm(self, x: Tensor, name: str, o: Options) -> Tensor:
        return F.group_norm(x, o["groups"], *self.affine(name, x.shape[1]), o.get("eps", 1e-5))

    def max_pool(self, x: Tensor, name: str, o: Options) -> Tensor:
        return F.max_pool2d(x, o["size"], o.get("stride", o["size"]), o.get("padding", 0))

    def avg_pool(self, x: Tensor, name: str, o: Options) -> Tensor:
        return F.avg_pool2d(x, o["size"], o.get("stride", o["size"]), o.get("padding", 0))

    def global_avg_pool(self, x: Tensor, name: str, o: Options) -> Tensor:
        return x.mean((2, 3))

    def flatten(self, x: Tensor, name: str, o: Options) -> Tensor:
        return x.flatten(1)

    def residual(self, x: Tensor, name: str, o: Options) -> Tensor:
        return self.run(x, o["body"], f"{name}.body.") + self.run(x, o.get("shortcut", []), f"{name}.shortcut.")

    def conv_transpose(self, x: Tensor, name: str, o: Options) -> Tensor:
        weight = self.tensor(f"{name}.weight", x.shape[1], o["filters"], *pair(o["kernel"]))
        bias = self.tensor(f"{name}.bias", o["filters"]) if o.get("bias", True) else None
        return F.conv_transpose2d(x, weight, bias, o.get("stride", 1), o.get("padding", 0), o.get("output_padding", 0))

    def upsample(self, x: Tensor, name: str, o: Options) -> Tensor:
        return F.interpolate(x, o.get("size"), o.get("scale"), o.get("mode", "nearest"))

    def layer_norm(self, x: Tensor, name: str, o: Options) -> Tensor:
        return F.layer_norm(x.movedim(1, -1), x.shape[1:2], *self.affine(name, x.shape[1]), o.get("eps", 1e-5)).movedim(
            -1, 1
        )

    def attention(self, x: Tensor, name: str, o: Options) -> Tensor:
        width, tokens = x.shape[1], x.flatten(2).mT
        packed = F.linear(
            tokens,
            self.tensor(f"{name}.in_proj_weight", 3 * width, width),
            self.tensor(f"{name}.in_proj_bias", 3 * width),
        )
        heads = F.scaled_dot_product_attention(*packed.unflatten(2, (3, o["heads"], -1)).permute(2, 0, 3, 1, 4))
        weight, bias = self.tensor(f"{name}.out_proj.weight", width, width), self.tensor(f"{name}.out_proj.bias", width)
        return F.linear(heads.transpose(1, 2).flatten(2), weight, bias).mT.reshape(x.shape)

    def position_embedding(self, x: Tensor, name: str, o: Options) -> Tensor:
        return x + self.tensor(f"{name}.weight", *x.shape[1:])

    def scale(self, x: Tensor, name: str, o: Options) -> Tensor:
        return x * (
            o["by"]
            if "by" in o
            else over_channels(self.tensor(f"{name}.weight", x.shape[1], centre=o.get("init", 1)), x)
        )

    def operands(self, o: Options) -> list[Tensor]:
        values = [self.named[source] for source in o["from"]]
        widest = max(values, key=Tensor.dim)
        return [over_channels(value, widest) if value.dim() == 2 else value for value in values]

    def add(self, x: Tensor, name: str, o: Options) -> Tensor:
        return reduce(torch.add, self.operands(o))

    def multiply(self, x: Tensor, name: str, o: Options) -> Tensor:
        return reduce(torch.mul, self.operands(o))

    def concat(self, x: Tensor, name: str, o: Options) -> Tensor:
        if "from" in o:
            return torch.cat(self.operands(o), 1)
        return torch.cat([self.run(x, layers, f"{name}.branches.{i}.") for i, layers in enumerate(o["branches"])], 1)
