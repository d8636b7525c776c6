"""configs/finetune_resnet18.yaml's recipe in PyTorch. Prints the last epoch's validation accuracy as JSON.

usage: torch_finetune.py WEIGHTS TRAIN_FOLDER VAL_FOLDER [--seed N]
"""

import argparse
import json
import math
import os
from typing import Any

import torch
from safetensors.torch import load_file
from torch.utils.data import DataLoader
from torchvision import datasets, models, transforms

EPOCHS, WARMUP_EPOCHS, BATCH = 5, 0.5, 64
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def make_loader(folder: str, steps: list[Any], shuffle: bool) -> DataLoader[Any]:
    normalize = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    images = datasets.ImageFolder(folder, transforms.Compose([*steps, transforms.ToTensor(), normalize]))
    workers = min(8, len(os.sched_getaffinity(0)))
    return DataLoader(images, BATCH, shuffle, num_workers=workers, persistent_workers=True)


def make_model(weights: str, classes: int) -> torch.nn.Module:
    model = models.resnet18()
    model.load_state_dict(load_file(weights))
    model.fc = torch.nn.Linear(model.fc.in_features, classes)
    torch.nn.init.kaiming_normal_(model.fc.weight)
    torch.nn.init.zeros_(model.fc.bias)
    return model.to(DEVICE)


def predict(model: torch.nn.Module, images: torch.Tensor) -> torch.Tensor:
    with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
        return model(images.to(DEVICE)).float()


def train(model: torch.nn.Module, loader: DataLoader[Any]) -> None:
    total, warmup = EPOCHS * len(loader), int(WARMUP_EPOCHS * len(loader))

    def rate(step: int) -> float:
        if step < warmup:
            return (step + 1) / warmup
        return (1 + math.cos(math.pi * (step - warmup) / (total - warmup))) / 2

    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
    for _ in range(EPOCHS):
        for images, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(predict(model, images), labels.to(DEVICE)).backward()
            optimizer.step()
            schedule.step()


@torch.no_grad()
def accuracy(model: torch.nn.Module, loader: DataLoader[Any]) -> float:
    model.eval()
    hits = torch.cat([predict(model, images).argmax(1).cpu() == labels for images, labels in loader])
    return int(hits.sum()) / len(hits)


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
    train(model, training)
    print(json.dumps({"val_accuracy": accuracy(model, validation)}))


if __name__ == "__main__":
    main()
