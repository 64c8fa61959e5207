"""Running the installed commands as a user does."""

import json
import subprocess
import sys
from pathlib import Path

from tests.warm_start import WarmStart

BIN = Path(sys.executable).parent
WARM_START = WarmStart()


def run(program, *args, check=True, **options):
    """Run `hi-edge` or `hi-train`. With `check`, it must succeed; it never shows a traceback."""
    command = [BIN / program, *map(str, args)]
    warm = program == "hi-edge" and options.keys() <= {"cwd"} and WARM_START.run(command, **options)
    done = warm or subprocess.run(command, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def train_here(*args):
    """Run `hi-train` in this process, which saves importing TensorFlow anew."""
    from hi_train.cli import app

    app(list(map(str, args)), standalone_mode=False)


def refusal(program, *args, **options):
    """The message with which a command fails, on one line."""
    done = run(program, *args, check=False, **options)
    assert done.returncode != 0, done.stderr
    return " ".join(done.stderr.split())


def payloads(stdout, ending):
    """The payloads of the `--json` lines whose topic has that ending, such as `ch1/hi`."""
    lines = map(json.loads, stdout.splitlines())
    return [line["payload"] for line in lines if line["topic"].endswith(f"/{ending}")]
