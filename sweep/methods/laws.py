"""Reference distributions that rules take their quantiles from."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sweep.arrays import FloatArray
from sweep.numerics import behrens
from sweep.numerics.student import t_quantile


@dataclass(frozen=True)
class Student:
    """`scale` times Student's t."""

    df: FloatArray
    scale: FloatArray | float = 1.0

    def quantile(self, alpha: float | FloatArray) -> FloatArray:
        return self.scale * t_quantile(self.df, alpha)

    def tail(self, t: FloatArray) -> FloatArray:
        return 2 * special.stdtr(self.df, -t / self.scale)


@dataclass(frozen=True)
class TwoStudents:
    """√(a/k1)·T_k1 + √(c/k2)·T_k2, or with `mixed`, Ghosh and Kim's mixture of two such laws."""

    a: FloatArray
    c: FloatArray
    k1: FloatArray
    k2: FloatArray
    mixed: bool = False

    def quantile(self, alpha: float | FloatArray) -> FloatArray:
        first, second = (
            t_quantile(np.maximum(k, 1), alpha) ** np.maximum(1, 1 / k) for k in (self.k1, self.k2)
        )
        guess = np.hypot(np.sqrt(self.a / self.k1) * first, np.sqrt(self.c / self.k2) * second)
        return self._evaluate(guess, alpha)[0]

    def tail(self, t: FloatArray) -> FloatArray:
        return self._evaluate(t, np.nan)[0]

    def density(self, t: FloatArray) -> FloatArray:
        return self._evaluate(abs(t), np.nan)[1]

    def _evaluate(self, q: FloatArray, alpha: float | FloatArray) -> FloatArray:
        return behrens.evaluate(self.a, self.c, self.k1, self.k2, self.mixed, q, np.full(len(q), alpha))
