import contextlib
import gzip
import itertools
import math

import numpy as np
import pytest
from corpora import ARPA, LEXICON
from hypothesis import given
from hypothesis import strategies as st

from optuna_asr.asr.hmm.phones import POSITIONS, SILENCE, SILENCE_UNIT
from optuna_asr.asr.language.arpa import clean_arpa, unigrams
from optuna_asr.asr.language.compile import compile_grammar, expand_context
from optuna_asr.asr.language.lexicon import read_lexicon
from optuna_asr.asr.language.transcripts import transcript_graphs
from optuna_asr.errors import InputError

WORDS = {"LOW", "MID", "HIGH"}
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n \n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "no last newline": str.strip,
    "lower-case words": lambda text: text.replace("LOW", "low").replace("HIGH", "High"),
}


def write(path, text):
    path.write_bytes(text.encode())
    return path


def cleaned(folder, text):
    clean_arpa(write(folder / "lm.arpa", text), WORDS, folder / "clean")
    return (folder / "clean").read_text()


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them_read_as_the_clean_ones(tmp_path, save):
    assert cleaned(tmp_path, save(ARPA)) == cleaned(tmp_path, ARPA)
    lexicons = (read_lexicon(write(tmp_path / "lex", text)) for text in (save(LEXICON), LEXICON))
    assert next(lexicons) == next(lexicons)


def test_arpa_may_be_gzipped_with_a_preamble_an_empty_order_and_unknown_words(tmp_path):
    text = "Made by a tool: \\data\\ follows\n" + ARPA.replace("1=5", "1=6").replace("2=2", "2=3")
    text = text.replace("-0.6 MID\n", "-0.6 MID\n-2 <unk>\n").replace("2=3", "2=3\nngram 3=0")
    text = text.replace("\\end", "-1 MID <unk>\n\\3-grams:\n\\end")
    (tmp_path / "lm.gz").write_bytes(gzip.compress(text.encode()))
    clean_arpa(tmp_path / "lm.gz", WORDS, tmp_path / "out")
    assert (tmp_path / "out").read_text() == cleaned(tmp_path, ARPA)
    assert unigrams(tmp_path / "out") == sorted(WORDS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not an ARPA"),
        (ARPA[:-8], "truncated"),
        (ARPA.replace("1=5", "1=4"), "announces 4 1-grams but holds 5"),
        (ARPA.replace("-0.6 MID", "-0,6 MID"), r"lm.arpa:9: expected a log probability"),
        (ARPA.replace("-0.6 MID", "nan MID"), r"lm.arpa:9: expected"),
        (ARPA.replace("LOW MID", "LOW"), r"lm.arpa:14: expected"),
        (ARPA.replace("</s>", "END"), "no 1-gram for </s>"),
    ],
)
def test_a_bad_arpa_file_is_named_with_its_fault(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        cleaned(tmp_path, text)


def test_lexicon_forms(tmp_path):
    text = ";;; comment\n<unk> spn\n!SIL sil\ncafe\u0301 1.0 k a f E # loan\nCAFÉ(2) k a f e\n"
    lexicon = read_lexicon(write(tmp_path / "lex", text))
    spelled = {
        word: [" ".join(lexicon.phones[unit // POSITIONS] for unit in units) for units in variants]
        for word, variants in lexicon.pronunciations.items()
    }
    assert spelled == {"!SIL": ["SIL"], "CAFÉ": ["k a f E", "k a f e"]}


@pytest.mark.parametrize("line", ["WORD", "WORD,W ER D", "WORD;W ER D", '"WORD","W ER D"'])
def test_a_bad_lexicon_line_is_named(tmp_path, line):
    with pytest.raises(InputError, match="lex:5: expected a word and its phones"):
        read_lexicon(write(tmp_path / "lex", LEXICON + line))


@given(st.integers(0, len(ARPA)), st.integers(0, 12), st.text("\\\n -=:019aé<>/s#(", max_size=6))
def test_damaged_files_parse_or_get_a_message(tmp_path_factory, at, cut, junk):
    folder = tmp_path_factory.mktemp("damaged")
    with contextlib.suppress(InputError):
        once = cleaned(folder, ARPA[:at] + junk + ARPA[at + cut :])
        assert cleaned(folder, once) == once
    with contextlib.suppress(InputError):
        at %= len(LEXICON)
        lexicon = read_lexicon(write(folder / "lex", LEXICON[:at] + junk + LEXICON[at + cut :]))
        lexicon.write(folder / "copy")
        assert read_lexicon(folder / "copy") == lexicon


def readings(graph, most):
    """Map (contexts, words) of every path of at most `most` phones to its lowest cost."""
    found = {}

    def walk(state, contexts, words, cost):
        if np.isfinite(graph.final[state]):
            key = contexts, words
            found[key] = min(found.get(key, math.inf), cost + graph.final[state])
        for arc in range(graph.offsets[state], graph.offsets[state + 1]):
            label, word = graph.label[arc], graph.word[arc]
            more = contexts + (tuple(graph.contexts[label]),) * bool(label)
            if len(more) <= most:
                walk(graph.target[arc], more, words + (word,) * bool(word), cost + graph.cost[arc])

    walk(graph.start, (), (), 0.0)
    return found


def spoken(lexicon, words):
    """Yield the units of every way to say `words`."""
    choices = [[[], [SILENCE_UNIT]]]
    for word in words:
        choices += [lexicon.lookup(word), [[], [SILENCE_UNIT]]]
    return (list(itertools.chain(*parts)) for parts in itertools.product(*choices))


def in_context(units, right=True):
    phones = [SILENCE, *(unit // POSITIONS for unit in units), SILENCE]
    return tuple((phones[i], u, phones[i + 2] if right else SILENCE) for i, u in enumerate(units))


@pytest.mark.parametrize("right", [True, False])
def test_decoding_graph_weighs_every_sentence_as_the_lm_does(tmp_path, right):
    # MID is also a homophone of LOW, and a prefix of HIGH.
    lexicon = read_lexicon(write(tmp_path / "lex", "LOW L\nMID M\nMID L\nHIGH M H\n"))
    cleaned(tmp_path, ARPA)
    grammar = compile_grammar(lexicon, tmp_path / "clean", tmp_path)
    bigrams, backoff = {("<s>", "LOW"): -0.4, ("LOW", "MID"): -0.3}, {"<s>": -0.2, "LOW": -0.3}
    wanted = {}
    for words in (w for n in range(4) for w in itertools.product(sorted(WORDS), repeat=n)):
        pairs = itertools.pairwise(["<s>", *words, "</s>"])
        log10 = sum(bigrams.get(pair, backoff.get(pair[0], 0) - 0.6) for pair in pairs)
        for units in spoken(lexicon, words):
            if len(units) <= 3:
                key = in_context(units, right), tuple(map(grammar.words.index, words))
                wanted[key] = -log10 * math.log(10) + (len(words) + 1) * math.log(2)
    assert readings(expand_context(grammar, right, tmp_path), 3) == pytest.approx(wanted, abs=0.01)


def test_transcript_graphs_hold_exactly_the_ways_to_say_each_text(tmp_path):
    lexicon = read_lexicon(write(tmp_path / "lex", LEXICON))
    texts = ["HIGH LOW", "", "MID UNHEARD HIGH"]
    graphs = transcript_graphs(texts, lexicon)
    for i, text in enumerate(texts):
        wanted = {
            tuple((SILENCE if u == SILENCE_UNIT else a, u, b) for a, u, b in in_context(units))
            for units in spoken(lexicon, text.split())
            if units
        }
        assert {contexts for contexts, _ in readings(graphs[i], 20)} == wanted
