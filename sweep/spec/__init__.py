"""Specs: from YAML or a dict to a checked `Spec`. Everything that a user types is validated here, once."""

from sweep.spec.model import Request, Spec
from sweep.spec.reader import read_spec

__all__ = ["Request", "Spec", "read_spec"]
