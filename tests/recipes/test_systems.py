from corpora import write_corpus

from optuna_asr.asr.data.transforms import Subset
from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.flow import Store
from optuna_asr.recipes import systems
from optuna_asr.recipes.stages.corpus import Corpus


def test_a_large_corpus_has_monophones_of_a_subset_which_align_the_whole(tmp_path, monkeypatch):
    """The limits are lowered, so that half a minute of speech counts as large."""
    monkeypatch.setattr(systems, "_SUBSET_ABOVE_HOURS", 15 / 3600)
    monkeypatch.setattr(systems, "_MONOPHONE_SUBSET", Subset(hours=12 / 3600))
    store = Store(tmp_path / "cache")
    corpus = Corpus.open(CorpusOptions(str(write_corpus(tmp_path / "beep"))), store)
    monophones = systems.System.monophones(corpus)
    subset = store.run(monophones.model.args["features"])
    whole = store.run(monophones.features.train)
    assert len(subset) < len(whole) == len(store.run(monophones.alignment).aligned(whole))
    assert store.run(monophones.plan().test).errors == 0
