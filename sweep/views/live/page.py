"""The run's side of the Sweep page: it sends its progress to the scheduler once a second."""

import logging
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from typing import Any

from sweep.execution.progress import Progress, Reporter


class SweepPage(Reporter):
    """`announce` gets the page's link as soon as that works. On threads there is no page, and this does nothing."""

    def __init__(self, store: str, announce: Callable[[str], object] = lambda link: None) -> None:
        super().__init__(self._send)
        self.store, self.announce = store, announce
        self.client: Any = None
        self.link: str | None = None

    def connected(self, client: Any) -> None:
        import cloudpickle

        from sweep.views.live import plugin  # It imports `distributed`, which a short run does without.

        cloudpickle.register_pickle_by_value(plugin)
        page = resources.files(__package__).joinpath("page.html").read_text("utf-8")
        try:
            client.register_plugin(plugin.Monitor(page))
            client.sync(client.scheduler.sweep_news)
        except Exception as error:  # A scheduler that cannot show the sweep can still run it.
            logging.getLogger("sweep").warning("The scheduler cannot show the Sweep page: %s", error)
            return
        self.client = client
        if client.dashboard_link:
            self.link = f"{client.dashboard_link.removesuffix('/status')}/sweep"
            self.announce(self.link)

    def ended(self, progress: Progress) -> None:
        if self.client:  # A snapshot takes time.
            super().ended(progress)

    def _send(self, snapshot: dict[str, Any]) -> None:
        if self.client.status == "running":
            news = {"store": self.store, "client": self.client.id, **snapshot}
            # If this process owns the scheduler, Prometheus could not tell a good end that it missed from a crash.
            await_scrape = self.client.cluster is not None and news["state"] in ("finished", "failed")
            with suppress(OSError, AttributeError):  # The run itself reports a lost scheduler.
                patience = 90 if await_scrape else 10
                self.client.sync(
                    self.client.scheduler.sweep_news, news=news, await_scrape=await_scrape, callback_timeout=patience
                )
