"""Through a real one-node Slurm and a real PostgreSQL."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
import servers
from optuna.trial import TrialState

TOY = f"{Path(__file__).with_name('toy.py')}:toy"
JOB = "--space", "x=0.0:1", "--launcher", "srun -c 1"


@pytest.fixture(scope="module")
def slurm():
    with servers.slurm() as env:
        yield env


@pytest.fixture(scope="module")
def postgresql():
    with servers.postgresql() as url:
        yield url


def jobs(slurm, states="PD,R,CG", field="%i"):
    command = ["squeue", "-h", "-t", states, "-o", field]
    return subprocess.check_output(command, env=os.environ | slurm, text=True).split()


@pytest.mark.mlflow
def test_a_study_runs_through_slurm_and_postgresql(cli, slurm, postgresql):
    args = "--trials", 3, "--workers", 2, "--launcher", "srun -c 1 --label", "--storage", postgresql
    done = cli("tune", TOY, *args, "--json", **slurm)
    result = json.loads(done.stdout)
    assert result["trials"] == {"complete": 3, "pruned": 0, "failed": 0}
    assert result["start"]["test"]["errors"] == 81
    assert "a recipe's chatter" in next(cli.folder.rglob("trial-0.log")).read_text()
    assert len(jobs(slurm, "CD")) >= 4

    report = cli("report", "--storage", postgresql)
    wrong = cli("report", "--storage", postgresql.replace("tuner", "nobody"))
    assert (report.returncode, wrong.returncode) == (0, 2)
    written = [path.read_bytes() for path in cli.folder.rglob("*") if path.is_file()]
    written += [(x.stdout + x.stderr).encode() for x in (done, report, wrong)]
    assert not any(servers.PASSWORD.encode() in text for text in written)


def test_time_in_the_queue_is_no_cost_and_a_cut_cancels_the_job(cli, slurm):
    cli.script("run.sh", "[ $1 = 0.5 ] || sleep 600; echo optuna-asr: wer=$SLURM_JOB_ID")
    blocker = subprocess.Popen(["srun", "-c", "2", "sleep", "600"], env=os.environ | slurm)
    cli.eventually(lambda: jobs(slurm, "R"))
    with cli.start(
        "tune", *JOB, "--trials", 2, "--trial-limit", "2s", "--", "./run.sh", "{x}", **slurm
    ) as tuner:
        cli.eventually(lambda: jobs(slurm, "PD"))
        with pytest.raises(subprocess.TimeoutExpired):
            tuner.wait(3)
        blocker.terminate()
        blocker.wait()
        assert "1 complete, 1 pruned" in tuner.communicate(timeout=120)[0]
    cli.eventually(lambda: not jobs(slurm) and not cli.processes())


def test_a_preempted_trial_is_tried_again(cli, slurm):
    cli.script("run.sh", "[ -e started ] || { touch started; sleep 600; }; echo optuna-asr: wer=5")
    with cli.start("tune", *JOB, "--trials", 1, "--", "./run.sh", "{x}", **slurm) as tuner:
        cli.eventually((cli.folder / "started").exists)
        subprocess.run(
            ["srun", "-p", "urgent", "-c", "2", "true"], env=os.environ | slurm, check=True
        )
        assert "The scheduler ended its job" in tuner.communicate(timeout=120)[1]
    first, second = cli.trials("run")
    assert (first.state, second.value, second.params) == (TrialState.FAIL, 5, first.params)


def test_a_killed_tuner_leaves_no_job_running_or_queued(cli, slurm):
    cli.script("run.sh", "sleep 600")
    with cli.start("tune", *JOB, "--workers", 3, "--", "./run.sh", "{x}", **slurm) as tuner:
        cli.eventually(lambda: len(jobs(slurm, "R")) == 2 and jobs(slurm, "PD"))
        tuner.send_signal(signal.SIGKILL)
    cli.eventually(lambda: not jobs(slurm) and not cli.processes())


def test_a_launcher_that_is_refused_gets_one_message(cli, slurm):
    done = cli("tune", TOY, "--launcher", "srun -p nowhere", **slurm)
    assert (done.returncode, "nvalid partition" in done.stderr) == (2, True)


@pytest.mark.parametrize("kind", ["postgresql", "sqlite"])
@pytest.mark.mlflow
def test_four_tuners_share_a_study_with_no_trial_lost_or_repeated(cli, kind, request):
    (cli.folder / "mlflow.db").unlink()  # they also race to create both stores
    url = f"sqlite:///{cli.folder}/optuna.db"
    url = request.getfixturevalue(kind) if kind == "postgresql" else url
    # Each trial waits until all four tuners have one.
    cli.script(
        "run.sh",
        "echo $1 >> ran; until [ $(wc -l < ran) -ge 4 ]; do sleep 0.1; done; echo optuna-asr: wer=$1",
    )
    sampler = "random" if kind == "postgresql" else "gp-ei"
    args = (
        "--space",
        "x=0.0:1",
        "--trials",
        24,
        "--sampler",
        sampler,
        "--storage",
        url,
        "--study",
        "four",
    )
    tuners = [cli.start("tune", *args, "--", "./run.sh", "{x}") for _ in range(4)]
    for tuner in tuners:
        stderr = tuner.communicate(timeout=300)[1]
        assert (tuner.returncode, "MLflow" in stderr) == (0, False), stderr
    trials, ran = cli.trials("four", url), (cli.folder / "ran").read_text().split()
    assert sorted(trial.value for trial in trials) == sorted(map(float, set(ran)))
    assert len(trials) == len(ran) == 24
    assert len({trial.user_attrs["owner"]["pid"] for trial in trials}) == 4
    assert len(cli.runs()[1]) == 25


def test_a_passing_error_of_the_scheduler_costs_no_trial(cli):
    error = "srun: error: Unable to allocate resources: Socket timed out on send/recv operation"
    cli.script(
        "srun",
        f'echo >> tries; [ $(wc -l < tries) != 2 ] || {{ echo "{error}"; exit 1; }}; exec "$@"',
    )
    done = cli(
        "tune",
        "--space",
        "x=0:9",
        "--launcher",
        "./srun",
        "--trials",
        3,
        "--",
        "echo",
        "optuna-asr: wer={x}",
    )
    assert "3 complete, 0 pruned, 0 failed\n" in done.stdout
    assert len((cli.folder / "tries").read_text()) == 4
