"""Starting `hi-edge` as a fork of a process that has imported its libraries, and nothing of ours.

Importing them is most of a short command's time. All else is as at any start: the installed script
runs in a process of its own, imports our modules, and ends with Python's usual clean-up. A test
that starts the command through `subprocess`, or gives it an environment, gets a cold start.
"""

import gc
import json
import locale
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

_LIBRARIES = """
    numpy scipy.fft scipy.ndimage scipy.special soundfile typer pydantic.main pydantic.types
    pydantic.type_adapter pydantic.plugin._loader rich.progress rich.table flask waitress
    paho.mqtt.client ai_edge_litert.interpreter
""".split()  # noqa: SIM905


class WarmStart:
    """Runs one command at a time, inside `serving`. The first of them starts the parent."""

    def __init__(self):
        self._serves, self._parent, self._busy = False, None, threading.Lock()

    @contextmanager
    def serving(self):
        self._serves, self._environment = True, dict(os.environ)
        try:
            yield
        finally:
            self._serves = False
            if self._parent:
                os.killpg(self._parent.pid, signal.SIGKILL)
                self._parent.communicate()

    def run(self, command, cwd="."):
        """As `subprocess.run` with its output captured as text, or None if it cannot be had now."""
        if not (self._serves and self._busy.acquire(blocking=False)):
            return None
        self._parent = self._parent or subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment,
            text=True,
            process_group=0,
        )
        with TemporaryDirectory() as folder:
            streams = [Path(folder, "stdout"), Path(folder, "stderr")]
            request = [command, Path(cwd).absolute(), dict(os.environ), streams]
            print(json.dumps(request, default=str), file=self._parent.stdin, flush=True)
            status = int(self._parent.stdout.readline())
            self._busy.release()  # never after a timeout, whose answer is still to come
            texts = (path.read_text(locale.getencoding()) for path in streams)
            return subprocess.CompletedProcess(command, status, *texts)


def _serve():
    for name in _LIBRARIES:
        import_module(name)
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            return _become(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    return None


def _become(command, cwd, environment, streams):
    for number, path in enumerate([os.devnull, *streams]):
        os.dup2(opened := os.open(path, os.O_RDWR | os.O_CREAT), number)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    sys.argv = command
    runpy.run_path(command[0], run_name="__main__")


if __name__ == "__main__":
    _serve()
