import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true")
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "OPTUNA_ASR_CACHE"):
    os.environ.pop(name, None)
# A shell's background job ignores Ctrl-C, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def speech():
    """The folder of real corpora. Tests that need it are skipped unless it is named."""
    if not (folder := os.environ.get("OPTUNA_ASR_TEST_DATA")):
        pytest.skip("set OPTUNA_ASR_TEST_DATA to a folder that holds an4/")
    return Path(folder).resolve()


class Cli:
    """The command line, run as users run it, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, *args, **env):
        return subprocess.Popen(
            [sys.executable, "-m", "optuna_asr", *map(str, args)],
            cwd=self.folder,
            env=os.environ | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __call__(self, *args, **env):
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


@pytest.fixture(scope="session")
def new_cli(tmp_path_factory):
    return lambda: Cli(tmp_path_factory.mktemp("work"))


@pytest.fixture
def cli(new_cli):
    return new_cli()
