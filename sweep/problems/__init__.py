"""The problems that a spec can name. Each brings its own methods and engines."""

from sweep.problems import means, variance
from sweep.problems.record import Problem

PROBLEMS: dict[str, Problem] = {problem.name: problem for problem in (means.PROBLEM, variance.PROBLEM)}
DEFAULT = means.PROBLEM
