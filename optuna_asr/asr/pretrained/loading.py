"""Loading with transformers: safetensors alone, no remote code, and no noise on the terminal."""

import contextlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from optuna_asr.asr.pretrained.network import RATE
from optuna_asr.errors import InputError, brief


@contextlib.contextmanager
def quiet_transformers() -> Iterator[None]:
    """Keep transformers' progress bars and advice off the terminal, for this block alone."""
    from transformers.utils import logging  # an extra

    verbosity = logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def load_part(kind: Any, folder: Path, **options: Any) -> Any:
    """Load a model, tokenizer or feature extractor, with no network and no code of the folder's."""
    try:
        with quiet_transformers():
            return kind.from_pretrained(
                folder, local_files_only=True, trust_remote_code=False, **options
            )
    except MemoryError:
        raise
    except Exception as error:  # each format's library has errors of its own
        raise InputError(f"Cannot load the model in {folder}: {brief(error)}") from None


def load_model(kind: Any, folder: Path, device: str, may_lack: tuple[str, ...] = ()) -> Any:
    """Load frozen weights. Only those whose names end as in ``may_lack`` may be missing."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)  # for those that are
        model, loading = load_part(
            kind, folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
    if missing := [name for name in loading["missing_keys"] if not name.endswith(may_lack)]:
        raise InputError(f"The model in {folder} lacks weights, such as {min(missing)}.")
    return model.to(device).eval().requires_grad_(False)


def save_parts(parts: Iterable[Any], folder: Path) -> None:
    with quiet_transformers():
        for part in parts:
            part.save_pretrained(folder)
    for weights in folder.glob("*.safetensors"):  # safetensors lets only the owner read them
        shutil.copymode(folder / "config.json", weights)


def stock_pipeline(folder: Path, device: str) -> Callable[[np.ndarray], str]:
    """Return transformers' own way from samples at 16 kHz to text."""
    from transformers import pipeline  # an extra

    with quiet_transformers():
        recognize = pipeline("automatic-speech-recognition", str(folder), device=device)

    def transcribe(samples: np.ndarray) -> str:
        with quiet_transformers():
            return recognize({"raw": samples, "sampling_rate": RATE})["text"]

    return transcribe
