import torch

from optuna_asr.asr import cores


def test_threads_follow_the_free_cores_but_not_one_odd_window(monkeypatch):
    free = [4, 1, 4, 2.9, 3.2, 0.2, 0.3, 8, 8, 8]
    totals = [sum(free[:n]) for n in range(len(free) + 1)]
    samples = iter(cores._Sample(time, total) for time, total in enumerate(totals, start=-99))
    monkeypatch.setattr(cores, "_sample", lambda: next(samples))
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        used = [torch.get_num_threads() for _ in cores.on_free_cores(free[:8])]
        assert (used, torch.get_num_threads()) == ([4, 4, 4, 4, 4, 3, 3, 1], 4)
    finally:
        torch.set_num_threads(before)
