"""ipusim train tells a model's constants from its weights, and says which are which."""
import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

RANDOM = np.random.default_rng(5)
X, TARGETS = RANDOM.normal(size=(2, 8, 4, 4)).astype(np.float32)
LOWER = np.tril(np.ones((1, 4, 4)))


def node(operator, inputs, output, **attributes):
    return helper.make_node(operator, inputs.split(), [output], **attributes)


def normal(*shape):
    return RANDOM.normal(size=shape)


@pytest.fixture
def train(ipusim, tmp_path):
    """Gives what the command printed, and the names of the initializers that it changed."""
    def run(nodes, values, *options, x=X, status=0):
        initializers = [numpy_helper.from_array(np.asarray(value, np.float32), name)
                        for name, value in values.items()]
        port = helper.make_tensor_value_info("x", numpy_helper.from_array(x).data_type,
                                             ["n", *x.shape[1:]])
        graph = helper.make_graph(nodes, "test", [port], [helper.make_empty_tensor_value_info("y")],
                                  initializers)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]),
                  str(tmp_path / "model.onnx"))
        np.save(tmp_path / "x.npy", x)
        np.save(tmp_path / "t.npy", TARGETS)
        result = ipusim("train", "model.onnx", "--in", "x=x.npy", "--labels", "t.npy", "--loss",
                        "mean-squared", "--weight-decay", 0.1, "--set", "tiles=4", "--jobs", 1,
                        "-o", "out.onnx", *options, status=status)
        if status:
            return result.stderr
        after = onnx.load(str(tmp_path / "out.onnx")).graph.initializer
        return result.stdout, [old.name for old, new in zip(initializers, after)
                               if old.raw_data != new.raw_data]
    return run


def attention(masking):
    """`masking` makes `masked` of `scaled`. No name gives anything away."""
    return [node("MatMul", "x a", "q"), node("Transpose", "x", "k", perm=[0, 2, 1]),
            node("MatMul", "q k", "scores"), node("Mul", "scores c", "scaled"), *masking,
            node("Softmax", "masked", "p"), node("MatMul", "p x", "mixed"),
            node("MatMul", "mixed b", "y")]


ADDED = [node("Add", "scaled m", "masked")]
WEIGHTS = {"a": normal(4, 4), "b": normal(4, 4), "c": [0.5]}


@pytest.mark.parametrize("masking, mask", [
    (ADDED, np.where(LOWER, 0, -np.inf)),
    (ADDED, np.where(LOWER, 0, -1e9)),
    (ADDED, np.where(LOWER, 0, -100)),
    ([node("Transpose", "m", "view", perm=[0, 2, 1]), node("Mul", "scaled view", "masked")], LOWER),
    ([node("Cast", "m", "keep", to=TensorProto.BOOL), node("Where", "keep scaled c", "masked")],
     LOWER),
])
def test_a_mask_and_a_scale_stay_as_they_are(train, masking, mask):
    printed, changed = train(attention(masking), {**WEIGHTS, "m": mask}, "--json")
    results = json.loads(printed)
    assert changed == results["trained"] == ["a", "b"]
    assert [constant["name"] for constant in results["constants"]] == ["c", "m"]


@pytest.mark.parametrize("start", [np.zeros((4, 4)), normal(4, 4)])
def test_a_learned_bias_of_the_scores_is_trained(train, start):
    assert train(attention(ADDED), {**WEIGHTS, "m": start})[1] == ["a", "b", "m"]


def test_the_choice_is_listed_and_can_be_overruled(train):
    printed, changed = train(attention(ADDED), {**WEIGHTS, "m": np.where(LOWER, 0, -1e9)},
                             "--unfreeze", "c", "--freeze", "a")
    assert changed == ["b", "c"]
    assert printed.splitlines()[:4] == ["weight     b", "weight     c", "constant   a (frozen)",
                                        "constant   m (it has the values of a mask)"]


def test_weights_that_start_plain_are_trained_and_normalising_is_not(train):
    nodes = [node("Sub", "x m", "centred"), node("Div", "centred s", "plain"),
             node("MatMul", "plain eye", "product"), node("Add", "product one", "layer"),
             node("Mul", "layer gain", "gained"), node("Add", "gained enc.pe", "placed"),
             node("Mul", 'placed act"\\.weight', "y")]
    values = {"m": normal(4), "s": [1, 2, 3, 4], "eye": np.eye(4), "one": [0], "gain": np.ones(4),
              "enc.pe": normal(4, 4), 'act"\\.weight': [0.25]}
    printed, changed = train(nodes, values, "--json")
    assert changed == json.loads(printed)["trained"] == ["eye", "one", "gain", 'act"\\.weight']


def test_a_model_of_single_numbers_is_trained(train):
    nodes = [node("Mul", "x a", "scaled"), node("Add", "scaled b", "y")]
    assert train(nodes, {"a": [2], "b": [1]})[1] == ["a", "b"]


def test_an_index_is_checked_through_a_cast_in_every_sample(train):
    nodes = [node("Cast", "x", "i", to=TensorProto.INT64), node("Gather", "table i", "y")]
    x = np.zeros((8, 4), np.uint8)
    x[7, 1] = 5
    message = train(nodes, {"table": normal(5, 4)}, "--batch", 2, x=x, status=2)
    assert "element 29 of the input 'x' is 5" in message
