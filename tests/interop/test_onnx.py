"""`convoy export` against onnx.checker and ONNX Runtime, for every layer and preset."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest

Convoy = Callable[..., str]
Config = dict[str, Any]
MODEL = "run/model.safetensors"

EVERY_LAYER: list[Any] = [
    {"conv": {"filters": 6, "kernel": [2, 3], "stride": [2, 1], "padding": "same", "bias": False}},
    {"batch_norm": {"eps": 0.01, "momentum": 0.9}},
    {"max_pool": {"size": [2, 3], "stride": [1, 2], "padding": 1}},
    {"conv": {"filters": 6, "kernel": 3, "padding": [2, 1], "dilation": [2, 1], "groups": 3}},
    {"concat": {"branches": [[], ["relu"], ["relu6"], ["leaky_relu"], ["sigmoid"], ["tanh"], ["silu"], ["gelu"]]}},
    {"group_norm": {"groups": 4, "eps": 0.1}},
    {"residual": {"body": ["softmax"], "shortcut": [{"dropout": {"rate": 0.5}}]}},
    {"avg_pool": {"size": 3, "stride": 2, "padding": 1}},
    {"adaptive_avg_pool": {"size": [3, 5]}},
    {
        "concat": {
            "branches": [
                ["global_avg_pool"],
                ["flatten", {"dense": {"units": 5}}],
                ["flatten", "batch_norm"],
                ["flatten", {"group_norm": {"groups": 9}}],
                ["flatten", "softmax"],
                ["flatten", {"residual": {"body": [{"dense": {"units": 720, "bias": False}}]}}],
            ]
        }
    },
    {"dense": {"units": 4, "activation": "softmax"}},
]


def train(convoy: Convoy, folder: Path, data: Config, model: Config, loss: str = "cross_entropy") -> None:
    """One step, so that biases and running statistics are no longer zeros and ones."""
    config = {
        "data": data,
        "model": model,
        "loss": loss,
        "optimizer": {"type": "sgd", "lr": 0.01},
        "train": {"epochs": 1, "batch_size": 7, "precision": "fp32"},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    convoy("train", "config.yaml", "--output", "run")


def synthetic(shape: list[int]) -> Config:
    normalize = {"mean": [0.5, 0.4, 0.3], "std": [0.25]}
    return {"format": "synthetic", "shape": shape, "classes": 4, "samples": 7, "normalize": normalize}


def check_export(convoy: Convoy, folder: Path, shape: list[int]) -> onnxruntime.InferenceSession:
    convoy("export", MODEL, "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    images = np.random.default_rng(1).random((7, *shape), dtype=np.float32)
    np.save(folder / "images.npy", images)
    rows = convoy("predict", MODEL, "images.npy", "--json").splitlines()
    expected = np.array([json.loads(row)["outputs"] for row in rows])
    assert np.ptp(expected, axis=0).max() > 1e-3 * np.abs(expected).max(), "the outputs must depend on the images"
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    for batch in (1, 7):
        (outputs,) = session.run(["outputs"], {"images": images[:batch]})
        np.testing.assert_allclose(outputs.reshape(batch, -1), expected[:batch], 0, 1e-4 * np.abs(expected).max())
    return session


def test_every_layer(convoy: Convoy, tmp_path: Path) -> None:
    train(convoy, tmp_path, synthetic([3, 13, 11]), {"layers": EVERY_LAYER})
    metadata = check_export(convoy, tmp_path, [3, 13, 11]).get_modelmeta().custom_metadata_map
    assert json.loads(metadata["preprocessing"]) == {"mean": [0.5, 0.4, 0.3], "std": [0.25]}
    assert json.loads(metadata["class_names"]) == []

    before = (tmp_path / MODEL).read_bytes()
    convoy("export", MODEL, MODEL, status=2)
    convoy("export", "config.yaml", "other.onnx", status=2)
    assert (tmp_path / MODEL).read_bytes() == before


TRANSFORMER_LAYERS: list[Any] = [
    {"conv_transpose": {"filters": 6, "kernel": 3, "stride": 2, "padding": 1, "output_padding": [1, 0]}},
    {"upsample": {"size": [5, 7], "mode": "bilinear"}},
    {"upsample": {"scale": [2, 1]}},
    "position_embedding",
    {"residual": {"body": ["layer_norm", {"attention": {"heads": 2}}, {"scale": {"init": 0.5}}]}},
    {"class_token": {"name": "token"}},
    "token_embedding",
    {"attention": {"heads": 3, "names": "timm"}},
    {"linear": {"units": 5}},
    "layer_scale",
    {"drop_path": {"rate": 0.2}},
    "first_token",
    "layer_norm",
    "scale",
    {"scale": {"by": 2}},
    {"dense": {"units": 4}},
]


def test_transformer_layers(convoy: Convoy, tmp_path: Path) -> None:
    train(convoy, tmp_path, synthetic([3, 4, 3]), {"layers": TRANSFORMER_LAYERS})
    check_export(convoy, tmp_path, [3, 4, 3])


@pytest.mark.parametrize(("case", "shape"), [("onnx_mobile", [3, 14, 12]), ("onnx_vit", [3, 12, 8])])
def test_an_imported_model(convoy: Convoy, tmp_path: Path, case: str, shape: list[int]) -> None:
    source = Path(__file__).parents[1] / "reference/files" / case / "model.onnx"
    train(convoy, tmp_path, synthetic(shape), {"onnx": str(source), "classes": 6})
    assert check_export(convoy, tmp_path, shape).get_outputs()[0].shape == ["batch", 6]


def test_a_model_that_gives_images(convoy: Convoy, tmp_path: Path) -> None:
    random = np.random.default_rng(2)
    np.save(tmp_path / "x.npy", random.random((7, 3, 7, 5), dtype=np.float32))
    np.save(tmp_path / "y.npy", random.random((7, 30), dtype=np.float32))
    data = {"format": "npy", "layout": "nchw", "train": {"images": "x.npy", "labels": "y.npy"}}
    train(convoy, tmp_path, data, {"layers": [{"conv": {"filters": 2, "kernel": 3}}]}, "mse")
    assert check_export(convoy, tmp_path, [3, 7, 5]).get_outputs()[0].shape == ["batch", 2, 5, 3]


@pytest.mark.parametrize("preset", ["resnet9", "resnet18", "resnet34", "resnet50", "mobilenet_v2", "vgg16"])
def test_preset(convoy: Convoy, tmp_path: Path, preset: str) -> None:
    freeze = ["features", "classifier.[03]"] if preset == "vgg16" else []  # to save memory
    train(convoy, tmp_path, synthetic([3, 35, 33]), {"preset": preset, "freeze": freeze})
    check_export(convoy, tmp_path, [3, 35, 33])
    shutil.rmtree(tmp_path)  # vgg16's files take 2 GB
