#!/usr/bin/env python3
"""Exports models with PyTorch's defaults, for check.py.

usage: export_torch.py FOLDER [NAME...]

Each model gets a folder with model.onnx, its input x.npy and PyTorch's own answer expected.npy.
The weights are random, from a fixed seed.
"""
import sys
from pathlib import Path
from typing import Any, Callable

import numpy as np
import torch
import torchvision
from torch import nn
from torch.nn import functional


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.before_attention, self.before_mlp = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU('tanh'),
                                 nn.Linear(4 * width, width))

    def forward(self, x: Any) -> Any:
        batch, tokens, width = x.shape
        q, k, v = (part.view(batch, tokens, self.heads, -1).transpose(1, 2)
                   for part in self.qkv(self.before_attention(x)).split(width, dim=2))
        attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.project(attended.transpose(1, 2).reshape(batch, tokens, width))
        return x + self.mlp(self.before_mlp(x))


class Decoder(nn.Module):
    def __init__(self, words: int = 2000, width: int = 256, tokens: int = 64) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(words, width), nn.Embedding(tokens, width)
        self.blocks = nn.Sequential(Block(width, 4), Block(width, 4))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, words, bias=False))

    def forward(self, x: Any) -> Any:
        return self.head(self.blocks(self.words(x) + self.places(torch.arange(x.shape[1]))))


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(32, 64, num_layers=2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(128, 10)

    def forward(self, x: Any) -> Any:
        return self.head(self.lstm(x)[0][:, -1])


def convolutions(given: int, made: int) -> Any:
    return nn.Sequential(nn.Conv2d(given, made, 3, padding=1), nn.BatchNorm2d(made), nn.ReLU(),
                         nn.Conv2d(made, made, 3, padding=1), nn.GroupNorm(4, made), nn.SiLU())


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([convolutions(3, 16), convolutions(16, 32), convolutions(32, 64)])
        self.grow = nn.ConvTranspose2d(64, 32, 2, stride=2)
        self.up = nn.ModuleList([convolutions(64, 32), convolutions(48, 16)])
        self.head = nn.Conv2d(16, 2, 1)

    def forward(self, x: Any) -> Any:
        top = self.down[0](x)
        middle = self.down[1](functional.max_pool2d(top, 2))
        bottom = self.down[2](functional.max_pool2d(middle, 2))
        x = self.up[0](torch.cat([self.grow(bottom), middle], 1))
        x = functional.interpolate(x, scale_factor=2, mode='bilinear')
        return self.head(self.up[1](torch.cat([x, top], 1)))


def calibrated(model: Any) -> Any:
    """Gives the normalisations real statistics, without which a random network fades to zero."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model.train()(torch.randn(2, 3, 224, 224))
    return model


def vision_transformer() -> Any:
    model = torchvision.models.VisionTransformer(224, 16, 4, 3, 192, 768)
    nn.init.normal_(model.heads.head.weight, std=0.02)  # it starts as zeros
    return model


def image() -> Any:
    return torch.randn(1, 3, 224, 224)


def words() -> Any:
    return torch.randint(2000, (1, 64))


MODELS: dict[str, Callable[[], tuple[Any, Any]]] = {
    'mlp': lambda: (nn.Sequential(nn.Linear(784, 256), nn.GELU(), nn.Linear(256, 10)),
                    torch.randn(8, 784)),
    'mobilenet_v2': lambda: (calibrated(torchvision.models.mobilenet_v2()), image()),
    # onnxscript 0.5.6 gives two convolutions of one input the same bias, so these keep zeros.
    'resnet18': lambda: (torchvision.models.resnet18(), image()),
    'resnet50': lambda: (torchvision.models.resnet50(), image()),
    'mobilenet_v3': lambda: (calibrated(torchvision.models.mobilenet_v3_large()), image()),
    'vit': lambda: (vision_transformer(), image()),
    'gpt': lambda: (Decoder(), words()),
    'gpt_half': lambda: (Decoder().half(), words()),
    'lstm': lambda: (Recurrent(), torch.randn(4, 16, 32)),
    'unet': lambda: (UNet(), torch.randn(1, 3, 64, 64)),
}


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(MODELS):
        sys.exit(f'{__doc__}\nThe names are: {" ".join(MODELS)}')
    for name in sys.argv[2:] or MODELS:
        torch.manual_seed(1)
        model, x = MODELS[name]()
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        model.eval()
        np.save(folder / 'x.npy', x.numpy())
        np.save(folder / 'expected.npy', model(x).detach().numpy())
        torch.onnx.export(model, (x,), folder / 'model.onnx', input_names=['x'],
                          output_names=['y'])


if __name__ == '__main__':
    main()
