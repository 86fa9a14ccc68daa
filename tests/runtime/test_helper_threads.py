import multiprocessing
import threading

import pytest

from vj.runtime.threads import run_together


def on_three_threads():
    """No call ends before all three have started."""
    barrier = threading.Barrier(3, timeout=20)
    return run_together(lambda: (barrier.wait(), threading.get_ident())[1], 3)


def test_helpers_are_used_again_whether_they_have_worked_or_were_called_off():
    assert len(set(on_three_threads())) == 3
    before = threading.active_count()
    for _ in range(200):
        assert 1 <= len(run_together(int, 3)) <= 3
        assert len(set(on_three_threads())) == 3
    assert threading.active_count() <= before


def test_an_error_on_a_helper_reaches_the_caller_and_the_helper_goes_on_working():
    barrier = threading.Barrier(2, timeout=20)
    caller = threading.get_ident()

    def work():
        barrier.wait()
        return 1 / (threading.get_ident() == caller)

    with pytest.raises(ZeroDivisionError):
        run_together(work, 2)
    assert len(set(on_three_threads())) == 3


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_starts_helpers_of_its_own():
    on_three_threads()
    child = multiprocessing.get_context("fork").Process(target=on_three_threads)
    child.start()
    child.join()
    assert child.exitcode == 0
