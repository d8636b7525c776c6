#!/usr/bin/env python3
"""Compares each preset's logits with PyTorch's, and loads the model that Convoy saves back into torchvision.

Run by hand: against_pytorch.py [CASE...]. It needs torch, torchvision and timm, and downloads two ResNets from
Hugging Face. The other cases have random weights.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
import torchvision
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file

TOLERANCE = 1e-4
RESNET_BODY = ("conv1", "bn1", "layer*")


@dataclass(frozen=True)
class Case:
    preset: str
    body: tuple[str, ...]  # every batch norm, and all but the last layers
    size: tuple[int, int] = (224, 224)
    timm_name: str | None = None
    pretrained: bool = False
    dtype: torch.dtype = torch.float32


CASES = {
    "resnet18.a1_in1k": Case("resnet18", RESNET_BODY, timm_name="resnet18.a1_in1k", pretrained=True),
    "resnet50.a1_in1k": Case("resnet50", RESNET_BODY, timm_name="resnet50.a1_in1k", pretrained=True),
    "resnet18_f16": Case("resnet18", RESNET_BODY, (65, 47), dtype=torch.float16),
    "resnet18_bf16": Case("resnet18", RESNET_BODY, (65, 47), dtype=torch.bfloat16),
    "resnet34": Case("resnet34", RESNET_BODY),
    "mobilenet_v2": Case("mobilenet_v2", ("features",)),
    "timm_mobilenetv2_100": Case("mobilenet_v2", ("features",), (65, 47), timm_name="mobilenetv2_100"),
    "vgg16": Case("vgg16", ("features", "classifier.[03]")),
    "vgg16_small": Case("vgg16", ("features", "classifier.[03]"), (70, 33)),
    "timm_vgg16": Case("vgg16", ("features", "classifier.[03]"), timm_name="vgg16"),
    "resnet101": Case("resnet101", RESNET_BODY, (65, 47)),
    "resnet152": Case("resnet152", RESNET_BODY, (65, 47)),
    "resnext50_32x4d": Case("resnext50_32x4d", RESNET_BODY, (65, 47)),
    "densenet121": Case("densenet121", ("features",), (65, 47)),
    "efficientnet_b0": Case("efficientnet_b0", ("features",), (65, 47)),
    "mobilenet_v3_small": Case("mobilenet_v3_small", ("features",), (65, 47)),
    "mobilenet_v3_large": Case("mobilenet_v3_large", ("features",), (65, 47)),
    "convnext_tiny": Case("convnext_tiny", ("features",), (65, 47)),
    "vit_b_16": Case("vit_b_16", ("conv_proj", "class_token", "encoder")),
    "vit_small_patch16_224": Case(
        "vit_small_patch16_224", ("patch_embed", "cls_token", "pos_embed", "blocks"), timm_name="vit_small_patch16_224"
    ),
}


def randomise(model: torch.nn.Module, size: tuple[int, int]) -> None:
    """Gives biases, scales and running statistics values that matter, as training would."""
    for name, parameter in model.named_parameters():
        if parameter.dim() == 1 or parameter.std() == 0:
            parameter.add_(0.1 * torch.randn_like(parameter))
        if name.endswith("bn3.weight"):
            parameter.mul_(0.25)  # at full scale, each block of a deep ResNet would magnify the rounding before it
    norms = [module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
    if norms:
        model.train()(torch.rand(4, 3, *size))


def pytorch_model(case: Case, folder: Path) -> tuple[torch.nn.Module, Path]:
    model = timm.create_model(case.timm_name) if case.timm_name else torchvision.models.get_model(case.preset)
    if case.pretrained:
        weights = Path(hf_hub_download(f"timm/{case.timm_name}", "model.safetensors"))
    else:
        randomise(model, case.size)
        weights = folder / "weights.safetensors"
        save_file(model.to(case.dtype).state_dict(), weights)
    model.float().load_state_dict(load_file(weights))
    return model.eval(), weights


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def convoy_model(program: Path, case: Case, weights: Path, folder: Path) -> Path:
    """One step that is too small to change a weight turns the weights into a Convoy model."""
    config = {
        "data": {"format": "synthetic", "shape": [3, *case.size], "classes": 1000, "samples": 1},
        "model": {"preset": case.preset, "weights": str(weights), "freeze": case.body},
        "optimizer": {"type": "sgd", "lr": 1e-30},
        "train": {"epochs": 1, "batch_size": 1, "precision": "fp32"},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    run(program, "train", folder / "config.yaml", "--output", folder / "run")
    return folder / "run/model.safetensors"


def relative_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    return float((actual - expected).abs().max() / expected.abs().max())


@torch.no_grad()
def check(program: Path, name: str, folder: Path) -> bool:
    torch.manual_seed(1)
    case = CASES[name]
    model, weights = pytorch_model(case, folder)
    images = torch.rand(2, 3, *case.size)
    expected = model(images)
    del model
    saved = convoy_model(program, case, weights, folder)
    np.save(folder / "images.npy", images.numpy())
    rows = run(program, "predict", saved, folder / "images.npy", "--json").splitlines()
    ours = relative_error(torch.tensor([json.loads(row)["outputs"] for row in rows]), expected)
    in_torchvision = case.preset in torchvision.models.list_models()
    reloaded = (torchvision.models.get_model if in_torchvision else timm.create_model)(case.preset).eval()
    reloaded.load_state_dict(load_file(saved))
    theirs = relative_error(reloaded(images), expected)
    print(f"{name}: convoy predict {ours:.1e}, Convoy's file in PyTorch {theirs:.1e}", flush=True)
    return ours < TOLERANCE and theirs < TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[2] / "build/convoy")
    arguments = parser.parse_args()
    passed = True
    for name in arguments.cases:
        with tempfile.TemporaryDirectory() as folder:
            passed &= check(arguments.program, name, Path(folder))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
