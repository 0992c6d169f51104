"""Decode what emit.py saved with an n-gram, and print the WER in the line that optuna-asr reads."""

import argparse
import gzip
import json
import time
from pathlib import Path

import kaldialign
import numpy as np
from pyctcdecode import build_ctcdecoder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scores", type=Path)
    parser.add_argument("lm", help="a gzipped ARPA file, in upper case")
    parser.add_argument("--lm-weight", type=float, required=True)
    parser.add_argument("--word-bonus", type=float, required=True)
    parser.add_argument("--beam", type=int, required=True)
    args = parser.parse_args()
    about = json.loads((args.scores / "about.json").read_text())
    with gzip.open(args.lm, "rt") as file:
        lines = iter(file.readline, "\\2-grams:\n")
        words = [fields[1] for fields in map(str.split, lines) if fields and fields[0][0] == "-"]
    decoder = build_ctcdecoder(about["labels"], args.lm, words, args.lm_weight, args.word_bonus)

    began, errors, total = time.perf_counter(), 0, 0
    with np.load(args.scores / "scores.npz") as scores:
        for name, text in about["texts"].items():
            heard = decoder.decode(scores[name], beam_width=args.beam)
            errors += kaldialign.edit_distance(text.split(), heard.split())["total"]
            total += len(text.split())
    rtf = (time.perf_counter() - began) / about["seconds"]
    print(f"optuna-asr: wer={100 * errors / total} rtf={rtf}")


if __name__ == "__main__":
    main()
