import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from optuna_asr.flow import Store, eviction, report, stage, workdir

calls = []


@pytest.fixture
def store(tmp_path):
    calls.clear()
    return Store(tmp_path / "cache")


@stage
def add(a: int, b: int = 1) -> int:
    calls.append((a, b))
    report(1, 2, total=a + b)
    return a + b


def test_only_what_changed_is_computed_again(store):
    assert store.run(add(add(1), 10)) == 12
    assert store.run(add(add(a=1, b=1), 20)) == 22
    assert store.run(add(add(1), add(1))) == 4
    assert calls == [(1, 1), (2, 10), (2, 20), (2, 2)]


def test_a_stored_job_replays_its_times_and_curves(store):
    first, second = [], []
    for events in (first, second):
        store.run(add(add(1), add(1)), events.append)
    first = [event for event in first if event.kind != "tick"]
    assert [event.kind for event in first] == ["start", "step", "done"] * 2
    assert [vars(event) | {"cached": True} for event in first] == [vars(e) for e in second]


@stage
def flaky() -> list[str]:
    found = [path.name for path in workdir().iterdir()]
    (workdir() / "half-written").touch()
    calls.append(None)
    report(0, loss=float("nan") if len(calls) == 1 else 0.0)
    return found


def test_a_failed_stage_leaves_nothing_that_is_used_again(store):
    with pytest.raises(FloatingPointError, match="loss is nan at step 0"):
        store.run(flaky())
    assert not store.holds(flaky())
    assert store.run(flaky()) == []


waiting = threading.Event()


@stage
def slow() -> int:
    calls.append(None)
    assert waiting.wait(60)
    return 7


def test_a_job_wanted_twice_at_once_is_computed_once(store):
    def want(_):
        return store.run(slow(), lambda event: event.kind == "wait" and waiting.set())

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(want, range(2))) == [7, 7]
    assert len(calls) == 1


@dataclass(frozen=True)
class Inner:
    values: np.ndarray
    file: Path | None


@stage
def nested() -> dict[str, list[Inner]]:
    mapped = np.lib.format.open_memmap(workdir() / "own.npy", "w+", np.float32, (3,))
    mapped[:] = 1, 2, 3
    (workdir() / "note").write_text("kept")
    return {
        "../a": [
            Inner(mapped, workdir() / "note"),
            Inner(mapped[1:], None),
            Inner(np.eye(2)[:0], None),
        ]
    }


def test_results_come_back_whole_from_a_moved_cache(store, tmp_path):
    store.run(nested())
    whole, part, empty = Store(store.root.rename(tmp_path / "moved")).run(nested())["../a"]
    assert (whole.values.tolist(), part.values.tolist()) == ([1, 2, 3], [2, 3])
    assert (whole.file.read_text(), part.file, empty.values.shape) == ("kept", None, (0, 2))
    assert not whole.values.flags.writeable


def test_eviction_takes_the_oldest_and_never_what_is_pinned_used_or_needed_by_the_rest(store):
    old, pinned, used, base = add(1), add(2), add(3), add(4)
    for job in (old, pinned, used, add(base, 1), add(base, 2)):
        store.run(job)
    eviction.pin(store, "a study", [store.folder(pinned).name])
    store.release()
    other = Store(store.root)
    assert other.use(used)
    order = []
    for _ in range(5):
        before = {entry.folder: entry.size for entry in eviction.entries(store)}
        eviction.trim(store, sum(before.values()) - 1)
        order += before.keys() - {entry.folder for entry in eviction.entries(store)}
    assert order == [store.folder(job) for job in (old, add(base, 1), add(base, 2), base)]
    assert store.run(add(base, 2)) == 7
