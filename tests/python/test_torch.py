"""The PyTorch front end against PyTorch itself. Skipped where that is not installed."""

import copy

import pytest

from package import ipusim

try:
    import torch
    from torch import nn
except ImportError:
    torch = None
else:
    import ipusim.torch

pytestmark = pytest.mark.skipif(not torch, reason="PyTorch is not installed")
DEVICE = ipusim.Device(tiles=16)


def convolutional():
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3, padding=1, bias=False),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(4, 6, 3),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(6, 3),
    )
    optimiser = {"make": torch.optim.SGD, "lr": 0.1, "momentum": 0.9, "weight_decay": 0.01}
    return (
        model,
        torch.randn(4, 2, 8, 8),
        torch.tensor([0, 2, 1, 2]),
        nn.CrossEntropyLoss(),
        optimiser,
    )


def transformer():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(11, 16)
            self.layer = nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True)

        def forward(self, tokens):
            mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1])
            return self.layer(self.embed(tokens), mask, is_causal=True)

    # Adam's default epsilon would blow up the rounding noise in gradients that are truly 0.
    optimiser = {"make": torch.optim.AdamW, "lr": 0.01, "eps": 1e-4}
    return Block(), torch.randint(11, (2, 6)), torch.randn(2, 6, 16), nn.MSELoss(), optimiser


@pytest.fixture(params=[convolutional, transformer])
def case(request):
    torch.manual_seed(0)
    torch.compiler.reset()
    return request.param()


def test_inference_matches_and_names_its_layers(case):
    model, x = case[0].eval(), case[1]
    compiled = torch.compile(
        model, backend="ipusim", fullgraph=True, options={"device": DEVICE, "trace": True}
    )
    for batch in (x, x[:1]):
        torch.testing.assert_close(compiled(batch), model(batch), atol=1e-5, rtol=1e-4)
    run = ipusim.torch.last_run()
    last = [name for name, layer in model.named_modules() if isinstance(layer, nn.Linear)][-1]
    assert run.cycles > 0 and f"{last}/addmm" in run.trace.path.read_text()


def test_five_training_steps_match(case):
    model, x, targets, loss, options = case
    make, twin = options.pop("make"), copy.deepcopy(model)
    ours, theirs = make(model.parameters(), **options), make(twin.parameters(), **options)
    training = ipusim.torch.Training(model, loss, ours, DEVICE)
    for _ in range(5):
        theirs.zero_grad()
        expected = loss(twin(x), targets)
        expected.backward()
        theirs.step()
        assert training.step(x, targets) == pytest.approx(expected.item(), rel=1e-4)
        for optimiser in (ours, theirs):
            optimiser.param_groups[0]["lr"] *= 0.9
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), atol=1e-4, rtol=1e-3)


def test_nothing_runs_on_the_host_unannounced():
    with pytest.raises(ipusim.Unimplemented, match="fft"):
        torch.compile(lambda x: torch.fft.fft(x).real, backend="ipusim")(torch.ones(4))

    def broken(x):
        y = x + 1
        print("on the host")
        return y * 2

    with pytest.warns(UserWarning, match="on the host"):
        result = torch.compile(broken, backend="ipusim", options={"device": DEVICE})(torch.ones(2))
    assert result.tolist() == [4, 4]
