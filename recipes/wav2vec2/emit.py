"""Save wav2vec 2.0's log posteriors, and the transcripts, of some speakers of LibriSpeech."""

import argparse
import json
from pathlib import Path

import numpy as np
import soundfile
import torch
from transformers import AutoModelForCTC, AutoProcessor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "speakers", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model", default="facebook/wav2vec2-base-960h")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    processor = AutoProcessor.from_pretrained(args.model)
    model = AutoModelForCTC.from_pretrained(args.model).to(args.device).eval()
    speakers = args.speakers.read_text().split()
    lists = [x for x in sorted(args.corpus.rglob("*.trans.txt")) if x.parents[1].name in speakers]
    texts, scores, seconds = {}, {}, 0.0
    for step, path in enumerate(lists, 1):
        for name, text in (line.split(" ", 1) for line in path.read_text().splitlines()):
            samples, rate = soundfile.read(next(path.parent.glob(f"{name}.*")), dtype="float32")
            inputs = processor(samples, sampling_rate=rate, return_tensors="pt").to(args.device)
            with torch.inference_mode(), torch.autocast(model.device.type, torch.bfloat16):
                scores[name] = model(**inputs).logits[0].float().log_softmax(1).cpu().numpy()
            texts[name], seconds = text, seconds + len(samples) / rate
        print(f"optuna-asr: step={step} steps={len(lists)} hours={seconds / 3600}")
    np.savez(args.out / "scores.npz", **scores)
    labels = processor.tokenizer.convert_ids_to_tokens(list(range(model.config.vocab_size)))
    about = {"labels": labels, "texts": texts, "seconds": seconds}
    (args.out / "about.json").write_text(json.dumps(about))


if __name__ == "__main__":
    main()
