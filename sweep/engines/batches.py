"""The data sets of a simulation. A replicate's values depend on the seed, the design and its number alone."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from sweep.engines.populations import Distribution, Population, centre
from sweep.model.arrays import FloatArray, IntArray
from sweep.model.definitions import Designs
from sweep.numerics.moments import row_moments

_SIZES = np.array([1, 5, 10, 50, 100, 500, 1000])  # Each divides the next.
_MOST_VALUES = 2_000_000  # Drawn at a time.
_MOST_STEPS = 200_000_000  # Values times resamples in a batch, which takes about half a second.
_X, _Y, _FUTURE_X, _FUTURE_Y, _UNIFORMS = range(5)

T = TypeVar("T")


def batch_size(values: Any, passes: int = 1, limit: int | None = None) -> IntArray:
    """The replicates in a batch, if each has so many values and a method goes through them so often."""
    most = np.minimum(min(_MOST_VALUES, _MOST_STEPS / passes) / values, limit or np.inf)
    return _SIZES[np.searchsorted(_SIZES[1:], most, side="right")]


@lru_cache(maxsize=16)
def _largest_batch(values: float) -> int:
    return int(batch_size(values))


class _Hashed(ISeedSequence):
    """Seeds a generator from a hash of the key, in a fifth of the time that SeedSequence takes."""

    def __init__(self, *key: int) -> None:
        self.key = key

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        kind = np.dtype(dtype).newbyteorder("<")
        digest = hashlib.shake_128(repr(self.key).encode()).digest(n_words * kind.itemsize)
        return np.frombuffer(digest, kind).astype(dtype)


@dataclass(frozen=True)
class Batch:
    """`size` replicates of one design from number `start` on, each of `values` values in all."""

    design: Designs
    population: Population
    seed: int
    start: int
    size: int
    values: float
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def shared(self, function: Callable[..., T], *arguments: Any) -> T:
        """function(batch, *arguments), computed once for all the methods that ask."""
        if (function, arguments) not in self._shared:
            self._shared[function, arguments] = function(self, *arguments)
        return self._shared[function, arguments]

    @property
    def laws(self) -> tuple[Distribution, Distribution]:
        return self.population.first, self.population.second

    @cached_property
    def sizes(self) -> tuple[int, int]:
        return int(self.design.n1[0]), int(self.design.n2[0])

    @property
    def resampling_seed(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=(*self.sizes, *divmod(self.start, int(_SIZES[-1]))))

    def _rows(self, purpose: int, draw: Callable[[np.random.Generator, Any], FloatArray], n: int) -> FloatArray:
        """They are rows of the design's largest batch, whatever the size of the method's batches."""
        rows = _largest_batch(self.values)
        index, first = divmod(self.start, rows)
        seed: Any = _Hashed(self.seed, *self.sizes, index, purpose)
        return draw(np.random.Generator(np.random.PCG64(seed)), (rows, n))[first : first + self.size]

    def draws(self, purpose: int, distribution: Distribution, n: int) -> FloatArray:
        """The batch's samples of size n."""
        return self._rows(purpose, distribution.draw, n)

    def uniforms(self, count: int) -> FloatArray:
        """So many for each replicate, independent of its data."""
        return self._rows(_UNIFORMS, np.random.Generator.random, count)

    @cached_property
    def samples(self) -> tuple[FloatArray, FloatArray]:
        n1, n2 = self.sizes
        return self.draws(_X, self.population.first, n1), self.draws(_Y, self.population.second, n2)

    @cached_property
    def moments(self) -> FloatArray:
        """row_moments of x, then of y."""
        return np.concatenate([row_moments(sample) for sample in self.samples])

    @cached_property
    def future_means(self) -> list[FloatArray | float]:
        return [
            centre(law, 0.0) if m == np.inf else self.draws(purpose, law, int(m)).mean(axis=1)
            for purpose, law, m in zip((_FUTURE_X, _FUTURE_Y), self.laws, self.design.future, strict=True)
        ]
