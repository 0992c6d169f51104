"""An exported model, and transcribing with it. Exported folders name this module to MLflow."""

from typing import Any

import numpy as np

from optuna_asr.asr.recognizer.recognizer import Recognizer
from optuna_asr.asr.recognizer.transcript import Transcript, Word

__all__ = ["Recognizer", "Transcript", "Word"]


class _PythonFunction:
    """The model as MLflow's ``python_function`` flavour calls it."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer

    def predict(self, paths: Any, params: Any = None) -> list[str]:
        """Take a path, a list of them or a table of one column."""
        transcripts = self._recognizer.transcribe_all(np.ravel(paths).tolist())
        return [transcript.text for transcript in transcripts]


def _load_pyfunc(folder: str) -> _PythonFunction:
    return _PythonFunction(Recognizer.load(folder))
