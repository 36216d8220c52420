"""Reference distributions that rules take their quantiles from."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sweep.model.arrays import FloatArray
from sweep.numerics import behrens
from sweep.numerics.student import t_quantile


@dataclass(frozen=True)
class Student:
    """`scale` times Student's t."""

    df: FloatArray
    scale: FloatArray | float | None = None

    def quantile(self, alpha: float | FloatArray) -> FloatArray:
        quantile = t_quantile(self.df, alpha)
        return quantile if self.scale is None else self.scale * quantile

    def tail(self, t: FloatArray) -> FloatArray:
        return 2 * special.stdtr(self.df, -t if self.scale is None else -t / self.scale)


@dataclass(frozen=True)
class TwoStudents:
    """√(a/k1)·T_k1 + √(c/k2)·T_k2, or its counterpart when the prior is multiplied by (n1/σ1² + n2/σ2²)^gamma."""

    a: FloatArray
    c: FloatArray
    k1: FloatArray
    k2: FloatArray
    gamma: FloatArray | float = 0.0

    def quantile(self, alpha: float | FloatArray) -> FloatArray:
        first, second = (
            t_quantile(k, alpha) if (k >= 1).all() else t_quantile(np.maximum(k, 1), alpha) ** np.maximum(1, 1 / k)
            for k in (self.k1, self.k2)
        )
        guess = np.sqrt(self.a / self.k1 * first.clip(max=1e150) ** 2 + self.c / self.k2 * second.clip(max=1e150) ** 2)
        if np.any(self.gamma):  # At gamma 1 the law matches Welch's rule to first order.
            df = 1 / ((self.a / self.k1) ** 2 / self.k1 + (self.c / self.k2) ** 2 / self.k2)
            guess += self.gamma * (t_quantile(df, alpha) - guess)
        return self._evaluate(guess, alpha)[0]

    def tail(self, t: FloatArray) -> FloatArray:
        return self._evaluate(t, np.nan)[0]

    def density(self, t: FloatArray) -> FloatArray:
        return self._evaluate(abs(t), np.nan)[1]

    def _evaluate(self, q: FloatArray, alpha: float | FloatArray) -> FloatArray:
        return behrens.evaluate(
            self.a, self.c, self.k1, self.k2, np.full(len(q), self.gamma), q, np.full(len(q), alpha)
        ).T
