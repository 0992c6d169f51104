"""With two workers, the end of a study uses both."""

RECIPE = '''
import time
from pathlib import Path
from typing import Annotated
from optuna.distributions import IntDistribution
from optuna_asr.flow import Plan, Score, stage, workdir

@stage
def score(size: int, split: str) -> Score:
    with Path("scored").open("a") as file:
        print(size, split, file=file)
    if (size, split) == (2, "test"):
        Path("ahead-done").touch()
        if Path("bad").exists():
            raise ValueError("the start's test is broken")
    return Score(10 * size + (split == "test"), 100)

@stage
def package(size: int) -> None:
    """Only another worker can end this wait."""
    deadline = time.monotonic() + 60
    while not Path("ahead-done").exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    (workdir() / "size").write_text(str(size))

def recipe(size: Annotated[int, IntDistribution(1, 2)] = 2) -> Plan:
    baseline = Plan(score(9, "dev"), score(9, "test"))
    return Plan(score(size, "dev"), score(size, "test"), recognizer=package(size), baseline=baseline)
'''
ARGS = "tune", "two.py:recipe", "--sampler", "random", "--trials", 8, "--workers", 2


def test_the_baseline_and_the_start_are_scored_once_while_the_winner_is_exported(cli):
    (cli.folder / "two.py").write_text(RECIPE)
    result = cli.json(*ARGS)
    errors = [result[system]["test"]["errors"] for system in ("best", "start", "baseline")]
    assert errors == [11, 21, 91]
    assert (cli.folder / "models/recipe/size").read_text() == "1"
    scored = sorted((cli.folder / "scored").read_text().splitlines())
    assert scored == [f"{size} {split}" for size in (1, 2, 9) for split in ("dev", "test")]
    assert not cli.processes()


def test_a_failure_of_the_second_worker_is_reported_and_costs_no_model(cli):
    (cli.folder / "two.py").write_text(RECIPE)
    (cli.folder / "bad").touch()
    done = cli(*ARGS)
    assert done.returncode == 1
    assert "Scoring trial 0 on test failed: ValueError: the start's test is broken" in done.stderr
    assert (cli.folder / "models/recipe/size").read_text() == "1"
