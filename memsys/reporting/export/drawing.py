"""Draws a figure with matplotlib. The same run gives the same bytes."""

import io
import warnings
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from memsys.reporting.export.lettering import FONT, Lettering
from memsys.reporting.export.plots import PointPlot, RowPlot
from memsys.reporting.export.point_plot import draw_points
from memsys.reporting.export.row_plot import draw_rows

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # A name may hold dollar signs.
    "font.family": [FONT, "sans-serif"],
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "memsys",
}
_UNDATED: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def drawn(plot: RowPlot | PointPlot, file_format: str, lettering: Lettering, captions: bool) -> bytes:
    # A matplotlibrc could change the look, or send the names through LaTeX.
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # Only in an SVG, which needs none.
        figure = Figure(dpi=72)  # So a pixel is a point.
        # The labels lie outside the figure, which grows around them when it is saved.
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_xlabel(lettering(plot.x_label, 60))
        notes = plot.notes
        if isinstance(plot, RowPlot):
            draw_rows(figure, axes, plot, lettering)
        else:
            notes = [*notes, *draw_points(figure, axes, plot, lettering)]
        if captions:
            _add_title_and_notes(axes, plot.title, " ".join(notes), lettering)
        file = io.BytesIO()
        figure.savefig(
            file,
            format=file_format,
            dpi=200,
            bbox_inches="tight",
            pad_inches=0.06,
            metadata=_UNDATED[file_format],
        )
    return file.getvalue()


def _add_title_and_notes(axes: Axes, title: str, notes: str, lettering: Lettering) -> None:
    box = axes.get_tightbbox() or axes.bbox
    title = lettering(title, int(box.width / 6))
    notes = lettering(notes, int(box.width / 3.45))
    placed: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
    axes.annotate(title, (0, 0), (box.x0, box.y1 + 7), va="bottom", size=9, weight="bold", **placed)
    axes.annotate(notes, (0, 0), (box.x0, box.y0 - 7), va="top", size=6.5, color="#444444", **placed)
