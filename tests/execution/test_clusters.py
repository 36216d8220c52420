"""Real schedulers, workers and an object store, all on loopback."""

import json
import os
import shutil
import signal
import sys
import urllib.request
from pathlib import Path

import pytest
from distributed import Client, Security
from helpers import (
    ROOT,
    SMALL,
    SWEEP,
    assert_same,
    batches,
    cli,
    end,
    listening,
    plain,
    scheduler,
    slow_spec,
    started,
    status,
    until,
    worker,
    write_spec,
)

import sweep

SIMULATED = {**SMALL, "methods": ["welch", "bootstrap-t"], "n1": 6, "simulation": {"replicates": 6000}, "effect": 1}


def test_a_client_gives_the_same_bits_and_is_left_open():
    with scheduler() as service, worker(service.address, "--nworkers", 2), Client(service.address) as client:
        client.wait_for_workers(2)
        assert_same(sweep.run(SIMULATED, "s.zarr", client), sweep.evaluate(**SIMULATED))
        assert client.submit(abs, -1).result() == 1
        until(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) == 0)


def test_one_cell_spreads_over_workers_that_join_and_die():
    spec = slow_spec(designs=1, methods=[], simulation={"replicates": 150_000}, store="s.zarr")
    with scheduler() as service, started(*SWEEP, "run", spec, "--scheduler", service.file, "--no-report") as run:
        until(lambda: "Dashboard" in run.log())
        with worker(service.address, "--no-nanny") as first, worker(service.address, "--no-nanny"):
            until(lambda: len(set(batches())) == 2)
            end(first)
            Path("hurry").touch()
            assert run.wait(200) == 0, run.log()
    assert_same(plain(), sweep.run(spec, "fresh.zarr"))


def test_only_a_few_tasks_are_submitted_and_the_dearest_first():
    sizes = {"from": 2, "to": 400}
    spec = write_spec(
        {"methods": ["welch", "bootstrap-t"], "n1": sizes, "n2": 9, "ratio": {"from": 1, "to": 2, "points": 900}}
    )
    with (
        scheduler() as service,
        Client(service.address) as client,
        started(*SWEEP, "run", spec, "--scheduler", service.address),
    ):
        names = until(
            lambda: client.run_on_scheduler(
                lambda dask_scheduler: [task.prefix.name for task in dask_scheduler.tasks.values()]
            )
        )
        assert len(names) <= 4
        assert not any(name.startswith("exact") for name in names)
        assert any("simulated-bootstrap-t" in name for name in names)


def test_a_task_that_kills_its_worker_fails_alone(monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT", "0s")  # As if every restart were slow.
    Path("mine.py").write_text(
        "import os, sweep\n@sweep.rule\ndef fatal(share, n1, n2, level):\n    if n1 == 5: "
        "os._exit(1)\n    return 2 + share"
    )
    spec = write_spec(
        {**SMALL, "n1": [3, 4, 5, 6], "n2": 5, "methods": ["welch", {"python": "mine.py:fatal"}], "store": "s.zarr"}
    )
    assert "killed the worker" in cli("run", spec, "--workers", 2, "--no-report", status=1).stderr
    failed = plain()["status"] == 3
    assert failed.sel({"method": "fatal", "n1": 5}).all()
    assert (failed.sum(), status()["done"]) == (4, 28)


def test_a_lost_scheduler_stops_the_run_and_loses_nothing():
    spec = slow_spec(designs=16, store="s.zarr")
    with (
        scheduler() as service,
        worker(service.address),
        started(*SWEEP, "run", spec, "--scheduler", service.address) as run,
    ):
        until(lambda: len(batches()) > 50)
        end(service)
        assert run.wait(120) == 1
        assert "lost the scheduler" in run.log()
        assert "Traceback" not in run.log(), run.log()
    assert 0 < status()["done"] < 32
    Path("hurry").touch()
    cli("run", spec, "--no-report")
    assert_same(plain(), sweep.run(spec, "fresh.zarr"))


@pytest.mark.parametrize("late", [False, True])
def test_a_worker_with_another_version_stops_the_run(late):
    shutil.copytree(ROOT / "sweep", "elsewhere/sweep", ignore=shutil.ignore_patterns("__pycache__"))
    version = Path("elsewhere/sweep/model/version.py")
    version.write_text(version.read_text().replace(sweep.__version__, "9.9"))
    command = [*SWEEP, "run", write_spec(SMALL), "--store", "s.zarr", "--scheduler"]
    with scheduler() as service, Client(service.address) as client:
        if late:
            with started(*command, service.address) as run:
                until(lambda: "Dashboard" in run.log())
                with worker(service.address):
                    assert run.wait(120) == 1
                message = run.log()
        else:
            with worker(service.address):
                client.wait_for_workers(1)
                message = cli(*command[3:], service.address, status=1).stderr
    assert "has bf-sweep 9.9" in message
    assert "Install the same version" in message
    assert status()["done"] == 0


@pytest.mark.system
def test_a_worker_that_cannot_see_the_store_stops_the_run():
    Path("local").mkdir()
    own_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none ../local && exec "$@"', "sh"]
    with scheduler() as service, worker(service.address, prefix=own_disk):
        message = cli(
            "run", write_spec(SMALL), "--store", "local/s.zarr", "--scheduler", service.address, status=1
        ).stderr
    assert "cannot see this run's store" in message
    assert status("local/s.zarr")["pending"] == 32


def test_dasks_tls_settings_are_honoured(monkeypatch):
    keys = Security.temporary()
    Path("cert.pem").write_text(keys.tls_client_cert)
    Path("key.pem").write_text(keys.tls_client_key)
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION", "True")
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TLS__CA_FILE", str(Path("cert.pem").absolute()))
    for role in ("CLIENT", "SCHEDULER", "WORKER"):
        for part in ("cert", "key"):
            monkeypatch.setenv(
                f"DASK_DISTRIBUTED__COMM__TLS__{role}__{part.upper()}", str(Path(f"{part}.pem").absolute())
            )
    with scheduler("--protocol", "tls") as service, worker(service.address):
        assert service.address.startswith("tls://")
        cli("run", write_spec(SMALL), "--store", "s.zarr", "--scheduler", service.address, "--no-report")
    cli("run", write_spec(SMALL), "--store", "local.zarr", "--dashboard", "--no-report")
    assert status()["done"] == status("local.zarr")["done"] == 32


def test_a_long_run_starts_a_cluster_on_loopback_only_and_stops_cleanly():
    spec = write_spec({**SIMULATED, "simulation": {"replicates": 10_000_000}})
    with (
        started(*SWEEP, "run", spec) as first,
        started(*SWEEP, "run", spec, "--store", "second.zarr", start_new_session=True) as second,
    ):
        for run in (first, second):  # One of them finds the usual port taken.
            link = until(lambda run=run: run.log().partition("Dashboard: ")[2].partition("\n")[0])
            assert b"<title>Sweep</title>" in urllib.request.urlopen(link).read()
            assert len(addresses := listening(run)) >= 4
            assert set(addresses) == {"127.0.0.1"}
        os.killpg(second.pid, signal.SIGINT)  # As Ctrl-C does, to the workers too.
        assert second.wait(60) == 1
        assert "Traceback" not in second.log(), second.log()


@pytest.mark.parametrize(
    ("system", "directive"), [("slurm", "#SBATCH"), ("PBS", "#PBS"), ("sge", "#$"), ("lsf", "#BSUB")]
)
def test_plan_shows_the_job_script(system, directive):
    spec = write_spec(
        {
            **SMALL,
            "cluster": {"use": system, "jobs": {"min": 1, "max": 8}, "cores": 4, "memory": "8GB", "queue": "long"},
        }
    )
    assert any(line.startswith(directive) and "long" in line for line in cli("plan", spec).stdout.splitlines())


def test_wrong_cluster_settings_create_nothing():
    assert (
        "corse"
        in cli(
            "run", write_spec({**SMALL, "cluster": {"use": "slurm", "cores": 1, "corse": 4, "memory": "8GB"}}), status=2
        ).stderr
    )
    assert not Path("results").exists()


def test_an_object_store_resumes_and_extends(bucket):
    store, spec = f"{bucket}/s.zarr", slow_spec(designs=20)
    Path("hold").touch()
    with started(*SWEEP, "run", spec, "--store", store) as run:
        until(lambda: len(batches()) > 10)
        assert "another run" in cli("run", spec, "--store", store, status=2).stderr
    Path("hold").rename("hurry")
    log = run.log() + cli("run", spec, "--store", store).stderr
    wider = slow_spec(designs=20, methods=["hsu", "welch"], level=[0.95])
    done = cli("run", wider, "--store", store, "--workers", 1)
    assert "Computed 20 cells" in done.stdout
    assert json.loads(cli("status", store, "--verify", "--json").stdout)["done"] == 60
    cli("report", store)
    copy = f"import xarray; xarray.open_zarr({store!r}).load().to_zarr('copy.zarr', zarr_format=2)"
    with started(sys.executable, "-c", copy) as reader:
        assert reader.wait(100) == 0, reader.log()
    assert_same(plain("copy.zarr"), sweep.run(wider, "fresh.zarr"))
    assert (
        "dummy-"
        not in log + done.stdout + done.stderr + str(plain("copy.zarr").attrs) + Path("s-report/index.html").read_text()
    )


@pytest.mark.parametrize(
    "url",
    ["s3://id:hunter2@results/s.zarr", "s3://id:hun/hunter2@results/s.zarr", "s3://results/s.zarr?secret=hunter2"],
)
@pytest.mark.usefixtures("bucket")
def test_credentials_in_a_url_are_refused_and_not_repeated(url):
    assert "hunter2" not in cli("run", write_spec({**SMALL, "store": url}), status=2).stderr
