"""Time the commands that follow a study, and `check`, on small and large inputs.

    python benchmarks/interfaces.py MODEL SPEECH

MODEL is an exported model, and SPEECH a folder of 16 kHz audio that it has not been tuned on.
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import optuna
import soundfile
from optuna.distributions import FloatDistribution

from optuna_asr.asr.data.layouts.files import AUDIO_SUFFIXES, walk


def timed(label: str, *args: object) -> None:
    words = [sys.executable, "-m", "optuna_asr", *map(str, args)]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(words[0], words, os.environ, file_actions=quiet), 0)
    seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    failed = "  FAILED" * bool(status)
    print(
        f"{label:42}{seconds:7.2f} s {cpu:7.2f} CPU s {usage.ru_maxrss / 1024:6.0f} MB{failed}",
        flush=True,
    )


def transcribe(model: Path, speech: Path) -> None:
    files = [path for path in walk(speech) if path.suffix in AUDIO_SUFFIXES]
    for seconds in (3, 60, 3600):
        with soundfile.SoundFile(f"{seconds}.flac", "w", 16000, 1) as out:
            for path in itertools.cycle(files):
                out.write(soundfile.read(path, frames=16000 * seconds - out.frames)[0])
                if out.frames >= 16000 * seconds:
                    break
        timed(f"transcribe, one file of {seconds} s", "transcribe", model, f"{seconds}.flac")


def check() -> None:
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice([*"ABCDEFGHIJKLMNOP"], 6)) for _ in range(20_000)])
    Path("clips").mkdir()
    soundfile.write("one.wav", np.zeros(4000), 8000)
    header, rows = Path("one.wav").read_bytes()[:-8000], ["audio,text,speaker"]
    for n in range(100_000):
        Path(f"clips/{n}.wav").write_bytes(header + rng.bytes(8000))
        rows.append(f"{n}.wav,{' '.join(words[rng.zipf(1.2, 12) % len(words)])}.,s{n % 997}")
    for count, state in itertools.product((1000, 100_000), ("cold", "warm")):
        Path(f"{count}.csv").write_text("\n".join(rows[: count + 1]))
        timed(f"check, {count} utterances, {state}", "check", "--corpus", f"{count}.csv")


def report() -> None:
    """On copies of one real trial, since running 5,000 would take ten minutes."""
    space = {name: FloatDistribution(0, 1) for name in "abcdef"}
    ranges = [x for name in space for x in ("--space", f"{name}=0.0:1")]
    command = "echo", "optuna-asr: wer={a}", *(f"{name}={{{name}}}" for name in space)
    tune = "tune", *ranges, "--trials", 1, "--", *command
    timed("tune, one trial of echo, new stores", *tune)
    study, rng = (
        optuna.load_study(study_name="echo", storage="sqlite:///optuna.db"),
        np.random.default_rng(0),
    )
    attrs = {"user_attrs": study.trials[0].user_attrs, "system_attrs": study.trials[0].system_attrs}
    for have, count in itertools.pairwise((1, 10, 1000, 5000)):
        for x in rng.random((count - have, 6)).tolist():
            params = dict(zip(space, x, strict=True))
            study.add_trial(
                optuna.create_trial(params=params, distributions=space, value=x[0], **attrs)
            )
        timed(f"report, {count} trials", "report")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=lambda text: Path(text).resolve())
    parser.add_argument("speech", type=lambda text: Path(text).resolve())
    parser.add_argument("--parts", nargs="+", default=["transcribe", "report", "check", "others"])
    args = parser.parse_args()

    def others() -> None:
        for words in (
            "--help",
            "recipes",
            "init rm-ml",
            "recipes mgb-ng",
            "cache",
            "cache --clear",
        ):
            timed(words, *words.split())

    parts = {"transcribe": lambda: transcribe(args.model, args.speech), "report": report}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in args.parts:
            (parts | {"check": check, "others": others})[name]()


if __name__ == "__main__":
    main()
