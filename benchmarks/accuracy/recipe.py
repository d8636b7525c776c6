"""What the PyTorch sides of the configs share: AdamW under Convoy's cosine schedule, in bf16 on a GPU."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from PIL import Image
from torchvision.transforms import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
Batch = tuple[torch.Tensor, torch.Tensor]


class Batches(Protocol):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Batch]: ...


@dataclass(frozen=True)
class Recipe:
    epochs: int
    warmup_epochs: float
    lr: float
    weight_decay: float = 0.01
    decay_norm_and_bias: bool = True
    label_smoothing: float = 0
    ignore_index: int = -100
    classifier_lr: float | None = None


@dataclass(frozen=True)
class DeviceBatches:
    """A set that fits on the device. For training it is shuffled, and each image is flipped or not, with its mask."""

    images: torch.Tensor
    labels: torch.Tensor
    batch_size: int
    training: bool

    def __len__(self) -> int:
        return math.ceil(len(self.images) / self.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        order = (torch.randperm if self.training else torch.arange)(len(self.images), device=DEVICE)
        for chosen in order.split(self.batch_size):
            images, labels = self.images[chosen], self.labels[chosen]
            if self.training:
                flipped = torch.rand(len(chosen), 1, 1, device=DEVICE) < 0.5
                images = torch.where(flipped[..., None], images.flip(-1), images)
                labels = torch.where(flipped, labels.flip(-1), labels) if labels.dim() == 3 else labels
            yield functional.normalize(images / 255, MEAN, STD), labels


def read_images(paths: Iterable[Path | str], height: int, width: int, masks: bool = False) -> torch.Tensor:
    method = Image.Resampling.NEAREST if masks else Image.Resampling.BILINEAR
    images = [functional.pil_to_tensor(Image.open(path).resize((width, height), method)) for path in paths]
    return torch.stack(images).to(DEVICE)


def he_normal(layer: torch.nn.Conv2d | torch.nn.ConvTranspose2d | torch.nn.Linear) -> None:
    torch.nn.init.kaiming_normal_(layer.weight)
    if layer.bias is not None:
        torch.nn.init.zeros_(layer.bias)


def outputs_of(model: torch.nn.Module, images: torch.Tensor) -> torch.Tensor:
    with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
        return model(images.to(DEVICE)).float()


def parameter_groups(model: torch.nn.Module, recipe: Recipe) -> list[dict[str, Any]]:
    """As few as the recipe allows, since PyTorch updates a group's tensors together."""
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for name, tensor in model.named_parameters():
        lr = recipe.classifier_lr if recipe.classifier_lr and "classifier." in name else recipe.lr
        decay = recipe.weight_decay if recipe.decay_norm_and_bias or tensor.dim() > 1 else 0
        groups.setdefault((lr, decay), []).append(tensor)
    return [{"params": tensors, "lr": lr, "weight_decay": decay} for (lr, decay), tensors in groups.items()]


def train(model: torch.nn.Module, batches: Batches, recipe: Recipe) -> None:
    total, warmup = recipe.epochs * len(batches), int(recipe.warmup_epochs * len(batches))

    def rate(step: int) -> float:
        if step < warmup:
            return (step + 1) / warmup
        return (1 + math.cos(math.pi * (step - warmup) / (total - warmup))) / 2

    model.to(DEVICE, memory_format=torch.channels_last).train()
    optimizer = torch.optim.AdamW(parameter_groups(model, recipe))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
    loss = torch.nn.CrossEntropyLoss(ignore_index=recipe.ignore_index, label_smoothing=recipe.label_smoothing)
    for _ in range(recipe.epochs):
        for images, labels in batches:
            optimizer.zero_grad()
            loss(outputs_of(model, images), labels.to(DEVICE)).backward()
            optimizer.step()
            schedule.step()


@torch.no_grad()
def predictions_and_labels(model: torch.nn.Module, batches: Batches) -> tuple[torch.Tensor, torch.Tensor]:
    model.eval()
    predicted, labels = zip(*((outputs_of(model, images).argmax(1), labels) for images, labels in batches), strict=True)
    return torch.cat(predicted), torch.cat(labels).to(DEVICE)


def accuracy(model: torch.nn.Module, batches: Batches) -> float:
    predicted, labels = predictions_and_labels(model, batches)
    return int((predicted == labels).sum()) / len(labels)
