"""Simulated machines."""

import ctypes
import os
from collections.abc import Mapping

from ._library import PathLike, assignments, create, decode, get_number, library


class Device:
    """A built-in target or a target file, with changes to its parameters. `tiles` is the number on
    each chip. A device only describes a machine: every engine gets one of its own."""

    def __init__(
        self,
        target: PathLike = "gc200",
        tiles: int | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self.target = os.fspath(target)
        self.settings = {**(settings or {}), **({} if tiles is None else {"tiles": tiles})}
        texts = [text.encode() for text in assignments(self.settings)]
        self._target = create(
            "target_open", target, (ctypes.c_char_p * len(texts))(*texts), len(texts)
        )
        self._handle = create("device_from_target", self._target)

    @property
    def name(self) -> str:
        return decode(library.ipusim_target_name(self._target))

    @property
    def tiles(self) -> int:
        """Of all chips together."""
        return self["total_tiles"]

    def __getitem__(self, parameter: str) -> int:
        """Such as "clock_hz", "memory.bytes", "workers" or "chips"."""
        return get_number("device_query", self._handle, parameter)

    def __repr__(self) -> str:
        return f"<ipusim.Device {self.name}, {self.tiles} tiles>"
