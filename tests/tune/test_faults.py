"""Whatever happens to the machine, the same command resumes."""

import contextlib
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import optuna
import psutil
import pytest
import servers
from optuna.trial import TrialState

from optuna_asr.processes import free_port

TOY = f"{Path(__file__).with_name('toy.py')}:toy"
STUDY = """\
recipe = "command"
sampler = "random"
workers = 2
[space]
a = "1:9"
b = "0:999"
[[stage]]
name = "first"
run = ["bash", "-c", "for i in 1 2 3 4; do echo {a} >> {out}/parts; sleep 0.03; done"]
[[stage]]
name = "second"
run = ["bash", "-c", "sleep 0.05; sum=$(paste -sd+ {first}/parts) && echo optuna-asr: wer=$((sum + {b}))"]
"""


def complete(cli):
    """Read past Optuna, whose import would take longer than the moments that are aimed at."""
    if not (cli.folder / "optuna.db").exists():
        return set()
    with contextlib.closing(sqlite3.connect(cli.folder / "optuna.db", timeout=60)) as db:
        return set(
            db.execute(
                "SELECT number, value FROM trials JOIN trial_values USING (trial_id) WHERE state = 'COMPLETE'"
            )
        )


@pytest.mark.mlflow
def test_fifty_kills_at_random_moments_lose_and_corrupt_nothing(cli):
    (cli.folder / "mlflow.db").unlink()
    (cli.folder / "kill.toml").write_text(STUDY)
    rng, finished, tuner = random.Random(0), set(), None
    for kill in range(50):
        if tuner is None:
            tuner = cli.start("tune", "kill.toml", "--trials", 10_000)
            if kill % 4:  # otherwise during its start, which at first is the making of the stores
                cli.eventually(lambda known=finished: complete(cli) - known)
        time.sleep(rng.uniform(0, 0.9))
        victims = psutil.Process(tuner.pid).children(recursive=True)
        if victims and rng.random() < 0.45:
            with contextlib.suppress(psutil.Error):
                rng.choice(victims).send_signal(rng.choice([signal.SIGKILL, signal.SIGTERM]))
        else:
            tuner.send_signal(rng.choice([signal.SIGKILL] * 4 + [signal.SIGTERM, signal.SIGINT]))
            tuner.communicate(timeout=120)
            cli.eventually(lambda: not cli.processes())
            tuner = None
        before, finished = finished, complete(cli)
        assert before <= finished
    if tuner:
        tuner.kill()
        tuner.communicate()

    assert cli("tune", "kill.toml", "--trials", len(cli.trials("kill")) + 5).returncode == 0
    trials, runs = cli.trials("kill"), cli.runs()[1]
    assert finished < complete(cli)
    assert all(trial.state.is_finished() for trial in trials)
    retried = {trial.user_attrs.get("retry_of") for trial in trials}
    for trial in trials:
        run = runs[f"kill-trial-{trial.number}"]
        assert run.info.status != "RUNNING"
        if trial.state == TrialState.COMPLETE:
            assert (
                trial.value
                == 4 * trial.params["a"] + trial.params["b"]
                == run.data.metrics["dev_wer"]
            )
        elif trial.user_attrs.get("interrupted") and trial.params:
            assert trial.number in retried
    cli.eventually(lambda: not cli.processes())


def test_a_full_disk_stops_the_study_and_costs_no_trial(cli):
    (cli.folder / "full").touch()
    args = "tune", TOY, "--set", "fault=disk", "--trials", 2
    done = cli(*args)
    assert (done.returncode, "disk is full" in done.stderr, "Traceback" in done.stderr) == (
        1,
        True,
        False,
    )
    (cli.folder / "full").unlink()
    assert cli.json(*args)["trials"]["complete"] == 2
    assert cli.trials("toy")[1].params == {"size": 15}


@pytest.mark.mlflow
def test_a_database_that_cannot_grow_gets_one_message_and_resumes(cli):
    args = "tune", "--space", "x=0.0:1", "--sampler", "random", "--trials"
    command = "--", "echo", "optuna-asr: wer={x}"
    cli(*args, 1, *command)
    limit = f'ulimit -f {(cli.folder / "optuna.db").stat().st_size // 1024}; exec "$@"'
    words = ["bash", "-c", limit, "-", sys.executable, "-m", "optuna_asr", *args, "20", *command]
    done = subprocess.run(words, cwd=cli.folder, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "The same command will resume" in done.stderr
    assert "20 complete" in cli(*args, 20, *command).stdout
    assert {run.info.status for run in cli.runs()[1].values()} <= {"FINISHED", "KILLED"}


def test_a_live_trial_of_another_tuner_is_left_alone_and_a_silent_one_is_not(cli):
    args = "tune", TOY, "--set", "fault=hang", "--trials"
    with cli.start(*args, 1) as other:
        try:
            cli.eventually((cli.folder / "pids").exists)
            study = optuna.load_study(study_name="toy", storage=f"sqlite:///{cli.folder}/optuna.db")
            for size, heard in ((2, time.time()), (3, time.time() - 3600)):
                study.enqueue_trial(
                    {"size": size}, {"owner": {"host": "far", "pid": 1, "heard": heard}}
                )
                study.ask()
            (cli.folder / "calm").touch()
            assert cli.json(*args, 3)["best"]["params"]["size"] == 3
            assert [t.state.name for t in cli.trials("toy")] == [
                "RUNNING",
                "RUNNING",
                "FAIL",
                "COMPLETE",
            ]
            assert (
                "0 failed, 2 running, 1 interrupted\nThe study is running." in cli("report").stdout
            )
        finally:
            other.terminate()


@pytest.mark.mlflow
def test_runs_that_an_unreachable_mlflow_missed_are_logged_later(cli):
    port, args = free_port(), ("tune", TOY, "--trials", 3)
    uri = f"http://127.0.0.1:{port}"
    done = cli(*args, MLFLOW_TRACKING_URI=uri)
    assert ("3 complete" in done.stdout, done.stderr.count("MLflow will get the missing")) == (
        True,
        1,
    )
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--workers",
        "1",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    env = os.environ | {
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with servers.running(command, lambda: servers.listens(port), cwd=cli.folder, env=env):
        assert "MLflow" not in cli(*args, MLFLOW_TRACKING_URI=uri).stderr
    runs = cli.runs()[1]
    assert [
        runs[f"toy-trial-{t.number}"].data.metrics["dev_wer"] for t in cli.trials("toy")
    ] == pytest.approx([t.value for t in cli.trials("toy")])
    assert runs["toy-trial-0"].data.metrics["test_errors"] == 81
