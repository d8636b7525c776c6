"""configs/finetune_resnet18.yaml's recipe in PyTorch. Prints the last epoch's validation accuracy as JSON."""

import json
import os
from typing import Any

import torch
from finetuning import make_model, parse_arguments, read_folder
from recipe import Recipe, accuracy, train
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

RECIPE, BATCH = Recipe(epochs=5, warmup_epochs=0.5, lr=1e-3), 64


def make_loader(folder: str, steps: list[Any], shuffle: bool) -> DataLoader[Any]:
    workers = min(8, len(os.sched_getaffinity(0)))
    return DataLoader(read_folder(folder, steps), BATCH, shuffle, num_workers=workers, persistent_workers=True)


def main() -> None:
    arguments = parse_arguments(__doc__)
    torch.manual_seed(arguments.seed)
    augment = [transforms.RandomResizedCrop(224, (0.5, 1)), transforms.RandomHorizontalFlip()]
    training = make_loader(arguments.train, augment, shuffle=True)
    validation = make_loader(arguments.val, [transforms.Resize(256), transforms.CenterCrop(224)], shuffle=False)
    model = make_model(arguments.weights, len(datasets.folder.find_classes(arguments.train)[0]))
    train(model, training, RECIPE)
    print(json.dumps({"val_accuracy": accuracy(model, validation)}))


if __name__ == "__main__":
    main()
