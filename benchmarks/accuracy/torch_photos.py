"""configs/finetune_photos.yaml's recipe in PyTorch. Prints the last epoch's balanced accuracy as JSON."""

import json

import torch
from finetuning import make_model, parse_arguments, read_folder
from recipe import Batches, Recipe, predictions_and_labels, train
from torch.utils.data import DataLoader, WeightedRandomSampler
from torchvision import transforms

RECIPE = Recipe(epochs=30, warmup_epochs=2, lr=1e-3, weight_decay=0.05, decay_norm_and_bias=False, label_smoothing=0.1)
BATCH = 32


def balanced_accuracy(model: torch.nn.Module, batches: Batches) -> float:
    predicted, labels = predictions_and_labels(model, batches)
    return float((labels.bincount((predicted == labels).double()) / labels.bincount()).nanmean())


def main() -> None:
    arguments = parse_arguments(__doc__)
    torch.manual_seed(arguments.seed)
    augment = [
        transforms.RandomResizedCrop(224, (0.5, 1)),
        transforms.RandomHorizontalFlip(),
        transforms.TrivialAugmentWide(interpolation=transforms.InterpolationMode.BILINEAR),
    ]
    training = read_folder(arguments.train, augment)
    validation = read_folder(arguments.val, [transforms.Resize(224), transforms.CenterCrop(224)])
    labels = torch.tensor(training.targets)
    sampler = WeightedRandomSampler((1 / labels.bincount()[labels]).tolist(), len(labels))
    model = make_model(arguments.weights, len(training.classes))
    train(model, DataLoader(training, BATCH, sampler=sampler), RECIPE)
    print(json.dumps({"val_balanced_accuracy": balanced_accuracy(model, DataLoader(validation, BATCH))}))


if __name__ == "__main__":
    main()
