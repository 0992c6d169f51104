"""A key changes with all that a stage uses, and with nothing else."""

import ast
import dataclasses
import importlib.metadata
import itertools
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import optuna_asr
from optuna_asr.errors import PlanError
from optuna_asr.flow import Store, code, digest, stage, tracing

MAIN = '''"""A recipe."""
import functools
import numpy as np
import tools
import patches
from typing import TYPE_CHECKING
from library import scale as rescale, unused_function
from stars import *
from optuna_asr.flow import stage
if TYPE_CHECKING:
    from shapes import Shape

OFFSET = 1
UNUSED = 2
SIZES = {"small": 3}
SIZES["large"] = 30
MODELS = {}
model = "a global that the argument hides"

def register(fn):
    MODELS.setdefault(fn.__name__, fn)
    return fn

@register
def tiny():
    return 4

def configure():
    SIZES.update(huge=300)

@functools.cache
def helper(x):
    """Add the offset."""
    return x + OFFSET  # one more

@functools.cache
def unrelated():
    return UNUSED + tools.other() + unused_function()

@stage
def job(model: int, shape: "Shape" = None) -> int:
    import late
    size = SIZES["small"] + MODELS["tiny"]() + STAR
    return helper(model) + tools.used() + rescale(size) + late.VALUE + np.int8(0)

@stage
def other_job() -> int:
    return 5

if __name__ == "__main__":
    print("run as a script")
'''
FILES = {
    "main.py": MAIN,
    "tools.py": "import deep\ndef used():\n    return deep.A\ndef other():\n    return 6\n",
    "deep.py": "A = 7\nB = 8\n",
    "library/__init__.py": "from .inner import scale, unused_function\n",
    "library/inner.py": "def scale(x):\n    return 9 * x\ndef unused_function():\n    return 10\n",
    "late.py": "VALUE = 11\n",
    "patches.py": "import math\nmath.answer = 12\n",
    "stars.py": "STAR = 13\nDUST = 14\n",
    "shapes.py": "class Shape:\n    def area(self):\n        return 15\n",
}
_folders = itertools.count()


def key_of(tmp_path, files, main="main.py"):
    """Return the digest of ``job`` in a new copy of the files, without importing the others."""
    folder = tmp_path / str(next(_folders))
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (node,) = (x for x in ast.parse(files[main]).body if getattr(x, "name", "") == "job")
    names = {}
    exec(compile("\n" * (node.lineno - 1) + "def job(): pass", folder / main, "exec"), names)
    return code.code_digest(names["job"])


def edited(name, old, new):
    assert old in FILES[name]
    return FILES | {name: FILES[name].replace(old, new)}


@pytest.mark.parametrize(
    "edit",
    [
        ("main.py", "return helper(model)", "return -helper(model)"),
        ("main.py", "x + OFFSET", "x - OFFSET"),
        ("main.py", "OFFSET = 1", "OFFSET = 1.0"),
        ("main.py", "= 30", "= 31"),
        ("main.py", "huge=300", "huge=301"),
        ("main.py", "return 4", "return 40"),
        ("main.py", "import scale as rescale", "import unused_function as rescale"),
        ("main.py", "import numpy as np", "import numpy.ma as np"),
        ("tools.py", "deep.A", "deep.B"),
        ("deep.py", "7", "70"),
        ("library/inner.py", "9 *", "90 *"),
        ("late.py", "11", "110"),
        ("patches.py", "12", "120"),
        ("stars.py", "13", "130"),
        ("shapes.py", "15", "150"),
    ],
    ids=str,
)
def test_an_edit_to_what_a_stage_uses_changes_its_key(edit, tmp_path):
    assert key_of(tmp_path, edited(*edit)) != key_of(tmp_path, FILES)


@pytest.mark.parametrize(
    "edit",
    [
        ("main.py", "# one more", "# another comment\n\n\n"),
        ("main.py", "Add the offset.", "Another docstring."),
        ("main.py", '"""A recipe."""', ""),
        ("main.py", "x + OFFSET", "(x +\n OFFSET)"),
        ("main.py", "UNUSED = 2", "UNUSED = 20"),
        ("main.py", "return UNUSED +", "return UNUSED -"),
        ("main.py", "return 5", "return 50"),
        ("main.py", "a global that", "another global that"),
        ("main.py", "run as a script", "run by hand"),
        ("tools.py", "return 6", "return 60"),
        ("deep.py", "8", "80"),
        ("library/inner.py", "10", "100"),
        ("stars.py", "14", "140"),
    ],
    ids=str,
)
def test_other_edits_do_not(edit, tmp_path):
    assert key_of(tmp_path, edited(*edit)) == key_of(tmp_path, FILES)


def test_a_stage_that_looks_names_up_depends_on_its_whole_file(tmp_path):
    text = "def job(name):\n    return globals()[name]\nSMALL = {}\n"
    assert len({key_of(tmp_path, {"main.py": text.format(n)}) for n in (1, 2)}) == 2


def test_a_librarys_version_counts_if_the_stage_uses_it(tmp_path, monkeypatch):
    def key_with(upgraded):
        tracing._version.cache_clear()
        monkeypatch.setattr(importlib.metadata, "version", lambda name: str(name == upgraded))
        return key_of(tmp_path, FILES)

    try:
        assert key_with("nothing") == key_with("torch") != key_with("numpy")
    finally:
        tracing._version.cache_clear()


def test_an_installed_packages_key_leaves_out_the_libraries_beside_it(tmp_path):
    main = "site-packages/package/__init__.py"

    def key(library, helper):
        files = {
            main: "import library, package.helper\ndef job():\n    library.x, package.helper.y\n",
            "site-packages/package/helper.py": helper,
            "site-packages/library.py": library,
        }
        return key_of(tmp_path, files, main)

    assert key("x = 1", "y = 1") == key("x = 2", "y = 1") != key("x = 1", "y = 2")


def test_an_edit_to_the_engine_changes_only_the_stages_that_run_it(tmp_path):
    script = """
from optuna_asr.flow.code import code_digest
from optuna_asr.recipes.stages import features, gmm, nnet
for job in (features.features, gmm.triphones, nnet.frame_train, nnet.sequence_train):
    print(code_digest(job.__wrapped__))
"""
    ignore = shutil.ignore_patterns("__pycache__", "demo")
    package = shutil.copytree(
        Path(optuna_asr.__file__).parent, tmp_path / "optuna_asr", ignore=ignore
    )

    def digests():
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split()

    before = digests()
    for path in package.rglob("*.py"):
        path.write_text(f"# a new comment\n{path.read_text()}")
    solver = package / "asr/sequence/cg.py"
    solver.write_text(solver.read_text().replace("1e-20", "1e-19"))
    assert [a == b for a, b in zip(before, digests(), strict=True)] == [True, True, True, False]


@dataclass(frozen=True)
class Settings:
    rate: float
    sizes: tuple[int, ...] = ()


@dataclass(frozen=True)
class OtherSettings:
    rate: float
    sizes: tuple[int, ...] = ()


@stage
def identity(value):
    return value


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (1, 1.0),
        (1, "1"),
        (1, True),
        ([1, 2], [2, 1]),
        (identity(1), identity(2)),
        ([identity(1)], [identity(2)]),
        (Settings(0.1), Settings(0.2)),
        (Settings(0.1, (1,)), Settings(0.1, (2,))),
        (Settings(0.1), OtherSettings(0.1)),
        (Settings(0.1), dataclasses.asdict(Settings(0.1))),
    ],
)
def test_different_arguments_have_different_keys(a, b):
    assert digest(a) != digest(b)


@dataclass
class Mutable:
    rate: float


@pytest.mark.parametrize(
    ("value", "message"),
    [(np.zeros(3), "ndarray"), (Mutable(1), "frozen"), (Path("data.txt"), "File.of")],
)
def test_an_argument_with_no_canonical_form_is_refused(value, message):
    with pytest.raises(PlanError, match=f"Stage identity: .*{message}"):
        identity(value)


def test_stages_from_one_factory_do_not_share_results(tmp_path):
    def make(factor):
        def times(x, depth=1):
            return factor * (times(x, depth - 1) if depth > 1 else x)

        @stage
        def multiply(x: int) -> int:
            return times(x)

        return multiply

    assert [Store(tmp_path).run(make(factor)(10)) for factor in (2, 3)] == [20, 30]
    assert make(2)(10).key == make(2)(10).key
    with pytest.raises(PlanError, match="ndarray cannot be part of a cache key"):
        make(np.ones(2))(10)
