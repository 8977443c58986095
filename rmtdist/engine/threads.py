"""One thread for each numerical library: workers do not compete, and round-off is the same."""

import os
import sys

from threadpoolctl import ThreadpoolController

from rmtdist.engine.machine import usable_cores

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class SingleThreaded:
    """Limits the libraries that are loaded; the environment limits those that load later."""

    def __init__(self) -> None:
        self._environment = {name: os.environ.get(name) for name in ONE_THREAD}
        self._before = {
            pool.filepath: pool.num_threads for pool in ThreadpoolController().lib_controllers
        }
        self._modules = 0
        os.environ.update(ONE_THREAD)
        ThreadpoolController().limit(limits=1)  # only a thread that holds a limit may change it

    def enforce(self) -> None:
        """Call on the thread that computes, since OpenMP keeps a limit for each thread."""
        if self._modules != len(sys.modules):
            self._modules = len(sys.modules)
            ThreadpoolController().limit(limits=1)

    def restore(self) -> None:
        for name, value in self._environment.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        usual = max(self._before.values(), default=usable_cores())
        for pool in ThreadpoolController().lib_controllers:
            pool.set_num_threads(self._before.get(pool.filepath, usual))
