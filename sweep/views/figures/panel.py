"""One panel of a figure. Matplotlib spends most of its time on each panel's bookkeeping, so this does less of it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox


class Panel(Axes):
    _overhang: np.ndarray | None = None  # How far the labels reach beyond each corner, in pixels.

    @property
    def width(self) -> float:
        """In inches, with its margins."""
        return self._share_of_figure()[0]

    @property
    def height(self) -> float:
        return self._share_of_figure()[1]

    def _share_of_figure(self) -> tuple[float, float]:
        figure, grid = self.get_figure(root=True), self.get_gridspec()
        assert figure and grid
        return figure.get_figwidth() / grid.ncols, figure.get_figheight() / grid.nrows

    @property
    def starts_row(self) -> bool:
        return bool((place := self.get_subplotspec()) and place.is_first_col())

    def line(self, x: Any, y: Any, **look: Any) -> Line2D:
        """As `plot`, but the line has no say in the panel's limits or margins."""
        self.add_artist(line := Line2D(x, y, in_layout=False, **look))
        return line

    def get_tightbbox(self, renderer: Any = None, *, for_layout_only: bool = False, **options: Any) -> Bbox | None:  # type: ignore[override]
        """A layout asks for this in each of its passes. The labels keep their size, so they are measured once."""
        if not for_layout_only:
            return super().get_tightbbox(renderer, **options)
        if self._overhang is None:
            if (tight := super().get_tightbbox(renderer, for_layout_only=True, **options)) is None:
                return None
            self._overhang = tight.get_points() - self.bbox.get_points()
        return Bbox(self.bbox.get_points() + self._overhang)


class Layout(ConstrainedLayoutEngine):
    """Has the panels measured afresh, since their labels may have changed."""

    def __init__(self) -> None:
        super().__init__(h_pad=5 / 72)  # Inches. Room between one panel's ticks and the next one's title.

    def execute(self, fig: Figure) -> Any:
        for ax in fig.axes:
            if isinstance(ax, Panel):
                ax._overhang = None
        return super().execute(fig)


class RoundTicks(MaxNLocator):
    """Leaves out the tick beyond each limit, which would be built and never drawn."""

    def __init__(self, bins: int) -> None:
        super().__init__(bins, steps=[1, 2, 2.5, 5, 10])

    def tick_values(self, vmin: float, vmax: float) -> Any:
        ticks = np.asarray(super().tick_values(vmin, vmax))
        return ticks[abs(ticks - (vmin + vmax) / 2) <= abs(vmax - vmin) * (0.5 + 1e-9)]
