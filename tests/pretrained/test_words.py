"""From scores to words: the CTC search, the word LM, word times and spelling."""

import itertools
import json
import math
from collections import defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from optuna_asr.asr.data.text import spoken
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.decoder.word_errors import count_errors
from optuna_asr.asr.frontend.pieces import pieces
from optuna_asr.asr.frontend.sound import Samples
from optuna_asr.asr.language.ngram import kneser_ney
from optuna_asr.asr.pretrained.alignment import boundaries
from optuna_asr.asr.pretrained.ctc_search import PrefixSearch
from optuna_asr.asr.pretrained.network import TimedText
from optuna_asr.asr.pretrained.rescoring import Candidates, LmWeights, choose_weights
from optuna_asr.asr.pretrained.sequence import NBest, expected_errors
from optuna_asr.asr.pretrained.spelling import Respeller
from optuna_asr.asr.pretrained.word_lm import WordLm
from optuna_asr.asr.pretrained.word_times import timed_words
from optuna_asr.asr.pretrained.writing import Writing
from optuna_asr.asr.recognizer import Transcript, Word

SENTENCES = [s.split() for s in ("THE CAT SAT", "THE CAT RAN", "A DOG SAT", "THE DOG", "CAT")]


def trigram(lexicon=()):
    orders = kneser_ney(SENTENCES, {word for sentence in SENTENCES for word in sentence})
    entries = [(gram, *weights) for grams in orders.values() for gram, weights in grams.items()]
    return WordLm.of(entries, TextRules(), lexicon)


@pytest.fixture(scope="module")
def lm():
    return trigram()


@pytest.mark.parametrize(
    "history", [("<s>",), ("<s>", "THE"), ("DOG", "CAT"), ("NEW", "THE"), ("NEW",)]
)
def test_the_known_words_share_all_the_probability(lm, history):
    words = [word for word in lm.words if word != "<s>"]
    assert sum(math.exp(lm.score(history, word)) for word in words) == pytest.approx(1, abs=1e-5)


def test_a_new_word_is_possible_but_less_likely(lm):
    assert -30 < lm.sentence_score(["THE", "COW"]) < lm.sentence_score(["THE", "RAN"])
    assert lm.look_ahead("ca") == lm.score((), "CAT") > lm.look_ahead("co")


def test_the_unseen_words_of_a_lexicon_share_the_chance_of_a_new_word(lm):
    listed = trigram(lexicon=["CAT", "COW", "HORSE"])
    assert listed.score((), "COW") == pytest.approx(-3 - math.log(2))
    assert listed.look_ahead("hor") == listed.score((), "HORSE") > lm.score((), "HORSE")
    for sentence in (["THE", "CAT", "SAT"], ["THE", "KOW"]):
        assert listed.sentence_score(sentence) == lm.sentence_score(sentence)


@pytest.mark.parametrize("seed", range(5))
def test_prefix_search_sums_all_paths_of_a_text(seed):
    symbols = ["", " ", "a", "b"]
    probabilities = np.random.default_rng(seed).dirichlet([4] * 4, size=5)
    expected = defaultdict(float)
    for path in itertools.product(range(4), repeat=5):
        text = "".join(symbols[symbol] for symbol, _ in itertools.groupby(path))
        expected[" ".join(text.split())] += probabilities[range(5), path].prod()
    found = PrefixSearch(symbols, blank=0, size=1000, lm=None)(np.log(probabilities))
    texts = {"".join(symbols[t] for t in tokens): math.exp(score) for tokens, score in found}
    assert texts == pytest.approx(expected, abs=1e-6)


def test_the_lm_keeps_a_known_word_in_a_narrow_search(lm):
    symbols = ["", " ", "c", "a", "o", "t"]
    probabilities = np.full((3, 6), 1e-3)
    probabilities[[0, 1, 1, 2], [2, 3, 4, 5]] = [1, 0.3, 0.7, 1]
    assert PrefixSearch(symbols, 0, size=1, lm=None)(np.log(probabilities))[0][0] == (2, 4, 5)
    assert PrefixSearch(symbols, 0, size=1, lm=lm)(np.log(probabilities))[0][0] == (2, 3, 5)


def test_the_lm_gets_a_weight_only_if_it_helps(lm):
    piece = Candidates.of([("THE", "COT"), ("THE", "CAT")], [-1.0, -2.0], lm)
    assert choose_weights([[piece]], [("THE", "COT")]) == LmWeights(0.0, 0.0)
    weights = choose_weights([[piece], []], [("THE", "CAT"), ("SAT",)])
    assert weights.words([piece, piece]) == ("THE", "CAT") * 2


@pytest.mark.parametrize("seed", range(10))
def test_boundaries_are_the_best_division(seed):
    rng = np.random.default_rng(seed)
    fit = rng.standard_normal((rng.integers(1, 5), rng.integers(1, 7)))
    tokens, frames = fit.shape

    def total(edges):
        return sum(fit[i, edges[i] : edges[i + 1]].sum() for i in range(tokens))

    inner = itertools.combinations_with_replacement(range(frames + 1), tokens - 1)
    assert boundaries(fit) == max(([0, *edges, frames] for edges in inner), key=total)


def test_expected_errors_ignore_what_follows_a_short_list():
    losses = 2 * -torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.3, 0.6]]).log()
    lists = [NBest([(), (), ()], [0, 1, 4]), NBest([(), ()], [0, 2])]
    assert expected_errors(losses, lists).tolist() == pytest.approx([1.1, 1.5])


@given(st.integers(0, 100), st.sampled_from([8000, 22_050]), st.floats(5, 30))
def test_no_piece_is_longer_than_asked_and_none_is_lost(seed, rate, longest):
    rng = np.random.default_rng(seed)
    bursts = np.repeat(rng.random(rng.integers(40, 280)) < 0.7, rate // 4)
    samples = (rng.standard_normal(len(bursts)) * (0.001 + 0.1 * bursts)).astype(np.float32)
    found = pieces(Samples(samples, rate), trim_noise=False, longest=longest)
    assert max(end - first for first, end in found) <= longest * rate
    assert sum(bursts[first:end].sum() for first, end in found) == bursts.sum()


def errors(written, reference, folder, language="en"):
    words = TextRules().words_of(written)
    reference = tuple(reference.split())
    return count_errors(reference, Respeller(folder, language)(words, reference))


@pytest.mark.parametrize(
    ("written", "reference", "expected"),
    [
        ("5247.", "FIVE TWO FOUR SEVEN", 0),
        ("5248", "FIVE TWO FOUR SEVEN", 1),
        ("268-3075", "TWO SIX EIGHT THREE OH SEVEN FIVE", 0),
        ("268-3075", "TWO SIX EIGHT THIRTY SEVENTY FIVE", 0),
        ("May 21st, 1969", "MAY TWENTY FIRST NINETEEN SIXTY NINE", 0),
        ("1,200 men", "ONE THOUSAND TWO HUNDRED MEN", 0),
        ("P-I-T-T", "P I T T", 0),
        ("Enter QX4", "ENTER Q X FOUR", 0),
        ("Mr. Smith's well-known color", "MISTER SMITH'S WELL KNOWN COLOUR", 0),
        ("I cannot, it's late", "I CAN NOT IT IS LATE", 0),
        ("50% off", "FIFTY PERCENT OFF", 0),
        ("their cat", "THERE CAT", 1),
        ("um yes", "YES", 1),
        ("", "ONE TWO", 2),
    ],
)
def test_spelling_is_forgiven_and_mistakes_are_not(written, reference, expected, tmp_path):
    (tmp_path / "normalizer.json").write_text(json.dumps({"colour": "color"}))
    assert errors(written, reference, tmp_path) == expected


def test_numbers_are_read_in_the_corpus_language(tmp_path):
    assert errors("21 Tage", "EINUNDZWANZIG TAGE", tmp_path, "de") == 0
    assert errors("21 Tage", "EINUNDZWANZIG TAGE", tmp_path, "haw") == 1


@pytest.mark.parametrize(
    ("written", "reference", "language", "expected"),
    [
        ("काम की", "कम का", "hi", 2),
        ("काम की", "कम क", "hi", 2),
        ("कामकाज", "काम काज", "hi", 0),
        ("ป่ า", "ป้ า", "th", 1),
    ],
)
def test_another_vowel_sign_or_tone_is_a_mistake(written, reference, language, expected, tmp_path):
    assert errors(written, reference, tmp_path, language) == expected


WORDS = st.lists(
    st.sampled_from(["1", "20", "2ND", "A", "B", "AB", "A-B", "ONE", "TWENTY", "%", "²", "9" * 40])
)


@given(hypothesis=WORDS, reference=WORDS)
def test_respelling_never_adds_an_error(hypothesis, reference, tmp_path_factory):
    respelled = Respeller(tmp_path_factory.getbasetemp(), "en")(tuple(hypothesis), tuple(reference))
    assert count_errors(reference, respelled) <= count_errors(reference, hypothesis)


def test_training_text_keeps_case_and_punctuation_but_no_tags():
    assert spoken("<s> Well, [noise] it's  Ann. <unk>, </s>") == "Well, it's Ann."
    assert Writing.of(["A B"] * 30 + ["A b"]) == Writing(capitals=True, characters="AB")
    assert Writing.of(["A b.", "B"]) == Writing(capitals=False, characters=".ABb")
    assert not Writing.of(["数字"] * 30 + ["我的 iPhone"]).capitals


def test_a_word_keeps_its_own_sound_and_not_the_pause_or_the_next_onset():
    levels = np.zeros(200)
    levels[20:50] = levels[150:190] = 1
    parts = [TimedText(" o", 0, 15), TimedText("ne,", 15, 78), TimedText(" two", 78, 120)]
    words = timed_words(parts, levels, offset=10.0)
    assert [word[:3] for word in words] == [("one,", 10.2, 10.5), ("two", 11.56, 11.9)]


def test_an_unspaced_script_has_times_by_character_and_keeps_its_text():
    parts = [
        TimedText(" 我", 0, 5),
        TimedText("的", 5, 10),
        TimedText(" iPhone", 10, 20),
        TimedText("好。", 20, 30),
    ]
    words = timed_words(parts, np.ones(60), offset=0.0)
    assert [(w.text, w.start) for w in words] == [
        ("我", 0),
        ("的", 0.1),
        ("iPhone", 0.2),
        ("好。", 0.4),
    ]
    assert Transcript(tuple(Word(*word) for word in words)).text == "我的 iPhone好。"
