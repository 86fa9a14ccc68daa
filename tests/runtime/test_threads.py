import itertools

import pytest

from vj.runtime.threads import ordered_map, parallel_map


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_results_keep_the_order_of_the_items(threads):
    assert (
        parallel_map(str, range(500), threads)
        == list(ordered_map(str, range(500), threads))
        == list(map(str, range(500)))
    )


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda number: 1 / (number - 40), range(100), 3)


def test_pools_may_be_nested():
    assert parallel_map(lambda count: sum(parallel_map(abs, range(count), 4)), [10] * 300, 256) == [45] * 300


def test_in_order_reads_only_a_little_ahead():
    numbers = itertools.count()
    assert next(ordered_map(abs, numbers, 2)) == 0
    assert next(numbers) < 50


@pytest.mark.parametrize("workers", [1, 3])
def test_a_failing_source_gives_all_its_items_first(workers):
    results = []
    with pytest.raises(ZeroDivisionError):
        results += ordered_map(abs, (20 // index for index in range(20, -1, -1)), workers)
    assert len(results) == 20
