"""Convoy's loader beside PyTorch's DataLoader, on the same cores and the same class folders of JPEGs.

usage: compare.py LOADER_BENCHMARK FOLDER
A FOLDER that does not exist is filled with images like ImageNet's: 500x375, about 110 kB.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

BATCH = 64
CORES = len(os.sched_getaffinity(0))
STEPS = 12 * CORES


def make_images(folder: Path) -> None:
    random = np.random.default_rng(0)

    def noise(scale: int) -> Image.Image:
        coarse = random.integers(0, 256, (375 // scale, 500 // scale, 3), dtype=np.uint8)
        return Image.fromarray(coarse).resize((500, 375), Image.Resampling.BILINEAR)

    for number in range(4 * BATCH):
        path = folder / f"class{number % 4}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.blend(noise(16), noise(1), 0.2).save(path, quality=94)


def torch_images_per_second(folder: Path) -> float:
    import torch
    from torchvision import datasets, transforms

    crop = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    normalize = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    images = datasets.ImageFolder(folder, transforms.Compose([*crop, normalize]))
    sampler = torch.utils.data.RandomSampler(images, num_samples=STEPS * BATCH)
    loader = torch.utils.data.DataLoader(images, BATCH, sampler=sampler, num_workers=CORES, persistent_workers=True)
    for _ in loader:  # starts the workers and warms them up
        pass
    start = time.perf_counter()
    return sum(len(labels) for _, labels in loader) / (time.perf_counter() - start)


def main(program: str, folder: Path) -> None:
    if not folder.exists():
        make_images(folder)
    ours = json.loads(subprocess.check_output([program, str(folder), str(STEPS)]))["images_per_second"]
    theirs = torch_images_per_second(folder)
    print(f"{CORES} cores: Convoy {ours:.0f} images/s, PyTorch {theirs:.0f}, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
