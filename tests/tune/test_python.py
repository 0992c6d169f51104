"""`from optuna_asr import tune`, in scripts as users write them."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from optuna_asr import tune
from optuna_asr.errors import InputError

HEADER = """\
import optuna
from pathlib import Path
from optuna.distributions import *
from optuna_asr import tune
from optuna_asr.flow import Plan, Score, report, stage
"""


def run(cli, code):
    """Run a script that has no `if __name__ == "__main__"`."""
    (cli.folder / "job.py").write_text(HEADER + textwrap.dedent(code))
    done = subprocess.run(
        [sys.executable, "job.py"],
        cwd=cli.folder,
        env=os.environ | cli.env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert not cli.processes()
    return done


@pytest.mark.mlflow
def test_a_study_leaves_its_caller_as_it_was_even_in_another_thread(cli):
    (cli.folder / "mlflow.db").unlink()
    done = run(
        cli,
        """
        import logging, os, signal, sys
        from concurrent.futures import ThreadPoolExecutor
        logging.basicConfig(level=logging.WARNING)
        os.environ.pop("OMP_NUM_THREADS")
        os.environ["OPTUNA_ASR_STORAGE"] = "mine.db"
        names = ["", "optuna", "mlflow", "lhotse"]

        def state():
            loggers = [(x.level, list(x.handlers), x.disabled, x.propagate) for x in map(logging.getLogger, names)]
            return {*os.environ.items(), *((n, signal.getsignal(n)) for n in range(1, 32)), repr(loggers)}

        before = state()
        result = tune("rm-ml", trials=2, space={"beam": FloatDistribution(12, 16)}, quiet=True)
        assert state() == before, state() ^ before
        again = ThreadPoolExecutor().submit(tune, "rm-ml", trials=2, space={"beam": "12:16"}, quiet=True).result()
        assert state() == before and again.best == result.best

        assert isinstance(result.study, optuna.Study) and Path("mine.db").exists()
        assert result.study.best_value == result.best.dev.wer
        assert result.best.test.wer == 100 * result.best.test.errors / result.best.test.words
        assert (result.final.model / "MLmodel").exists()
        """,
    )
    assert (done.stdout, "Trial" in done.stderr) == ("", False)
    client, runs = cli.runs()
    (model,) = client.search_logged_models([runs["rm-ml-demo"].info.experiment_id])
    assert model.name == f"rm-ml-demo-trial-{runs['rm-ml-demo'].data.tags['best_trial']}"
    metrics = {metric.key: metric.value for metric in model.metrics}
    assert metrics["test_wer"] == runs["rm-ml-demo"].data.metrics["best_test_wer"]


def test_a_recipe_of_the_script_itself_follows_edits_to_its_globals(cli):
    run(
        cli,
        """
        floor = 10

        @stage
        def score(x: int) -> Score:
            return Score(floor + abs(x - 3), 100)

        def mine(x: int = 5) -> Plan:
            if x == 1:
                raise ValueError("one is too few")
            return Plan(score(x), score(x))

        first = tune(mine, space={"x": IntDistribution(1, 5)}, trials=5)
        assert (first.best.params, first.best.test.errors) == ({"x": 3}, 10)
        assert (first.trials.complete, first.trials.failed) == (4, 1)
        floor = 50
        second = tune(mine, space={"x": IntDistribution(1, 5)}, trials=2)
        assert (second.best.dev.wer, second.study.best_value) == (50, 50)
        """,
    )


@pytest.mark.parametrize(
    "sampler",
    [
        "optuna.samplers.GridSampler({'x': [0, 1, 2, 3], 'kind': ['a', 'b']}, seed=0)",
        "optuna.samplers.BruteForceSampler(seed=0)",
    ],
)
def test_an_exhaustive_sampler_ends_the_study_of_a_plain_function(cli, sampler):
    run(
        cli,
        f"""
        def wer(x: int = 0, kind: str = "a") -> float:
            return (x - 2) ** 2 + (kind == "a") + 0.25

        result = tune(wer, space={{"x": IntDistribution(0, 3), "kind": ["a", "b"]}}, sampler={sampler}, trials=50)
        assert (result.best.params, result.best.dev.wer) == ({{"x": 2, "kind": "b"}}, 0.25)
        assert len({{tuple(t.params.values()) for t in result.study.trials}}) == 8 <= result.trials.complete <= 9
        """,
    )


def test_any_pruner_judges_the_curve_and_a_command_can_be_tuned(cli):
    cli.script(
        "run.sh",
        "echo optuna-asr: step=1 dev_wer=$1; [ $1 = 5 ] || sleep 600; echo optuna-asr: wer=$1",
    )
    run(
        cli,
        """
        pruner = optuna.pruners.ThresholdPruner(upper=20)
        result = tune(command=["./run.sh", "{x}"], space={"x": [5, 90]}, pruner=pruner, trials=2)
        assert (result.best.dev.wer, result.final.model, result.trials.pruned) == (5, None, 1)
        assert result.study.trials[1].user_attrs["reason"] == "ThresholdPruner stopped it."
        """,
    )


def test_a_recipe_from_a_module_is_rebuilt_by_the_command_line_from_the_same_cache(cli):
    (cli.folder / "toy.py").write_text(Path(__file__).with_name("toy.py").read_text())
    run(cli, "import toy\ntune(toy.toy, trials=2)")
    report = cli.json("report")
    rebuilt = cli.json(*report["rebuild"].split()[1:])
    assert rebuilt["test"] == report["best"]["test"]
    assert all(stage["cached"] for stage in rebuilt["stages"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trails": 3}, "Unknown option 'trails'. Did you mean 'trials'"),
        ({"trials": 2.5}, "trials must be a whole number"),
        ({"sampler": 3}, "sampler must be a name or an Optuna sampler"),
        ({"pruner": "median"}, "pruner must be an Optuna pruner"),
        ({"space": {"size": range(3)}}, "size must be a number or text"),
        ({"set": 3}, "expected a value for each name"),
        ({"budget": -1}, "expected a time above zero"),
        ({"storage": "sqlite://"}, "cannot be kept in memory"),
        ({"command": ["echo"]}, "either a RECIPE"),
    ],
)
def test_a_wrong_option_is_named(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        tune(f"{Path(__file__).with_name('toy.py')}:toy", **options)


def test_a_lambda_is_tuned_and_a_constant_that_trials_would_not_see_is_refused(cli):
    (cli.folder / "config.py").write_text("K = 10")
    run(
        cli,
        """
        import config, pytest
        from optuna_asr.errors import InputError

        def wer(x):
            if x == 3:
                raise optuna.TrialPruned()
            return config.K + x

        result = tune(lambda x=2: wer(x), space={"x": "1:3"}, trials=3)
        assert (result.best.dev.wer, result.trials.pruned) == (11, 1)
        config.K = 50
        with pytest.raises(InputError, match="config.K is 50 here, but 10 in config.py"):
            tune(lambda x=2: wer(x), space={"x": "1:3"}, trials=3)
        """,
    )
