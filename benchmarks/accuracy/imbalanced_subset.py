"""Copies a few hundred images from class folders, with a random order of classes from common to rare."""

import argparse
import random
import shutil
from pathlib import Path

MOST, FEWEST = 100, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    generator = random.Random(arguments.seed)
    classes = sorted(folder for folder in arguments.source.iterdir() if folder.is_dir())
    generator.shuffle(classes)
    for rank, folder in enumerate(classes):
        count = round(MOST * (FEWEST / MOST) ** (rank / (len(classes) - 1)))
        (arguments.output / folder.name).mkdir(parents=True)
        for image in generator.sample(sorted(folder.iterdir()), count):
            shutil.copy(image, arguments.output / folder.name)


if __name__ == "__main__":
    main()
