import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from corpora import write_corpus, write_rooms
from scipy.signal import fftconvolve

from optuna_asr.asr.data.rooms import find_responses, read_response
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError
from optuna_asr.flow import Store
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.stages.rooms import ReverberantCorpus


def heard(split):
    """Return each cut with the path of its response."""
    return [(cut, cut.recording.transforms[-1].rir.sources[0].source) for cut in split.cuts()]


@pytest.fixture
def opened(tmp_path):
    def open_with(kind, rirs):
        return kind.open(CorpusOptions(str(corpus), rirs=rirs), Store(tmp_path / "cache"))

    corpus = write_corpus(tmp_path / "beep")
    return open_with


@pytest.mark.parametrize("rooms", [2, 5, 9])
def test_evaluation_rooms_stay_out_of_training(opened, tmp_path, rooms):
    corpus = opened(ReverberantCorpus, write_rooms(tmp_path / "rirs", rooms))

    def rooms_of(split):  # a room's responses have a length of their own
        return {soundfile.info(path).frames for _, path in heard(split)}

    assert rooms_of(corpus.dev) == rooms_of(corpus.test)
    assert len(rooms_of(corpus.test)) == min(rooms // 2, 3)
    assert rooms_of(corpus.train) and not rooms_of(corpus.train) & rooms_of(corpus.test)
    conditions = [cut.supervisions[0].condition for cut, _ in heard(corpus.test)]
    assert {conditions.count(name) for name in conditions} == {8}


def test_the_audio_is_the_convolution_and_keeps_its_timing(opened, tmp_path):
    rirs = write_rooms(tmp_path / "rirs", 2)
    dry = next(iter(opened(Corpus, None).test.cuts())).load_audio()[0]
    wet = {
        cut.supervisions[0].condition: cut
        for cut, _ in heard(opened(ReverberantCorpus, rirs).test)[:2]
    }
    assert list(wet) == ["room1-near", "room1-far"]
    for name, cut in wet.items():
        response, _ = soundfile.read(rirs / f"{name.replace('-', '/')}.wav")
        wanted = fftconvolve(dry, response)[np.abs(response).argmax() :][: len(dry)]
        assert abs(np.corrcoef(wanted, cut.load_audio()[0])[0, 1]) > 0.9999


def test_a_response_is_resampled(tmp_path):
    soundfile.write(tmp_path / "h.wav", np.eye(4800, 2, -300), 48000)
    response = read_response(tmp_path / "h.wav")
    assert (len(response), response.argmax()) == (1600, 100)


@pytest.mark.parametrize(
    "table",
    [
        "file\troom\na.wav\thall\nx/b.wav\tden\nc.wav\thall\n",
        '\ufeffRoom,File,Notes\r\nHall,a.wav,\r\n,,\r\nden,x\\b.wav,"a, b"\r\nhall , c.wav,\r\n',
        'Our rooms; 2026\n\n"note";"file";"room"\n;c.wav;hall\n;a.wav;hall\nok;x/b.wav;den',
        'file,room,note\na.wav,\uff28all.,"two\nlines"\nx/b.wav,den\nc.wav,hall\n',
        "\tfile\troom\n\ta.wav\thall\n\n\tx/b.wav\tden\n\tc.wav\thall\n\tc.wav\thall\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, table):
    (tmp_path / "RIRs.csv").write_bytes(table.encode())
    found = find_responses(tmp_path)
    names = {room: [p.relative_to(tmp_path).as_posix() for p in found[room]] for room in found}
    assert names == {"den": ["x/b.wav"], "hall": ["a.wav", "c.wav"]}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda d: shutil.rmtree(d), "no such folder"),
        (lambda d: shutil.rmtree(d / "room0"), "at least two rooms"),
        (lambda d: (d / "room0/far.wav").rename(d / "far.wav"), "a folder of its own"),
        (lambda d: shutil.copy(d / "room0/far.wav", d / "room1/x.wav"), "is a copy of"),
        (lambda d: (d / "room0/far.wav").write_text("no audio"), "Cannot read .*far.wav"),
        (lambda d: soundfile.write(d / "room0/x.wav", np.zeros(99), 8000), "x.wav is silent"),
        (lambda d: soundfile.write(d / "room0/x.wav", np.ones(250_000), 8000), "over 30 s"),
        (lambda d: (d / "rirs.tsv").write_text("path\tplace\n"), "no header"),
        (lambda d: (d / "rirs.tsv").write_text("file\troom\na.wav\n"), "rirs.tsv:2: expected"),
        (lambda d: (d / "rirs.csv").write_text("file,room\na,x\na,y"), ":3: a is already in x"),
        (lambda d: (d / "rirs.csv").write_text("file,room\na,x\nb,y"), "Cannot read .*No such"),
    ],
)
def test_bad_responses_get_a_message(opened, tmp_path, spoil, message):
    spoil(rirs := write_rooms(tmp_path / "rirs", 2))
    with pytest.raises(InputError, match=message):
        opened(ReverberantCorpus, rirs)


def test_other_recipes_refuse_responses(opened):
    with pytest.raises(InputError, match="--rirs has no effect"):
        opened(Corpus, Path())
