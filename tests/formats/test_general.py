import contextlib
import gzip
import json

import numpy as np
import pytest
import rewrite
import soundfile
from corpora import filterbanks
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lhotse import CutSet

from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.errors import InputError
from optuna_asr.recipes.systems import System


@pytest.mark.parametrize("form", rewrite.FORMATS)
def test_every_format_gives_the_same_features_and_text(form, beep, parts, tmp_path, store, opened):
    plain, other = opened(beep), opened(rewrite.FORMATS[form](parts, tmp_path / "other"))
    assert "Warning" not in other.summary
    for name in ("train", "dev", "test"):
        a, b = (store.run(filterbanks(getattr(corpus, name))) for corpus in (plain, other))
        # Every beep is as long as any other, so the order is left to the names.
        rows = [
            sorted((x.texts[i], x.spans[i].speaker, x[i].tobytes()) for i in range(len(x)))
            for x in (a, b)
        ]
        assert rows[0] == rows[1]


def test_shorten_and_mixed_rates_and_channels(beep, parts, store, opened):
    before = store.run(filterbanks(opened(beep).dev)).frames
    for u in parts["dev"]:
        audio = rewrite.samples(u)
        (beep / u.audio).unlink()
        rewrite.write_shorten((beep / u.audio).with_suffix(".sph"), *audio)
    np.testing.assert_array_equal(store.run(filterbanks(opened(beep).dev)).frames, before)
    for u, rate in zip(parts["test"], [8000] * 4 + [16000, 22050, 44100, 48000], strict=True):
        audio = opened(beep).test.cuts().filter(lambda c, u=u: c.id == u.id)
        mono = next(iter(audio)).resample(rate).load_audio()[0]
        soundfile.write(u.audio, np.column_stack([mono, 0 * mono]), rate)
    assert store.run(System.monophones(opened(beep)).plan().test).errors == 0


def test_lhotse_renders_perturbed_and_padded_cuts(parts, tmp_path, opened):
    root = rewrite.lhotse(parts, tmp_path / "other", cuts=True)
    path = root / "my_cuts_train.jsonl.gz"
    cuts = CutSet.from_file(path).trim_to_supervisions(keep_overlapping=False).to_eager()
    (cuts.perturb_speed(0.5) + cuts.pad(duration=2.0)).to_eager().to_file(path)
    corpus, seconds = opened(root), sum(cut.duration for cut in cuts)
    assert "Warning" not in corpus.summary
    assert 3600 * corpus.train.hours == pytest.approx(3 * seconds, abs=0.1)


def test_a_supervision_that_spans_two_cuts_counts_once(parts, tmp_path):
    path = rewrite.lhotse(parts, tmp_path / "other", cuts=True) / "my_cuts_test.jsonl.gz"
    CutSet.from_file(path).cut_into_windows(1.5).to_eager().to_file(path)
    assert len(read_layout(path.parent).parts["test"]) == 8


@pytest.mark.parametrize("form", ["kaldi", "lhotse", "nested"])
def test_a_command_in_a_data_file_runs_only_if_allowed(form, parts, tmp_path, opened):
    root, proof = tmp_path / "other", tmp_path / "ran"
    if form == "kaldi":
        rewrite.kaldi(parts, root, pipe=f"touch {proof}; cat {{}} |")
    else:
        path = rewrite.lhotse(parts, root, cuts=True) / "my_cuts_dev.jsonl.gz"
        (cut,) = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
        (source,) = cut["recording"]["sources"]
        source |= {"type": "command", "source": f"touch {proof}; cat {source['source']}"}
        if form == "nested":
            cut["recording"]["transforms"] = [{"name": "Volume", "kwargs": {"factor": 0.5}}]
        path.write_bytes(gzip.compress(json.dumps(cut).encode()))
    with pytest.raises(InputError, match=r":1.*: its audio comes from a command.*--allow-commands"):
        opened(root)
    assert not proof.exists()
    assert "Warning" not in opened(root, allow_commands=True).summary
    assert proof.exists()


@pytest.mark.parametrize("speaker", ["", "only"])
def test_audio_and_text_alone_suffice_in_any_script(speaker, parts, tmp_path, store, opened):
    words = {"LOW": "низ", "MID": "中", "HIGH": "윗"}
    rows = [
        f"{u.audio}|{' '.join(map(words.get, u.words))}。|{speaker}"
        for own in parts.values()
        for u in own
    ]
    (table := tmp_path / "all.csv").write_text("\n".join(["wav|text|speaker", *rows]))
    corpus = opened(table)
    for note in ("dev and test drawn from train by utterance", "spelling", "trigram"):
        assert note in corpus.summary
    assert "中 Z H O N G" in corpus.lexicon.path.read_text()
    score = store.run(System.monophones(corpus).plan().test)
    assert (score.errors, score.words) == (0, 3 * len(corpus.test.cuts())) != (0, 0)


def test_dev_and_test_never_reach_the_lexicon_or_the_lm(parts, tmp_path, opened):
    root = rewrite.kaldi(parts, tmp_path / "other")
    before = opened(root)
    for name in ("dev", "test"):
        (root / name / "text").write_text(
            (root / name / "text").read_text().replace("LOW", "LOWER [cough]")
        )
    after = opened(root)
    assert (after.lm.key, after.lexicon.key) == (before.lm.key, before.lexicon.key)
    assert "33.3% of dev outside" in after.summary  # the cough is no word


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.wav,HELLO\n", "no header with the columns audio and text"),
        ("audio,text\na.wav,Hello, you\n", ":2: 3 cells under a header of 2"),
        ('audio,text\na.wav,"Hello\nb.wav,you\n', ":2: unexpected end of data"),
        ("audio,text,text\n", "two columns named text"),
        ("audio,text,start\na.wav,HI,soon\n", ":2: 'soon' is not a time"),
        ('audio,text,start,end\na.wav,HI,999.5,"1,203"\n', ":2: '1,203' may have a thousands"),
        ("audio;text;start;end\na.wav;HI;999,5;1.203\n", ":2: '1.203' may have a thousands"),
        ("audio,text,split\na.wav,HI,extra\n", ":2: the split is 'extra'"),
        ("audio,text\n,HI\n", ":2: this row names no audio"),
        ("audio,text\n".encode("utf-16-le"), "not UTF-8"),
        pytest.param("audio,text\n" + "x" * 1_000_001, ":2: a line may have", id="endless"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(text, message, tmp_path):
    (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(InputError, match=message):
        read_layout(tmp_path / "a.csv")


JUNK = st.lists(
    st.sampled_from([*'\n\t ,;|"\\{}[]():-.0\x00é', "null", "1e999", "\\ud800", "-1"]), max_size=4
)


@pytest.mark.parametrize(
    "form",
    [
        "kaldi-sph2pipe",
        "kaldi-segments",
        "lhotse-cuts",
        "lhotse-supervisions",
        "common-voice",
        "nemo",
        "spreadsheet-commas",
    ],
)
def test_damaged_listings_parse_or_get_a_message(form, parts, tmp_path, surveyed):
    root = rewrite.FORMATS[form](parts, tmp_path / "other")
    files = sorted(
        p
        for p in (tmp_path / "other").rglob("*")
        if p.is_file() and p.suffix not in (".wav", ".flac")
    )

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(files), st.floats(0, 1), st.integers(0, 9), JUNK)
    def check(path, where, cut, junk):
        pack, unpack = (gzip.compress, gzip.decompress) if path.suffix == ".gz" else (bytes, bytes)
        text = unpack(before := path.read_bytes())
        at = int(where * len(text))
        path.write_bytes(pack(text[:at] + "".join(junk).encode() + text[at + cut :]))
        try:
            with contextlib.suppress(InputError):
                assert json.dumps(surveyed(root).summary(), allow_nan=False)
        finally:
            path.write_bytes(before)

    check()
