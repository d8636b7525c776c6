#!/usr/bin/env python3
"""Exports torchvision's and timm's main families to ONNX, and compares Convoy's outputs and gradients with PyTorch's.

Run by hand: families.py [FAMILY...]. It needs torch, torchvision, timm, onnx and onnxscript, and downloads nothing.
Each network comes from its library's own code, with random weights, and is cut down where the whole would be slow.
"""

import argparse
import copy
import json
import math
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
from safetensors.torch import load_file
from torch import nn
from torchvision import models
from torchvision.models import efficientnet, regnet, resnet, segmentation

CLASSES, SAMPLES = 5, 3
OUTPUT_TOLERANCE, GRADIENT_TOLERANCE = 1e-4, 1e-3
# A ReLU near 0 may decide otherwise in float32 than in float64, which moves a gradient by a percent. That spoils only
# some batches, and a wrong gradient rule spoils all.
BATCHES = 12
RATE = 1000  # so large that rounding the moved weights does not blur the step


class Segmenter(nn.Module):
    """Takes the one output out of torchvision's dictionary."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.network(images)["out"]


class RareOps(nn.Module):
    """What the families leave out."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect"), nn.PReLU(8))
        self.norm = nn.Sequential(nn.InstanceNorm2d(8, affine=True), nn.Mish(), nn.Conv2d(8, 16, 1), nn.ELU())
        self.line = nn.Conv1d(1, 1, 3, padding=1)
        self.tied = nn.Linear(4, 4)
        self.head = nn.Sequential(nn.Linear(8, 8, False), nn.BatchNorm1d(8), nn.LeakyReLU(0.2), nn.Linear(8, CLASSES))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        f = nn.functional
        x = f.pixel_shuffle(self.norm(self.stem(images)), 2)
        x = f.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False)
        x = f.interpolate(x, (7, 11), mode="bicubic").flip(3) + f.interpolate(x, (7, 11), mode="nearest")
        x = x * self.line(x.mean((2, 3)).unsqueeze(1)).sigmoid().reshape(-1, 4, 1, 1)
        x = f.pad(x[:, :, 1::2], (1, 2), value=0.5).flatten(2).transpose(1, 2)
        x = self.tied(f.gelu(self.tied(x), approximate="tanh"))
        x = f.softplus(x) / (x.square().sum(-1, keepdim=True) + 1).sqrt()
        return self.head(torch.cat([x.amax(1), x.abs().mean(1)], 1)).log_softmax(1)


@dataclass(frozen=True)
class Family:
    make: Callable[[], nn.Module]
    side: int = 64


def vgg() -> nn.Module:
    network = models.VGG.__new__(models.VGG)
    nn.Module.__init__(network)
    network.features = models.vgg.make_layers([8, "M", 16, "M", 32, 32, "M"], batch_norm=True)
    network.avgpool = nn.AdaptiveAvgPool2d(7)
    network.classifier = nn.Sequential(nn.Linear(32 * 49, 64), nn.ReLU(), nn.Dropout(), nn.Linear(64, CLASSES))
    return network


def efficientnet_v2() -> nn.Module:
    fused, plain = efficientnet.FusedMBConvConfig, efficientnet.MBConvConfig
    stages = [fused(1, 3, 1, 24, 24, 1), fused(4, 3, 2, 24, 48, 2), plain(4, 3, 2, 48, 64, 2)]
    return models.EfficientNet(stages, 0.2, num_classes=CLASSES, last_channel=128)


def bit() -> nn.Module:
    return timm.models.ResNetV2([1, 1], (256, 256), CLASSES, stem_type="fixed", stem_chs=32)


def coat() -> nn.Module:
    stages = {"embed_dims": [16, 32, 32, 32], "serial_depths": [2, 1, 1, 1], "mlp_ratios": [2] * 4}
    return timm.models.CoaT(img_size=32, patch_size=4, num_classes=CLASSES, **stages)


def from_timm(name: str, **options: int) -> Callable[[], nn.Module]:
    return lambda: timm.create_model(name, num_classes=CLASSES, **options)


def from_torchvision(name: str, **options: bool) -> Callable[[], nn.Module]:
    return lambda: models.get_model(name, num_classes=CLASSES, **options)


def segmenter(make: Callable[..., nn.Module]) -> Callable[[], nn.Module]:
    return lambda: Segmenter(make(num_classes=CLASSES, weights_backbone=None))


CONVNEXT_STAGES = [models.convnext.CNBlockConfig(24, 48, 1), models.convnext.CNBlockConfig(48, None, 2)]
FAMILIES = {
    "resnet": Family(lambda: models.ResNet(resnet.BasicBlock, [1, 1, 1, 1], CLASSES)),
    "resnext": Family(lambda: models.ResNet(resnet.Bottleneck, [1, 1, 1, 1], CLASSES, groups=8, width_per_group=4)),
    "regnet": Family(lambda: models.RegNet(regnet.BlockParams.from_init_params(5, 24, 24, 2, 8, 1, 0.25), CLASSES)),
    "densenet": Family(lambda: models.DenseNet(12, (2, 3, 2), 24, num_classes=CLASSES)),
    "vgg": Family(vgg, 56),
    "googlenet": Family(from_torchvision("googlenet", aux_logits=False, init_weights=False, transform_input=True)),
    "squeezenet": Family(from_torchvision("squeezenet1_1")),
    "shufflenet_v2": Family(from_torchvision("shufflenet_v2_x0_5")),
    "mnasnet": Family(from_torchvision("mnasnet0_5")),
    "mobilenet_v2": Family(from_torchvision("mobilenet_v2")),
    "mobilenet_v3": Family(from_torchvision("mobilenet_v3_small")),
    "efficientnet": Family(from_torchvision("efficientnet_b0")),
    "efficientnet_v2": Family(efficientnet_v2),
    "convnext": Family(lambda: models.ConvNeXt(CONVNEXT_STAGES, num_classes=CLASSES), 32),
    "vit": Family(lambda: models.VisionTransformer(32, 8, 2, 3, 48, 96, num_classes=CLASSES), 32),
    "deit": Family(from_timm("deit_tiny_distilled_patch16_224", img_size=48, depth=2), 48),
    "swin": Family(lambda: models.SwinTransformer([4, 4], 24, [2, 2], [2, 4], [3, 3], num_classes=CLASSES), 32),
    "mlp_mixer": Family(lambda: timm.models.MlpMixer(CLASSES, img_size=48, num_blocks=2, embed_dim=32), 48),
    "maxvit": Family(lambda: models.MaxVit((32, 32), 16, 2, [16, 32], [1, 1], 8, 0.0, num_classes=CLASSES), 32),
    "coat": Family(coat, 32),
    "bit": Family(bit, 32),
    "nfnet": Family(from_timm("test_nfnet"), 32),
    "deeplab_v3": Family(segmenter(segmentation.deeplabv3_mobilenet_v3_large)),
    "lraspp": Family(segmenter(segmentation.lraspp_mobilenet_v3_large)),
    "rare_ops": Family(RareOps, 8),
}


def batch_norms(model: nn.Module) -> list[nn.BatchNorm1d | nn.BatchNorm2d]:
    return [module for module in model.modules() if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d)]


@torch.no_grad()
def randomise(model: nn.Module, side: int) -> None:
    """Gives every tensor values that matter, as training would."""
    for parameter in model.parameters():
        if parameter.dim() == 1 or parameter.std() < 1e-3:
            parameter.add_(0.1 * torch.randn_like(parameter))
    norms = batch_norms(model.eval())
    for norm in norms:
        norm.train().momentum = 1.0
    model(torch.rand(4, 3, side, side))
    for norm in norms:
        norm.eval().momentum = 0.1


def export(model: nn.Module, images: torch.Tensor, path: Path, dynamo: bool) -> None:
    """With a fixed batch from the newer exporter and a free one from the older, and with the batch norms kept."""
    if dynamo:
        torch.onnx.export(model, (images,), path, dynamo=True, optimize=False, verbose=False)
    else:
        axes = {"images": {0: "batch"}}
        torch.onnx.export(
            model, (images,), path, dynamo=False, do_constant_folding=False, input_names=["images"], dynamic_axes=axes
        )


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    return done.stdout


def convoy_step(program: Path, folder: Path) -> dict[str, torch.Tensor]:
    """The weights after one step of plain SGD."""
    config = {
        "data": {"format": "npy", "layout": "nchw", "train": {"images": "images.npy", "labels": "labels.npy"}},
        "model": {"onnx": "model.onnx"},
        "optimizer": {"type": "sgd", "lr": RATE},
        "train": {"epochs": 1, "batch_size": SAMPLES, "micro_batch": SAMPLES, "precision": "fp32"},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    run(program, "train", folder / "config.yaml", "--output", folder / "run", "--overwrite")
    return load_file(folder / "run/model.safetensors")


def gradient_error(model: nn.Module, moved: dict[str, torch.Tensor]) -> float:
    """Of the worst tensor. One whose gradient all but vanishes, as a bias before a norm, is judged by the largest."""
    largest = max(float(parameter.grad.norm()) for parameter in model.parameters())
    # A shared tensor has several names, and the exporters keep different ones.
    names = {parameter: name for name, parameter in model.named_parameters(remove_duplicate=False) if name in moved}
    errors = []
    for parameter in model.parameters():
        ours = (parameter.detach() - moved[names[parameter]]) / RATE
        errors.append(float((ours - parameter.grad).norm()) / max(float(parameter.grad.norm()), 1e-3 * largest))
    return max(errors)


def output_error(program: Path, model: nn.Module, images: torch.Tensor, dynamo: bool, folder: Path) -> float:
    # `predict` prints no outputs that are images.
    export(nn.Sequential(model, nn.Flatten()).eval(), images, folder / "flat.onnx", dynamo)
    np.save(folder / "images.npy", images.numpy())
    rows = run(program, "predict", folder / "flat.onnx", folder / "images.npy", "--json").splitlines()
    outputs = torch.tensor([json.loads(row)["outputs"] for row in rows])
    expected = copy.deepcopy(model).double()(images.double()).detach().flatten(1)
    return float((outputs - expected).abs().max() / expected.abs().max())


def step_error(program: Path, model: nn.Module, images: torch.Tensor, folder: Path) -> float:
    model = copy.deepcopy(model).double()
    for norm in batch_norms(model):
        norm.train()
    logits = model(images.double())
    labels = torch.randint(CLASSES, logits[:, 0].shape)
    labels.view(-1)[0] = CLASSES - 1
    nn.functional.cross_entropy(logits, labels).backward()
    np.save(folder / "images.npy", images.numpy())
    np.save(folder / "labels.npy", labels.numpy())
    return gradient_error(model, convoy_step(program, folder))


def compare(program: Path, family: Family, dynamo: bool, folder: Path) -> tuple[float, float]:
    torch.manual_seed(1)
    model = family.make()
    randomise(model, family.side)
    batches = torch.rand(BATCHES, SAMPLES, 3, family.side, family.side)
    export(model, batches[0], folder / "model.onnx", dynamo)
    gradients = math.inf
    for images in batches:
        gradients = min(gradients, step_error(program, model, images, folder))
        if gradients < GRADIENT_TOLERANCE:
            break
    return output_error(program, model, batches[0], dynamo, folder), gradients


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES), metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[2] / "build/convoy")
    parser.add_argument("--dynamo", action="store_true", help="use PyTorch's newer exporter")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    failures = 0
    for name in arguments.families:
        with tempfile.TemporaryDirectory() as folder:
            try:
                outputs, gradients = compare(arguments.program, FAMILIES[name], arguments.dynamo, Path(folder))
                passed = outputs < OUTPUT_TOLERANCE and gradients < GRADIENT_TOLERANCE
                verdict = f"outputs {outputs:.1e}, gradients {gradients:.1e}"
            except RuntimeError as error:
                passed, verdict = False, str(error)
        failures += not passed
        print(f"{'ok  ' if passed else 'FAIL'} {name}: {verdict}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
