"""Connects to a scheduler, or starts a cluster on this machine."""

import importlib.machinery
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dask.config
import psutil
from distributed import Client, LocalCluster, Status

from sweep.execution.remote import Remote
from sweep.model.errors import InputError, RunError

DASHBOARD = "127.0.0.1:8787"  # Dask serves it on every interface unless it is told the host.
_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.allowed-failures": 0,
    # Dask gives a worker up for good if it is absent this long after a crash, as it is if it has crashed again.
    "distributed.deploy.lost-worker-timeout": "52w",
}


@contextmanager
def port_may_be_taken() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Port .* is already in use")
        yield


@contextmanager
def _spawning_without_main() -> Iterator[None]:
    """A spawned worker runs the main script again, which starts a second sweep unless the script guards
    against it. multiprocessing leaves a main module alone if its spec is named __main__.
    """
    main = sys.modules["__main__"]
    own, main.__spec__ = getattr(main, "__spec__", None), importlib.machinery.ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = own


@contextmanager
def local(workers: int) -> Iterator[Remote]:
    """Worker processes on this machine, with every server on loopback."""
    with _spawning_without_main(), dask.config.set(_LOCAL_SETTINGS):
        with port_may_be_taken():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=DASHBOARD,
                worker_dashboard_address="127.0.0.1:0",
                memory_limit=0,  # A limit of memory/cores would restart a worker that has room to spare.
                silence_logs=logging.CRITICAL,
                preload=["sweep.execution.preload"],
            )
        with cluster, Client(cluster, set_as_default=False) as client:
            try:
                yield Remote(client, workers, spare_kills=16)
            except BaseException:  # Dask would wait for a task that hangs. Every write is atomic, so none need finish.
                for nanny in list(cluster.workers.values()):
                    with suppress(AttributeError, OSError, psutil.Error):
                        nanny.status = Status.closing_gracefully  # Or else it would start a new worker.
                        psutil.Process(nanny.pid).kill()
                raise


@contextmanager
def existing(scheduler: str) -> Iterator[Client]:
    """A running scheduler, by its address or its scheduler file. Dask's TLS settings apply."""
    is_file = "://" not in scheduler and (Path(scheduler).is_file() or ":" not in scheduler)
    if is_file and not Path(scheduler).is_file():
        raise InputError(f"there is no scheduler file {scheduler}. Give a file, or an address like tcp://host:8786.")
    try:
        client = Client(**{"scheduler_file" if is_file else "address": scheduler}, set_as_default=False, timeout=10)
    except (ValueError, KeyError) as error:
        raise InputError(f"{scheduler} is not a scheduler's address or file: {error}") from error
    except (OSError, RuntimeError, TypeError) as error:
        raise RunError(
            f"cannot reach the scheduler at {scheduler}: {error}. Check the address and the TLS settings."
        ) from error
    with client:
        yield client
