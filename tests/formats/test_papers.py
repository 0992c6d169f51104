"""Small trees in the layouts that public recipes describe. None has met the real discs."""

import contextlib
import shutil
from pathlib import Path

import ncompress
import pytest
import rewrite
from corpora import ARPA
from hypothesis import given, settings
from hypothesis import strategies as st

from optuna_asr.errors import InputError
from optuna_asr.recipes.systems import System


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(content.encode() if isinstance(content, str) else content)


def audio(u, path):
    put(path, Path(u.audio).read_bytes())


def numbered(parts):
    every = [(name, u) for name, own in parts.items() for u in own]
    return [(n, name, u) for n, (name, u) in enumerate(every)]


def rm(parts, root):
    doc, disc = root / "rm1_audio1/rm1/doc", root / "rm1_audio2/2_4_2"
    put(doc / "al_sents.snr", "; prompts\nLOW (SA1)\n")
    put(tests := disc / "rm1/doc/tests/4_feb89/4_indtst.ndx", ";; February\n")
    for n, name, u in numbered(parts):
        put(doc / "al_sents.snr", f"{' '.join(u.words)} (ST{n:04})\n")
        home = {"train": root / "rm1_audio1/rm1/ind_trn", "dev": disc / "rm1/ind/dev_aug"}
        audio(u, home.get(name, disc / "RM1/IND/EVAL") / f"{u.speaker}_1/st{n:04}.sph")
        put(tests, f"rm1/ind/eval/{u.speaker}_1/st{n:04}.sph\n" * (name == "test"))
    put(root / "rm1_audio1/rm1/ind_trn/s0_1/sa1.sph", "calibration")
    put(disc / "score/src/rdev/pcdsril.txt", "; dictionary\nlow  tcl t\nmid  q m+1\nhigh\tkcl\n")
    follow = {
        "SENTENCE-END": "LOW MID HIGH",
        "LOW": "MID HIGH",
        "MID": "LOW HIGH",
        "HIGH": "LOW MID",
    }
    put(doc / "wp_gram.txt", "/* pairs */\n")
    for word, others in follow.items():
        ends = ["SENTENCE-END"] * (word != "SENTENCE-END")
        put(doc / "wp_gram.txt", f">{word}\n" + "".join(f" {x}\n" for x in others.split() + ends))


def dot(u, name):
    first, second, third = u.words
    return f"[loud_breath] {first.title()} . <{second}> [<door_slam] {third}\\. ({name})\n"


def wsj(parts, root, discs=("11-13.1/", "13-34.1/", "11-2.1/", "13-32.1/")):
    indices = {
        "train": f"{discs[0]}wsj0/doc/indices/train/tr_s_wv1.ndx",
        "dev": f"{discs[1]}wsj1/doc/indices/h1_p0.ndx",
        "test": f"{discs[0]}wsj0/doc/indices/test/nvp/si_et_20.ndx",
    }
    put(root / indices["train"], ";; index\n11_2_1:wsj0/si_tr_s/401/401c0201.wv1\n")
    for n, name, u in numbered(parts):
        key = f"0{u.speaker}c{n:04}"
        put(root / indices[name], f"11_9_1:wsj0/si/0{u.speaker}/{key}{'.wv1' * (name != 'test')}\n")
        put(root / f"{discs[2]}wsj0/transcrp/dots/0{u.speaker}.dot", dot(u, key))
        (folder := root / f"{discs[2]}WSJ0/SI/0{u.speaker}").mkdir(parents=True, exist_ok=True)
        rewrite.write_shorten(folder / f"{key.upper()}.WV1", *rewrite.samples(u))
    put(
        root / f"{discs[3]}wsj1/doc/lng_modl/base_lm/bcb20onp.z",
        ncompress.compress(f"By a lab\n{ARPA}".encode()),
    )


def reverb(parts, root):
    put(mlf := root / "MC_WSJ_AV_Eval/mlf/WSJ.mlf", "#!MLF!#\r\n")
    for n, name, u in numbered(parts):
        key = f"c{u.speaker}c{n:04}"
        if name == "test":
            put(mlf, "\r\n".join([f'"*/*T{u.speaker}c{n:04}.lab"', *u.words, ".", ""]))
            for mic in "12":
                audio(
                    u,
                    root
                    / f"MC_WSJ_AV_Eval/audio/stat/AMI_WSJ20-Array1-{mic}_T{u.speaker}c{n:04}.wav",
                )
            continue
        put(root / "wsjcam0/data/primary_microphone/etc/si.dot", dot(u, key))
        sets = ["tr/data/mc_train"] if name == "train" else ["dt/data/far_test", "dt/data/cln_test"]
        for path in (
            f"REVERB_WSJCAM0_{x}/primary_microphone/{key}_ch{c}.wav" for x in sets for c in "12"
        ):
            audio(u, root / path)


def mgb(parts, root):
    for name, utterances in parts.items():
        found = list(rewrite.long_recordings(utterances, root / name / "wav"))
        for path in {x[1] for x in found}:
            samples, rate = rewrite.soundfile.read(path, dtype="int16")
            rewrite.soundfile.write(path, samples[:, 1], rate)
            segments = [
                f'<segment who="{u.speaker}" starttime="{a}" endtime="{b}" WMER="{wmer}">\n'
                + "".join(f'<element type="word">{word}</element>' for word in u.words)
                + "</segment>\n"
                for u, own, a, b in found
                for wmer in [0, 95][: 1 + (name == "train")]
                if own == path
            ]
            other = '<segments annotation_id="transcript_orig"><segment starttime="0" endtime="1"/></segments>'
            body = (
                f'{other}<segments annotation_id="transcript_align">{"".join(segments)}</segments>'
            )
            put(
                root / name / f"xml/utf8/{path.stem}.xml",
                f"<transcript><body>{body}</body></transcript>",
            )


LAYOUTS = {
    "rm": rm,
    "wsj": wsj,
    "wsj-merged": lambda *a: wsj(*a, [""] * 4),
    "reverb": reverb,
    "mgb": mgb,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_papers_corpora_are_read_and_recognised(
    layout, parts, tmp_path, store, opened, surveyed
):
    LAYOUTS[layout](parts, root := tmp_path / "discs")
    summary = surveyed(root).summary()
    assert [x["utterances"] for x in summary["splits"].values()] == [20, 4, 8]
    assert {x["kind"] for x in summary["findings"]} <= (
        {"poor match"} if layout == "mgb" else set()
    )
    assert ("the LM is a trigram of the training text" in summary["notes"]) == (
        layout in ("reverb", "mgb")
    )
    corpus = opened(root)
    score = store.run(System.monophones(corpus).plan().test)
    assert (score.errors, score.words) == (0, 24)
    if layout == "rm":
        assert corpus.lexicon.path.read_text() == "HIGH k\nLOW t\nMID m\n"
        assert "LOW LOW" not in corpus.lm.path.read_text()


@pytest.mark.parametrize("layout", ["rm", "wsj", "reverb", "mgb"])
def test_damaged_files_parse_or_get_a_message(layout, parts, tmp_path, surveyed):
    LAYOUTS[layout](
        {name: own[:4] + own[-4:] * (name == "train") for name, own in parts.items()},
        root := tmp_path / "discs",
    )
    files = sorted(p for p in root.rglob("*.*") if p.is_file())
    files = [p for p in files if p.suffix.lower() not in (".wav", ".flac", ".sph", ".wv1")] + [
        p for p in files if p.suffix == ".WV1"
    ][:1]

    @settings(max_examples=40)
    @given(
        st.sampled_from(files),
        st.floats(0, 1),
        st.integers(0, 30),
        st.text('\n ;>(<"/=*.:x9\0', max_size=4),
    )
    def check(path, where, cut, junk):
        at = int(where * len(text := path.read_bytes()))
        shutil.copy2(path, kept := tmp_path / "kept")
        path.write_bytes(text[:at] + junk.encode() + text[at + cut :])
        try:
            with contextlib.suppress(InputError):
                assert surveyed(root).summary()["splits"]
        finally:
            kept.replace(path)

    check()
