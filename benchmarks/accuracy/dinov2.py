"""Exports DINOv2 with a new head for configs/finetune_dinov2.yaml, or runs that config's recipe in PyTorch."""

import argparse
import json

import torch
from recipe import DEVICE, DeviceBatches, Recipe, accuracy, read_images, train
from torchvision import datasets
from transformers import AutoModelForImageClassification

RECIPE, BATCH = Recipe(epochs=2, warmup_epochs=0.5, lr=5e-6, classifier_lr=1e-3), 64


class Classifier(torch.nn.Module):
    def __init__(self, model: str, classes: int) -> None:
        super().__init__()
        self.network = AutoModelForImageClassification.from_pretrained(model, num_labels=classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.network(images).logits


def read_folder(folder: str, side: int, training: bool) -> DeviceBatches:
    paths, labels = zip(*datasets.ImageFolder(folder).samples, strict=True)
    return DeviceBatches(read_images(paths, side, side), torch.tensor(labels, device=DEVICE), BATCH, training)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--export", metavar="OUT.onnx")
    action.add_argument("--train", nargs=2, metavar=("TRAIN_FOLDER", "VAL_FOLDER"))
    parser.add_argument("--model", default="facebook/dinov2-small", help="a name on Hugging Face, or a folder")
    parser.add_argument("--classes", type=int, default=10)
    parser.add_argument("--side", type=int, default=224)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    arguments = parser.parse_args()
    side = arguments.side
    if arguments.export:
        torch.manual_seed(arguments.seeds[0])
        model = Classifier(arguments.model, arguments.classes).eval()
        images = torch.rand(2, 3, side, side)
        torch.onnx.export(model, (images,), arguments.export, dynamo=False, do_constant_folding=False)
        return
    training, validation = read_folder(arguments.train[0], side, True), read_folder(arguments.train[1], side, False)
    for seed in arguments.seeds:
        torch.manual_seed(seed)
        model = Classifier(arguments.model, arguments.classes)
        train(model, training, RECIPE)
        print(json.dumps({"seed": seed, "val_accuracy": accuracy(model, validation)}), flush=True)


if __name__ == "__main__":
    main()
