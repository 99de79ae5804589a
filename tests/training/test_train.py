"""ipusim train, against training in NumPy with hand-derived gradients."""
import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from conftest import SOURCE, shared_file

EXAMPLE = SOURCE / "docs/examples/train"
POINTS, LABELS = np.load(EXAMPLE / "points.npy"), np.load(EXAMPLE / "labels.npy")
OPTIMISERS = {
    "sgd": {"learning-rate": 0.2, "momentum": 0.9, "weight-decay": 0.001},
    "adam": {"learning-rate": 0.03, "weight-decay": 0.01},
    "lamb": {"learning-rate": 0.05, "beta1": 0.8, "beta2": 0.99, "epsilon": 1e-6,
             "weight-decay": 0.01},
}
node = helper.make_node


def weights_of(path):
    return {tensor.name: numpy_helper.to_array(tensor).astype(np.float64)
            for tensor in onnx.load(str(path)).graph.initializer}


def settings(optimiser):
    return ["--optimiser", optimiser,
            *(word for key, value in OPTIMISERS[optimiser].items() for word in (f"--{key}", value))]


@pytest.fixture
def train(ipusim, tmp_path):
    """Trains on four tiles into out.onnx; gives the results, or the message of a failure."""
    def run(*arguments, model=EXAMPLE / "model.onnx", x=POINTS, labels=LABELS, status=0):
        np.save(tmp_path / "x.npy", x)
        np.save(tmp_path / "labels.npy", labels)
        result = ipusim("train", model, "--in", "x=x.npy", "--labels", "labels.npy", "--json",
                        "--set", "tiles=4", "--jobs", 1, "-o", "out.onnx", *arguments,
                        status=status)
        return result.stderr if status else json.loads(result.stdout)
    return run


@pytest.fixture
def write_model(tmp_path):
    def write(nodes, weights, x):
        given = numpy_helper.from_array(x)
        graph = helper.make_graph(
            nodes, "test",
            [helper.make_tensor_value_info("x", given.data_type, ["n", *x.shape[1:]])],
            [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(value, name) for name, value in weights.items()])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        onnx.save(model, str(tmp_path / "model.onnx"))
        return tmp_path / "model.onnx"
    return write


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def cross_entropy(logits, labels):
    return -np.log(np.take_along_axis(softmax(logits), labels[..., None], -1)).mean()


def network(w, x):
    features = np.maximum(x @ w["w1"] + w["b1"], 0)
    return features, features @ w["w2"] + w["b2"]


def network_gradients(w, x, labels):
    features, logits = network(w, x)
    last = (softmax(logits) - np.eye(logits.shape[1])[labels]) / len(x)
    first = last @ w["w2"].T * (features > 0)
    return {"w1": x.T @ first, "b1": first.sum(0), "w2": features.T @ last, "b2": last.sum(0)}


def host_training(optimiser, steps, batch):
    options = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8, **OPTIMISERS[optimiser]}
    beta1, beta2, decay = options["beta1"], options["beta2"], options["weight-decay"]
    w = weights_of(EXAMPLE / "model.onnx")
    first, second = dict.fromkeys(w, 0), dict.fromkeys(w, 0)
    for step in range(1, steps + 1):
        rows = slice((step - 1) * batch, step * batch)
        for name, gradient in network_gradients(w, POINTS[rows], LABELS[rows]).items():
            if optimiser == "sgd":
                first[name] = options["momentum"] * first[name] + gradient + decay * w[name]
                change = first[name]
            else:
                first[name] = beta1 * first[name] + (1 - beta1) * gradient
                second[name] = beta2 * second[name] + (1 - beta2) * gradient**2
                deviation = np.sqrt(second[name] / (1 - beta2**step)) + options["epsilon"]
                change = first[name] / (1 - beta1**step) / deviation + decay * w[name]
            if optimiser == "lamb":
                change = change * np.linalg.norm(w[name]) / np.linalg.norm(change)
            w[name] = w[name] - options["learning-rate"] * change
    return w


def largest_difference(ours, theirs):
    assert ours.keys() == theirs.keys()
    return max(np.abs(ours[name] - theirs[name]).max() for name in ours)


@pytest.mark.parametrize("optimiser", OPTIMISERS)
def test_the_first_steps_match_the_host_on_one_replica_and_on_four(train, tmp_path, optimiser):
    expected = host_training(optimiser, steps=8, batch=32)
    assert largest_difference(expected, weights_of(EXAMPLE / "model.onnx")) > 0.1
    alone = train(*settings(optimiser), "--no-shuffle")
    one = weights_of(tmp_path / "out.onnx")
    together = train(*settings(optimiser), "--no-shuffle", "--target", "m2000", "--replicas", 4)
    four = weights_of(tmp_path / "out.onnx")
    assert (together["steps"], together["batch"], together["replicas"]) == (8, 32, 4)
    assert largest_difference(one, expected) < 1e-5
    assert largest_difference(four, one) < 1e-5
    assert together["epoch_losses"] == pytest.approx(alone["epoch_losses"], rel=1e-5)
    assert together["loss"] == pytest.approx(alone["loss"], rel=1e-5)


@pytest.mark.parametrize("optimiser", OPTIMISERS)
def test_the_network_learns_and_the_saved_model_agrees(train, ipusim, tmp_path, optimiser):
    results = train(*settings(optimiser), "--epochs", 10, x=POINTS[:200], labels=LABELS[:200])
    np.save(tmp_path / "all.npy", POINTS)
    ipusim("run", "out.onnx", "--in", "x=all.npy", "--out", "y=y.npy", "--set", "tiles=4")
    logits = np.load(tmp_path / "y.npy").astype(np.float64)
    right = logits.argmax(1) == LABELS
    assert (network(weights_of(EXAMPLE / "model.onnx"), POINTS)[1].argmax(1) == LABELS).mean() < 0.5
    assert right[200:].mean() > 0.9, "of the samples that it has not seen"
    assert results["accuracy"] == pytest.approx(right[:200].mean())
    assert results["loss"] == pytest.approx(cross_entropy(logits[:200], LABELS[:200]), rel=1e-4)
    onnx.checker.check_model(str(tmp_path / "out.onnx"))


def test_half_arithmetic_with_a_loss_scale_stays_near_float(train, tmp_path):
    train(*settings("sgd"), "--no-shuffle", "--half", "--loss-scale", 256)
    difference = largest_difference(weights_of(tmp_path / "out.onnx"), host_training("sgd", 8, 32))
    assert 1e-5 < difference < 0.02


def test_the_seed_decides_the_order_and_the_engine_does_not(train):
    few = {"x": POINTS[:64], "labels": LABELS[:64]}
    first = train(**few)
    assert train("--engine", "reference", **few) == first
    assert train("--seed", 2, **few)["loss"] != first["loss"]


def check_gradients(train, tmp_path, model, objective, fixed, *arguments, **samples):
    """A step of SGD at rate 1 subtracts the gradient, which differences in double confirm."""
    before = weights_of(model)
    train("--learning-rate", 1, *arguments, model=model, **samples)
    after = weights_of(tmp_path / "out.onnx")
    for name, value in before.items():
        slopes = np.zeros_like(value)
        for index in np.ndindex(*value.shape) if name not in fixed else []:
            step = np.zeros_like(value)
            step[index] = 1e-6
            slopes[index] = (objective({**before, name: value + step}) -
                             objective({**before, name: value - step})) / 2e-6
        assert name in fixed or np.abs(slopes).max() > 1e-3, name
        np.testing.assert_allclose(value - after[name], slopes, rtol=1e-4, atol=1e-5, err_msg=name)


def random_weights(**shapes):
    random = np.random.RandomState(3)
    return {name: random.uniform(-1, 1, shape).astype(np.float32) for name, shape in shapes.items()}


def test_gradients_of_attention_with_embeddings_and_layer_norm(train, write_model, tmp_path):
    tokens = np.array([[1, 4, 1], [0, 2, 3]])
    labels = np.array([[0, 3, 2], [1, 1, 0]])
    weights = random_weights(table=(5, 4), keys=(4, 4), gain=4, shift=4, temperature=(), spare=2)
    model = write_model([
        node("Gather", ["table", "x"], ["e"]),
        node("MatMul", ["e", "keys"], ["k"]),
        node("Transpose", ["k"], ["kt"], perm=[0, 2, 1]),
        node("MatMul", ["e", "kt"], ["scores"]),
        node("Mul", ["scores", "temperature"], ["scaled"]),
        node("Softmax", ["scaled"], ["attention"]),
        node("MatMul", ["attention", "e"], ["mixed"]),
        node("Add", ["mixed", "e"], ["sum"]),
        node("LayerNormalization", ["sum", "gain", "shift"], ["logits"]),
        node("Softmax", ["logits"], ["probabilities"]),
        node("Identity", ["probabilities"], ["y"]),
    ], weights, tokens)

    def objective(w):
        e = w["table"][tokens]
        total = softmax(e @ (e @ w["keys"]).transpose(0, 2, 1) * w["temperature"]) @ e + e
        spread = np.sqrt(total.var(-1, keepdims=True) + 1e-5)
        normal = (total - total.mean(-1, keepdims=True)) / spread
        return cross_entropy(normal * w["gain"] + w["shift"], labels)

    check_gradients(train, tmp_path, model, objective, {"temperature", "spare"}, x=tokens,
                    labels=labels)
    assert "only 5 entries" in train(model=model, x=tokens + 1, labels=labels, status=2)
    assert "does not depend on the weight 'spare'" in train(
        "--weight", "spare", model=model, x=tokens, labels=labels, status=2)


def test_gradients_of_convolution_and_pooling(train, write_model, tmp_path):
    data = random_weights(x=(2, 2, 7, 7), targets=(2, 3), first=(3, 2, 3, 3), bias=3, gain=3,
                          shift=3, mean=3, variance=3, second=(3, 3, 2, 2))
    x, targets = data.pop("x"), data.pop("targets")
    data["variance"] += 2
    model = write_model([
        node("Conv", ["x", "first", "bias"], ["c"], pads=[1, 1, 1, 1]),
        node("BatchNormalization", ["c", "gain", "shift", "mean", "variance"], ["b"]),
        node("MaxPool", ["b"], ["p"], kernel_shape=[3, 3], strides=[2, 2]),
        node("Conv", ["p", "second"], ["d"]),
        node("AveragePool", ["d"], ["a"], kernel_shape=[2, 2]),
        node("Flatten", ["a"], ["y"]),
    ], data, x)

    def windows(image, side):
        return np.lib.stride_tricks.sliding_window_view(image, (side, side), (2, 3))

    def objective(w):
        column = {name: value.reshape(-1, 1, 1) for name, value in w.items()}
        padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
        c = np.einsum("nchwij,ocij->nohw", windows(padded, 3), w["first"]) + column["bias"]
        b = (c - column["mean"]) / np.sqrt(column["variance"] + 1e-5) * column["gain"]
        pooled = windows(b + column["shift"], 3)[:, :, ::2, ::2].max((4, 5))
        y = np.einsum("nchwij,ocij->nohw", windows(pooled, 2), w["second"]).mean((2, 3))
        return ((y - targets)**2).mean()

    check_gradients(train, tmp_path, model, objective, {"mean", "variance", "bias"}, "--loss",
                    "mean-squared", "--freeze", "bias", x=x, labels=targets)


def test_a_half_model_keeps_its_type(train, write_model, tmp_path):
    x = POINTS.astype(np.float16)
    model = write_model([node("MatMul", ["x", "w"], ["y"])], {"w": np.zeros((2, 1), np.float16)}, x)
    results = train("--loss", "mean-squared", "--learning-rate", 0.2, "--epochs", 4, model=model,
                    x=x, labels=x @ np.array([[2.0], [-3.0]]))
    saved = numpy_helper.to_array(onnx.load(str(tmp_path / "out.onnx")).graph.initializer[0])
    assert saved.dtype == np.float16 and results["accuracy"] is None
    np.testing.assert_allclose(saved, [[2], [-3]], atol=0.005)


def test_the_mnist_classifier_can_be_taught_a_wrong_answer(ipusim, tmp_path):
    folder = shared_file("models/mnist")
    model, image = next(folder.rglob("*.onnx")), sorted(folder.rglob("input_0.pb"))[0]
    pixels = numpy_helper.to_array(onnx.load_tensor(str(image)))
    np.save(tmp_path / "x.npy", pixels / np.abs(pixels).max())
    np.save(tmp_path / "labels.npy", [7])
    common = [model, "--in", "Input3=x.npy", "--labels", "labels.npy", "--set", "tiles=4"]
    assert "accuracy   0.00%" in ipusim("train", *common, "--epochs", 0).stdout
    assert "accuracy   100.00%" in ipusim("train", *common, "--epochs", 3).stdout
    assert "fixes its batch at 1" in ipusim("train", *common, "--batch", 2, status=2).stderr


def test_the_trace_names_the_passes(train, tmp_path):
    results = train("--trace", "trace.json")
    text = (tmp_path / "trace.json").read_text()
    assert json.loads(text)["cycles"] == results["step_cycles"]
    assert all(name in text for name in ["backward/hidden/", "update/w1/", "loss/"])


def test_an_operator_without_a_gradient_is_refused_by_name(train, write_model, tmp_path):
    model = write_model([
        node("MatMul", ["x", "w"], ["scores"]),
        node("ArgMax", ["scores"], ["best"], "choose", axis=1),
        node("Cast", ["best"], ["number"], to=TensorProto.FLOAT),
        node("Mul", ["number", "scale"], ["y"]),
    ], random_weights(w=(2, 3), scale=3), POINTS)
    message = train(model=model, status=2)
    assert "the node 'choose' (ArgMax) has no gradient, and the weight 'w'" in message
    assert "nothing to train" in train("--freeze", "w", "--freeze", "scale", model=model, status=2)
    assert not (tmp_path / "out.onnx").exists()
    assert train("--freeze", "w", model=model)["parameters"] == 3
    assert train("--output", "scores", model=model)["parameters"] == 6


def test_divergence_fails_and_saves_nothing(train, tmp_path):
    assert "not finite" in train("--learning-rate", 1e30, status=1)
    assert "the weight 'w1' is no longer finite" in train(
        "--learning-rate", 1e38, "--batch", 256, x=POINTS * 1e6, status=1)
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("arguments, samples, words", [
    ([], {"labels": LABELS[:9]}, "'x' has 256 samples, but the targets have 9"),
    ([], {"labels": LABELS[:0]}, "no samples"),
    ([], {"labels": np.arange(256)}, "3 has the label 3, but the model's classes are 0 to 2"),
    ([], {"labels": LABELS[:, None]}, "needs labels of shape [32]"),
    ([], {"labels": np.ones((256, 3))}, "choose the mean-squared loss"),
    ([], {"x": POINTS[:, :1]}, "the input 'x' is float32[batch, 2]"),
    (["--in", "z=x.npy"], {}, "'z'"),
    (["--in", "x.npy"], {}, "NAME=FILE"),
    (["--weight", "w11"], {}, "did you mean 'w1'"),
    (["--output", "feature"], {}, "did you mean 'features'"),
    (["--optimiser", "rmsprop"], {}, "sgd, adam or lamb"),
    (["--optimiser", "adam", "--momentum", 0.5], {}, "momentum is an option of SGD"),
    (["--learning-rate", "fast"], {}, "takes a number"),
    (["--batch", 512], {}, "there are only 256"),
    (["--epochs", 0], {}, "nothing to save"),
    (["--replicas", 4], {}, "replicas"),
    (["--target", "m2000", "--replicas", 4, "--batch", 30], {}, "does not divide among 4"),
])
def test_bad_input_is_refused(train, arguments, samples, words):
    assert words in train(*arguments, status=2, **samples)


def test_missing_files_are_refused_before_training(ipusim):
    model, labels = EXAMPLE / "model.onnx", ["--labels", EXAMPLE / "labels.npy"]
    assert "--labels" in ipusim("train", model, status=2).stderr
    assert "no samples for the input 'x'" in ipusim("train", model, *labels, status=2).stderr
    assert "cannot write" in ipusim("train", model, *labels, "-o", "no/out.onnx", status=2).stderr
