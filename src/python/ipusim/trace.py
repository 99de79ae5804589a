"""Traces as data frames, reports and estimates. pandas and matplotlib are imported on first use."""

import ctypes
import html
import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _library as c
from ._library import PathLike
from ._waiting import wait_for

if TYPE_CHECKING:
    from pandas import DataFrame

_JSON = c.constant("trace_json")


class Document(Mapping[str, Any]):
    """The library's JSON, whose keys are also attributes."""

    def __init__(self, text: str) -> None:
        self._values: dict[str, Any] = json.loads(text)

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._values:
            raise AttributeError(
                f"there is no '{key}'; there are {', '.join(vars(self).get('_values', ()))}"
            )
        return self._values[key]


class Report(Document):
    """That of `ipusim report --json`. It prints as text, and a notebook shows its page."""

    def __init__(self, trace: "Trace", costs: PathLike | None) -> None:
        self._trace, self._costs = trace, costs
        super().__init__(self._make(flags=_JSON))

    def _make(self, **members: Any) -> str:
        chosen = c.options("report_options", costs=self._costs, **members)
        return wait_for(
            lambda: c.get_text("trace_report", self._trace.path, chosen),
            lambda: "reading the trace",
        )

    def save(self, path: PathLike) -> None:
        """Writes the self-contained page."""
        self._make(html=path)

    def __repr__(self) -> str:
        return self._make()

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        with tempfile.TemporaryDirectory(prefix="ipusim") as folder:
            self.save(Path(folder, "report.html"))
            page = html.escape(Path(folder, "report.html").read_text(encoding="utf-8"))
        return (
            f'<iframe title="ipusim report" sandbox="allow-scripts" srcdoc="{page}" '
            'style="width: 100%; height: 720px; border: 0"></iframe>'
        )


class Estimate(Document):
    """That of `ipusim whatif --json`: worked out from a trace, and not simulated."""

    def __repr__(self) -> str:
        return f"<ipusim.Estimate of {self['cycles']:,} cycles>"


class Trace:
    """A trace file, compressed or not. `tiles` limits a table to a list such as "0-45,100"."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._folder: object = None

    @classmethod
    def temporary(cls) -> "Trace":
        folder = tempfile.TemporaryDirectory(prefix="ipusim")
        trace = cls(Path(folder.name, "trace.json"))
        trace._folder = folder
        return trace

    def export(
        self,
        path: PathLike,
        format: str = "perfetto",
        table: str | None = None,
        tiles: str | None = None,
        cycles: str | None = None,
    ) -> None:
        chosen = c.options("export_options", format=format, table=table, tiles=tiles, cycles=cycles)
        wait_for(
            lambda: c.invoke("trace_export", self.path, path, chosen, None),
            lambda: "reading the trace",
        )

    def table(self, name: str, tiles: str | None = None, cycles: str | None = None) -> "DataFrame":
        """Any table of `ipusim export --format csv`."""
        import pandas

        with tempfile.TemporaryDirectory(prefix="ipusim") as folder:
            self.export(Path(folder, "table.csv"), "csv", name, tiles, cycles)
            return pandas.read_csv(
                Path(folder, "table.csv"),
                keep_default_na=False,
                dtype={"name": str, "function": str, "symbol": str},
            )

    def supersteps(self, tiles: str | None = None, cycles: str | None = None) -> "DataFrame":
        """A row for each superstep and tile."""
        return self.table("steps", tiles, cycles)

    def functions(self) -> "DataFrame":
        return self.table("functions")

    def memory(self) -> "DataFrame":
        return self.table("memory")

    def report(self, costs: PathLike | None = None) -> Report:
        return Report(self, costs)

    def whatif(self, scales: Mapping[str, float] | None = None, **more: float) -> Estimate:
        """The run's length if these parts took so many times as long, as in whatif(sync=0.5)."""
        chosen = c.options(
            "whatif_options", flags=_JSON, scales=c.assignments({**(scales or {}), **more})
        )
        return Estimate(
            wait_for(
                lambda: c.get_text("trace_whatif", self.path, chosen), lambda: "reading the trace"
            )
        )

    def diff(self, after: "Trace", tolerance: str | None = None) -> Document:
        chosen = c.options("diff_options", flags=_JSON, tolerance=tolerance)
        return Document(
            c.get_text("trace_diff", self.path, after.path, chosen, ctypes.byref(ctypes.c_int32()))
        )

    def plot(self, tiles: str | None = None, cycles: str | None = None, axes: Any = None) -> Any:
        """Draws each tile's exchange, compute and sync over time, and gives matplotlib's axes."""
        from matplotlib import collections, pyplot, ticker

        axes = axes or pyplot.subplots(figsize=(9, 4))[1]
        steps = self.supersteps(tiles, cycles)
        start = steps["start"]
        for phase, colour in (("exchange", "#0072b2"), ("compute", "#d55e00"), ("sync", "#dddddd")):
            end = start + steps[phase]
            boxes = [
                [(left, tile - 0.5), (right, tile - 0.5), (right, tile + 0.5), (left, tile + 0.5)]
                for left, right, tile in zip(start, end, steps["tile"])
                if right > left
            ]
            axes.add_collection(
                collections.PolyCollection(boxes, facecolor=colour, linewidth=0, label=phase)
            )
            start = end
        axes.set(
            xlabel="cycle",
            ylabel="tile",
            xlim=(steps["start"].min(), steps["end"].max()),
            ylim=(steps["tile"].max() + 0.5, steps["tile"].min() - 0.5),
        )
        axes.yaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
        return axes

    def __repr__(self) -> str:
        return f"ipusim.Trace({str(self.path)!r})"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()
