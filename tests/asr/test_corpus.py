import os
import shutil

import numpy as np
import pytest
import soundfile
from corpora import filterbanks, write_corpus

from optuna_asr.asr.data.layouts import DEMO, read_layout
from optuna_asr.asr.data.splits import split
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError
from optuna_asr.flow import Store, digest
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System


@pytest.fixture
def root(tmp_path):
    return write_corpus(tmp_path / "beep")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "cache")


def opened(root, store, **options):
    return Corpus.open(CorpusOptions(str(root), **options), store)


def speakers(splits):
    return {name: {u.speaker for u in utterances} for name, utterances in splits.items()}


@pytest.mark.parametrize(
    "audio",
    [
        {"suffix": ".WAV"},
        {"suffix": ".flac", "rate": 8000},
        {"suffix": ".flac", "rate": 44100},
        {"suffix": ".sph", "format": "NIST"},
        {"suffix": ".opus", "format": "OGG", "subtype": "OPUS"},
        {"suffix": ".mp3"},
    ],
    ids=str,
)
def test_any_audio_format_and_rate_is_recognised(tmp_path, store, audio):
    corpus = opened(write_corpus(tmp_path / "beep", **audio), store)
    score = store.run(System.monophones(corpus).plan().test)
    assert (score.errors, score.words) == (0, 24)
    cuts = corpus.test.cuts()
    assert [cut.supervisions[0].speaker for cut in cuts] == ["s6"] * 4 + ["s7"] * 4


def test_empty_and_tiny_audio_is_skipped_in_training_and_counted_in_test(root, store):
    for name, samples in (("train/s0/u0-s0", 0), ("train/s1/u0-s1", 900), ("test/s6/u0-s6", 0)):
        soundfile.write(root / f"wav/{name}.wav", np.zeros(samples), 16000)
    soundfile.write(root / "wav/test/s7/u0-s7.wav", np.zeros((100, 2)), 16000)
    score = store.run(System.monophones(opened(root, store)).plan().test)
    assert (score.errors, score.words) == (6, 24)


def test_features_do_not_depend_on_the_recording_level(root, store):
    before = store.run(filterbanks(opened(root, store).test)).frames
    for path in root.glob("wav/test/s6/*"):
        soundfile.write(path, soundfile.read(path)[0] * 3, 16000)
    after = store.run(filterbanks(opened(root, store).test)).frames
    assert np.abs(after - before).mean() < 0.001


def test_keys_follow_content_and_not_place_or_date(root, store, tmp_path):
    before = opened(root, store)
    assert opened(shutil.copytree(root, tmp_path / "copy"), store).key == before.key
    path = root / "wav/test/s6/u0-s6.wav"
    stat = path.stat()
    soundfile.write(path, -soundfile.read(path)[0], 16000)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    after = opened(root, store)
    assert digest(after.test) != digest(before.test)
    assert digest(after.train) == digest(before.train)


def test_lists_saved_on_windows_or_in_another_order_read_the_same(root):
    clean = read_layout(root)
    for path in root.glob("etc/beep_*"):
        lines = path.read_text().splitlines()
        if path.suffix == ".transcription":
            lines = [line.replace("HIGH", "HIGH(2)").swapcase() for line in reversed(lines)]
        else:
            lines = [line.replace("/", "\\") for line in lines]
        path.write_bytes(("\ufeff" + " \r\n\r\n".join(lines)).encode())
    assert read_layout(root) == clean


@pytest.mark.parametrize("text", ["s1\ns3\n", "\ufeffS1\r\n\r\ns3", "s1, s3", '# dev\n"s1";"s3"'])
def test_speaker_lists(root, tmp_path, text):
    (tmp_path / "dev").write_text(text)
    found = speakers(split(read_layout(root).parts, tmp_path / "dev", None))
    assert found == {"train": {"s0", "s2", "s4", "s5"}, "dev": {"s1", "s3"}, "test": {"s6", "s7"}}


def test_held_out_speech_never_reaches_training(root, tmp_path):
    parts = read_layout(root).parts
    drawn = speakers(split(parts, None, None))
    assert drawn["dev"] and drawn["test"] == {"s6", "s7"}
    assert drawn["train"] == {f"s{n}" for n in range(6)} - drawn["dev"]
    (tmp_path / "test").write_text("s6 s0")
    listed = speakers(split(parts, None, tmp_path / "test"))
    assert listed["test"] == {"s0", "s6"}
    assert listed["train"] == {f"s{n}" for n in range(1, 6)} - listed["dev"]


def test_librispeechs_layout_with_a_lang_folder(root, tmp_path, store):
    for part, utterances in read_layout(root).parts.items():
        for n, u in enumerate(utterances):
            chapter = tmp_path / f"books/LibriSpeech/{part}-clean/{u.speaker}/1"
            chapter.mkdir(parents=True, exist_ok=True)
            shutil.copy(u.audio, chapter / f"{u.speaker}-1-{n}.wav")
            with (chapter / f"{u.speaker}-1.trans.txt").open("a") as file:
                print(f"{u.speaker}-1-{n}", *u.words, file=file)
    assert "spelling serves as the lexicon" in opened(tmp_path / "books", store).summary
    (lang := tmp_path / "books/lang").mkdir()
    shutil.copy(root / "etc/beep.dic", lang / "lexicon.txt")
    shutil.copy(root / "etc/beep.lm", lang / "bigram.arpa")
    (lang / "dev_speakers.txt").write_text("s7")
    score = store.run(System.monophones(opened(tmp_path / "books", store)).plan().test)
    assert (score.errors, score.words) == (0, 12)


def replace_in(name, old, new):
    return lambda root: (root / name).write_text((root / name).read_text().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda root: shutil.rmtree(root / "wav/test"), "Only 0 of the 8 .* no such audio"),
        (lambda root: (root / "etc/beep_test.fileids").unlink(), r"Cannot read .*test.fileids"),
        (lambda root: (root / "etc/beep.dic").write_text("A B", "utf-16"), "dic is not UTF-8"),
        (lambda root: (root / "etc/beep.dic").write_text("A B"), "no word in common"),
        (replace_in("etc/beep_test.transcription", "(u1-s6)", ""), "transcription:2: expected"),
        (replace_in("etc/beep_test.transcription", "u1-s6", "x"), "fileids:2: .* has no line"),
        (replace_in("etc/beep_test.fileids", "test/s6/u1-s6", ""), "transcription:2: this id"),
        (lambda root: shutil.rmtree(root / "etc"), "no known corpus layout"),
        (
            lambda root: soundfile.write(root / "wav/test/s6/u1-s6.wav", np.zeros(601_000), 1000),
            "lasts 601 s, and the limit is 600 s",
        ),
    ],
)
def test_a_damaged_corpus_is_refused_with_the_cause(root, store, damage, message):
    damage(root)
    with pytest.raises(InputError, match=message):
        opened(root, store)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speaker\ns1", "dev:1: the corpus has no speaker 'speaker'"),
        ("\n", "lists no speakers"),
        ("s0 s1 s2 s3 s4 s5", "left for the train split"),
        ("s6 s7", "left for the test split"),
    ],
)
def test_a_bad_speaker_list_is_refused(root, tmp_path, text, message):
    (tmp_path / "dev").write_text(text)
    with pytest.raises(InputError, match=message):
        split(read_layout(root).parts, tmp_path / "dev", None)


def test_the_demo_is_small_and_its_splits_share_no_voice():
    assert sum(path.stat().st_size for path in DEMO.rglob("*")) < 5_000_000
    voices = speakers(read_layout(DEMO).parts)
    assert [len(voices[name]) for name in ("train", "dev", "test")] == [36, 12, 12]
    assert len(set().union(*voices.values())) == 60
