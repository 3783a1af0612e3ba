"""Run `LIMIT PROGRAM ARGUMENT...`, and print its wall and CPU seconds, peak bytes and exit code ("timeout" if stopped).

On Linux a child's peak memory starts from its parent's, so the parent must be this bare interpreter and not the
harness.
"""

import os
import signal
import sys
import time


def main(limit: float, command: list[str]) -> None:
    to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
    start = time.perf_counter()
    child = os.posix_spawnp(command[0], command, os.environ, file_actions=to_stderr)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, limit)
    _, status, usage = os.wait4(child, 0)
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    seconds = time.perf_counter() - start
    code = os.waitstatus_to_exitcode(status)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    cpu = usage.ru_utime + usage.ru_stime
    print(seconds, cpu, peak, "timeout" if code == -signal.SIGKILL and seconds >= limit else code)


if __name__ == "__main__":
    main(float(sys.argv[1]), sys.argv[2:])
