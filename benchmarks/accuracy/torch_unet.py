"""configs/camvid_unet.yaml's recipe in PyTorch. Prints the last epoch's mean IoU as JSON."""

import argparse
import json
from pathlib import Path

import torch
from recipe import DeviceBatches, Recipe, he_normal, predictions_and_labels, read_images, train
from torch import nn

CLASSES, HEIGHT, WIDTH, BATCH = 11, 176, 240, 8
RECIPE = Recipe(epochs=20, warmup_epochs=1, lr=1e-3, ignore_index=CLASSES)
WIDTHS = (64, 128, 256, 512, 1024)


def double_conv(inputs: int, width: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in (inputs, width):
        layers += [nn.Conv2d(channels, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU(True)]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """The preset `unet`, with its tensors' names."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(double_conv, (3, *WIDTHS), WIDTHS))
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in WIDTHS[-2::-1])
        self.merge = nn.ModuleList(double_conv(2 * width, width) for width in WIDTHS[-2::-1])
        self.head = nn.Conv2d(WIDTHS[0], classes, 1)
        for module in self.modules():
            if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                he_normal(module)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips: list[torch.Tensor] = []
        for level in self.down:
            skips.append(level(nn.functional.max_pool2d(skips[-1], 2) if skips else x))
        x = skips.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([skips.pop(), up(x)], 1))
        return self.head(x)


def read_split(root: Path, name: str) -> DeviceBatches:
    images = sorted((root / name).iterdir())
    masks = read_images((root / f"{name}annot" / f"{image.stem}.png" for image in images), HEIGHT, WIDTH, masks=True)
    return DeviceBatches(read_images(images, HEIGHT, WIDTH), masks[:, 0].long(), BATCH, training=name == "train")


def mean_iou(model: nn.Module, batches: DeviceBatches) -> float:
    predicted, labels = predictions_and_labels(model, batches)
    cells = (labels * CLASSES + predicted)[labels != RECIPE.ignore_index]
    confusion = cells.bincount(minlength=CLASSES**2).view(CLASSES, CLASSES)
    return float((confusion.diag() / (confusion.sum(0) + confusion.sum(1) - confusion.diag())).nanmean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camvid", type=Path, help="the folder that holds train, trainannot, test and testannot")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    arguments = parser.parse_args()
    training, validation = read_split(arguments.camvid, "train"), read_split(arguments.camvid, "test")
    for seed in arguments.seeds:
        torch.manual_seed(seed)
        model = UNet(CLASSES)
        train(model, training, RECIPE)
        print(json.dumps({"seed": seed, "val_miou": mean_iou(model, validation)}), flush=True)


if __name__ == "__main__":
    main()
