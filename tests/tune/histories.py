"""Random histories of a project, and what must hold after each `tune`. Run: histories.py FIRST LAST.

Each `tune` is a fork of this process, and so is its fork server, which spares their imports.
MLflow is left out. The oracle is `wer`, and what Optuna has on record.
"""

import contextlib
import gc
import json
import os
import random
import shutil
import signal
import sqlite3
import sys
import time
import traceback
from pathlib import Path
from unittest import mock

import optuna
import psutil
import sqlalchemy

from optuna_asr import tune
from optuna_asr.tuner import single
from optuna_asr.tuner.spec.study_file import read_spec
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.workers import fork_server, process

COMMANDS = {
    "s.toml": """
        [[stage]]
        name = "train"
        run = ["sh", "train.sh", "{x}", "{out}"]
        inputs = ["data"]
        [[stage]]
        name = "dev"
        run = ["sh", "-c", "echo optuna-asr: wer=$(cat {train}/weights)"]
        [[stage]]
        name = "test"
        test = true
        run = ["sh", "-c", "echo optuna-asr: wer=$(( $(cat {train}/weights) + 1 ))"]
    """,
    "train.sh": """
        . ./helper.sh
        data=$(cat data/number)
        echo $(( ($1 * (2 + CODE) + 5 * data) % 19 + 20 * CODE + 60 * data )) > $2/weights
    """,
}
PYTHON = {
    "s.toml": 'recipe = "mine.py:mine"',
    "mine.py": """
from pathlib import Path
from helper import CODE
from optuna_asr.flow import File, Plan, Score, stage, workdir

@stage
def train(x: int, number: File) -> Path:
    data = int(number.path.read_text())
    (workdir() / "weights").write_text(str((x * (2 + CODE) + 5 * data) % 19 + 20 * CODE + 60 * data))
    return workdir() / "weights"

@stage
def score(weights: Path, extra: int) -> Score:
    return Score(int(weights.read_text()) + extra, 100)

def mine(x: int = 1) -> Plan:
    model = train(x, File.of(Path("data/number")))
    return Plan(score(model, 0), score(model, 1), model)
""",
}


def wer(x, code, data):
    """No two versions share a value, so a trial's value shows which version it ran on."""
    return (x * (2 + code) + 5 * data) % 19 + 20 * code + 60 * data


def fork(work):
    if pid := os.fork():
        return pid
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def fork_the_server(module, arguments, channel, env):
    def serve():
        os.setsid()
        os.closerange(3, channel)
        os.closerange(channel + 1, 1024)
        sys.argv[1:] = [str(channel)]
        fork_server.main()

    return psutil.Process(fork(serve))


class Project:
    def __init__(self, folder, rng):
        self.folder, self.rng = folder, rng
        self.code, self.data = rng.randrange(3), rng.randrange(3)
        self.high, self.trials = 2, 2
        self.sampler = rng.choice(["random", "gp-ei", "tpe"])
        (folder / "data").mkdir(parents=True)
        shutil.copy(folder.parent / "empty.db", folder / "optuna.db")
        for name, text in rng.choice([COMMANDS, PYTHON]).items():
            (folder / name).write_text(text)
        self.write()

    def write(self):
        (self.folder / "data/number").write_text(str(self.data))
        for name in ("helper.sh", "helper.py"):
            (self.folder / name).write_text(f"CODE={self.code}\n")

    def edit_code(self):
        self.code = (self.code + self.rng.choice([1, 2])) % 3
        self.write()

    def edit_input(self):
        self.data = (self.data + self.rng.choice([1, 2])) % 3
        self.write()

    def widen(self):
        self.high += 4
        self.trials += 1

    def move(self):
        self.folder = self.folder.rename(f"{self.folder}m")

    def damage(self):
        files = sorted(
            path for path in self.folder.glob(".optuna-asr/stages/**/*") if path.is_file()
        )
        for path in self.rng.sample(files, len(files) // 4):
            how = self.rng.choice(["delete", "truncate", "overwrite"])
            if how == "delete":
                path.unlink()
            else:
                path.write_bytes(b"" if how == "truncate" else b"7" * path.stat().st_size)
        if self.rng.random() < 0.5:
            shutil.rmtree(self.folder / "models", ignore_errors=True)

    def clear(self):
        for name in self.rng.choice([[".optuna-asr"], [".optuna-asr", "models"]]):
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def kill(self):
        """SIGKILL the tuner just after a random one of its writes to the database."""
        left = [self.rng.randrange(1, 70)]
        commit = optuna.storages._rdb.storage.sqlalchemy_orm.Session.commit

        def commit_and_count(session):
            commit(session)
            left[0] -= 1
            if not left[0]:
                os.kill(os.getpid(), signal.SIGKILL)

        def work():
            with mock.patch("sqlalchemy.orm.Session.commit", commit_and_count):
                self._tune()

        left[0] *= 4  # reads commit too
        assert self._wait(work) in (0, -signal.SIGKILL)
        while any(p.info["cwd"] == str(self.folder) for p in psutil.process_iter(["cwd"])):
            time.sleep(0.01)

    def tune(self):
        assert self._wait(self._tune) == 0
        best = json.loads((self.folder / "result.json").read_text())["final"]
        query = """SELECT number, param_value, value FROM trials JOIN trial_params USING (trial_id)
            JOIN trial_values USING (trial_id) WHERE state = 'COMPLETE'"""
        with contextlib.closing(sqlite3.connect(self.folder / "optuna.db")) as db:
            valid = {
                n: value
                for n, x, value in db.execute(query)
                if value == wer(x, self.code, self.data)
            }
        lowest = min(valid.values())
        assert len(valid) >= self.trials
        assert valid.get(best["trial"]) == lowest == wer(best["params"]["x"], self.code, self.data)
        assert best.get("test_value") == lowest + 1 or best["test"]["wer"] == lowest + 1
        assert Path(best["model"]).is_relative_to(self.folder)
        assert int(Path(best["model"], "weights").read_text()) == lowest
        assert self._wait(lambda: self._rebuild(best["params"], lowest)) == 0

    def _tune(self):
        space = {"x": f"0:{self.high}"}
        options = {"sampler": self.sampler, "trials": self.trials, "quiet": True}
        result = tune("s.toml", space=space, start={"x": 1}, **options)
        assert result.study.best_value == result.best.dev.wer
        Path("result.json").write_text(json.dumps(result.as_json()))

    def _rebuild(self, params, wanted):
        sys.stderr = sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
        spec = read_spec({"recipe": "s.toml", "set": params, "quiet": True})
        assert single.run(spec).system.dev.wer == wanted

    def _wait(self, work):
        def there():
            os.chdir(self.folder)
            work()

        return os.waitstatus_to_exitcode(os.waitpid(fork(there), 0)[1])


def hurry_the_database(database):
    """A killed process loses no write that awaits the disk. The schema's version is read once."""
    sqlalchemy.event.listen(
        sqlalchemy.Engine, "connect", lambda db, _: db.execute("PRAGMA synchronous = OFF")
    )
    newest = database.storage.get_head_version()
    optuna.storages._rdb.storage._VersionManager.get_head_version = lambda self: newest


def main(first, last):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    process.start_module = fork_the_server
    os.environ["OPTUNA_ASR_MLFLOW"] = "off"
    hurry_the_database(StudyDatabase("empty.db"))
    # Once through, so that what is imported or compiled late is there for every fork.
    for sampler in ("tpe", "gp-ei"):
        command = ["echo", "optuna-asr: wer={x}"]
        tune(
            command=command,
            space={"x": "0:9"},
            sampler=sampler,
            study=sampler,
            trials=3,
            quiet=True,
        )
    gc.collect()
    gc.freeze()
    steps = ["tune", "kill", "edit_code", "edit_input", "widen", "move", "damage", "clear"]
    for seed in range(first, last):
        rng = random.Random(seed)
        project = Project(Path(f"project-{seed}").absolute(), rng)
        history = [
            rng.choice(["tune", "tune", "kill"]),
            *rng.choices(steps, k=rng.randint(2, 4)),
            "tune",
        ]
        print(seed, history, flush=True)
        for step in history:
            getattr(project, step)()
        shutil.rmtree(project.folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
