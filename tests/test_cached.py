import threading

from lbf.cached import cached_property


def test_a_value_is_kept_and_nobody_waits_for_a_thread_that_computes_it():
    started, finish = threading.Event(), threading.Event()

    class Slow:
        @cached_property
        def value(self):
            if not started.is_set():
                started.set()
                finish.wait(60)
            return [threading.current_thread()]

    slow = Slow()
    thread = threading.Thread(target=lambda: slow.value)
    thread.start()
    started.wait()
    value = slow.value
    finish.set()
    thread.join()
    assert value == [threading.current_thread()]
    assert slow.value is value
