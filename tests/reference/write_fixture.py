#!/usr/bin/env python3
"""Trains a folder's config.yaml in PyTorch, in float64, and writes the results to expected/ in that folder.

It covers layer lists and npy data in file order, without augmentation or dropout. If the file of initial weights is
missing, it is drawn at random. Needs torch, numpy, safetensors and PyYAML.
"""

import argparse
import json
import math
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import yaml
from optimizers import blocks_after, make_optimizer, options_for
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch_model import Model, Options, split_layer


def mean_loss(config: Options, output: Tensor, y: Tensor, training: bool) -> Tensor:
    kind, options = split_layer(config.get("loss", "cross_entropy"))

    def weights(key: str) -> Tensor | None:
        return output.new_tensor(options[key]) if training and key in options else None

    if kind == "mse":
        return F.mse_loss(output, y.to(output.dtype))
    if kind == "binary_cross_entropy":
        return F.binary_cross_entropy_with_logits(output, y.to(output.dtype), pos_weight=weights("pos_weight"))
    last, last_options = split_layer(config["model"]["layers"][-1])
    logits = output.log() if "softmax" in (last, last_options.get("activation")) else output
    return F.cross_entropy(
        logits,
        y.long(),
        weights("class_weights"),
        ignore_index=options.get("ignore_index", -100),
        label_smoothing=options.get("label_smoothing", 0) if training else 0,
    )


def one_cycle_rate(schedule: Options, peak: float, step: int, total: int) -> float:
    optimizer = torch.optim.SGD([torch.zeros(1)])
    options = {key: value for key, value in schedule.items() if key != "type"}
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, peak, total, cycle_momentum=False, **options)
    for _ in range(step):
        optimizer.step()
        scheduler.step()
    return float(scheduler.get_last_lr()[0])


def learning_rate(config: Options, step: int, steps_per_epoch: int) -> float:
    schedule, rate = config.get("schedule", {}), config["optimizer"]["lr"]
    total, warmup = steps_per_epoch * config["train"]["epochs"], int(schedule.get("warmup_epochs", 0) * steps_per_epoch)
    if schedule.get("type") == "one_cycle":
        return one_cycle_rate(schedule, rate, step, total)
    if step < warmup:
        return rate * (step + 1) / warmup
    progress = (step - warmup) / (total - warmup)
    passed = sum(step // steps_per_epoch >= epoch for epoch in schedule.get("milestones", []))
    factors = {
        "constant": 1,
        "linear": 1 - progress,
        "cosine": (1 + math.cos(math.pi * progress)) / 2,
        "step": schedule.get("gamma", 0.1) ** passed,
    }
    return rate * factors[schedule.get("type", "constant")]


def load_split(folder: Path, files: Options) -> tuple[Tensor, Tensor]:
    images, labels = (torch.tensor(np.load(folder / files[key])) for key in ("images", "labels"))
    return images.double(), labels


def save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    save_file({name: tensor.detach().float().contiguous() for name, tensor in tensors.items()}, path)


def initial_model(folder: Path, config: Options, sample: Tensor) -> Model:
    path = folder / config["model"]["weights"]
    if not path.exists():
        torch.manual_seed(config.get("seed", 0))
        drawn = Model(config["model"], {})
        drawn(sample.float())
        save_tensors(drawn.tensors, path)
    return Model(config["model"], {name: tensor.double() for name, tensor in load_file(path).items()})


def write_fixture(folder: Path) -> None:
    config = yaml.safe_load((folder / "config.yaml").read_text())
    x, y = load_split(folder, config["data"]["train"])
    val_x, val_y = load_split(folder, config["data"]["val"])
    model = initial_model(folder, config, x[:1])
    parameters = {
        k: v.requires_grad_() for k, v in model.tensors.items() if ".running_" not in k and not model.frozen(k)
    }
    options = {name: options_for(config["optimizer"], name) for name in parameters}
    optimizers = {name: make_optimizer(options[name], tensor) for name, tensor in parameters.items()}
    layers = [split_layer(layer)[1]["name"] for layer in config["model"]["layers"] if "name" in split_layer(layer)[1]]
    for name in parameters if "layer_decay" in config["optimizer"] else ():
        options[name]["lr"] *= config["optimizer"]["layer_decay"] ** blocks_after(layers, name)
    decay = config["train"].get("ema")
    kept = Model(config["model"], {k: v.detach().clone() for k, v in model.tensors.items()}) if decay else model
    batch = config["train"]["batch_size"]
    micro = batch if config.get("parallel", {}).get("sync_batch_norm") else config["train"].get("micro_batch", batch)
    step, rows = 0, []
    for epoch in range(1, config["train"]["epochs"] + 1):
        model.training = True
        for name, tensor in parameters.items():
            tensor.requires_grad_(epoch >= options[name]["start_epoch"])
        for batch_x, batch_y in zip(x.split(batch), y.split(batch), strict=True):
            rate = learning_rate(config, step, math.ceil(len(x) / batch))
            loss = mean_loss(config, torch.cat([model(part) for part in batch_x.split(micro)]), batch_y, training=True)
            loss.backward()
            if "clip_norm" in config["optimizer"]:
                torch.nn.utils.clip_grad_norm_(parameters.values(), config["optimizer"]["clip_norm"])
            for name, optimizer in optimizers.items():
                optimizer.param_groups[0]["lr"] = options[name]["lr"] * rate / config["optimizer"]["lr"]
                optimizer.step()
                parameters[name].grad = None
            model.update_running_statistics()
            for name, average in kept.tensors.items() if decay else ():
                average.lerp_(model.tensors[name].detach(), 1 - decay)
            step += 1
            rows.append({"kind": "step", "step": step, "epoch": epoch, "loss": loss.item(), "lr": rate})
        model.training = False
        rows.append(
            {
                "kind": "epoch",
                "epoch": epoch,
                "step": step,
                "train_samples": len(x),
                "val_samples": len(val_x),
                "val_loss": mean_loss(config, kept(val_x), val_y, training=False).item(),
            }
        )
    (folder / "expected").mkdir(exist_ok=True)
    save_tensors(kept.tensors, folder / "expected/model.safetensors")
    (folder / "expected/metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    for case in parser.parse_args().folders:
        write_fixture(case)
