from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tracker.server.streams import serial_lock


def pass_through():
    with serial_lock.released():  # outside `held`, this must not free another thread's lock
        pass
    with serial_lock.held():
        return True


def test_another_thread_gets_through_only_while_the_holder_has_released_it():
    with ThreadPoolExecutor(1) as pool, serial_lock.held():
        waiting = pool.submit(pass_through)
        assert not wait([waiting], 0.1).done
        with serial_lock.released():
            assert waiting.result(30)


def test_a_failure_leaves_it_open():
    with pytest.raises(KeyError), serial_lock.held(), serial_lock.released():
        raise KeyError
    assert pass_through()
