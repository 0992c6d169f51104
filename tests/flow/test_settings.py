"""Results that depend on the device or the backend are kept apart, and no others."""

from dataclasses import dataclass

from optuna_asr import flow
from optuna_asr.flow import Job, Store, backend, stage


@dataclass(frozen=True)
class Decoder:
    def where(self) -> str:
        return flow.device()


@stage
def plain(device: str = "") -> str:
    return device


@stage
def decode(decoder: object) -> str:
    return decoder.where()


def chosen_backend():
    return backend()


@stage
def train(earlier: str) -> str:
    return earlier + chosen_backend()


def test_uses_are_found_in_helpers_argument_classes_and_inputs():
    on_device = decode(Decoder())
    assert plain().uses == set()
    assert on_device.uses == plain(on_device).named("other").uses == {"device"}
    assert train("").uses == {"backend"}
    assert train(on_device).uses == {"device", "backend"}
    by_hand = Job(len, {"earlier": [on_device]}, "0" * 24, uses=frozenset({"backend"}))
    assert by_hand.uses == {"device", "backend"}


def test_a_key_has_the_kind_of_device_and_the_backend_that_its_job_uses(tmp_path):
    def groups(job):
        settings = [(), ("cuda",), ("cuda:1",), ("cpu", "k2"), ("cuda", "k2")]
        keys = [Store(tmp_path, *setting).key(job) for setting in settings]
        assert keys[0] == job.key
        return list(map(keys.index, keys))

    assert groups(plain()) == [0, 0, 0, 0, 0]
    assert groups(decode(Decoder())) == [0, 1, 1, 0, 1]
    assert groups(train("")) == [0, 0, 0, 3, 3]
    assert groups(train(decode(Decoder()))) == [0, 1, 1, 3, 4]


def test_another_backend_runs_and_has_its_own_cost(tmp_path):
    job = train(plain("with "))
    k2 = Store(tmp_path, backend="k2")
    assert Store(tmp_path).run(job) == "with builtin"
    assert not k2.holds(job)
    events = []
    assert k2.run(job, events.append) == "with k2"
    done = [event for event in events if event.kind == "done"]
    assert [event.cached for event in done] == [True, False]
    assert k2.folder(done[1]) == k2.folder(job) != k2.cpu_only().folder(job)
    k2.run(job, events.append)
    assert (events[-1].cached, events[-1].seconds) == (True, done[1].seconds)
