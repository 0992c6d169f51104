"""A result that is damaged, moved or made from other inputs is computed again, and no other is."""

import dataclasses
import gzip
import os
import secrets
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from optuna_asr.flow import Reading, Store, eviction, seal, stage, workdir

calls = []


@pytest.fixture
def store(tmp_path):
    calls.clear()
    return Store(tmp_path / "project" / "cache")


@stage
def prepare(random: bool = False) -> np.ndarray:
    calls.append("prepare")
    (workdir() / "out").mkdir()
    (workdir() / "out/config").write_text(secrets.token_hex(2) if random else "rate")
    (workdir() / "out/link").symlink_to("config")
    (workdir() / "out/run.log").write_text(f"{workdir()} at {time.time_ns()}\n")
    return np.arange(1000)


@stage
def total(values: np.ndarray) -> int:
    calls.append("total")
    return int(values.sum())


def overwrite(path, text):
    """Write a file, with another date even if the file system's clock is coarse."""
    later = path.stat().st_mtime_ns + 10**9
    path.write_text(text)
    os.utime(path, ns=(later, later))


def replace_in(path, old, new):
    assert old in path.read_text()
    overwrite(path, path.read_text().replace(old, new))


DAMAGE = {
    "truncated": lambda folder: os.truncate(folder / "value.npy", 1000),
    "grown": lambda folder: overwrite(folder / "out/config", "rate 2"),
    "same size": lambda folder: overwrite(folder / "out/config", "RATE"),
    "no file": lambda folder: (folder / "value.json").unlink(),
    "no link": lambda folder: (folder / "out/link").unlink(),
    "no folder": lambda folder: shutil.rmtree(folder / "out"),
    "no seal": lambda folder: (folder / "seal.json").unlink(),
    "empty seal": lambda folder: overwrite(folder / "seal.json", ""),
    "other seal": lambda folder: overwrite(folder / "seal.json", "[1]"),
    "edited seal": lambda folder: replace_in(folder / "seal.json", '"content": "', '"content": "0'),
    "binary marker": lambda folder: (folder / "events.json").write_bytes(b"\xff\0"),
    "no events": lambda folder: overwrite(folder / "events.json", "[]"),
    "other events": lambda folder: overwrite(folder / "events.json", '{"a": 1}'),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_result_is_repaired_while_in_use_and_keeps_what_was_made_from_it(
    damage, store, capsys
):
    job = total(prepare())
    store.run(job)
    damage(store.folder(prepare()))
    assert len(eviction.entries(store)) == 2
    other = Store(store.root)
    assert not other.holds(prepare())
    assert other.run(job) == 499500
    assert other.run(prepare()).tolist() == list(range(1000))
    assert calls == ["prepare", "total", "prepare"]
    (line,) = capsys.readouterr().err.splitlines()
    assert f"{store.folder(prepare()).name} is damaged" in line


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("pins", ["", "3", "[[]]"])
def test_a_damaged_cache_can_be_cleared(damage, pins, store):
    store.run(prepare())
    store.release()
    damage(store.folder(prepare()))
    eviction.pin(store, "study", [])
    (store.root / "pins/study.json").write_text(pins)
    assert eviction.trim(store, 0) == 0
    assert eviction.entries(store) == []


def test_what_was_made_from_another_content_is_computed_again(store):
    job = total(prepare(random=True))
    store.run(job)
    (store.folder(job.inputs[0]) / "value.npy").unlink()
    store.run(job.inputs[0])
    assert not store.holds(job)
    store.run(job)
    store.run(job)
    assert calls == ["prepare", "total"] * 2


@stage
def timed() -> Reading:
    with gzip.GzipFile(workdir() / "cuts.gz", "wb", mtime=len(calls)) as file:
        file.write(b"the same")
    calls.append("timed")
    return Reading(5.0, {"seconds": len(calls)})


@stage
def consume(value: object) -> None:
    calls.append("consume")


def test_timings_are_no_part_of_a_content(store):
    store.run(consume(timed()))
    shutil.rmtree(store.folder(timed()))
    store.run(consume(timed()))
    assert calls == ["timed", "consume", "timed"]


def test_files_are_read_only_once_after_a_copy_and_added_ones_are_no_damage(
    store, tmp_path, monkeypatch
):
    store.run(prepare())
    (store.folder(prepare()) / "out/added").touch()
    read = []
    checksum_of = seal.checksum_of
    monkeypatch.setattr(
        seal, "checksum_of", lambda path, size: read.append(path.name) or checksum_of(path, size)
    )
    assert store.holds(prepare())
    assert read == []
    copy = Store(shutil.copytree(store.root, tmp_path / "copy", symlinks=True))
    for path in copy.root.glob("prepare-*/**/*"):
        os.utime(path, ns=(1, 1), follow_symlinks=False)
    assert copy.holds(prepare())
    assert copy.holds(prepare())
    assert sorted(read) == ["config", "link", "run.log", "value.json", "value.npy"]


while_editing = []


@stage
def edit(values: np.ndarray, how: str) -> None:
    (out,) = workdir().parent.glob("prepare-*/out")
    with (out / "run.log").open("a") as log:
        log.write("decoding\n")
    if how == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    overwrite(out / "config", "a new rate")
    while_editing.append(Store(workdir().parent).holds(prepare()))
    if how == "badly":
        raise ValueError("it failed")


def editor(how):
    return dataclasses.replace(edit(prepare(), how), edits_inputs=True)


def test_a_later_stage_may_edit_its_inputs_if_it_says_so(store):
    while_editing.clear()
    store.run(total(prepare()))
    with pytest.raises(ValueError, match="it failed"):
        store.run(editor("badly"))
    assert store.holds(prepare())
    store.run(editor("well"))
    store.run(total(prepare()))
    assert calls == ["prepare", "total"]
    store.run(edit(prepare(), "without saying so"))
    assert while_editing == [True, True, False]


@stage
def add_file(values: np.ndarray, name: str) -> None:
    (out,) = workdir().parent.glob("prepare-*/out")
    (out / name).touch()


@pytest.mark.parametrize(("name", "is_kept"), [("graph.fst", False), ("decode.log", True)])
def test_a_stage_runs_again_if_a_repair_loses_what_it_added_to_an_input(name, is_kept, store):
    job = dataclasses.replace(add_file(prepare(), name), edits_inputs=True)
    store.run(prepare())
    time.sleep(0.05)  # a file system's clock may be this coarse
    store.run(job)
    assert store.holds(job)
    DAMAGE["truncated"](store.folder(prepare()))
    store.run(prepare())
    assert store.holds(job) == is_kept


@pytest.mark.parametrize("damage", [None, "truncated", "same size"])
def test_an_append_by_a_killed_editor_is_no_damage(damage, store):
    store.run(prepare())
    if not (pid := os.fork()):
        try:
            store.run(editor("killed"))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
    folder = store.folder(prepare())
    if damage:
        DAMAGE[damage](folder)
    else:
        assert store.holds(prepare())
        DAMAGE["grown"](folder)  # with no editor to account for it
    assert not store.holds(prepare())


@stage
def remember(where: str, form: str) -> str:
    calls.append("remember")
    path = workdir() / "data" if where == "cache" else Path.cwd() / "data"
    if form == "link":
        (workdir() / "link").symlink_to(path)
    elif form == "gzip":
        (workdir() / "cuts.jsonl.gz").write_bytes(gzip.compress(bytes(path) * 9))
    elif form != "result":
        padding = b"\n" * ((1 << 20) - 5)  # so that the path lies across two reads
        (workdir() / form).write_bytes(padding + bytes(path))
    return str(path) if form == "result" else ""


@pytest.mark.parametrize("where", ["cache", "working folder"])
@pytest.mark.parametrize("form", ["wav.scp", "link", "gzip", "result", "train.log"])
def test_a_result_that_holds_its_old_path_is_stale_after_a_move(
    where, form, tmp_path, monkeypatch, capsys
):
    def run(project):
        monkeypatch.chdir(project)
        first = dataclasses.replace(remember(where, form), places=(project,))
        Store(project / "cache").run(consume(first))

    calls.clear()
    (project := tmp_path / "é").mkdir()
    run(project)
    run(project)
    run(project.rename(tmp_path / "moved"))
    again = [] if form == "train.log" else ["remember"]
    assert calls == ["remember", "consume", *again]
    assert capsys.readouterr().err == ""
