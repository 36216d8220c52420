"""A cluster made of the jobs of a batch system, through dask-jobqueue."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from distributed import Client, Security

from sweep.execution.batch_jobs import Jobs
from sweep.execution.batch_settings import WORKER_KEYS, check_this_machine, resolve
from sweep.execution.clusters import port_may_be_taken
from sweep.execution.remote import Remote
from sweep.model.errors import InputError, RunError


@contextmanager
def _blaming_the_settings() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, AttributeError, KeyError) as error:
        raise InputError(f"cluster: {' '.join(str(error).split())}") from error


def job_script(typed: Mapping[str, Any]) -> str:
    """The script that each job submits. Writes nothing, and raises InputError if the settings are wrong."""
    with _blaming_the_settings(), tempfile.TemporaryDirectory() as scratch:
        settings = resolve(typed)
        keys, logs = settings.security, settings.job["log_directory"]
        if keys is True:
            keys = Security(tls_ca_file="CA", tls_worker_cert="CERTIFICATE", tls_worker_key="KEY")
        options = settings.job | {"log_directory": logs and scratch}  # A job creates that folder at once.
        script = settings.job_class("SCHEDULER", name="NAME", security=keys, **options).job_script()
        return script.replace(scratch, logs or "")


def check(typed: Mapping[str, Any]) -> None:
    """Raises InputError if the settings are wrong, or cannot work on this machine."""
    job_script(typed)
    with _blaming_the_settings():
        check_this_machine(resolve(typed))


@contextmanager
def _new_keys(shared: Path) -> Iterator[Security]:
    """Keys for this run alone. The workers' lie in a private folder, which goes when the run ends."""
    keys = Security.temporary()
    with tempfile.TemporaryDirectory(prefix=".sweep-keys-", dir=shared) as folder:
        for name in WORKER_KEYS:
            (path := Path(folder, name)).write_text(getattr(keys, name))
            setattr(keys, name, str(path))
        yield keys


@contextmanager
def batch(typed: Mapping[str, Any]) -> Iterator[Remote]:
    """A scheduler in this process, with workers in jobs that are cancelled on leaving."""
    check(typed)
    settings, (fewest, most) = resolve(typed), typed["jobs"]
    with ExitStack() as stack:
        keys = stack.enter_context(_new_keys(settings.shared)) if settings.security is True else settings.security
        try:
            with port_may_be_taken():
                cluster = settings.cluster_class(
                    **settings.job,
                    **settings.cluster,
                    job_cls=settings.job_class,
                    security=keys,
                    scheduler_options=settings.scheduler,
                )
        except (OSError, RuntimeError) as error:
            raise RunError(f"could not start the scheduler: {error}. Check the spec's cluster.") from error
        client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        cluster.scale(jobs=max(fewest, 1))
        if fewest < most:
            cluster.adapt(minimum_jobs=fewest, maximum_jobs=most, target_duration="1s", wait_count=10)
        yield Remote(client, most * settings.threads, Jobs(cluster, typed["use"], max(fewest, 1)))
