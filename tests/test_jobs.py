import itertools
import os
import shutil
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from twinplate.core.errors import CacheMiss, Cancelled, Fault
from twinplate.core.export import written_frames
from twinplate.core.jobs import version, workers
from twinplate.core.jobs.cache import Cache, digest
from twinplate.core.jobs.scheduler import Scheduler
from twinplate.core.jobs.session import Session
from twinplate.core.jobs.tasks import Deferred, fact, task

ran = []


@fact
def number(world, name) -> int:
    return world[name]


@task
def sign(work, name) -> int:
    ran.append(f"sign {name}")
    return int(np.sign(number(work, name)))


@task
def picture(work) -> np.ndarray:
    ran.append("picture")
    return np.full((40, 40), sign(work, "a") if sign(work, "switch") else sign(work, "b"), np.float32)


def ask(cache, **world):
    ran.clear()
    return picture(Session({"a": 1, "b": -1, "switch": 1} | world, cache).work())[0, 0], list(ran)


def test_only_what_an_edit_touches_runs_again():
    cache = Cache.default()
    assert ask(cache) == (1, ["picture", "sign switch", "sign a"])
    assert ask(cache) == (1, [])
    assert ask(cache, b=5) == (1, [])  # Never read.
    assert ask(cache, a=7) == (1, ["sign a"])  # Read, but its result is unchanged.
    assert ask(cache, switch=0) == (-1, ["sign switch", "picture", "sign b"])
    assert ask(cache) == (1, [])  # Undo finds the old result.


@task
def prying(work) -> int:
    return work.world["a"]


def test_a_task_cannot_see_the_world():
    with pytest.raises(AttributeError, match="world"):
        prying(Session({"a": 1}, Cache.default()).work())


@fact
def document(world) -> Deferred[str]:
    return Deferred(world["stamp"], lambda: world["text"])


@task
def shouted(work) -> str:
    return document(work).read().upper()


def test_what_is_costly_to_read_is_read_again_only_when_its_stamp_changes():
    def shout(stamp, text):
        return shouted(Session({"stamp": stamp, "text": text}, Cache.default()).work())

    assert [shout(1, "a"), shout(1, "b"), shout(2, "c")] == ["A", "A", "C"]


@task
def scaled(work, name: str, factor: int = 1, *, rounded: bool = False) -> int:
    return factor * number(work, name)


@task
def shifted(work, name: str, by: int = 0) -> int:
    return number(work, name) + by


def test_keyword_arguments_work_or_are_refused():
    work = Session({"a": 3}, Cache.default()).work()
    assert [shifted(work, "a"), shifted(work, "a", by=2), shifted(work, by=4, name="a")] == [3, 5, 7]
    with pytest.raises(TypeError, match="keyword-only"):
        scaled(work, "a", rounded=True)
    with pytest.raises(TypeError, match="unexpected"):
        shifted(work, "a", times=2)


@task
def running_total(work, count: int) -> int:
    ran.append(count)
    return running_total(work, count - 1) + 1 if count else number(work, "a")


def test_a_chain_of_traces_is_checked_and_renewed_however_long_it_is():
    length = sys.getrecursionlimit() + 100
    first = Session({"a": 0}, Cache.default()).work()
    for count in range(length):
        running_total(first, count)
    ran.clear()
    assert running_total(Session({"a": 0}, Cache.default()).work(), length) == length
    assert ran == [length]
    assert running_total(Session({"a": 5}, Cache.default()).work(), length) == length + 5


def test_another_version_of_a_numerical_library_spoils_every_result(monkeypatch):
    ask(Cache.default())
    monkeypatch.setattr(version, "library_version", lambda name: "0.0")
    monkeypatch.setattr("twinplate.core.jobs.session.code_version", version.code_version.__wrapped__)
    assert "picture" in ask(Cache.default())[1]


def test_a_value_that_is_gone_is_a_cache_miss():
    cache = Cache.default()
    digest = cache.store(7)
    cache.path("values", digest).unlink()
    with pytest.raises(CacheMiss):
        cache.load(digest, int)


@pytest.mark.parametrize("damage", [b"", b"junk", None])
@pytest.mark.parametrize("kind", ["values", "traces"])
def test_a_damaged_cache_costs_only_time(kind, damage):
    cache = Cache.default()
    ask(cache)
    time.sleep(0.02)
    for file in (cache.root / kind).glob("*/*"):
        file.write_bytes(file.read_bytes()[:-9] + b"\x01" * 9 if damage is None else damage)
    assert ask(cache)[0] == 1


@pytest.mark.parametrize("operation", ["mkdir", "open", "stat", "replace"])
def test_the_cache_may_be_deleted_after_any_one_operation_on_it(operation, tmp_path, monkeypatch):
    real, picture_file = getattr(os, operation), tmp_path / "written.png"
    picture_file.touch()

    def then_deleted(*args, **options):
        nonlocal countdown
        try:
            return real(*args, **options)
        finally:
            countdown -= 1
            if countdown == 0:
                shutil.rmtree(cache.root, ignore_errors=True)

    for moment in itertools.count(1):
        cache, countdown = Cache(tmp_path / str(moment)), moment
        for kind, letter in itertools.product(["values", "traces", "written"], "0123456789abcdef"):
            (cache.root / kind / letter).mkdir(parents=True)
        with monkeypatch.context() as patched:
            patched.setattr(os, operation, then_deleted)
            assert ask(cache)[0] == 1
            written_frames.record(cache, picture_file, "recipe")
        if countdown > 0:
            break
    assert moment > 3


def test_a_result_leaves_only_its_trace_and_its_value():
    cache = Cache.default()
    _, tasks = ask(cache)
    assert len(list(cache.root.glob("traces/*/*"))) == len(tasks)


def test_the_cache_drops_its_oldest_files():
    cache = Cache.default()
    names = [cache.store(np.full(10_000, index, np.uint8)) for index in range(5)]
    for age, name in enumerate(names):
        os.utime(cache.path("values", name), (age, age))
    cache.trim(25_000)
    assert [cache.path("values", name).exists() for name in names] == [False, False, False, True, True]


def test_the_most_urgent_call_goes_first():
    gate, order = threading.Event(), []
    with Scheduler(1, workers.threads) as scheduler, scheduler.job(None) as job:
        job.submit(lambda work: gate.wait(), rank=-99)
        futures = [
            job.submit(lambda work, frame: order.append(frame), frame, rank=abs(frame - 3.1)) for frame in range(5)
        ]
        gate.set()
        for future in futures:
            future.result()
    assert order == [3, 4, 2, 1, 0]


def spin(work, started):
    Path(started).touch()
    while True:
        work.check()
        time.sleep(0.01)


def die_once(work, marker):
    if not Path(marker).exists():
        Path(marker).touch()
        os._exit(1)
    return "survived"


def die(work):
    os._exit(1)


def test_cancel_reaches_a_running_worker_and_spares_other_jobs(tmp_path):
    with Scheduler(1) as scheduler:
        job = scheduler.job(None)
        job.submit(spin, tmp_path / "started")
        while not (tmp_path / "started").exists():
            time.sleep(0.01)
        threading.Timer(0.05, job.cancel).start()
        with pytest.raises(Cancelled):
            job.result(spin, tmp_path / "second")
        assert scheduler.job(None).result(die_once, tmp_path / "started") == "survived"
    assert not (tmp_path / "second").exists()


def test_a_dead_worker_is_replaced_but_not_for_ever(tmp_path):
    with Scheduler(1) as scheduler, scheduler.job(None) as job:
        assert job.result(die_once, tmp_path / "marker") == "survived"
        with pytest.raises(Fault, match="worker process died"):
            job.result(die)


def test_a_compressed_value_has_the_same_name_and_is_checked_like_any_other():
    cache = Cache.default()
    value = np.eye(500, dtype=np.uint8)
    name = cache.store(value, compressed=True)
    file = cache.path("values", name)
    assert name == digest(value)
    assert file.stat().st_size < value.nbytes / 50
    np.testing.assert_array_equal(cache.load(name, np.ndarray), value)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(CacheMiss):
        cache.load(name, np.ndarray)


def test_spare_calls_run_only_while_they_are_wanted():
    started = threading.Semaphore(0)
    release = threading.Event()
    made = []

    def spare(work, index):
        made.append(index)
        started.release()
        release.wait()

    with Scheduler(2, workers.threads) as scheduler, scheduler.job({}) as job:
        with job.meanwhile((spare, index) for index in range(9)):
            assert started.acquire(timeout=30) and started.acquire(timeout=30)
        release.set()
        assert job.result(lambda work: "next") == "next"
    assert sorted(made) == [0, 1]
