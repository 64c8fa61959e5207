"""Timing a whole command, start-up included."""

import os
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent


def timed(program: str, *arguments: object, **env: str) -> tuple[float, float]:
    """Seconds on the clock, and the peak memory of the command's largest process in MB.

    A child starts with its parent's mark of peak memory, so the caller must have stayed small.
    """
    command = [str(BIN / program), *map(str, arguments)]
    began = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env={**os.environ, **env}
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024
