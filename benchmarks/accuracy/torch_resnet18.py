"""configs/finetune_resnet18.yaml's recipe in PyTorch. Prints the last epoch's validation accuracy as JSON."""

import argparse
import json
import os
from typing import Any

import torch
from recipe import MEAN, STD, Recipe, accuracy, he_normal, train
from safetensors.torch import load_file
from torch.utils.data import DataLoader
from torchvision import datasets, models, transforms

RECIPE, BATCH = Recipe(epochs=5, warmup_epochs=0.5, lr=1e-3), 64


def read_folder(folder: str, steps: list[Any]) -> datasets.ImageFolder:
    normalize = transforms.Normalize(MEAN, STD)
    return datasets.ImageFolder(folder, transforms.Compose([*steps, transforms.ToTensor(), normalize]))


def make_loader(folder: str, steps: list[Any], shuffle: bool) -> DataLoader[Any]:
    workers = min(8, len(os.sched_getaffinity(0)))
    return DataLoader(read_folder(folder, steps), BATCH, shuffle, num_workers=workers, persistent_workers=True)


def make_model(weights: str, classes: int) -> torch.nn.Module:
    model = models.resnet18()
    model.load_state_dict(load_file(weights))
    model.fc = torch.nn.Linear(model.fc.in_features, classes)
    he_normal(model.fc)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("weights", "train", "val"):
        parser.add_argument(name)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    augment = [transforms.RandomResizedCrop(224, (0.5, 1)), transforms.RandomHorizontalFlip()]
    training = make_loader(arguments.train, augment, shuffle=True)
    validation = make_loader(arguments.val, [transforms.Resize(256), transforms.CenterCrop(224)], shuffle=False)
    model = make_model(arguments.weights, len(datasets.folder.find_classes(arguments.train)[0]))
    train(model, training, RECIPE)
    print(json.dumps({"val_accuracy": accuracy(model, validation)}))


if __name__ == "__main__":
    main()
