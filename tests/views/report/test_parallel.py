"""Figures are drawn in forked processes where that is safe."""

import os
import subprocess
import sys
import threading

import pytest

from sweep.views.report.parallel import in_parallel


@pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="nothing is forked")
def test_results_come_in_order_and_the_first_from_this_process():
    program = (
        "import multiprocessing, os; from sweep.views.report.parallel import in_parallel\n"
        "both, me = multiprocessing.Barrier(2), os.getpid()\n"
        "print(in_parallel([lambda: (both.wait(60), os.getpid() == me)[1]] * 2 + [lambda: 2, lambda: 3]))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[True, False, 2, 3]\n"


def test_a_process_with_threads_is_never_forked():
    found = []
    thread = threading.Thread(target=lambda: found.extend(in_parallel([os.getpid] * 3)))
    thread.start()
    thread.join()
    assert found == [os.getpid()] * 3
