import threading
import time

import pytest

from harness.support.frozen import frozen, lazy
from harness.support.threads import Once, parallel_map, thread_limit


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_nested_maps_keep_their_order_and_share_one_budget(threads):
    running, counts = set(), []

    def leaf(value):
        running.add(value)
        counts.append(len(running))
        time.sleep(0.001)
        running.remove(value)
        return value

    with thread_limit(threads):
        results = parallel_map(lambda outer: parallel_map(leaf, range(6 * outer, 6 * outer + 6)), range(4))
    assert [value for inner in results for value in inner] == list(range(24))
    assert max(counts) <= threads + (threads > 1)  # A thread that stops waiting takes its share back at once.


def test_an_inner_map_gets_the_threads_that_the_outer_cannot_use():
    meeting = threading.Barrier(3, timeout=10)
    with thread_limit(3):
        (arrivals,) = parallel_map(lambda _: parallel_map(lambda _: meeting.wait(), range(3)), [0])
    assert sorted(arrivals) == [0, 1, 2]


def test_the_first_items_failure_is_raised_even_if_it_comes_last():
    second_failed = threading.Event()

    def fail(item):
        if item == 0:
            second_failed.wait(10)
        second_failed.set()
        raise ValueError(item)

    with thread_limit(2), pytest.raises(ValueError, match="0"):
        parallel_map(fail, range(2))


def test_a_shared_value_is_computed_once():
    calls = []

    def compute(_=None):
        calls.append(None)
        time.sleep(0.01)
        return len(calls)

    @frozen
    class Record:
        value = lazy(compute)

    once, record = Once(compute), Record()
    with thread_limit(4):
        assert parallel_map(lambda _: once(), range(4)) == [1] * 4
        assert parallel_map(lambda _: record.value, range(4)) == [2] * 4


def test_a_failure_is_raised_to_everyone_who_asks():
    attempts = iter([0, 1])
    once = Once(lambda: 1 / next(attempts))
    assert once.start()
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            once()


def test_work_goes_on_where_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with thread_limit(4):
        assert parallel_map(abs, [-1, -2, -3]) == [1, 2, 3]
