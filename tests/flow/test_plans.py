"""Typed jobs, their results, and recipes' parameters."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Optional, Protocol

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optuna_asr import archive
from optuna_asr.errors import InputError, PlanError
from optuna_asr.flow import Plan, Score, Store, stage, with_jobs
from optuna_asr.flow.recipe import FunctionRecipe


@dataclass(frozen=True)
class Lexicon:
    words: list[str]


@dataclass(frozen=True)
class Transcripts:
    texts: list[str]


class HasWords(Protocol):
    @property
    def words(self) -> list[str]: ...


@dataclass(frozen=True)
class Inputs:
    lexicon: Lexicon
    weight: float = 1.0


@stage
def lexicon(word: str = "a") -> Lexicon:
    return Lexicon([word])


@stage
def transcripts() -> Transcripts:
    return Transcripts(["a a"])


@stage
def count(n: int = 1) -> int:
    return n


@stage
def train(
    lexicon: Lexicon,
    transcripts: Transcripts | None = None,
    rate: float = 0.1,
    kind: Literal["small", "large"] = "small",
    more: Sequence[HasWords] = (),
    by_name: dict[str, Inputs] | None = None,
) -> list[str]:
    named = [inputs.lexicon for inputs in (by_name or {}).values()]
    return [word for each in (lexicon, *more, *named) for word in each.words]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lexicon": transcripts()}, "lexicon must be Lexicon, but .* result of transcripts"),
        ({"transcripts": lexicon()}, r"transcripts must be Transcripts \| NoneType"),
        ({"lexicon": "words.txt"}, "lexicon must be Lexicon, but was given str"),
        ({"lexicon": None}, "lexicon must be Lexicon"),
        ({"rate": lexicon()}, "rate must be float"),
        ({"kind": 3}, "kind must be str"),
        ({"more": [lexicon(), transcripts()]}, r"more\[1\] must be HasWords"),
        ({"by_name": {"x": with_jobs(Inputs, lexicon=count())}}, r"by_name\['x'\].lexicon must"),
        ({"typo": 1}, "unexpected keyword argument 'typo'"),
    ],
)
def test_a_wrong_argument_fails_as_the_plan_is_built(arguments, message):
    with pytest.raises(PlanError, match=f"Stage train: .*{message}"):
        train(**{"lexicon": lexicon()} | arguments)


def test_jobs_in_lists_dicts_and_dataclasses_are_run(tmp_path):
    job = train(
        lexicon("a"),
        rate=count(),
        more=[lexicon("b"), Lexicon(["c"]), lexicon("a")],
        by_name={"x": with_jobs(Inputs, lexicon=lexicon("d"))},
    )
    assert [step.name for step in job.lineage()] == ["lexicon", "count", *["lexicon"] * 2, "train"]
    assert Store(tmp_path).run(job) == ["a", "b", "c", "a", "d"]


def test_a_plan_must_end_in_a_score():
    with pytest.raises(PlanError, match="dev must be a Score or a Reading, but count returns int"):
        Plan(count())
    with pytest.raises(PlanError, match="dev must be a call of a stage, not a Score"):
        Plan(Score(1, 10))


@stage
def optional_array() -> Optional[np.ndarray]:  # noqa: UP045
    return np.arange(3)


@stage
def unannotated():
    return {1: np.arange(3), (2, "b"): Path("/data"), "$array": "text"}


@stage
def either(first: bool) -> Lexicon | Transcripts:
    return Lexicon(["a"]) if first else Transcripts(["b"])


def test_a_result_keeps_its_type(tmp_path):
    store = Store(tmp_path)
    assert store.run(optional_array()).tolist() == [0, 1, 2]
    result = store.run(unannotated())
    assert result.pop(1).tolist() == [0, 1, 2]
    assert result == {(2, "b"): Path("/data"), "$array": "text"}
    assert [store.run(either(x)) for x in (True, False)] == [Lexicon(["a"]), Transcripts(["b"])]


@stage
def undeclared() -> Any:
    return Lexicon([])


@stage
def unstorable() -> list[set[int]]:
    return []


def test_a_result_that_could_not_come_back_is_refused(tmp_path):
    with pytest.raises(PlanError, match="Stage unstorable: a set cannot be stored"):
        unstorable()
    with pytest.raises(PlanError, match=r"returned a Lexicon\. Name that class"):
        Store(tmp_path).run(undeclared())
    assert not Store(tmp_path).holds(undeclared())


KEYS = st.integers() | st.text(max_size=3) | st.sampled_from(["$type", "$dict", "$path"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False) | KEYS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(VALUES)
def test_any_nesting_comes_back_as_it_was_saved(tmp_path_factory, value):
    folder = tmp_path_factory.getbasetemp()
    archive.save(value, folder, archive.Layout.as_defined)
    assert repr(archive.load(folder, {}.__getitem__)) == repr(value)


RECIPE = """
from dataclasses import dataclass
from typing import Annotated
from optuna.distributions import IntDistribution
from optuna_asr.flow import Plan, Score, stage

@dataclass(frozen=True)
class Network:
    units: Annotated[int, IntDistribution(1, 9)] = 3
    dropout: float = 0.5

@stage
def score(network: Network, beam: int) -> Score:
    return Score(network.units + beam, 100)

def grouped(network: Network, beam: int = 10):
    return Plan(score(network, beam))

def twice(network: Network, units: int = 1): ...
"""


def test_the_fields_of_a_dataclass_are_parameters_under_their_own_names(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "groups.py").write_text(RECIPE)
    recipe = FunctionRecipe(f"{tmp_path}/groups.py:grouped")
    parameters = recipe.parameters(None)
    assert {name: p.start for name, p in parameters.items()} == {
        "units": 3,
        "dropout": 0.5,
        "beam": 10,
    }
    assert [name for name, p in parameters.items() if p.search] == ["units"]
    plan = recipe.build(None, 0, {"units": 7, "dropout": 0.1, "beam": 20})
    assert Store(tmp_path).run(plan.dev).errors == 27
    with pytest.raises(InputError, match="two parameters are named 'units'"):
        FunctionRecipe(f"{tmp_path}/groups.py:twice")
