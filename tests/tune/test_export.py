import os

import pytest

from optuna_asr.errors import InputError
from optuna_asr.tuner import export


def model(folder, **files):
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("is_mount", [False, True])
def test_earlier_models_are_kept_and_found_and_the_folder_itself_stays(
    tmp_path, monkeypatch, is_mount
):
    target = model(tmp_path / "out")
    inode = target.stat().st_ino
    monkeypatch.setattr(os.path, "ismount", lambda path: is_mount and path == target)
    export.export(model(tmp_path / "a", weights="1", extra="1"), target, "a")
    export.export(model(tmp_path / "b", weights="1"), target, "b")
    export.export(model(tmp_path / "c", weights="3"), target, "c")
    export.export(model(tmp_path / "d", weights="3"), target, "d")
    aside = "out/earlier" if is_mount else "out"
    expected = [tmp_path / f"{aside}.1", tmp_path / f"{aside}.2", target, target, None]
    assert [export.locate(target, key) for key in "abcde"] == expected
    assert (target.stat().st_ino, (target / "extra").exists()) == (inode, False)


def test_links_into_the_cache_are_copied_and_those_to_the_users_folders_stay_links(tmp_path):
    earlier = model(tmp_path / "stages/lang/out", words="A")
    source = model(tmp_path / "stages/train/out", weights="1")
    corpus = model(tmp_path / "corpus", audio="huge")
    for name, to in {
        "final": "weights",
        "lang": earlier,
        "data": corpus,
        "loop": ".",
        "gone": "x",
    }.items():
        (source / name).symlink_to(to)
    copy = export.export(source, tmp_path / "model", "k")
    (tmp_path / "stages").rename(tmp_path / "cleared")
    assert ((copy / "final").read_text(), (copy / "lang/words").read_text()) == ("1", "A")
    assert ((copy / "data").readlink(), export.locate(copy, "k")) == (corpus, copy)


def test_the_users_own_files_are_never_mixed_with_a_model(tmp_path):
    with pytest.raises(InputError, match="is not an exported model"):
        export.check_target(model(tmp_path / "mine", notes="a"))
    with pytest.raises(InputError, match="Cannot write a model"):
        export.check_target(tmp_path / "mine/notes/model")
