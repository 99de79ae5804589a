"""The programs of a graph: steps are appended to the current one, and `with` opens a body."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from . import _library as c
from .errors import ArgumentError
from .tensor import Tensor


class Programs:
    def __init__(self, handle: c.Handle) -> None:
        self._handle = handle
        self._current = c.create("program_create", handle)
        self._programs = {"main": self._current}
        self._labels: list[str] = []
        self._last_condition: Tensor | None = None

    def append(self, function: str, *arguments: Any) -> None:
        """Calls a function of the library that takes a program first."""
        self._last_condition = None
        c.invoke(function, self._current, *arguments)

    @property
    def label(self) -> str | None:
        return "/".join(self._labels) or None

    @contextmanager
    def named(self, name: str) -> Iterator[None]:
        """The trace shows the operations inside under this name."""
        self._labels.append(name)
        try:
            yield
        finally:
            self._labels.pop()

    @contextmanager
    def _body(self, program: c.Handle | None = None) -> Iterator[c.Handle]:
        outer, self._current = self._current, program or c.create("program_create", self._handle)
        self._last_condition = None
        try:
            yield self._current
        finally:
            self._current = outer

    @contextmanager
    def program(self, name: str) -> Iterator[None]:
        """Steps of another program than "main", for Engine.run(program=name)."""
        with self._body(self._programs.get(name)) as self._programs[name]:
            yield

    @contextmanager
    def repeat(self, count: int) -> Iterator[None]:
        with self._body() as body:
            yield
        self.append("program_repeat", count, body)

    @contextmanager
    def repeat_while(self, condition: Callable[[], Tensor]) -> Iterator[None]:
        """The steps that `condition` appends run before each pass."""
        with self._body() as test:
            predicate = condition()
        with self._body() as body:
            yield
        self.append("program_repeat_while", test, predicate, body)

    @contextmanager
    def when(self, condition: Tensor) -> Iterator[None]:
        held = condition.copy()  # the body may change the condition before `otherwise` tests it
        with self._body() as body:
            yield
        self.append("program_if", held, body, None)
        self._last_condition = held

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        held = self._last_condition
        if held is None:
            raise ArgumentError("otherwise() must follow the block of when()")
        with self._body() as body:
            yield
        self.append("program_if", held, None, body)

    def copy(self, source: Tensor, destination: Tensor) -> None:
        self.append("program_copy", source, destination)

    def print(self, title: str, tensor: Tensor) -> None:
        self.append("program_print_tensor", title, tensor)
