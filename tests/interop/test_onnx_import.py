"""Graphs as exporters spell them, in ONNX's text form. Convoy must give ONNX Runtime's outputs for each."""

import json

import numpy as np
import onnx.parser
import onnxruntime
import pytest

# Each turns `x`, of 2 x 2 x 4 x 4, into `z`. `w` is a weight of 4 values.
GRAPHS = {
    "chunks_as_a_sequence": """
        three = Constant<value_int=3>()  zero = Constant<value_int=0>()  last = Constant<value_int=-1>()
        parts = SplitToSequence<axis=3>(x, three)  a = SequenceAt(parts, zero)  b = SequenceAt(parts, last)
        z = Mul(a, b)""",
    "listed_parts_as_a_sequence": """
        lengths = Constant<value_ints=[1, 3]>()  one = Constant<value_int=1>()
        parts = SplitToSequence<axis=2>(x, lengths)  z = SequenceAt(parts, one)""",
    "as_strided": """
        all = Constant<value_ints=[-1]>()  picks = Constant<value=int64[2, 3] {5, 0, 31, 37, 32, 63}>()
        flat = Reshape(x, all)  z = Gather(flat, picks)""",
    "squeeze_under_an_if": """
        m = ReduceMin<axes=[1]>(x)  yes = Constant<value=bool {1}>()
        z = If(yes) <then_branch = squeezed () => (float[] s) { i = Constant<value_ints=[1]>()  s = Squeeze(m, i) },
                     else_branch = kept () => (float[] k) { k = Identity(m) }>""",
    "conditions": """
        half = Constant<value_float=0.5>()  above = Greater(x, w)  small = LessOrEqual(x, half)  large = Not(small)
        both = And(above, small)  either = Or(both, large)  signs = Sign(x)  z = Where(either, x, signs)""",
    "assignment_to_a_weight": """
        places = Constant<value=int64[2, 1] {2, 1}>()  updates = Constant<value_floats=[7.0, 0.0]>()
        bias = ScatterND(w, places, updates)  z = Add(x, bias)""",
    "arithmetic_on_constants": """
        c = Constant<value_floats=[-1.5, 2.5, 0.4, 3.0]>()  zero = Constant<value_float=0.0>()
        axis = Constant<value_int=0>()  clipped = Clip(c, zero)  sums = CumSum(clipped, axis)  same = Max(sums)
        whole = Round(same)  counts = Cast<to=7>(whole)  factors = Cast<to=1>(counts)  z = Mul(x, factors)""",
    "a_query_for_each_sample": """
        shape = Constant<value_ints=[2, 2, 1, 4]>()  queries = Expand(w, shape)  z = MatMul(queries, x)""",
    "einsum_of_two_activations": """
        scores = Einsum<equation="...id, ...jd -> ...ij">(x, x)  z = Einsum<equation="bhij,bhjd->bihd">(scores, x)""",
    "einsum_of_three": 'z = Einsum<equation="bcij,j,bdik->bkc">(x, w, x)',
    "einsum_with_no_sum": 'z = Einsum<equation="bcij,k->bjkci">(x, w)',
    "einsum_with_an_implicit_result": 'z = Einsum<equation="...ji,j">(x, w)',
    "einsum_with_the_batch_moved": """
        moved = Einsum<equation="bcij->ibj">(x)  z = Einsum<equation="ibj,j->bi">(moved, w)""",
    "a_shared_filter": """
        shape = Constant<value_ints=[2, 1, 1, 2]>()  filter = Reshape(w, shape)
        a = Conv<group=2, pads=[0, 2, 1, 1], dilations=[1, 2]>(x, filter)
        z = Conv<group=2, strides=[2, 3]>(a, filter)""",
    "a_convolution_of_a_constant": """
        row = Constant<value_floats=[1.0, 2.0, 3.0, 4.0]>()  sizes = Shape(x)  grid = Expand(row, sizes)
        shape = Constant<value_ints=[2, 2, 1, 1]>()  filter = Reshape(w, shape)
        positions = Conv(grid, filter)  z = Add(x, positions)""",
    "a_standardised_filter": """
        rows = Constant<value_ints=[1, 1, 4]>()  shape = Constant<value_ints=[1, 2, 2, 1]>()  flat = Reshape(w, rows)
        mean = ReduceMean<axes=[0, 2], keepdims=0>(flat)  centred = Sub(flat, mean)  squares = Mul(centred, centred)
        variance = ReduceMean<axes=[0, 2], keepdims=0>(squares)
        one = Constant<value_floats=[1.0]>()  zero = Constant<value_floats=[0.0]>()
        standard = BatchNormalization(flat, one, zero, mean, variance)  filter = Reshape(standard, shape)
        z = Conv<pads=[1, 0, 0, 0]>(x, filter)""",
    "rolls": """
        zero = Constant<value_ints=[0]>()  one = Constant<value_ints=[1]>()  two = Constant<value_ints=[2]>()
        three = Constant<value_ints=[3]>()  four = Constant<value_ints=[4]>()
        left = Slice(x, zero, three, three)  right = Slice(x, three, four, three)  a = Concat<axis=3>(right, left)
        top = Slice(a, zero, one, two)  bottom = Slice(a, one, four, two)  b = Concat<axis=2>(bottom, top)
        first = Slice(b, zero, one, one)  second = Slice(b, one, two, one)  z = Concat<axis=1>(second, first)""",
    "slices_that_are_no_roll": """
        zero = Constant<value_ints=[0]>()  one = Constant<value_ints=[1]>()  two = Constant<value_ints=[2]>()
        three = Constant<value_ints=[3]>()  four = Constant<value_ints=[4]>()
        left = Slice(x, zero, one, three)  right = Slice(x, two, four, three)  a = Concat<axis=3>(right, left)
        top = Slice(a, zero, three, two)  bottom = Slice(a, one, four, two)  z = Concat<axis=2>(bottom, top)""",
    "activations": "a = Selu(x)  b = Celu<alpha=2.0>(a)  z = Softsign(b)",
    "reductions": """
        blocks = SpaceToDepth<blocksize=2>(x)  a = ReduceL1<axes=[2]>(blocks)  z = ReduceLogSumExp<axes=[3]>(a)""",
}


def save_graph(path, body):
    head = '<ir_version: 8, opset_import: ["" : 17]> net (float[2, 2, 4, 4] x) => (float[2, K] y)'
    model = onnx.parser.parse_model(f"{head} <float[4] w = {{0.3, -0.2, 0.1, -0.6}}> {{ {body}\n y = Flatten(z) }}")
    onnx.save(model, path)


@pytest.mark.parametrize("name", GRAPHS)
def test_outputs(convoy, tmp_path, name):
    save_graph(tmp_path / "net.onnx", GRAPHS[name])
    images = np.random.default_rng(1).uniform(-1, 1, (2, 2, 4, 4)).astype(np.float32)
    np.save(tmp_path / "x.npy", images)
    expected = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"x": images})[0]
    rows = convoy("predict", "net.onnx", "x.npy", "--json").splitlines()
    np.testing.assert_allclose([json.loads(row)["outputs"] for row in rows], expected, atol=1e-5)


def test_indices_into_another_sample_are_refused(convoy, tmp_path):
    save_graph(tmp_path / "net.onnx", GRAPHS["as_strided"].replace("37", "5"))
    np.save(tmp_path / "x.npy", np.zeros((2, 2, 4, 4), np.float32))
    convoy("predict", "net.onnx", "x.npy", status=2)


def train(convoy, folder, nodes, weights, rate):
    """One step toward targets of 1, from inputs of 1. The file has a fixed batch of 2."""
    head = '<ir_version: 8, opset_import: ["" : 17]> net (float[2, 3] x) => (float[2, 3] y)'
    onnx.save(onnx.parser.parse_model(f"{head} <{weights}> {{ {nodes} }}"), folder / "net.onnx")
    np.save(folder / "x.npy", np.ones((1000, 3, 1, 1), np.float32))
    np.save(folder / "y.npy", np.ones((1000, 3), np.float32))
    arrays = {"images": "x.npy", "labels": "y.npy"}
    config = {
        "data": {"format": "npy", "layout": "nchw", "train": arrays, "val": arrays},
        "model": {"onnx": "net.onnx"},
        "loss": "mse",
        "optimizer": {"type": "sgd", "lr": rate},
        "train": {"epochs": 1, "batch_size": 1000},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    convoy("train", "config.yaml", "--output", "run")
    convoy("export", "run/model.safetensors", "out.onnx")
    exported = onnxruntime.InferenceSession(folder / "out.onnx").run(None, {"images": np.ones((2, 3, 1, 1), "f4")})[0]
    rows = [json.loads(line) for line in (folder / "run/metrics.jsonl").read_text().splitlines()]
    return next(row for row in rows if row["kind"] == "epoch"), exported


def test_a_weight_with_a_copy_for_each_sample_is_exported_as_trained(convoy, tmp_path):
    weights = "float[2, 3] token = {1.0, 2.0, 3.0, 1.0, 2.0, 3.0}"
    _, exported = train(convoy, tmp_path, "h = Tanh(x)  z = Sub(h, h)  y = Add(z, token)", weights, rate=0.75)
    np.testing.assert_allclose(exported, [[1, 1.5, 2]] * 2, atol=1e-5)


MASKS = {
    "bernoulli": "r = RandomUniformLike(like)  kept = Less(r, keep)  mask = Cast<to=1>(kept)",
    "floor": "r = RandomUniform<shape=[2, 1]>()  sum = Add(keep, r)  mask = Floor(sum)",
}


@pytest.mark.parametrize("name", MASKS)
def test_stochastic_depth_drops_samples_only_in_training(convoy, tmp_path, name):
    weights = "float[2, 1] like = {0.0, 0.0}, float keep = {0.8}, float[3] w = {1.0, 1.0, 1.0}"
    nodes = f"{MASKS[name]}  scale = Div(mask, keep)  h = Relu(x)  branch = Mul(h, w)  y = Mul(branch, scale)"
    epoch, exported = train(convoy, tmp_path, nodes, weights, rate=1e-9)
    # The loss is the variance of the scale, 0.2 / 0.8. Three standard errors of its mean over 1000 samples are 0.036.
    assert epoch["train_loss"] == pytest.approx(0.25, abs=0.036)
    assert epoch["val_loss"] < 1e-10
    np.testing.assert_allclose(exported, 1, atol=1e-6)


def test_what_a_mask_is_compared_from_stays_fixed(convoy, tmp_path):
    weights = "float[3] regions = {0.0, 1.0, 2.0}, float one = {1.0}, float[3] w = {1.0, 1.0, 1.0}"
    nodes = "same = Equal(regions, one)  mask = Cast<to=1>(same)  h = Relu(x)  z = Mul(h, w)  y = Mul(z, mask)"
    _, exported = train(convoy, tmp_path, nodes, weights, rate=0.1)
    np.testing.assert_allclose(exported, [[0, 1, 0]] * 2, atol=1e-6)
