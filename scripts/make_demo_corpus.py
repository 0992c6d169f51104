"""Make the demo corpus: warehouse commands, spoken by eSpeak NG in many voices, in noisy rooms.

    python scripts/make_demo_corpus.py optuna_asr/asr/data/demo

It needs the ``espeak-ng`` program; the corpus in the package was made with version 1.51.
"""

import argparse
import io
import math
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

RATE = 16_000
SPEAKERS = {"train": 36, "dev": 12, "test": 12}
COMMANDS = 12  # a speaker
SLOTS = {
    "colour": "red green blue grey black white",
    "thing": "box bag bin crate case cart",
    "place": "shelf bay gate dock door row",
    "letter": "a b c d e f g h k l m n p s t v x z",
    "digit": "zero one two three four five six seven eight nine",
    "count": "thirteen thirty fourteen forty fifteen fifty sixteen sixty",
    "move": "move take send bring",
    "check": "scan check find pack pick",
    "switch": "open close lock clear",
}
GRAMMAR = [
    "{move} {thing} {letter} {digit} to {place} {letter}",
    "{check} {colour} {thing} {letter} {letter} {digit}",
    "{switch} {place} {letter} {digit} {digit}",
    "add {count} to {thing} {letter} {letter}",
    "label {letter} {letter} {letter} {digit} {letter}",
]
ACCENTS = ["en-us", "en-us", "en-gb", "en-gb-x-rp", "en-029", "en-us-nyc", "en-gb-x-gbclan"]
VOICES = (
    "m1 m2 m3 m4 m5 m6 m7 m8 f1 f2 f3 f4 f5 klatt klatt2 klatt3 klatt4 Alex Alicia Andrea Andy "
    "Annie Denis Diogo Gene Henrique Hugo Jacky Lee Marco Mario Michael Mike Nguyen adam anika "
    "antonio aunty belinda benjamin boris caleb david ed edward grandma grandpa gustave iven john "
    "linda max michel miguel norbert paul quincy rob steph travis"
)


def command(rng: np.random.Generator) -> list[str]:
    return [
        str(rng.choice(SLOTS[token[1:-1]].split())) if token[0] == "{" else token
        for token in str(rng.choice(GRAMMAR)).split()
    ]


def espeak(*args: str) -> bytes:
    return subprocess.run(["espeak-ng", *args], capture_output=True, check=True).stdout


def phones(word: str, accent: str) -> str:
    text = espeak("-q", "-x", "--sep= ", "-v", accent, word.upper() if len(word) == 1 else word)
    return " ".join(phone.lstrip("',") for phone in text.decode().split() if phone[0] != "_")


def speak(words: list[str], voice: str, speed: float, pitch: float) -> np.ndarray:
    text = " ".join("[['eI]]" if word == "a" else word for word in words)  # not the article
    wav = espeak("--stdout", "-z", "-v", voice, "-s", f"{speed:.0f}", "-p", f"{pitch:.0f}", text)
    audio, rate = soundfile.read(io.BytesIO(wav))
    audio = signal.resample_poly(audio, RATE, rate)
    return audio / audio.std()


def record(voice: str, rng: np.random.Generator) -> list[tuple[list[str], np.ndarray]]:
    """Return one speaker's commands, all in one room, with noise of one colour."""
    voice = f"{rng.choice(ACCENTS)}+{voice}"
    speed, pitch, snr = rng.uniform(150, 200), rng.uniform(30, 70), rng.uniform(6, 20)
    decay = np.exp(-6.9 * np.arange(RATE // 4) / (RATE * rng.uniform(0.1, 0.4)))
    room = 0.03 * decay * rng.standard_normal(len(decay))
    room[0], colour = 1, rng.uniform(0.5, 0.95)
    takes = []
    for _ in range(COMMANDS):
        words = command(rng)
        dry = speak(words, voice, speed * rng.uniform(0.9, 1.1), pitch + rng.uniform(-8, 8))
        dry = np.pad(dry, rng.integers(RATE // 10, RATE // 4, 2))
        wet = signal.fftconvolve(dry, room)[: len(dry) // 160 * 160]
        noise = signal.lfilter([1], [1, -colour], rng.standard_normal(len(wet)))
        mix = wet / wet.std() + noise / noise.std() * 10 ** (-(snr + rng.uniform(-3, 3)) / 20)
        takes.append((words, 0.05 * mix))
    return takes


def write_bigram(path: Path, rng: np.random.Generator) -> list[str]:
    """Write a bigram of fresh commands, with a tenth of its mass for any word. Return the words."""
    pairs = Counter(p for _ in range(20_000) for p in pairwise(["<s>", *command(rng), "</s>"]))
    histories: Counter[str] = Counter()
    for (first, _), count in pairs.items():
        histories[first] += count
    words = sorted(set(histories) - {"<s>"})
    uniform = 1 / (len(words) + 1)
    lines = ["\\data\\", f"ngram 1={len(words) + 2}", f"ngram 2={len(pairs)}", "", "\\1-grams:"]
    lines += ["-99 <s> -1", *(f"{math.log10(uniform):.4f} {w} -1" for w in ["</s>", *words])]
    lines += ["", "\\2-grams:"]
    for (first, second), count in sorted(pairs.items()):
        probability = 0.9 * count / histories[first] + 0.1 * uniform
        lines.append(f"{math.log10(probability):.4f} {first} {second}")
    path.write_text("\n".join([*lines, "", "\\end\\", ""]))
    return words


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the synthetic demo corpus.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    (folder / "lang").mkdir(parents=True, exist_ok=True)
    (folder / "audio").mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    words = write_bigram(folder / "lang/bigram.arpa", rng)
    entries = {
        f"{word} {phones(word, accent)}\n" for word in words for accent in ("en-us", "en-gb")
    }
    (folder / "lang/lexicon.txt").write_text("".join(sorted(entries)))

    rows = ["id\tsplit\tspeaker\taudio\tstart\tduration\ttext"]
    splits = [split for split, count in SPEAKERS.items() for _ in range(count)]
    for n, (split, voice) in enumerate(zip(splits, rng.permutation(VOICES.split()), strict=True)):
        speaker, takes, start = f"voice{n:02}", record(voice, rng), 0
        file = f"audio/{speaker}.opus"
        audio = np.concatenate([samples for _, samples in takes]).clip(-1, 1)
        soundfile.write(folder / file, audio, RATE, "OPUS", format="OGG", compression_level=0.96)
        for i, (spoken, samples) in enumerate(takes):
            times = f"{start / RATE:.2f}\t{len(samples) / RATE:.2f}"
            rows.append(
                f"{speaker}-{i:02}\t{split}\t{speaker}\t{file}\t{times}\t{' '.join(spoken)}"
            )
            start += len(samples)
    (folder / "segments.tsv").write_text("\n".join([*rows, ""]))


if __name__ == "__main__":
    main()
