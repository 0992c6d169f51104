"""Imported, for its effect alone, by the process that trials of ``pretrained`` are forked from.

No trial then pays for importing Lhotse or transformers.
"""

import contextlib

from optuna_asr.asr.lhotse_loader import load_lhotse

load_lhotse()
with contextlib.suppress(ImportError):  # opening the corpus says what to install
    import optuna_asr.asr.pretrained.ctc
    import optuna_asr.asr.pretrained.whisper  # noqa: F401
