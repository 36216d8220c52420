"""The built-in methods for the difference of two means. A new one is a function and a row here."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from sweep.model import values
from sweep.model.definitions import Limits, Points, Procedure, Rule, Test
from sweep.model.errors import InputError, brief
from sweep.model.records import REQUIRED, Entry, Option, between, choice, count, switch
from sweep.problems.means import bootstrap, classical, closed_form, permutation, ranks, resampling, yuen
from sweep.problems.means.calibrated import Calibrated
from sweep.problems.means.calibration import DETAIL
from sweep.problems.means.laws import Student
from sweep.problems.means.likelihood import likelihood, likelihood_breaks
from sweep.problems.means.rectangle import Rectangle
from sweep.problems.means.tempered import Gamma, tempered


def _rule(function: Callable[..., Any], symmetric: bool = True, **traits: Any) -> Callable[..., Rule]:
    return lambda **options: Rule(partial(function, **options), symmetric=symmetric, **traits)


def _pooled_student(at: Points) -> Student:
    return Student(at.designs.nu1 + at.designs.nu2)


def _bayes(prior_power: float) -> Rule:
    objection = partial(classical.bayes_objection, prior_power=prior_power)
    return Rule(partial(classical.bayes, prior_power=prior_power), cost=5e-7, objection=objection, symmetric=True)


def _pretest(alpha: float) -> Rule:
    return Rule(partial(classical.pretest, alpha=alpha), partial(classical.pretest_breaks, alpha=alpha), cost=1e-7)


def _shrink(factor: float, central: float) -> Rule:
    function = partial(classical.shrink, factor=factor, central=central)
    if central == 1:
        return Rule(function, symmetric=True)
    return Rule(function, partial(classical.shrink_breaks, central=central), auxiliary=True)


def _resampling(
    function: Callable[..., Limits], cost: float, setup: float, **traits: Any
) -> Callable[[int], Procedure]:
    """Each trait that is a function takes the number of resamples too."""

    def build(resamples: int) -> Procedure:
        bound: Any = {name: partial(one, resamples=resamples) if callable(one) else one for name, one in traits.items()}
        return Procedure(
            partial(function, resamples=resamples),
            resamples=resamples,
            least_alpha=2 / (resamples + 1),
            cost=cost * resamples,
            setup=setup * resamples,
            objection=partial(resampling.resamples_objection, resamples=resamples),
            **bound,
        )

    return build


def _yuen(trim: float) -> Procedure:
    objection = partial(yuen.yuen_objection, trim=trim)
    function, pivot = partial(yuen.yuen, trim=trim), partial(yuen.yuen_pivot, trim=trim)
    return Procedure(function, trim=trim, cost=4e-8, setup=2e-8, objection=objection, pivot=pivot)


def _procedure(function: Callable[..., Limits], **traits: Any) -> Callable[..., Procedure]:
    return lambda **options: Procedure(partial(function, **options), **traits)


def _test(function: Callable[..., ranks.Statistics]) -> Callable[..., Test]:
    return lambda **options: Test(partial(function, **options))


def read_weight(typed: Any) -> tuple[float, float] | None:
    if typed is None:
        return None
    low, high = values.ratio_range(typed)
    if low < 1e-6 or high > 1e6:
        raise InputError("weight is a range of ratios within [1e-6, 1e6], like [0.25, 4].")
    return low, high


def _gamma(typed: Any) -> Gamma:
    if typed is None or values.name(typed) == "uniform":
        return typed and "uniform"
    with suppress(InputError):
        if 0 <= (gamma := values.number(typed, "gamma")) <= 1:
            return gamma
    raise InputError(
        f"gamma {brief(typed)} is neither a number from 0 to 1 nor uniform. Leave it out for the largest that is valid."
    )


_TRIM = (between("trim", 0, 0.5, 0.2, "the fraction cut from each end of a sample", closed="low"),)
_RESAMPLES = (count("resamples", 1, resampling.MOST_RESAMPLES, 999, "the number of resamples of each data set"),)

METHODS = (
    Entry(
        "hsu",
        _rule(classical.hsu),
        "t(min(ν1, ν2))",
        "Hsu 1938; the inferential-model interval",
        "proven",
        ("im", "hsu-scheffe"),
    ),
    Entry("welch", _rule(classical.welch), "t(k), 1/k = w²/ν1 + v²/ν2", "Welch 1938; Satterthwaite 1946"),
    Entry(
        "fiducial",
        partial(_bayes, 1.0),
        "quantile of |√w·T(ν1) + √v·T(ν2)|",
        "Fisher 1935; conservative by Robinson 1976",
        "checked",
        ("behrens-fisher", "gfi", "jeffreys"),
    ),
    Entry("banerjee", _rule(classical.banerjee), "√(w·t(ν1)² + v·t(ν2)²)", "Banerjee 1960", "proven"),
    Entry(
        "calibrated",
        _rule(Calibrated, detail=DETAIL, cost=6e-7, setup=0.1, symmetric=False, lower_bound=_pooled_student),
        "the shortest valid c(w) between t(ν) and banerjee",
        "this package, by optimisation for each design and level",
        "checked",
        options=(Option("weight", None, read_weight, "the range of ratios over which the length is made short"),),
        revision=2,
    ),
    Entry(
        "pooled",
        _rule(classical.pooled),
        "t(ν)·√((ν1·n1·w + ν2·n2·v)/ν·(1/n1 + 1/n2))",
        "Student 1908",
        aliases=("student",),
    ),
    Entry(
        "bootstrap-t",
        _resampling(bootstrap.bootstrap_t, 1.5e-9, 4e-10, endless_up_to=3),
        "d − f·(order statistics of (d* − d)/f*)",
        "Efron and Tibshirani 1993",
        options=_RESAMPLES,
        revision=2,
    ),
    Entry("cochran-cox", _rule(classical.cochran_cox), "w·t(ν1) + v·t(ν2)", "Cochran and Cox 1950"),
    Entry(
        "welch-aspin",
        _rule(classical.welch_aspin),
        "z·(1 + a series in 1/ν1, 1/ν2 to second order)",
        "Welch 1947; Aspin 1948",
    ),
    Entry("wald", _rule(classical.wald), "z", "Gauss's variances with normal limits", aliases=("gauss",)),
    Entry("laplace", _rule(classical.laplace), "z·√(w·ν1/n1 + v·ν2/n2)", "Laplace's large-sample limits"),
    Entry(
        "likelihood",
        _rule(likelihood, breaks=likelihood_breaks, slack=100.0, cost=3e-7),
        "where twice the profile log-likelihood has fallen by z²",
        "the profile likelihood",
    ),
    Entry(
        "bayes",
        _bayes,
        "posterior quantile under the prior (σ1σ2)^−prior_power",
        "Jeffreys's prior at prior_power 1",
        options=(between("prior_power", -1000, 1000, REQUIRED, "the a of the prior (σ1σ2)^−a"),),
    ),
    Entry(
        "pretest",
        _pretest,
        "pooled if the F test keeps σ1 = σ2, else welch",
        "common practice",
        options=(between("alpha", 0, 1, 0.05, "the size of the equal-tailed F test"),),
    ),
    Entry(
        "edgeworth",
        partial(_bayes, 2.0),
        "bayes with prior_power 2",
        "Edgeworth's uniform prior on precision, after Hald",
    ),
    Entry(
        "ghosh-kim",
        _rule(classical.ghosh_kim, cost=5e-7),
        "posterior quantile under the prior (σ1σ2)^−3·(σ1²/n1 + σ2²/n2)",
        "usually credited to Ghosh and Kim 2001; unconfirmed",
    ),
    Entry(
        "shrink",
        _shrink,
        "hsu·factor where the auxiliary F is central, else hsu",
        "rules A (central < 1) and B of the validity-first paper",
        options=(
            between("factor", 0, 1, REQUIRED, "what Hsu's multiplier is multiplied by", closed="high"),
            between("central", 0, 1, 1.0, "the probability of the region of shrinkage", closed="high"),
        ),
    ),
    Entry(
        "rectangle",
        _rule(Rectangle, setup=0.01, lower_bound=classical.hsu),
        "the least c with P(|d − δ|/f ≤ c, |log F| ≤ slope·c) ≥ level at every ratio",
        "our reading of §4.3 of the validity-first paper",
        "proven",
        options=(between("slope", 0, np.inf, REQUIRED, "the rectangle's height over its width", closed="high"),),
    ),
    Entry(
        "bootstrap-percentile",
        _resampling(bootstrap.bootstrap_percentile, 1.2e-9, 4e-10),
        "order statistics of d*",
        "Efron and Tibshirani 1993",
        options=_RESAMPLES,
    ),
    Entry(
        "bootstrap-bca",
        _resampling(bootstrap.bootstrap_bca, 1.6e-9, 4e-10, on_data=bootstrap.bca_on_data),
        "order statistics of d*, corrected for bias and skew",
        "Efron 1987",
        options=_RESAMPLES,
        revision=2,
    ),
    Entry(
        "permutation",
        _resampling(permutation.permutation, 1.2e-8, 5e-10, endless_up_to=3, pvalues=permutation.permutation_pvalues),
        "the δ that the permutation test of Welch's statistic keeps",
        "Janssen 1997",
        options=_RESAMPLES,
        revision=2,
    ),
    Entry(
        "yuen",
        _yuen,
        "welch on trimmed means; its target is their difference",
        "Yuen 1974",
        options=_TRIM,
    ),
    Entry("welch-1947", _rule(classical.welch_1947), "t(k), 1/(k + 2) = w²/(ν1 + 2) + v²/(ν2 + 2)", "Welch 1947"),
    Entry(
        "scheffe",
        _procedure(closed_form.scheffe, ordered=True, setup=3e-8),
        "d ± t(min(ν1, ν2))·(the standard deviation of xi/√n1 − yi/√n2 over the first min(n1, n2) pairs)",
        "usually credited to Scheffé 1943; unconfirmed",
        "proven",
    ),
    Entry(
        "hall",
        _procedure(closed_form.hall, cost=8e-8, setup=5e-9),
        "welch for T + κT²/3 + κ²T³/27 + κ/6, where T = (d − δ)/f and κ is the estimated skewness of d",
        "Hall 1992",
    ),
    Entry(
        "levene-pretest",
        _procedure(closed_form.levene_pretest, cost=8e-8, setup=2e-8),
        "pooled if Levene's test keeps equal spreads, else welch",
        "Levene 1960; from the median, Brown and Forsythe 1974",
        options=(
            between("alpha", 0, 1, 0.05, "the size of Levene's test"),
            choice("center", ("median", "mean"), "what the distances are measured from: median or mean"),
        ),
    ),
    Entry(
        "mann-whitney",
        _test(ranks.mann_whitney),
        "a test of U, the number of pairs with x > y, where a tie counts as half",
        "Mann and Whitney 1947",
        aliases=("wilcoxon-mann-whitney",),
        options=(
            count("exact_up_to", 0, 50, 8, "the largest min(n1, n2) at which data without ties get the exact p-value"),
            switch("continuity", True, "whether the normal approximation has the continuity correction"),
        ),
    ),
    Entry(
        "brunner-munzel",
        _test(ranks.brunner_munzel),
        "a test of P(X > Y) + P(X = Y)/2 = 1/2, by welch on the values' ranks in the other sample",
        "Brunner and Munzel 2000",
    ),
    Entry(
        "tempered",
        tempered,
        "posterior quantile under Jeffreys's prior times (n1/σ1² + n2/σ2²)^gamma",
        "this package; fiducial at gamma 0 and ghosh-kim at gamma 1",
        "checked",
        options=(
            Option(
                "gamma",
                None,
                _gamma,
                "by default the largest that is valid; uniform is valid at levels up to 0.99; a number need not be",
            ),
        ),
        voided_by="gamma",
    ),
    Entry(
        "yuen-bootstrap",
        yuen.yuen_bootstrap,
        "bootstrap-t on trimmed means; its target is their difference",
        "Yuen 1974; Wilcox's yuenbt, in its equal-tailed form",
        options=_TRIM + _RESAMPLES,
    ),
)
