"""Any corpus, written again in each general format. `parts` is a dict of lists of utterances."""

import csv
import json
from pathlib import Path

import numpy as np
import soundfile


def samples(u):
    return soundfile.read(u.audio, dtype="int16")


def kaldi(parts, root, pipe="{}"):
    for name, utterances in parts.items():
        (root / name).mkdir(parents=True)
        values = {
            "wav.scp": lambda u: pipe.format(u.audio),
            "text": lambda u: " ".join(u.words),
            "utt2spk": lambda u: u.speaker,
        }
        for file, value in values.items():
            lines = (f"{u.speaker}-{name}{n} {value(u)}\n" for n, u in enumerate(utterances))
            (root / name / file).write_text("".join(lines))
    return root


def long_recordings(utterances, folder):
    """Join each speaker's audio in the second channel of one file. Yield where each utterance is."""
    folder.mkdir(parents=True, exist_ok=True)
    for speaker in sorted({u.speaker for u in utterances}):
        own, start = [u for u in utterances if u.speaker == speaker][::-1], 0
        pieces = [samples(u)[0] for u in own]
        rate, whole = samples(own[0])[1], np.concatenate(pieces)
        soundfile.write(
            path := folder / f"{speaker}.flac", np.column_stack([0 * whole, whole]), rate
        )
        for u, piece in zip(own, pieces, strict=True):
            yield u, path, start / rate, (start := start + len(piece)) / rate


def kaldi_segments(parts, root):
    for name, utterances in parts.items():
        found = list(long_recordings(utterances, root / "audio"))
        files = {
            "wav.scp": {f"{path.stem} audio/{path.name}" for _, path, _, _ in found},
            "segments": [f"u{n} {path.stem} {a} {b} 1" for n, (_, path, a, b) in enumerate(found)],
            "text": [f"u{n} {' '.join(u.words).lower()}" for n, (u, *_) in enumerate(found)],
        }
        (root / "data" / name).mkdir(parents=True)
        for file, lines in files.items():
            (root / "data" / name / file).write_text("\n".join(lines))
    return root


def lhotse(parts, root, cuts):
    from lhotse import CutSet, Recording, RecordingSet, SupervisionSegment, SupervisionSet

    for name, utterances in parts.items():
        found = list(long_recordings(utterances, root / "audio"))
        recordings = RecordingSet(map(Recording.from_file, sorted({x[1] for x in found})))
        said = SupervisionSet(
            SupervisionSegment(
                f"{name}{n}", path.stem, a, b - a, 1, " ".join(u.words), speaker=u.speaker
            )
            for n, (u, path, a, b) in enumerate(found)
        )
        if cuts:
            CutSet.from_manifests(recordings, said).to_file(root / f"my_cuts_{name}.jsonl.gz")
        else:
            recordings.to_file(root / f"my_recordings_{name}.jsonl.gz")
            said.to_file(root / f"my_supervisions_{name}.jsonl.gz")
    return root


def sentence(u):
    return f'"{", ".join(u.words).capitalize()}."'


def common_voice(parts, root):
    (root / "clips").mkdir(parents=True)
    for name, utterances in (parts | {"validated": parts["test"]}).items():
        lines = ["client_id\tpath\tsentence\tup_votes"]
        for n, u in enumerate(utterances):
            soundfile.write(root / f"clips/{name}_{n}.wav", *samples(u))
            lines.append(f"{u.speaker}\t{name}_{n}.wav\t{sentence(u)[: -(n % 2) or None]}\t2")
        (root / f"{name}.tsv").write_text("\n".join(lines))
    return root


def nemo(parts, root):
    root.mkdir(parents=True)
    for name, utterances in parts.items():
        rows = (
            {
                "audio_filepath": u.audio,
                "duration": 1.0,
                "text": " ".join(u.words),
                "speaker": u.speaker,
            }
            for u in utterances
        )
        (root / f"{name.replace('dev', 'val')}_manifest.json").write_text(
            "\n".join(map(json.dumps, rows))
        )
    return root


def spreadsheet(parts, root, delimiter=";"):
    """With a byte-order mark, a title, blank rows, Windows line ends and decimal commas."""
    root.mkdir(parents=True)
    with (root / "My clips.CSV").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([["Recordings, spring"], [""] * 7])
        writer.writerow(
            ["File name", "Transcript", "Speaker ID", "Start", "End", "Channel", "Split"]
        )
        for name, utterances in parts.items():
            for u, path, *times in long_recordings(utterances, root / "audio"):
                text = sentence(u).replace(" ", "\n", delimiter != "\t")
                times = [str(x).replace(".", ",") for x in times]
                writer.writerow([f"audio\\{path.name}", text, u.speaker, *times, 1, name.title()])
            writer.writerow([""] * 7)
    return root / "My clips.CSV"


def folders(parts, root):
    for name, utterances in parts.items():
        for u in utterances:
            (folder := root / name / u.speaker).mkdir(parents=True, exist_ok=True)
            soundfile.write(path := folder / f"{Path(u.audio).stem} take 1.FLAC", *samples(u))
            path.with_suffix(".txt").write_text("\ufeff" + "\r\n".join(u.words).lower())
    return root


FORMATS = {
    "kaldi": kaldi,
    "kaldi-sph2pipe": lambda *a: kaldi(*a, pipe="/no/such/sph2pipe -f wav -p -c 1 {} |"),
    "kaldi-flac": lambda *a: kaldi(*a, pipe="flac -c -d -s {} |"),
    "kaldi-segments": kaldi_segments,
    "lhotse-cuts": lambda *a: lhotse(*a, cuts=True),
    "lhotse-supervisions": lambda *a: lhotse(*a, cuts=False),
    "common-voice": common_voice,
    "nemo": nemo,
    "spreadsheet-semicolons": spreadsheet,
    "spreadsheet-commas": lambda *a: spreadsheet(*a, ","),
    "spreadsheet-tabs": lambda *a: spreadsheet(*a, "\t"),
    "folders": folders,
}


def write_shorten(path, audio, rate):
    """Write mono 16-bit SPHERE in shorten's version 2, with first differences and no means."""
    bits = []

    def rice(value, k):
        bits.extend([0] * (value >> k) + [1] + [value >> i & 1 for i in reversed(range(k))])

    def long(value):
        rice(value.bit_length(), 2)
        rice(value, value.bit_length())

    for value in (5, 1, 256, 0, 0, 0):  # little-endian, channels, block, LPC order, means, skip
        long(value)
    differences = np.diff(audio.astype(int), prepend=0).tolist()
    for start in range(0, len(audio), 256):
        if len(block := differences[start : start + 256]) < 256:
            rice(5, 2)
            long(len(block))
        rice(1, 2)
        rice(8, 3)
        for value in block:
            rice(2 * value if value >= 0 else -2 * value - 1, 9)
    rice(4, 2)
    fields = f"channel_count -i 1\nsample_count -i {len(audio)}\nsample_rate -i {rate}\nsample_n_bytes -i 2\n"
    coding = "sample_byte_format -s2 01\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    body = np.packbits(bits + [0] * (-len(bits) % 32)).tobytes()
    path.write_bytes(
        f"NIST_1A\n   1024\n{fields}{coding}".encode().ljust(1024) + b"ajkg\x02" + body
    )
