"""Transcribing with a fine-tuned Whisper, beside transformers' pipeline and faster-whisper.

python benchmarks/pretrained_speed.py MODEL LISTING.csv

MODEL is what `tune pretrained` exported, and all three run its weights on one thread. The short
files are some of the listing's test split. The long one is the same files joined. Times are CPU
seconds, without loading. faster-whisper must be installed beside this package.
"""

import argparse
import csv
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
import torch
import transformers
from ctranslate2.converters import TransformersConverter
from faster_whisper import WhisperModel

from optuna_asr import Recognizer
from optuna_asr.asr.decoder.word_errors import count_errors
from optuna_asr.asr.frontend.sound import resampled

RATE = 16_000
Transcribe = Callable[[list[np.ndarray]], list[str]]


def test_files(listing: Path, count: int) -> tuple[list[np.ndarray], list[str]]:
    with listing.open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    rows = rows[:: max(len(rows) // count, 1)][:count]
    audio = [soundfile.read(listing.parent / row["audio"], dtype="float32") for row in rows]
    return [resampled(x, rate, RATE) for x, rate in audio], [row["text"] for row in rows]


def programs(recognizer: Recognizer, folder: Path, scratch: Path) -> dict[str, Transcribe]:
    pipeline = transformers.pipeline("automatic-speech-recognition", str(folder))
    converter = TransformersConverter(str(folder), copy_files=["tokenizer.json"])
    faster = WhisperModel(
        converter.convert(str(scratch / "ct2")), compute_type="int8", cpu_threads=1
    )
    language = recognizer.model.source.language

    def stock(samples: np.ndarray) -> str:
        is_long = len(samples) > 30 * RATE
        return pipeline(samples, **{"chunk_length_s": 30} if is_long else {})["text"]

    def faster_whisper(samples: np.ndarray) -> str:
        segments, _ = faster.transcribe(samples, language=language, without_timestamps=True)
        return " ".join(segment.text for segment in segments)

    return {
        "ours, a list": lambda files: [x.text for x in recognizer.transcribe(files, rate=RATE)],
        "ours, a file a call": lambda files: [recognizer.transcribe(x, RATE).text for x in files],
        "transformers": lambda files: list(map(stock, files)),
        "faster-whisper, int8": lambda files: list(map(faster_whisper, files)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("listing", type=Path)
    parser.add_argument("--files", type=int, default=40)
    args = parser.parse_args()

    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    recognizer = Recognizer.load(args.model)
    words_of = recognizer.model.text_rules.words_of
    files, texts = test_files(args.listing, args.files)
    cases = {"short": (files, texts), "long": ([np.concatenate(files)], [" ".join(texts)])}
    print(f"{len(files)} files, {sum(map(len, files)) / RATE:.0f} s")
    with tempfile.TemporaryDirectory() as scratch:
        every = programs(recognizer, args.model / "huggingface", Path(scratch))
        for name, transcribe in every.items():
            transcribe(files[:1])
            for case, (audio, references) in cases.items():
                began = time.process_time()
                written = transcribe(audio)
                seconds = time.process_time() - began
                pairs = zip(map(words_of, references), map(words_of, written), strict=True)
                errors = sum(count_errors(*pair) for pair in pairs)
                wer = 100 * errors / len(words_of(" ".join(references)))
                print(f"{name}, {case}: {seconds:.1f} s, WER {wer:.1f}%", flush=True)


if __name__ == "__main__":
    main()
