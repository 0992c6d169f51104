import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings
from warm import WarmPython

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true", OMP_NUM_THREADS="1")
for name in (
    "MLFLOW_TRACKING_URI",
    "MLFLOW_EXPERIMENT_NAME",
    "OPTUNA_ASR_CACHE",
    "OPTUNA_ASR_MLFLOW",
    "OPTUNA_ASR_STORAGE",
):
    os.environ.pop(name, None)
# A shell's background job ignores Ctrl-C, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
LONGEST = [
    "test_read_speech.py",
    "demo",
    "test_real_speech.py",
    "test_histories.py",
    "test_changes.py",
    "test_recipe.py",
    "test_whisper_tiny.py",
    "test_commands.py",
    "test_faults.py",
    "test_tune.py",
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep tests that share a costly fixture in one process, and begin with the longest groups."""

    def group(item):
        return "demo" if "tuned" in item.fixturenames else item.path.name

    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
    items.sort(
        key=lambda item: LONGEST.index(group(item)) if group(item) in LONGEST else len(LONGEST)
    )


@pytest.fixture(scope="session")
def speech():
    """The folder of real corpora. Tests that need it are skipped unless it is named."""
    if not (folder := os.environ.get("OPTUNA_ASR_TEST_DATA")):
        pytest.skip("set OPTUNA_ASR_TEST_DATA to a folder that holds an4/")
    return Path(folder).resolve()


class Cli:
    """The command line, in a folder of its own.

    A call is a fork of ``warm``, unless it sets variables, which libraries may read as they load.
    ``start`` and ``fresh`` begin a new interpreter, as users do.
    """

    def __init__(self, folder, warm):
        self.folder = folder
        self.warm = warm
        self.env = {}

    def start(self, *args, **env):
        return subprocess.Popen(
            [sys.executable, "-m", "optuna_asr", *map(str, args)],
            cwd=self.folder,
            env=os.environ | self.env | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __call__(self, *args, **env):
        if env:
            return self.fresh(*args, **env)
        return self.warm.run(list(map(str, args)), self.folder, os.environ | self.env)

    def fresh(self, *args, **env):
        process = self.start(*args, **env)
        try:
            stdout, stderr = process.communicate(timeout=900)
        finally:
            process.kill()
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def json(self, *args, **env):
        done = self(*args, "--json", **env)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def trials(self, name, storage=None):
        import optuna

        storage = storage or f"sqlite:///{self.folder}/optuna.db"
        return optuna.load_study(study_name=name, storage=storage).trials

    def runs(self, uri=None):
        """Return an MLflow client, and the runs by name. No two may have the same."""
        from mlflow import MlflowClient

        client = MlflowClient(uri or f"sqlite:///{self.folder}/mlflow.db")
        found = client.search_runs([client.get_experiment_by_name("optuna-asr").experiment_id])
        assert len({run.info.run_name for run in found}) == len(found)
        return client, {run.info.run_name: run for run in found}

    def script(self, name, text):
        (path := self.folder / name).write_text(f"#!/bin/bash\n{text}\n")
        path.chmod(0o755)

    def processes(self):
        """List those that are alive and work in this folder."""
        import psutil

        every = psutil.process_iter(["cwd", "status"])
        return [
            p for p in every if p.info["cwd"] == str(self.folder) and p.info["status"] != "zombie"
        ]

    @staticmethod
    def eventually(condition):
        deadline = time.monotonic() + 120
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found


@pytest.fixture(scope="session")
def new_cli(tmp_path_factory):
    """Make folders that have an empty MLflow store already, since creating one takes seconds."""
    from mlflow import MlflowClient

    empty = tmp_path_factory.mktemp("mlflow") / "mlflow.db"
    MlflowClient(f"sqlite:///{empty}").search_experiments()
    with contextlib.closing(WarmPython()) as warm:
        yield lambda: Cli(Path(shutil.copy(empty, tmp_path_factory.mktemp("work"))).parent, warm)


@pytest.fixture
def cli(new_cli, request):
    """Loading MLflow is half the time of a small study, so only tests marked `mlflow` log to it."""
    cli = new_cli()
    if not request.node.get_closest_marker("mlflow"):
        cli.env["OPTUNA_ASR_MLFLOW"] = "off"
    return cli
