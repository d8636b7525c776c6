"""Writes small valid inputs for the fuzz targets to start from. Needs NumPy and Pillow.

usage: make_seeds.py FOLDER
"""

import gzip
import io
import json
import struct
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

PROJECT = Path(__file__).resolve().parents[2]


def idx() -> Iterator[bytes]:
    for code, size in ((0x08, 1), (0x0B, 2), (0x0C, 4), (0x0E, 8)):
        for shape in ((3,), (2, 2, 2), (1, 5, 5, 3)):
            plain = struct.pack(f">HBB{len(shape)}I", 0, code, len(shape), *shape) + bytes(size * int(np.prod(shape)))
            yield from (plain, gzip.compress(plain))


def npy() -> Iterator[bytes]:
    for dtype in ("u1", ">u2", "<i8", "<f2", ">f8", "?", "U2", "S2"):
        for shape in ((12,), (1, 12), (1, 3, 2, 2)):
            file = io.BytesIO()
            np.save(file, np.asfortranarray(np.arange(12).reshape(shape).astype(dtype)))
            yield file.getvalue()


def npz() -> Iterator[bytes]:
    for save in (np.savez, np.savez_compressed):
        file = io.BytesIO()
        save(file, x=np.zeros((2, 3, 3), np.uint8), y=np.arange(2))
        yield file.getvalue()


def cifar() -> Iterator[bytes]:
    yield from (bytes(3073), bytes(3074), bytes(2 * 3073))


def csv() -> Iterator[bytes]:
    pixels = "Title\r\n\r\nid;label;p1;p2;p3;p4\r\n1;3;0;255;7;9\r\n2;1;0,5;1e-3;0;1\r\n"
    paths = 'path,label\n"a, ""b"".jpg",cat\nc\\d.PNG,Dog\n'
    plain = ("1,2,3,4,5\n0,0,0,0,0\n", "a.jpg\t1\nb.jpg\t0.5\n", "label,0,1,2,3\n1,2,3,4,5\n", "a b.jpg  1\n")
    named = ("label,pixels\ne\u0301\u2003,1 2 3 4\n\xe9,0 0 0 0\n", "path,p1,label\na.jpg,0,1\n")
    for text in (pixels, paths, *plain, *named):
        yield from (text.encode("utf-8-sig"), text.encode("utf-16"), text.encode())


def tar() -> Iterator[bytes]:
    for style, key in ((tarfile.USTAR_FORMAT, "d/" * 60), (tarfile.GNU_FORMAT, "k" * 120), (tarfile.PAX_FORMAT, "é")):
        file = io.BytesIO()
        with tarfile.open(fileobj=file, mode="w", format=style) as shard:
            for extension, content in (("rgb.jpg", b"1"), ("cls", b"1"), ("json", b'{"a": {"b": 1}}')):
                member = tarfile.TarInfo(f"{key}0.{extension}")
                member.size = len(content)
                shard.addfile(member, io.BytesIO(content))
        yield file.getvalue().rstrip(b"\0") + bytes(1023)


def jpeg() -> Iterator[bytes]:
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (18, 20, 3), dtype=np.uint8))
    for mode, subsampling in (("L", 0), ("RGB", 0), ("RGB", 1), ("RGB", 2)):
        for option in ("optimize", "progressive"):
            file = io.BytesIO()
            noise.convert(mode).save(file, "JPEG", subsampling=subsampling, quality=20, **{option: True})
            yield file.getvalue()


def image() -> Iterator[bytes]:
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (18, 20, 3), dtype=np.uint8))
    kinds = [("JPEG", mode) for mode in ("L", "RGB", "CMYK")] + [("PNG", mode) for mode in ("1", "P", "LA", "RGB")]
    for orientation in (1, 6):
        exif = Image.Exif()
        exif[0x112] = orientation
        yield exif.tobytes()[6:]
        for kind, mode in kinds:
            for progressive in (False, True):
                file = io.BytesIO()
                noise.convert(mode).save(file, kind, exif=exif, progressive=progressive, quality=20)
                yield file.getvalue()
    others: list[tuple[str, str, dict[str, object]]] = [("BMP", mode, {}) for mode in ("1", "P", "RGB", "RGBA")]
    others += [("WEBP", "RGBA", {"lossless": lossless, "exif": exif}) for lossless in (False, True)]
    for compression in ("raw", "tiff_lzw"):
        others += [("TIFF", mode, {"compression": compression}) for mode in ("1", "P", "I;16", "RGBA", "CMYK")]
    for kind, mode, options in others:
        file = io.BytesIO()
        noise.resize((6, 5)).convert("L").convert(mode).save(file, kind, **options)
        yield file.getvalue()
    runs = bytes([2, 1, 0, 3, 1, 0, 1, 0, 0, 0, 0, 2, 1, 0, 0, 1])
    yield struct.pack("<2s8xIIiiHHI12xI4x", b"BM", 62, 40, 5, 2, 1, 8, 1, 2) + bytes(8) + runs


def safetensors(metadata: dict[str, str]) -> bytes:
    spans = {"F32": [0, 8], "F16": [8, 12], "BF16": [12, 16], "F64": [16, 32]}
    tensors = {f"weights/{kind}": {"dtype": kind, "shape": [1, 2], "data_offsets": at} for kind, at in spans.items()}
    header = json.dumps({"__metadata__": metadata, **tensors}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(32)


def checkpoint() -> Iterator[bytes]:
    counts = "steps_done epochs_done updates samples applied_samples loss_sum correct"
    best = "best_epoch best_accuracy best_loss"
    state = {
        "progress": dict.fromkeys(counts.split() + best.split(), 1234567),
        "precision": "bf16",
        "micro_batch": 12345678,
        "kernel_choices": "plain",
        "arithmetic": {"seed": "1"},
        "settings": {},
    }
    yield safetensors({"format_version": "1", "state": json.dumps(state), "checksum": "0" * 16})


def model() -> Iterator[bytes]:
    yield safetensors({})
    yield from (path.read_bytes() for path in PROJECT.glob("tests/**/*.safetensors") if path.stat().st_size < 1 << 14)


def onnx() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in PROJECT.glob("tests/reference/files/*/model.onnx"))


def config() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in PROJECT.glob("configs/*.yaml"))
    shards = b"data: {format: tar, train: {path: 'a{0..3}.tar'}, shape: [1, 8, 8]}\n"
    yield shards + b"model:\n  layers: [&a {dense: {units: 2}}, *a]"


if __name__ == "__main__":
    for make in (idx, npy, npz, cifar, csv, tar, image, jpeg, model, onnx, checkpoint, config):
        folder = Path(sys.argv[1]) / make.__name__
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(make()):
            (folder / f"seed{number}").write_bytes(seed)
