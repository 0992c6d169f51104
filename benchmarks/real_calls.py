"""Score an exported model on test as it is called in use: one file a call, padded or quieter.

    python benchmarks/real_calls.py MODEL CORPUS

Each utterance of the corpus's own test split must be a whole file. Changed audio is rounded to 16
bits, as a file would hold it.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import soundfile

from optuna_asr import Recognizer
from optuna_asr.asr.data.layouts import read_layout
from optuna_asr.asr.decoder.word_errors import count_errors

PADDING_SECONDS = 1.5
# The gain, and the level of the white noise around the file in dBFS.
CHANGES = {
    "zeros around": (1.0, -np.inf),
    "-80 dBFS around": (1.0, -80.0),
    "-60 dBFS around": (1.0, -60.0),
    "-50 dBFS around": (1.0, -50.0),
    "an eighth of the gain": (1 / 8, None),
}


def changed(path: str, gain: float, noise_dbfs: float | None, seed: int) -> tuple[np.ndarray, int]:
    samples, rate = soundfile.read(path)
    samples = gain * samples
    if noise_dbfs is not None:
        noise = np.random.default_rng(seed).standard_normal((2, round(PADDING_SECONDS * rate)))
        before, after = 10 ** (noise_dbfs / 20) * noise
        samples = np.concatenate([before, samples, after])
    return np.round(32768 * samples).clip(-32768, 32767).astype(np.int16), rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    recognizer = Recognizer.load(args.model)
    utterances = read_layout(args.corpus).parts[args.split]
    rules = recognizer.model.language.text_rules
    references = [rules.words(utterance.words) for utterance in utterances]
    words = sum(map(len, references))

    for name, change in {"as it is": None, **CHANGES}.items():
        errors = 0
        seconds = 0.0
        for i, (utterance, reference) in enumerate(zip(utterances, references, strict=True)):
            audio = changed(utterance.audio, *change, seed=i) if change else (utterance.audio,)
            began = time.perf_counter()
            transcript = recognizer.transcribe(*audio)
            seconds += time.perf_counter() - began
            errors += count_errors(reference, transcript.text.split())
        speed = f"{1000 * seconds / len(utterances):.0f} ms a call"
        print(f"{name:22}{100 * errors / words:6.2f}% ({errors}/{words}), {speed}")


if __name__ == "__main__":
    main()
