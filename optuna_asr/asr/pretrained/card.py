"""The model card of an exported Hugging Face folder."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from optuna_asr.asr.pretrained.source import ModelSource
from optuna_asr.asr.pretrained.spelling import NORMALISER


class Row(NamedTuple):
    """What was scored and by which program, and the result."""

    label: str
    errors: int
    words: int

    @property
    def wer(self) -> float:
        return 100 * self.errors / self.words


def model_card(source: ModelSource, corpus: str, rows: Sequence[Row]) -> str:
    checkpoint = source.checkpoint
    name = re.sub(r"[^\w./-]", "_", checkpoint.name)  # a folder's name may hold markup
    header = {"library_name": "transformers", "pipeline_tag": "automatic-speech-recognition"}
    if source.language:
        header["language"] = source.language
    if "/" in name:
        header["base_model"] = name

    if source.writing:
        what = f"fine-tuned on `{corpus}` by optuna-asr"
        scoring = "Case and punctuation are ignored."
    else:
        what = f"as it comes. On the dev speech of `{corpus}`, fine-tuning did not beat it"
        scoring = f"Case, punctuation and spelling are ignored, by {NORMALISER}."
    differences = "transformers uses no word LM"
    if checkpoint.family == "whisper" and source.writing:
        differences += ", and pads each recording to 30 s"
    lines = [
        "---",
        *(f"{key}: {json.dumps(value)}" for key, value in header.items()),
        "---",
        "",
        f"This is `{name}`, revision `{checkpoint.revision}`, {what}.",
        "That model's licence applies.",
        "",
        f"| `{corpus}` | WER | Errors | Words |",
        "|---|---|---|---|",
        *(f"| {row.label} | {row.wer:.2f}% | {row.errors} | {row.words} |" for row in rows),
        "",
        f"Each file was transcribed alone. {scoring} {differences}.",
        "",
        "Given a file's name, transformers needs ffmpeg.",
        "",
        "```python",
        "from transformers import pipeline",
        "",
        'pipeline("automatic-speech-recognition", model="PATH/TO/THIS/FOLDER")("call.wav")',
        "```",
    ]
    return "\n".join(lines) + "\n"
