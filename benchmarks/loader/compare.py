"""Convoy's loader beside PyTorch's DataLoader, on the same cores and the same class folders of JPEGs.

usage: compare.py LOADER_BENCHMARK FOLDER
A FOLDER that does not exist is filled with images like ImageNet's: 500x375, about 110 kB.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

BATCH = 64
STEPS_FOR_A_CORE = 12
DISTINCT = 256


def count_cores() -> int:
    return len(os.sched_getaffinity(0))


def make_images(folder: Path, count: int) -> None:
    random = np.random.default_rng(0)

    def noise(scale: int) -> Image.Image:
        coarse = random.integers(0, 256, (375 // scale, 500 // scale, 3), dtype=np.uint8)
        return Image.fromarray(coarse).resize((500, 375), Image.Resampling.BILINEAR)

    for number in range(count):
        path = folder / f"class{number % 4}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        if number < DISTINCT:
            Image.blend(noise(16), noise(1), 0.2).save(path, quality=94)
        else:
            shutil.copyfile(path.with_stem(str(number % DISTINCT)), path)


def torch_images_per_second(folder: Path) -> float:
    import torch
    from torchvision import datasets, transforms

    crop = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    normalize = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    images = datasets.ImageFolder(folder, transforms.Compose([*crop, normalize]))
    cores = count_cores()
    sampler = torch.utils.data.RandomSampler(images, num_samples=STEPS_FOR_A_CORE * cores * BATCH)
    loader = torch.utils.data.DataLoader(images, BATCH, sampler=sampler, num_workers=cores, persistent_workers=True)
    for _ in loader:  # starts the workers and warms them up
        pass
    start = time.perf_counter()
    return sum(len(labels) for _, labels in loader) / (time.perf_counter() - start)


def main(program: str, folder: Path) -> None:
    if not folder.exists():
        make_images(folder, DISTINCT)
    steps = STEPS_FOR_A_CORE * count_cores()
    ours = json.loads(subprocess.check_output([program, str(folder), str(steps), str(BATCH)]))["images_per_second"]
    theirs = torch_images_per_second(folder)
    print(f"{count_cores()} cores: Convoy {ours:.0f} images/s, PyTorch {theirs:.0f}, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
