"""The step and the range of the exact engines' meshes."""

from dataclasses import dataclass

import numpy as np

from sweep.model.arrays import FloatArray
from sweep.model.definitions import Designs
from sweep.numerics import logf

DEEPEST = 11  # The step is halved at most this often.


@dataclass(frozen=True)
class Resolution:
    """How finely, and how far into its tails, the law of log F is sampled for each design."""

    step: FloatArray
    window: FloatArray
    lost: float
    fine: float

    @classmethod
    def at(cls, designs: Designs, depth: int) -> "Resolution":
        # A sample of two has multipliers so large that its tail falls more steeply than the law does.
        even = 16.0 + 13 * (np.minimum(designs.nu1, designs.nu2) == 1)
        mantissa, exponent = np.frexp(logf.spacing(designs.nu1, designs.nu2, 5.8, even, 22.0))
        # A step of few bits makes every node an exact multiple of it.
        step = np.ldexp(np.floor(mantissa * 64) / 64, exponent - depth)
        drop = 29.0 if depth == 0 else 40.0 + 5 * depth
        return cls(step, logf.windows(designs.nu1, designs.nu2, drop), float(np.exp(-drop)), 0.5**depth)
