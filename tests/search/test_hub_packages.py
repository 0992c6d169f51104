"""The OptunaHub packages under samplers/, and the examples in docstrings."""

import doctest
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from optuna_asr.search import cma_es, gp_ei

ROOT = Path(__file__).resolve().parents[2]


def load_local_module(package, *, registry_root):
    return SimpleNamespace(**runpy.run_path(str(Path(registry_root, package, "__init__.py"))))


@pytest.mark.parametrize(("name", "good"), [("gp_ei", 10.0), ("cma_es", 9.2)])
def test_example_runs(name, good, monkeypatch):
    # OptunaHub is not a dependency, and all it does here is import a folder.
    monkeypatch.setitem(
        sys.modules, "optunahub", SimpleNamespace(load_local_module=load_local_module)
    )
    assert runpy.run_path(str(ROOT / "samplers" / name / "example.py"))["study"].best_value < good


@pytest.mark.parametrize("module", [cma_es, gp_ei])
def test_docstring_example(module):
    results = doctest.testmod(module)
    assert results.attempted
    assert not results.failed
