from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tracker import turnstile


def pass_through():
    with turnstile.aside():  # outside `alone`, this must not free another thread's lock
        pass
    with turnstile.alone():
        return True


def test_another_thread_gets_through_only_while_the_holder_stands_aside():
    with ThreadPoolExecutor(1) as pool, turnstile.alone():
        waiting = pool.submit(pass_through)
        assert not wait([waiting], 0.1).done
        with turnstile.aside():
            assert waiting.result(30)


def test_a_failure_leaves_it_open():
    with pytest.raises(KeyError), turnstile.alone(), turnstile.aside():
        raise KeyError
    assert pass_through()
