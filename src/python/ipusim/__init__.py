"""A cycle-level simulator of Graphcore's Mk2 IPU. docs/python.md is the manual.

The front ends are modules of their own, since each imports its framework: ipusim.torch and
ipusim.jax.
"""

from . import nn, ops
from ._library import library
from .device import Device
from .engine import Engine, Result, load, run
from .errors import (
    ArgumentError,
    Cancelled,
    CycleLimit,
    Deadlock,
    DeviceError,
    DoesNotFit,
    Error,
    Fault,
    FileError,
    InputError,
    ProgramError,
    TimedOut,
    Unimplemented,
)
from .graph import Graph
from .kernel import Kernel, call
from .sweep import Sweep, sweep
from .tensor import Tensor
from .trace import Estimate, Report, Trace

__version__: str = library.ipusim_version().decode()

__all__ = [
    "ArgumentError",
    "Cancelled",
    "CycleLimit",
    "Deadlock",
    "Device",
    "DeviceError",
    "DoesNotFit",
    "Engine",
    "Error",
    "Estimate",
    "Fault",
    "FileError",
    "Graph",
    "InputError",
    "Kernel",
    "ProgramError",
    "Report",
    "Result",
    "Sweep",
    "Tensor",
    "TimedOut",
    "Trace",
    "Unimplemented",
    "call",
    "load",
    "nn",
    "ops",
    "run",
    "sweep",
]
