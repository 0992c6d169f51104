"""Stages that are defined in a notebook, at a prompt or in the running script."""

import importlib
import os
import subprocess
import sys
import types

import pytest

from optuna_asr.errors import PlanError
from optuna_asr.flow import Store
from optuna_asr.flow.code import forget_user_code

CELL = '''
from __future__ import annotations
import abc, enum, functools, re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple
import numpy as np
import live_tools
from live_tools import twice
from optuna_asr import flow
from optuna_asr.flow import report, stage

OFFSET = 1
UNUSED = 2
TABLE = np.arange(3000.0)
WORDS = {"a", "b", "c", "d", "e"}
COUNTS = Counter("hello")
PATTERN = re.compile("x+")

class Kind(enum.Enum):
    SMALL = 3

class Pair(NamedTuple):
    left: int = 4

class Base(abc.ABC):
    @abc.abstractmethod
    def size(self): ...

class Scaler(Base):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor
    @functools.cached_property
    def square(self):
        return self.factor ** 2
    @staticmethod
    def size():
        return 5

SCALER = Scaler(6)

@dataclass(frozen=True)
class Inner:
    values: np.ndarray

@dataclass(frozen=True)
class Result:
    """A total."""
    total: float
    inner: Inner | None = None
    tags: list[str] = field(default_factory=list)

def logged(fn):
    @functools.wraps(fn)
    def wrapper(*args):
        return fn(*args) + 0
    return wrapper

@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

@logged
def helper(x, step=7):
    """Count down."""
    try:
        return helper(x - step) if x > 0 else OFFSET
    except TypeError:
        pass

def make(factor):
    return lambda x: factor * x

scale = make(8)

@stage
def job(x: int) -> Result:
    from live_tools import LATE
    report(0, size=len(f"{x!r:>3}"))
    known = [word for word in WORDS if word in {"a", "b", "z"} and not PATTERN.match(word)]
    parts = [helper(x), scale(x), TABLE[1500], len(known), COUNTS["l"], Kind.SMALL.value, Pair().left]
    parts += [SCALER.square, SCALER.size(), twice(x), live_tools.GAIN, LATE, fibonacci(10)]
    return Result(float(np.sum(parts)), inner=Inner(TABLE[:2]))

@stage
def placed(result: Result) -> str:
    return flow.device()

def recipe(on_device):
    return placed(job(1)) if on_device else job(1)
'''
TOOLS = "GAIN = 9\nLATE = 10\nOTHER = 11\ndef twice(x):\n    return 2 * x\n"
TOTAL = 1 + 8 + 1500 + 2 + 2 + 3 + 4 + 36 + 5 + 2 + 9 + 10 + 55


@pytest.fixture
def run_cell(tmp_path, monkeypatch):
    """Return a function that runs code as a new notebook would, and returns its globals."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(cell=CELL, tools=TOOLS):
        (tmp_path / "live_tools.py").write_text(tools)
        sys.modules.pop("live_tools", None)
        importlib.invalidate_caches()
        main = types.ModuleType("__main__")
        monkeypatch.setitem(sys.modules, "__main__", main)
        exec(compile(cell, "<cell>", "exec"), vars(main))
        forget_user_code()
        return main

    yield run
    sys.modules.pop("live_tools", None)
    forget_user_code()


def key_after(run_cell, old, new):
    assert old in CELL + TOOLS
    return run_cell(CELL.replace(old, new), TOOLS.replace(old, new)).job(1).key


@pytest.mark.parametrize(
    "edit",
    [
        ("x - step", "x - 2 * step"),
        ("step=7", "step=70"),
        ("OFFSET = 1", "OFFSET = 1.0"),
        ("WORDS = {", "TABLE[1500] = 0\nWORDS = {"),
        ('"d", "e"', '"d", "f"'),
        ("hello", "help"),
        ("x+", "y+"),
        ("SMALL = 3", "SMALL = 30"),
        ("int = 4", "int = 40"),
        ("return 5", "return 50"),
        ("** 2", "** 3"),
        ("Scaler(6)", "Scaler(60)"),
        ("make(8)", "make(80)"),
        ("+ 0", "+ 1"),
        ("n < 2", "n < 3"),
        ("except TypeError", "except ValueError"),
        ("default_factory=list", "default_factory=tuple"),
        ("2 * x", "3 * x"),
        ("GAIN = 9", "GAIN = 90"),
        ("LATE = 10", "LATE = 100"),
    ],
    ids=str,
)
def test_an_edit_to_what_a_live_stage_uses_changes_its_key(edit, run_cell):
    assert run_cell().job(1).key != key_after(run_cell, *edit)


@pytest.mark.parametrize(
    "edit",
    [
        ("UNUSED = 2", "UNUSED = 20\n\n\n"),
        ('"""Count down."""', ""),
        ("A total.", "A sum."),
        ("try:\n        return", "try: return"),
        ("return flow.device()", "return flow.backend()"),
        ("OTHER = 11", "\n\nOTHER = 110"),
    ],
    ids=str,
)
def test_other_edits_do_not(edit, run_cell):
    assert run_cell().job(1).key == key_after(run_cell, *edit)


def test_a_key_follows_a_global_only_once_the_code_is_forgotten(run_cell, tmp_path):
    main = run_cell()
    store = Store(tmp_path / "cache")
    assert store.run(main.job(1)).total == TOTAL
    forget_user_code()
    assert store.holds(main.job(1))  # although a cached property has been filled in
    main.OFFSET = 101
    assert store.holds(main.job(1))
    forget_user_code()
    assert store.run(main.job(1)).total == TOTAL + 100


def test_an_edited_module_changes_the_key_without_being_reloaded(run_cell, tmp_path):
    main = run_cell()
    keys = [main.job(1).key]
    for tools in ("\n" * 9 + TOOLS, "\n" * 9 + TOOLS.replace("2 * x", "3 * x")):
        (tmp_path / "live_tools.py").write_text(tools)
        forget_user_code()
        keys.append(main.job(1).key)
    assert keys[0] == keys[1] != keys[2]


def test_a_live_stage_that_asks_for_the_device_is_known_to(run_cell):
    main = run_cell()
    assert (main.recipe(False).uses, main.recipe(True).uses) == (set(), {"device"})


def test_tensors_count_by_their_values(run_cell):
    def key(value):
        network = f"import torch\nOFFSET = torch.nn.Linear(2, 1, bias=False)\nOFFSET.weight.data.fill_({value})"
        return key_after(run_cell, "OFFSET = 1", network)

    assert key(1) == key(1) != key(2)


def test_a_global_with_no_content_to_digest_is_named(run_cell):
    with pytest.raises(PlanError, match="Stage job: OFFSET, which helper uses, holds a lock"):
        key_after(run_cell, "OFFSET = 1", "import threading\nOFFSET = [threading.Lock()]")


TUNER = """
import cloudpickle
from optuna_asr.flow import live
print(job(1).key)
with open("task.pickle", "wb") as file:
    cloudpickle.dump((live.known(recipe), recipe), file)
print(recipe(True).key)
"""
WORKER = """
import pathlib, pickle
from optuna_asr.flow import Store, live
known, recipe = pickle.loads(pathlib.Path("task.pickle").read_bytes())
live.adopt(known)
store = Store(pathlib.Path("cache"))
result = store.run(recipe(False))
print(recipe(False).key, recipe(True).key, result.total, result.inner.values[1], store.run(recipe(True)))
"""


def test_a_script_a_prompt_and_a_worker_have_the_same_keys(tmp_path):
    def python(*arguments, seed):
        env = os.environ | {"PYTHONHASHSEED": str(seed)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    (tmp_path / "live_tools.py").write_text(TOOLS)
    (tmp_path / "script.py").write_text(CELL + TUNER)
    keys = python("script.py", seed=1)
    assert python("-c", CELL + TUNER, seed=2) == keys
    assert python("-c", WORKER, seed=3) == [*keys, f"{TOTAL}.0", "1.0", "cpu"]
