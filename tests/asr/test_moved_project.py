"""A folder that holds a corpus and its cache can be renamed without training anything again."""

import json
import time

import numpy as np
import soundfile
from corpora import write_corpus
from lhotse import Recording

from optuna_asr.asr.data.audio import open_audio
from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.flow import Store
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System


def run(corpus, project):
    """Return the opened corpus, and the events of scoring monophones on it."""
    store = Store(project / "cache")
    opened = Corpus.open(CorpusOptions(str(corpus), allow_commands=True), store)
    events = []
    store.run(System.monophones(opened).plan().dev, events.append)
    return opened, events


def test_no_stage_of_a_plan_runs_again(tmp_path):
    project = tmp_path / "project"
    _, first = run(write_corpus(project / "beep"), project)
    moved = project.rename(tmp_path / "moved")
    _, second = run(moved / "beep", moved)
    assert all(event.cached for event in second)
    finished = {e.stage for e in first if e.kind == "tick" and e.step == e.steps}
    assert finished >= {"features", "monophones", "score"}


def test_rendered_audio_moves_with_the_cache(tmp_path):
    layout = read_layout(write_corpus(tmp_path / "beep"))
    utterances = [utterance for part in layout.parts.values() for utterance in part]
    (data := tmp_path / "data").mkdir()
    tables = {
        "wav.scp": [f"head -c 9999999 {u.audio} |" for u in utterances],
        "text": [" ".join(u.words) for u in utterances],
        "utt2spk": [u.speaker for u in utterances],
    }
    for name, values in tables.items():
        (data / name).write_text("".join(f"u{i} {value}\n" for i, value in enumerate(values)))

    def rendered(project):
        return {p.relative_to(project): p.stat().st_mtime_ns for p in project.rglob("*.wav")}

    project = tmp_path / "project"
    run(data, project)
    before = rendered(project)
    moved = project.rename(tmp_path / "moved")
    corpus, events = run(data, moved)
    assert all(event.cached for event in events)
    assert rendered(moved) == before != {}
    assert all(len(source.open()) for source in corpus.test.sources())


def test_a_cut_is_rendered_to_the_same_bytes_at_any_time(tmp_path):
    samples = np.linspace(-0.5, 0.5, 1600, dtype=np.float32)
    soundfile.write(tmp_path / "a.wav", samples, 16000, "FLOAT")
    cut = json.dumps(Recording.from_file(tmp_path / "a.wav").to_cut().to_dict())
    first = open_audio(cut, "lhotse", rendered=tmp_path / "first.wav")
    time.sleep(1.1)
    open_audio(cut, "lhotse", rendered=tmp_path / "second.wav")
    assert (tmp_path / "first.wav").read_bytes() == (tmp_path / "second.wav").read_bytes()
    assert soundfile.read(first.path, dtype="float32")[0].tolist() == samples.tolist()
