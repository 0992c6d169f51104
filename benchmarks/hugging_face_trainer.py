"""Hugging Face's usual fine-tuning of Whisper: Seq2SeqTrainer, padded to 30 s, all the weights.

python benchmarks/hugging_face_trainer.py LISTING.csv --learning-rate 1e-4 --epochs 2

It prints the CPU seconds of features and training, and then the WER on dev and on test. Set that
beside `optuna-asr run pretrained` with the same model. Both use bfloat16 where the CPU has it.
"""

import argparse
import csv
import tempfile
import time
from pathlib import Path

import soundfile
import torch
import transformers

from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.decoder.word_errors import count_errors
from optuna_asr.asr.frontend.sound import resampled

RATE = 16_000
IGNORED = -100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("listing", type=Path, help="with the columns audio, text and split")
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--language", default="en")
    parser.add_argument("--learning-rate", type=float, default=1e-4)
    parser.add_argument("--epochs", type=float, default=2)
    args = parser.parse_args()

    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    task = {"language": args.language, "task": "transcribe"}
    processor = transformers.WhisperProcessor.from_pretrained(args.model, **task)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(args.model)
    with args.listing.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))

    def examples(split: str) -> list[dict]:
        prepared = []
        for row in (row for row in rows if row["split"] == split):
            samples, rate = soundfile.read(args.listing.parent / row["audio"], dtype="float32")
            audio = processor.feature_extractor(resampled(samples, rate, RATE), sampling_rate=RATE)
            labels = processor.tokenizer(f" {row['text'].lower()}").input_ids[1:]
            prepared.append({"input_features": audio.input_features[0], "labels": labels})
        return prepared

    def collate(batch: list[dict]) -> dict[str, torch.Tensor]:
        features = torch.stack([torch.from_numpy(x["input_features"]) for x in batch])
        labels = [torch.tensor(x["labels"]) for x in batch]
        padded = torch.nn.utils.rnn.pad_sequence(labels, batch_first=True, padding_value=IGNORED)
        return {"input_features": features, "labels": padded}

    with tempfile.TemporaryDirectory() as scratch:
        settings = transformers.Seq2SeqTrainingArguments(
            output_dir=scratch,
            per_device_train_batch_size=16,
            learning_rate=args.learning_rate,
            warmup_steps=0.1,
            num_train_epochs=args.epochs,
            bf16=torch.cpu._is_avx512_bf16_supported(),
            use_cpu=True,
            predict_with_generate=True,
            generation_max_length=128,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        began = time.process_time()
        trainer = transformers.Seq2SeqTrainer(model, settings, collate, examples("train"))
        trainer.train()
        print(f"Features and training: {time.process_time() - began:.0f} CPU s", flush=True)

        words_of = TextRules().words_of
        for split in ("dev", "test"):
            began = time.process_time()
            tokens = trainer.predict(examples(split), **task).predictions
            tokens[tokens == IGNORED] = processor.tokenizer.pad_token_id
            written = processor.batch_decode(tokens, skip_special_tokens=True)
            references = [words_of(row["text"]) for row in rows if row["split"] == split]
            errors = sum(map(count_errors, references, map(words_of, written)))
            wer = 100 * errors / sum(map(len, references))
            print(f"{split} WER {wer:.2f}%, in {time.process_time() - began:.0f} CPU s", flush=True)


if __name__ == "__main__":
    main()
