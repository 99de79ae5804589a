"""PyTorch on simulated tiles: torch.compile(model, backend="ipusim"), and Training."""

from .inference import backend, last_run
from .training import Training

__all__ = ["Training", "backend", "last_run"]
