import os

import pytest


@pytest.fixture(autouse=True)
def _without_waiting_for_the_disk(monkeypatch):
    """No test cuts the power, and these rewrite hundreds of stores."""
    monkeypatch.setattr(os, "fsync", lambda _: None)
