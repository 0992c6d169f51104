import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import rewrite
import soundfile
from corpora import filterbanks, tones, write_corpus

from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.errors import InputError
from optuna_asr.recipes.systems import System


def cut_short(kind):
    def damage(path):
        soundfile.write(path, soundfile.read(path)[0], 16000, format=kind)
        path.write_bytes(path.read_bytes()[:9000])

    return damage


def with_nan(path):
    soundfile.write(path, np.append(soundfile.read(path)[0], np.nan), 16000, "FLOAT")


@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        (Path.unlink, "missing audio"),
        (lambda path: path.write_text("x"), "unreadable audio"),
        (cut_short("WAV"), "truncated audio"),
        (cut_short("NIST"), "truncated audio"),
        (cut_short("FLAC"), "audio"),
        (
            lambda path: soundfile.write(
                path, np.random.default_rng(len(str(path))).random(100), 16000
            ),
            "too short",
        ),
        (with_nan, None),
    ],
)
def test_bad_audio_is_skipped_in_training_and_deleted_in_test(
    damage, kind, beep, store, opened, surveyed
):
    for name in ("train/s0/u1-s0", "test/s6/u2-s6"):
        damage(beep / f"wav/{name}.wav")
    summary = surveyed(beep).summary()
    if kind:
        first, second = summary["findings"]
        assert kind in first["kind"]
        assert "train.fileids:2: " in first["message"] and "test.fileids:3: " in second["message"]
        assert [x["skipped"] for x in summary["splits"].values()] == [1, 0, 0]
    score = store.run(System.monophones(opened(beep)).plan().test)
    assert (score.errors, score.words) == (3, 24)
    assert any(
        "test/s6/u2-s6" in path.read_text() for path in store.root.glob("score-*/skipped.txt")
    )


def test_check_names_every_fault_by_file_and_line(cli, parts):
    root = rewrite.kaldi_segments(parts, cli.folder / "mine")
    train, line = root / "data/train", "\nu{} {}".format
    shutil.copy(root / "audio/s6.flac", root / "audio/copy.flac")
    additions = {
        "wav.scp": "\ncopy audio/copy.flac\ngone audio/gone.flac",
        "segments": "".join(
            map(
                line,
                range(20, 26),
                ["s0 4 9", "s0 0 1", "s0 0 1", "copy 0 1 1", "gone 0 1", "s0 0 1"],
            )
        ),
        "text": "".join(
            map(line, [20, 21, 22, 23, 24, 26], ["LOW", "", "LOW <eps> #0", "MID", "LOW", "LOW"])
        ),
    }
    for name, text in additions.items():
        (train / name).write_text((train / name).read_text() + text)
    done = cli("check", "--corpus", root)
    assert done.returncode == 0
    for kind, place in [
        ("segment past the end (1)", "segments:21"),
        ("empty transcript (1)", "text:22"),
        ("reserved symbol (1)", "text:23"),
        ("overlap between splits (1)", "text:24"),
        ("missing audio (2)", "text:25"),
        ("no transcript (1)", "segments:26"),
    ]:
        assert f"{train}/{place}" in done.stdout.split(f"Warning, {kind}:\n")[1].splitlines()[0]

    (train / "text").write_text((train / "text").read_text() + line(3, "LOW"))
    (root / "lm.arpa").write_text("\\data\\\nngram 1=1\n\\1-grams:\nx LOW\n")
    done = cli("check", "--corpus", root, "--json")
    summary = json.loads(done.stdout)
    duplicate, lm = (x["message"] for x in summary["findings"] if x["fatal"])
    assert (done.returncode, "text:27" in duplicate, "text:4" in duplicate, "lm.arpa:4" in lm) == (
        2,
        True,
        True,
        True,
    )
    assert summary["splits"]["test"] | {"hours": 0} == {
        "utterances": 8,
        "skipped": 0,
        "hours": 0,
        "speakers": 2,
        "words": 24,
        "coverage": None,
        "unknown_words": [],
    }
    refused = cli("tune", "rm-ml", "--corpus", root)
    assert (refused.returncode, refused.stderr) == (
        2,
        f"Error: {duplicate} `optuna-asr check` lists 1 more.\n",
    )


def test_check_names_the_drawn_speakers_the_lexicon_and_the_lm(cli, opened):
    root = write_corpus(cli.folder / "beep")
    shutil.copy(root / "etc/beep.lm", cli.folder / "other.arpa")
    drawn = sorted({cut.supervisions[0].speaker for cut in opened(root).dev.cuts()})
    assert cli("check", "--corpus", root, "--lm", "other.arpa").stdout.splitlines()[1:6] == [
        "  dev drawn from train by speaker",
        f"Lexicon: {root}/etc/beep.dic",
        "LM: other.arpa",
        f"Speakers of dev: {', '.join(drawn)}",
        "Speakers of test: s6, s7",
    ]


def test_check_shortens_a_long_list_of_speakers(cli):
    rng = np.random.default_rng(0)
    rows = ["audio,text,speaker,split"]
    for n, split in enumerate(["train", "dev", *["test"] * 12]):
        soundfile.write(cli.folder / f"{n}.wav", tones(["LOW", "MID"], rng), 16000)
        rows.append(f"{n}.wav,low mid,s{n:02},{split}")
    (cli.folder / "a.csv").write_text("\n".join(rows))
    test = [f"s{n:02}" for n in range(2, 14)]
    command = "check", "--corpus", "a.csv"
    shown = cli(*command).stdout
    assert f"Speakers of test: {', '.join(test[:10])} ... --all lists 2 more\n" in shown
    assert "Lexicon:" not in shown
    assert f"Speakers of test: {', '.join(test)}\n" in cli(*command, "--all").stdout
    summary = cli.json(*command)
    assert summary["held_out_speakers"] == {"dev": ["s01"], "test": test}
    assert (summary["lexicon"], summary["lm"]) == (None, None)


def test_a_copy_of_test_audio_never_reaches_training(beep, store, opened):
    shutil.copy(beep / "wav/test/s6/u0-s6.wav", beep / "wav/train/s0/u0-s0.wav")
    trained = [cut.id for cut in opened(beep).train.cuts()]
    assert "train/s0/u1-s0" in trained
    assert "train/s0/u0-s0" not in trained


def test_audio_that_changes_after_opening_is_never_cached_under_the_old_key(beep, store, opened):
    corpus = opened(beep)
    shutil.copy(beep / "wav/test/s6/u0-s6.wav", beep / "wav/test/s6/u1-s6.wav")
    with pytest.raises(InputError, match=r"u1-s6\.wav has changed"):
        store.run(filterbanks(corpus.test))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("beep.lm", lambda t: t.replace("2=2", "2=900000000"), "limit is 30,000,000"),
        ("beep.dic", lambda t: t + "LONG" + " L" * 201, "200 phones a word"),
        ("beep.dic", lambda t: t + "".join(f"W{n} P{n}\n" for n in range(2001)), "limit is 2,000"),
        ("beep_test.transcription", lambda t: "LOW " * 10_001 + t, "over 10,000 words"),
    ],
)
def test_input_past_a_limit_is_refused(name, content, message, beep, opened):
    (beep / "etc" / name).write_text(content((beep / "etc" / name).read_text()))
    with pytest.raises(InputError, match=message):
        opened(beep)


def test_a_huge_file_is_refused_unread(beep, parts, tmp_path, opened):
    transcript = next(rewrite.folders(parts, tmp_path / "other").rglob("*.txt"))
    for root, path in ((beep, beep / "etc/beep.lm"), (tmp_path / "other", transcript)):
        with path.open("r+b") as file:
            file.truncate(1 << 40)  # sparse
        with pytest.raises(InputError, match="larger than the limit"):
            opened(root)


def test_more_text_gives_the_lm_its_words_however_it_is_saved(cli):
    corpus = write_corpus(cli.folder / "beep")
    rows = [
        f"{u.audio},{' '.join(u.words)},{u.speaker}" for u in read_layout(corpus).parts["train"]
    ]
    (cli.folder / "beep.csv").write_text("\n".join(["audio,text,speaker", *rows]))
    (cli.folder / "more.txt").write_bytes(
        "\ufeffA zebra, [noise] an ox.\r\n\r\n<s> ZEBRA </s>\r\n".encode()
    )
    plain = cli.json("check", "--corpus", "beep.csv")
    more = cli.json("check", "--corpus", "beep.csv", "--lm-text", "more.txt")
    assert more["vocabulary"] == plain["vocabulary"] + len(["A", "ZEBRA", "AN", "OX"])
    both = cli("check", "--corpus", "beep.csv", "--lm-text", "more.txt", "--lm", "more.txt")
    assert both.returncode == 2
    assert "either --lm or --lm-text" in both.stderr
