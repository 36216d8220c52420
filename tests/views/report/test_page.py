"""The report in Chromium."""

from pathlib import Path

import pytest
from browser import keep
from helpers import ROOT, cli
from playwright.sync_api import expect

pytestmark = pytest.mark.system


def test_the_report_shows_its_figures_offline(page):
    cli("run", ROOT / "configs/conjecture.yaml")
    page.goto(Path("results/conjecture-report/index.html").absolute().as_uri())
    expect(page.get_by_text("calibrated dominates hsu in all 6 designs")).to_be_visible()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 500)") == [True] * 5
    keep(page, "report")
