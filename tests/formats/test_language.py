import itertools
import math

import numpy as np
import pytest
from corpora import ARPA
from hypothesis import given
from hypothesis import strategies as st

from optuna_asr.asr.data.text import by_character, normalise, unpunctuated
from optuna_asr.asr.language.lexicon import spelling_lexicon
from optuna_asr.asr.language.ngram import kneser_ney


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("“Well,” he said—twice... (really)!", "WELL HE SAID TWICE REALLY"),
        ("It’s the boys' well\u2011known U.S. 3.5% R&D", "IT'S THE BOYS' WELL-KNOWN U.S 3.5% R&D"),
        ("‘Come here’, 'now' ¿Que\u0301?", "COME HERE NOW QUÉ"),
        ("a\u00a0b\u200bc soft\u00adly 1,000 x,y - #0", "A B C SOFTLY 1,000 X Y"),
        ("[noise], <unk> नमस्ते। مرحبا، 你好，世界。", "[NOISE] <UNK> नमस्ते مرحبا 你好 世界"),
    ],
)
def test_one_rule_for_case_punctuation_and_unicode(text, words):
    assert unpunctuated(normalise(text).split()) == tuple(words.split())


@given(st.text(st.sampled_from("aé'‘’\".,-—#0<>[]% \u0301\u200b中")))
def test_any_text_gives_words_without_spaces_or_edges(text):
    words = unpunctuated(normalise(text).split())
    assert all(word.split() == [word] and word[0] not in '".,-—' for word in words)
    assert "".join(by_character(words)) == "".join(words)


def test_the_rule_applies_to_lexicon_and_lm_alike(beep, opened):
    clean = opened(beep)
    (beep / "etc/beep.dic").write_text("low. L\nMid M\n“HIGH” H\nhigh(2) H H\n, SIL\n")
    (beep / "etc/beep.lm").write_text(
        ARPA.replace("LOW", "Low!")
        .replace("2=2", "2=2\nngram 3=0")
        .replace("\\end", "\\3-grams:\n\\end")
    )
    assert opened(beep).key == clean.key
    assert "; 2 words" in opened(beep, keep_punctuation=True).summary


def test_spelling_keeps_to_the_letters_that_training_has():
    lexicon = spelling_lexicon(["AB'A", "한", "[NOISE]"], ["BA", "CAB"])
    lengths = {word: len(units) for word, (units,) in lexicon.pronunciations.items()}
    assert lengths == {"AB'A": 3, "BA": 2, "한": 3}


def probability(orders, gram):
    if gram in orders.get(len(gram), ()):
        return 10 ** orders[len(gram)][gram][0]
    return 10 ** orders[len(gram) - 1].get(gram[:-1], (0, 0))[1] * probability(orders, gram[1:])


@pytest.mark.parametrize("seed", range(4))
def test_the_ngram_sums_to_one_after_any_history(seed):
    rng = np.random.default_rng(seed)
    orders = kneser_ney([rng.choice([*"abcx"], n) for n in rng.integers(0, 6, 25)], "abc")
    for history in [("<s>",), *itertools.product(["<s>", *"abc"], "abc")]:
        assert sum(probability(orders, (*history, w)) for w in [*"abc", "</s>"]) == pytest.approx(1)


def test_kneser_ney_by_hand():
    # Bigrams: <s> a twice, a b, a </s> and b </s> once. So the discount is 3 / (3 + 2).
    orders = kneser_ney([["a", "b"], ["a"]], "ab", order=2)
    assert orders[1][("</s>",)][0] == pytest.approx(math.log10(2 / 4))
    assert probability(orders, ("a", "b")) == pytest.approx(0.4 / 2 + 0.6 * 1 / 4)
    assert probability(orders, ("<s>", "b")) == pytest.approx(0.6 / 2 * 1 / 4)
