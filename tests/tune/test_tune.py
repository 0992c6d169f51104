import json
import signal
from pathlib import Path

import optuna
import pytest
from optuna.trial import TrialState

TOY = f"{Path(__file__).with_name('toy.py')}:toy"


@pytest.mark.parametrize("sampler", ["gp-ei", "cma-es", "plain-cma-es", "tpe", "random"])
def test_a_study_begins_at_the_start_and_scores_test_for_two_systems(cli, sampler):
    args = "--sampler", sampler, "--space", "shift=-1:1", "--trials", 8, "--workers", 2
    result = cli.json("tune", TOY, *args)
    assert result["trials"] == {"complete": 8, "pruned": 0, "failed": 0}
    assert result["start"]["params"] == {"size": 15, "shift": 0, "fault": "none"}
    assert result["start"]["dev"] == {"wer": 40, "errors": 80, "words": 200}
    assert result["start"]["test"]["errors"] == 81
    assert result["best"]["dev"]["wer"] == min(trial.value for trial in cli.trials("toy")) < 40
    assert cli.trials("toy")[0].params == {"size": 15, "shift": 0}
    assert (cli.folder / "scored").read_text().split().count("test") == 2


@pytest.mark.mlflow
def test_mlflow_gets_nested_runs_and_the_same_command_resumes(cli):
    first = cli.json("tune", TOY, "--trials", 2)
    assert cli.json("tune", TOY, "--trials", 2)["best"]["dev"] == first["best"]["dev"]
    done = cli("tune", TOY, "--trials", 4, "--set", "shift=0")
    assert "4 complete" in done.stdout
    assert "40.50% (81/200)" in done.stdout
    assert "fault" not in done.stdout
    assert "4/4 trials, best dev WER" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr

    client, found = cli.runs()
    assert sorted(found) == ["toy", *(f"toy-trial-{n}" for n in range(4))]
    assert found["toy"].data.metrics["best_dev_wer"] == min(t.value for t in cli.trials("toy"))
    for trial in cli.trials("toy"):
        run = found[f"toy-trial-{trial.number}"]
        assert run.info.status == "FINISHED"
        assert run.data.tags["mlflow.parentRunId"] == found["toy"].info.run_id
        assert run.data.params["size"] == str(trial.params["size"])
        assert run.data.metrics["dev_wer"] == trial.value
        assert 0.03 <= run.data.metrics["seconds.train"] <= trial.user_attrs["cost"] + 0.001
        curve = client.get_metric_history(run.info.run_id, "train.loss")
        assert [(point.step, point.value) for point in curve] == [(n, 1 / n) for n in (1, 2, 3)]
        assert trial.intermediate_values == {0: abs(trial.params["size"] - 7) + 5}
        log = Path(client.download_artifacts(run.info.run_id, "trial.log")).read_text()
        assert "a recipe's chatter" in log
        assert "[train] step 2/3 loss=0.5" in log


@pytest.mark.mlflow
def test_each_fault_ends_its_own_trial_with_its_reason(cli):
    reasons = {
        "raise": ("FAIL", "ValueError: bad [red]luck"),
        "segv": ("FAIL", "Segmentation fault"),
        "exit": ("FAIL", "status 3"),
        "nan": ("FAIL", "loss is nan at step 1"),
        "memory": ("PRUNED", "Out of memory"),
        "killed": ("PRUNED", "SIGKILL"),
        "hang": ("PRUNED", "has cost"),
        "slow": ("PRUNED", "would cost at least"),
    }
    args = "tune", TOY, "--set", "size=7", "--space", f"fault=none,{','.join(reasons)}"
    cli.json(*args, "--trials", 1)
    study = optuna.load_study(study_name="toy", storage=f"sqlite:///{cli.folder}/optuna.db")
    for fault in reasons:
        study.enqueue_trial({"fault": fault})
    done = cli(*args, "--trials", 9, "--workers", 2, "--trial-limit", "4s", "--json")

    assert json.loads(done.stdout)["trials"] == {"complete": 1, "pruned": 4, "failed": 4}
    _, found = cli.runs()
    for trial in cli.trials("toy")[1:]:
        state, reason = reasons[trial.params["fault"]]
        run = found[f"toy-trial-{trial.number}"]
        assert (trial.state.name, run.info.status) in {("FAIL", "FAILED"), ("PRUNED", "KILLED")}
        assert trial.state.name == state
        assert reason in trial.user_attrs["reason"] == run.data.tags["reason"]
        assert reason in done.stderr
        assert "dev_wer" not in run.data.metrics
    cli.eventually(lambda: not cli.processes())
    assert "bad [red]luck" in next(cli.folder.rglob("trial-1.log")).read_text()


def test_a_study_in_which_nothing_completes_exits_1(cli):
    done = cli("tune", TOY, "--set", "fault=raise", "--trials", 2, "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Error: No trial completed. Trial 1: ValueError" in done.stderr


def test_a_start_that_was_cut_runs_again_when_the_limit_is_lifted(cli):
    assert cli("tune", TOY, "--trials", 1, "--trial-limit", "0.001s").returncode == 1
    start = cli.json("tune", TOY, "--trials", 2)["start"]
    assert (start["trial"], start["params"]["size"], start["test"]["errors"]) == (1, 15, 81)


def test_the_budget_stops_a_running_trial_and_is_a_total(cli):
    args = "tune", TOY, "--set", "fault=hang", "--budget", "4s"
    for _ in range(2):
        done = cli(*args)
        assert (done.returncode, "cut, cost" in done.stderr) == (1, False)
        (trial,) = (trial for trial in cli.trials("toy") if trial.state.is_finished())
        assert "budget ran out" in trial.user_attrs["reason"]
        assert "With a larger --budget" in done.stderr
    cli.eventually(lambda: not cli.processes())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.mlflow
def test_stopping_the_tuner_ends_its_trials_and_they_are_tried_again(cli, stop):
    args = "tune", TOY, "--set", "fault=hang", "--trials", 2
    with cli.start(*args) as tuner:
        try:
            cli.eventually((cli.folder / "pids").exists)
        finally:
            tuner.send_signal(stop)
        assert "Traceback" not in tuner.communicate()[1]
    assert tuner.returncode == (-stop if stop == signal.SIGKILL else 1)
    cli.eventually(lambda: not cli.processes())
    how = "was killed" if stop == signal.SIGKILL else "was interrupted"
    report = cli("report").stdout
    assert f"0 failed, 1 interrupted\nThe study has stopped: its tuner {how}." in report

    (cli.folder / "calm").touch()
    result = cli.json(*args)
    assert [t.state for t in cli.trials("toy")] == [TrialState.FAIL, *[TrialState.COMPLETE] * 2]
    assert (result["start"]["trial"], result["start"]["dev"]["wer"]) == (1, 40)
    assert (result["trials"]["failed"], result["interrupted"]) == (0, 1)
    assert "RUNNING" not in {run.info.status for run in cli.runs()[1].values()}


def test_the_sampler_is_told_what_each_cached_stage_depends_on(cli):
    cli.json("tune", TOY, "--space", "shift=-1:1", "--trials", 1)
    assert sorted(names for names, _ in cli.trials("toy")[0].user_attrs["cached_stages"]) == [
        ["shift", "size"],
        ["size"],
    ]


def test_run_reports_what_it_reused_and_keeps_stdout_for_the_result(cli):
    first, second = (cli.json("run", TOY, "--set", f"shift={n}") for n in (0, 1))
    assert (first["dev"]["errors"], second["dev"]["errors"], second["test"]["errors"]) == (
        80,
        90,
        91,
    )
    assert [stage["cached"] for stage in second["stages"]] == [True, False, False]
    assert Path(second["model"]).is_dir()
