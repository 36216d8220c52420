"""A spec's `cluster` settings, laid over the site's jobqueue.yaml and checked."""

import copy
import os
import shlex
import signal
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import dask.config
import psutil
from dask.utils import parse_bytes
from distributed import Security
from distributed.core import Status

from sweep.execution.clusters import DASHBOARD
from sweep.model import values
from sweep.model.errors import InputError, brief, listing

WORKER_KEYS = ("tls_ca_file", "tls_worker_cert", "tls_worker_key")
_LISTS = ("job_script_prologue", "job_extra_directives", "job_directives_skip", "worker_extra_args")
_CLUSTER_KEYS = ("use", "jobs", "name", "scheduler_options", "security", "shared_temp_directory", "silence_logs")
_MISPLACED = {
    "n_workers": "Give the number of jobs as jobs.",
    "host": "Put it under scheduler_options.",
    "dashboard_address": "Put it under scheduler_options.",
}


@dataclass(frozen=True)
class Settings:
    """What dask-jobqueue is handed, with nothing left for it to look up that we depend on."""

    cluster_class: Any
    job_class: Any
    job: dict[str, Any]
    scheduler: dict[str, Any]
    cluster: dict[str, Any]  # Options of neither the jobs nor the scheduler.
    security: Security | bool | None  # True makes keys for this run alone.
    shared: Path  # Where those keys go.

    @property
    def threads(self) -> int:
        """In one job."""
        return self.job["cores"] // self.job["processes"] * self.job["processes"]


def _cluster_class(system: str) -> Any:
    try:
        # On import dask-jobqueue 0.9 makes Ctrl-C exit with status 0, and fails off the main thread.
        with mock.patch.object(signal, "signal"):
            import dask_jobqueue
    except ImportError:
        raise InputError("cluster needs dask-jobqueue. Install this package with its cluster extra.") from None
    return getattr(dask_jobqueue, f"{system.upper()}Cluster")


def _job_class(base: Any) -> Any:
    class Job(base):
        refusal = ""

        def __init__(self, *arguments: Any, security: Security | None = None, **options: Any) -> None:
            if security := copy.copy(security):  # The paths go into the script, where a space would split them.
                paths = security.get_tls_config_for_role("worker")
                for name, part in zip(WORKER_KEYS, ("ca_file", "cert", "key"), strict=True):
                    setattr(security, name, shlex.quote(paths[part] or paths["cert"] or ""))  # It may hold the key.
            super().__init__(*arguments, security=security, **options)

        async def start(self) -> None:
            try:
                await super().start()
            except (OSError, RuntimeError, ValueError) as error:  # Dask would only log it.
                self.refusal, self.status = str(error).strip(), Status.running

        async def close(self) -> None:
            await super().close()
            self.status = Status.closed  # Dask asserts this of any job that is still in memory.

    Job.__name__ = base.__name__  # dask-jobqueue's messages use it.
    return Job


def _folder(typed: Any, key: str) -> str:
    """A folder that this process has to find, so its variables cannot be left to a job's shell."""
    path = os.path.expandvars(Path(str(typed)).expanduser())
    if "$" in path:
        raise InputError(f"{key} {brief(typed)} names a variable that is not set on this machine.")
    return path


def _scheduler(site: Any, own: Any) -> dict[str, Any]:
    if not all(isinstance(options, Mapping) for options in (site, own)):
        raise InputError("scheduler_options must hold keys with values, like host: login1.")
    site, own = ({str(key).replace("-", "_"): value for key, value in options.items()} for options in (site, own))
    if own.keys() & {"host", "interface"}:  # Dask refuses the two together.
        site = {key: value for key, value in site.items() if key not in ("host", "interface")}
    options = site | own
    # A port alone, as dask-jobqueue's manual writes it, does not ask for the network.
    address = options.get("dashboard_address")
    host, colon, port = str(DASHBOARD if address in (None, "") else address).rpartition(":")
    if not colon and not port.isdigit():
        host, port = port, "8787"
    return options | {"dashboard_address": f"{host or '127.0.0.1'}:{port}"}


def _security(wanted: Any, protocol: Any) -> tuple[Security | bool | None, str]:
    """The keys and the protocol. Whoever reaches a scheduler can run code on it, so TLS is the default."""
    if not isinstance(wanted, bool):
        raise InputError("security must be true or false. Name keys of your own in Dask's distributed.comm.tls.")
    scheme = str(protocol or ("tls" if wanted else "tcp")).lower().removesuffix("://")
    if wanted and scheme not in ("tls", "wss"):
        raise InputError(
            f"with protocol {scheme}, anyone who reaches the scheduler could run code as you. "
            "Set protocol: tls, or accept that with security: false."
        )
    if not wanted and scheme in ("tls", "wss"):
        raise InputError(f"protocol {scheme} needs keys. Remove security: false.")
    own = dask.config.get("distributed.comm.tls.ca-file")
    return (Security() if own else True) if wanted else None, f"{scheme}://"


def _job(given: Mapping[str, Any]) -> dict[str, Any]:
    """The jobs' options that we check or complete."""
    if given.get("cores") is None or given.get("memory") is None:
        raise InputError("give each job's cores and memory, like cores: 8 and memory: 16GB, here or in jobqueue.yaml.")
    cores = values.whole(given["cores"], "cores", 1, 100_000)
    if parse_bytes(given["memory"]) < 1e6:
        raise InputError(f"memory {brief(given['memory'])} would be read as bytes. Give a unit, like 16GB.")
    job = {key: [value] if isinstance(value := given.get(key) or [], str) else list(map(str, value)) for key in _LISTS}
    if given.get("worker_command") == "distributed.cli.dask_worker" and not given.get("extra"):
        # Each worker has a web server too, with no password. The last of a repeated flag counts.
        job["worker_extra_args"] = ["--dashboard-address", "127.0.0.1:0", *job["worker_extra_args"]]
    return job | {
        "cores": cores,
        # Users' methods hold the GIL, so each core gets a process.
        "processes": values.whole(given.get("processes") or cores, "processes", 1, cores),
        "python": given.get("python") or shlex.quote(sys.executable),
        "interface": given.get("interface"),
        "log_directory": given.get("log_directory") and _folder(given["log_directory"], "log_directory"),
    }


def resolve(typed: Mapping[str, Any]) -> Settings:
    """Takes each option from the spec, or else from the site's configuration, or else from our defaults."""
    kind = _cluster_class(typed["use"])
    own = {key: value for key, value in typed.items() if value is not None}
    for key in own.keys() & _MISPLACED.keys():
        raise InputError(f"{key} does not belong here. {_MISPLACED[key]}")
    section = own.get("config_name", kind.job_cls.config_name)
    site = {key.replace("-", "_"): value for key, value in dask.config.get(f"jobqueue.{section}", {}).items()}
    if not site:
        raise InputError(f"config_name {brief(section)} is not a section of jobqueue.yaml.")
    given = site | own
    scheduler = _scheduler(site.get("scheduler_options") or {}, own.get("scheduler_options", {}))
    security, protocol = _security(own.get("security", True), own.get("protocol") or scheduler.get("protocol"))
    job = {key: value for key, value in own.items() if key not in _CLUSTER_KEYS} | _job(given)
    return Settings(
        kind,
        _job_class(kind.job_cls),
        job | {"protocol": protocol},
        scheduler | {"protocol": protocol},
        {"name": own.get("name"), "silence_logs": own.get("silence_logs", "critical")},
        security,
        Path(_folder(given.get("shared_temp_directory") or ".", "shared_temp_directory")).absolute(),
    )


def check_this_machine(settings: Settings) -> None:
    """Refuses settings under which the scheduler could not start here."""
    if settings.security is True and not (settings.shared.is_dir() and os.access(settings.shared, os.W_OK)):
        raise InputError(
            f"cannot keep the run's keys in {settings.shared}. Set shared_temp_directory to a folder "
            "that you can write to and that the compute nodes see."
        )
    shares = not settings.scheduler.keys() & {"host", "interface"}
    interface = settings.job["interface"] if shares else settings.scheduler.get("interface")
    if interface and interface not in (present := sorted(psutil.net_if_addrs())):
        raise InputError(
            f"the scheduler runs on this machine, which has no interface {brief(interface)}. Name one that the compute "
            f"nodes reach, as in scheduler_options: {{interface: NAME}}. There are: {listing(present)}."
        )
