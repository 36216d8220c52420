"""A population that a user's own function draws."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sweep.engines.populations.base import Distribution, Moments, Size, in_blocks
from sweep.engines.populations.discrete import weighted_moments, weighted_trimmed_mean
from sweep.model import values
from sweep.model.arrays import FloatArray
from sweep.model.errors import InputError
from sweep.model.isolation import Crashed, attempt
from sweep.spec.user.data_files import with_data_files
from sweep.spec.user.fingerprint import fingerprint
from sweep.spec.user.function import UserFunction
from sweep.spec.user.reach import Reach

_TRIAL = 250_000  # Draws that check the declared mean and sd, and estimate the skewness and kurtosis.
_SIZES = ((1,), (50,), (1000,), (_TRIAL,))  # At which it is watched for data files.
_CENTRES = 4_000_000  # Draws that estimate the median or a trimmed mean.


def _sample(code: UserFunction, rng: np.random.Generator, count: int) -> FloatArray:
    result = code.call(count, rng)
    result = result.astype(float) if isinstance(result, np.ndarray) and result.dtype == bool else result
    drawn = code.array(result, [(count,)], f"as many values as size says, shape {(count,)}")
    if not np.isfinite(drawn).all():
        raise code.fault("returned a value that is not finite.")
    return drawn


def _seeded(code: UserFunction, count: int) -> FloatArray:
    return _sample(code, np.random.default_rng(0), count)


@dataclass(frozen=True)
class Generated(Distribution):
    code: UserFunction = field(compare=False)
    given: Mapping[str, Any] = field(hash=False)
    fingerprint: str
    estimated: Moments  # With the declared mean and variance.
    discrete: bool = False

    @property
    def identity(self) -> dict[str, Any]:
        return {**self.given, "fingerprint": self.fingerprint}

    @property
    def moments(self) -> Moments:
        return self.estimated

    def draw(self, rng: np.random.Generator, size: Size) -> FloatArray:
        return in_blocks(lambda count: self.moments.standardise(_sample(self.code, rng, count)), size)

    def trimmed_mean(self, trim: float) -> float:
        drawn = np.sort(_seeded(self.code, _CENTRES))
        return self.moments.standardise(weighted_trimmed_mean(drawn, np.ones(_CENTRES), trim))


def generated(function: Any, origin: str | None, options: Mapping[str, Any], declared: Mapping[str, Any]) -> Generated:
    """`declared` holds the spec's `mean` and `sd`. One that it lacks may be an attribute of the function."""
    name = getattr(function, "__name__", "the generator")
    stated = {}
    for key in ("mean", "sd"):
        if (typed := declared.get(key, getattr(function, key, None))) is not None:
            with InputError.inside(key):
                stated[key] = values.number(typed, key)
                if not (0 if key == "sd" else -1e100) < stated[key] < 1e100:
                    raise InputError(f"{key} {stated[key]:g} is impossible. It must be finite, and an sd above 0.")
    passed = {key: value for key, value in stated.items() if key in inspect.signature(function).parameters}
    reach = Reach(function, (value for value in options.values() if isinstance(value, str)))
    code = UserFunction.of(function, name, ("size", "rng"), {**options, **passed}, reach)
    given = with_data_files({"python": origin or name, **options, **stated}, code, partial(_seeded, code), _SIZES)
    digest = fingerprint(name, reach, [partial(_seeded, code, 50)], code.forget)
    try:
        first, again, drawn = (attempt(name, partial(_seeded, code, count)) for count in (1000, 1000, _TRIAL))
    except Crashed:
        raise code.fault("crashed the interpreter when it was tried.") from None
    if not np.array_equal(first, again):
        raise code.fault("gave different values for one seed. It must take all its randomness from rng.")
    seen = _checked(code, drawn, stated)
    moments = seen._replace(mean=stated["mean"], variance=stated["sd"] ** 2)
    return Generated(code, given, digest, moments, discrete=len(np.unique(drawn[:10_000])) < 10_000)


def _checked(code: UserFunction, drawn: FloatArray, stated: Mapping[str, float]) -> Moments:
    """The moments of the draws, unless they contradict what was declared.

    An estimate cannot stand in for the mean: its error would count as an effect in a large sample.
    """
    seen = weighted_moments(drawn, np.ones(len(drawn)))
    found = {"mean": seen.mean, "sd": math.sqrt(seen.variance)}
    if not 0 < found["sd"] < math.inf:
        raise code.fault("returned values with no spread, or with one too large to compute.")
    gives = f"{len(drawn):,} draws have mean {found['mean']:.4g} and sd {found['sd']:.4g}."
    if len(stated) < 2:
        raise code.fault(f"needs its exact mean and sd declared, like {{python: ..., mean: 1, sd: 2}}. {gives}")
    sd, root = max(found["sd"], stated["sd"]), math.sqrt(len(drawn))
    # A sample's kurtosis understates that of a heavy tail, and with it the error of the sample's sd.
    allowed = {"mean": 5 * sd / root, "sd": sd * (0.002 + 5 * math.sqrt(seen.kurtosis + 2.001) / root)}
    for key in found:
        if abs(found[key] - stated[key]) > allowed[key]:
            raise InputError(f"{code.place}{code.name} is declared to have {key} {stated[key]:g}, but {gives}", key)
    return seen
