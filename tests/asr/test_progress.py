from optuna_asr.asr.progress import tracked, watching


def test_only_the_outermost_loops_are_shown_and_only_while_watched():
    shown = []
    with watching(lambda done, total: shown.append((done, total))):
        pairs = [a + b for a in tracked("ab") for b in tracked("xyz")]
        assert list(tracked([7])) == [7]
    assert list(tracked([8])) == [8]
    assert pairs == ["ax", "ay", "az", "bx", "by", "bz"]
    assert shown == [(1, 2), (2, 2), (1, 1)]
