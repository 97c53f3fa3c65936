import os
import subprocess
import sys

from hearsim.engine.executors.threads import ONE_THREAD

SCRIPT = """
import os
import numpy
from threadpoolctl import threadpool_info
from hearsim.engine.executors.threads import one_thread

def threads():
    return {torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())}

with one_thread():
    import scipy.linalg, torch
    assert threads() == {1}
assert os.environ["OMP_NUM_THREADS"] == "2"
torch.set_num_threads(2)
with one_thread():
    assert threads() == {1}
assert torch.get_num_threads() == 2
"""


def test_libraries_have_one_thread_whether_they_load_before_or_inside():
    environment = os.environ | dict.fromkeys(ONE_THREAD, "2")
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
