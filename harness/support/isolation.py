"""Running code that changes process-wide settings, without changing those of a program that imported us."""

import pickle
import sys
from collections.abc import Callable

from harness.support import process

_CHILD = """
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
answer, sys.stdout = sys.stdout.buffer, sys.stderr
call = pickle.load(sys.stdin.buffer)
try:
    outcome = call(), None
except Exception as failure:
    outcome = None, failure
pickle.dump(outcome, answer)
"""


def isolated[Value](call: Callable[[], Value]) -> Value:
    """The result of a picklable call. Unless this process is the command's own, another one makes the call."""
    if process.is_own():
        return call()
    import subprocess  # The command never needs it.

    request = pickle.dumps(sys.path) + pickle.dumps(call)
    done = subprocess.run([sys.executable, "-P", "-c", _CHILD], input=request, capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"A helper process failed:\n{done.stderr.decode(errors='replace')}")
    value, failure = pickle.loads(done.stdout)
    if failure:
        raise failure
    return value
