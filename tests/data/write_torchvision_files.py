#!/usr/bin/env python3
"""Writes what torchvision makes of one image, for feed_test.cpp. Each PNG is a column of results under that image."""

from pathlib import Path

import torch
from torchvision.io import write_png
from torchvision.transforms import InterpolationMode, RandAugment, TrivialAugmentWide, functional

HEIGHT, WIDTH = 17, 22


def every_result(policy: torch.nn.Module, image: torch.Tensor) -> list[torch.Tensor]:
    return list(torch.stack([policy(image) for _ in range(2000)]).unique(dim=0))


def main() -> None:
    torch.manual_seed(0)
    image = (30 + torch.rand(3, HEIGHT, WIDTH) ** 2 * torch.tensor([200, 150, 90]).view(3, 1, 1)).to(torch.uint8)
    bilinear = InterpolationMode.BILINEAR
    results = {
        "rand_augment": every_result(RandAugment(num_ops=1, magnitude=13), image),
        "trivial_augment": every_result(TrivialAugmentWide(num_magnitude_bins=2), image),
        "random_affine": [functional.affine(image, 20, [0, 0], 1.2, [10, -5], bilinear)],
        "random_rotation": [functional.rotate(image, 30, bilinear)],
    }
    for name, images in results.items():
        write_png(torch.cat([image, *images], dim=1), str(Path(__file__).parent / "files" / f"{name}.png"), 9)


if __name__ == "__main__":
    main()
