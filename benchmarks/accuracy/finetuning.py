"""What the recipes that fine-tune a ResNet-18 on class folders share."""

import argparse
from typing import Any

import torch
from recipe import MEAN, STD, he_normal
from safetensors.torch import load_file
from torchvision import datasets, models, transforms


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    for name in ("weights", "train", "val"):
        parser.add_argument(name)
    parser.add_argument("--seed", type=int, default=1)
    return parser.parse_args()


def read_folder(folder: str, steps: list[Any]) -> datasets.ImageFolder:
    normalize = transforms.Normalize(MEAN, STD)
    return datasets.ImageFolder(folder, transforms.Compose([*steps, transforms.ToTensor(), normalize]))


def make_model(weights: str, classes: int) -> torch.nn.Module:
    model = models.resnet18()
    model.load_state_dict(load_file(weights))
    model.fc = torch.nn.Linear(model.fc.in_features, classes)
    he_normal(model.fc)
    return model
