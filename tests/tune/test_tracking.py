"""An MLflow server that misbehaves in mid-study, and what MLflow is told of a study."""

import contextlib
import http.client
import http.server
import os
import re
import sqlite3
import sys
import threading
import time

import optuna
import pytest
import servers

from optuna_asr.processes import free_port

ARGS = "tune", "--space", "x=0.0:1", "--sampler", "random"
COMMAND = "--", "./run.sh", "{x}"


@pytest.fixture(scope="module")
def mlflow_server(new_cli):
    cli, port = new_cli(), free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    env = os.environ | {
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with servers.running(command, lambda: servers.listens(port), cwd=cli.folder, env=env):
        yield cli, port


@contextlib.contextmanager
def proxy(port, fault):
    """Pass requests on until the first trial's run is closed. Then hang, or fail, until mended."""
    broken, mended = threading.Event(), threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if broken.is_set() and not mended.is_set():
                return mended.wait() if fault == "hang" else self.send_error(500)
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as server:
                server.request(
                    self.command, self.path, body, dict(self.headers) | {"Host": "localhost"}
                )
                response = server.getresponse()
                self.send_response(response.status)
                self.end_headers()
                self.wfile.write(response.read())
            if b"FINISHED" in body:
                broken.set()
            return None

        do_GET = do_POST = do_PUT = do_PATCH = forward

        def log_message(self, *args):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", broken, mended
        finally:
            mended.set()
            server.shutdown()


@pytest.mark.parametrize("fault", ["hang", "fail"])
@pytest.mark.mlflow
def test_a_server_that_breaks_in_mid_study_costs_no_trial_and_little_time(
    cli, mlflow_server, fault
):
    """The trials only sleep, so the share of time outside them hardly depends on the machine."""
    store, port = mlflow_server
    cli.script(
        "run.sh",
        "[ $1 = 0.5 ] || { until [ -e broken ]; do sleep 0.1; done; sleep 5; }; echo optuna-asr: wer=$1",
    )
    args = *ARGS, "--study", fault, "--trials", 7, *COMMAND
    with proxy(port, fault) as (uri, broken, mended):
        env = {"MLFLOW_TRACKING_URI": uri, "MLFLOW_HTTP_REQUEST_TIMEOUT": "600"}
        with cli.start(*args, **env) as tuner:
            assert broken.wait(120)
            began = time.monotonic()
            (cli.folder / "broken").touch()
            stdout, stderr = tuner.communicate(timeout=300)
        assert time.monotonic() - began < 1.1 * 6 * 5
        assert (tuner.returncode, "7 complete, 0 pruned, 0 failed" in stdout) == (0, True)
        assert stderr.count("MLflow will get the missing runs") == 1
        assert not cli.processes()

        mended.set()
        assert "MLflow" not in cli(*args, **env).stderr
    runs = store.runs()[1]
    for trial in cli.trials(fault):
        run = runs[f"{fault}-trial-{trial.number}"]
        assert (run.info.status, run.data.metrics["dev_wer"]) == ("FINISHED", trial.value)
    assert runs[fault].info.status == "FINISHED"


@pytest.mark.mlflow
def test_the_parent_run_says_whether_the_study_runs_and_who_leads(cli):
    cli.script(
        "run.sh",
        "[ $(wc -l < calls) -lt 2 ] || sleep 600; echo >> calls; echo optuna-asr: wer=$((9 - $(wc -l < calls)))",
    )
    (cli.folder / "calls").touch()

    def parent():
        run = cli.runs()[1]["run"]
        return run.info.status, run.data.tags["best_trial"], run.data.metrics["best_dev_wer"]

    cli(*ARGS, "--trials", 1, *COMMAND)
    assert parent() == ("FINISHED", "0", 8)
    with cli.start(*ARGS, "--trials", 3, *COMMAND) as tuner:
        try:
            cli.eventually(lambda: "run-trial-2" in cli.runs()[1])
            assert parent() == ("RUNNING", "1", 7)
        finally:
            tuner.kill()
    cli.eventually(lambda: not cli.processes())
    assert parent() == ("KILLED", "1", 7)
    assert cli.runs()[1]["run-trial-2"].info.status == "KILLED"


@pytest.mark.mlflow
def test_ui_finds_the_mlflow_store_of_a_study_in_another_folder(cli):
    cli.script("run.sh", "echo optuna-asr: wer=$1")
    cli(*ARGS, "--trials", 1, *COMMAND)
    run_id = cli.runs()[1]["run"].info.run_id
    cli.folder /= "below"
    cli.folder.mkdir()
    with cli.start(
        "ui", "--storage", "../optuna.db", "--port", 0, "--mlflow-port", 0, "--no-browser"
    ) as ui:
        try:
            lines = [ui.stdout.readline() for _ in range(3)]
        finally:
            ui.terminate()
    assert re.fullmatch(rf"MLflow, run: http://127.0.0.1:\d+/\S+{run_id}\S+\n", lines[2])
    assert list(cli.folder.iterdir()) == []


@pytest.mark.parametrize("first_is_killed", [False, True])
@pytest.mark.mlflow
def test_missed_runs_are_logged_once_when_two_tuners_could(cli, first_is_killed):
    cli.script("run.sh", "[ ! -e hang ] || { rm hang; sleep 600; }; echo optuna-asr: wer=$1")
    cli.env["OPTUNA_ASR_MLFLOW"] = "off"
    cli(*ARGS, "--trials", 1, *COMMAND)
    study = optuna.load_study(study_name="run", storage=f"sqlite:///{cli.folder}/optuna.db")
    study.add_trials([optuna.create_trial(state=optuna.trial.TrialState.PRUNED)] * 100)
    del cli.env["OPTUNA_ASR_MLFLOW"]

    def logged():
        with contextlib.closing(sqlite3.connect(cli.folder / "mlflow.db", timeout=60)) as store:
            return store.execute("SELECT count(*) FROM runs").fetchone()[0]

    (cli.folder / "hang").touch()
    with cli.start(*ARGS, "--trials", 1000, *COMMAND) as first:
        try:
            cli.eventually(lambda: logged() > 2)
            if first_is_killed:
                first.kill()
            assert cli(*ARGS, "--trials", 1, *COMMAND).returncode == 0
        finally:
            first.terminate()
    cli.eventually(lambda: not cli.processes())
    runs = cli.runs()[1]
    assert all("state" in runs[f"run-trial-{number}"].data.tags for number in range(101))
