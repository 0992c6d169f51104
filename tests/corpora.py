"""Small corpora in AN4's layout, written where a test wants them."""

import numpy as np
import soundfile

from optuna_asr.asr.frontend.filterbanks import Filterbanks
from optuna_asr.recipes.front_end import FrontEnd

TONES = {"LOW": 300, "MID": 900, "HIGH": 2200}
LEXICON = "LOW L\nMID M\nHIGH H\nHIGH(2) H H\n"
ARPA = """\\data\\
ngram 1=5
ngram 2=2

\\1-grams:
-99 <s> -0.2
-0.6 </s>
-0.6 LOW -0.3
-0.6 MID
-0.6 HIGH

\\2-grams:
-0.4 <s> LOW
-0.3 LOW MID

\\end\\
"""


def tones(words, rng, rate=16000):
    """Each word is a beep of its own pitch, with a pause after it."""
    time = np.arange(rate // 5) / rate
    pause = np.zeros(rate // 8)
    beeps = [part for w in words for part in (0.2 * np.sin(2 * np.pi * TONES[w] * time), pause)]
    audio = np.concatenate([pause, *beeps])
    return audio + 0.003 * rng.standard_normal(len(audio))


def write_corpus(root, suffix=".wav", rate=16000, **formats):
    """Speakers s0 to s5 are in train, s6 and s7 in test, with 4 utterances of 3 words each."""
    rng = np.random.default_rng(0)
    (root / "etc").mkdir(parents=True)
    (root / "etc/beep.dic").write_text(LEXICON)
    (root / "etc/beep.lm").write_text(ARPA)
    for part, speakers in (("train", range(6)), ("test", (6, 7))):
        ids, texts = [], []
        for speaker in speakers:
            (root / f"wav/{part}/s{speaker}").mkdir(parents=True)
            for n in range(4):
                words = rng.permutation(list(TONES))
                ids.append(f"{part}/s{speaker}/u{n}-s{speaker}")
                texts.append(f"<s> {' '.join(words)} </s> (u{n}-s{speaker})")
                audio = tones(words, rng, rate)
                soundfile.write(root / f"wav/{ids[-1]}{suffix}", audio, rate, **formats)
        (root / f"etc/beep_{part}.fileids").write_text("\n".join([*ids, ""]))
        (root / f"etc/beep_{part}.transcription").write_text("\n".join([*texts, ""]))
    return root


def write_rooms(root, count):
    """Each room is a folder with near.wav and far.wav, and rings longer than the one before."""
    rng = np.random.default_rng(0)
    for room in range(count):
        (root / f"room{room}").mkdir(parents=True)
        length = 1000 + 300 * room
        for name, level in (("near", 0.01), ("far", 0.05)):
            response = level * rng.standard_normal(length) * np.linspace(1, 0, length)
            response[:40] = np.append(np.zeros(39), -0.9)  # late, and of reversed polarity
            soundfile.write(root / f"room{room}/{name}.wav", response, 16000)
    return root


def filterbanks(split):
    """Return the job that computes a split's plain features."""
    return FrontEnd(Filterbanks()).features(split, whole=True)
