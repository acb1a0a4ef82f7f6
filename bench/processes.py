"""Measuring other processes, on Linux. It needs only the standard library, so F-coref's environment can run it."""

import json
import os
import pkgutil
import re
import subprocess
import sys
import time
from pathlib import Path

STREAMCOREF = [sys.executable, "-m", "streamcoref"]


def proc_mib(field, file="self/status"):
    return int(re.search(rf"{field}:\s+(\d+) kB", Path("/proc", file).read_text())[1]) / 1024


def resident_mib(process="self"):
    return proc_mib("VmRSS", f"{process}/status")


def peak_mib(process="self"):
    return proc_mib("VmHWM", f"{process}/status")


def timed(work, *arguments, clock=time.perf_counter):
    began = clock()
    work(*arguments)
    return clock() - began


def run_command(*command):
    """Its seconds and peak resident MiB. Linux starts that peak at the caller's, so call it without torch imported."""
    began = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(process.args)}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


class Worker:
    """An instance of `module:Class` in a process of its own, so that its memory is its own. Calls travel as JSON."""

    def __init__(self, target, *arguments, python=sys.executable):
        self.process = subprocess.Popen([python, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.pid = self.process.pid
        self.call(target, *arguments)

    def call(self, method, *arguments):
        print(json.dumps([method, *arguments]), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise subprocess.CalledProcessError(self.process.wait(), method)
        return json.loads(answer)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def serve():
    answers, sys.stdout = sys.stdout, sys.stderr
    calls = map(json.loads, sys.stdin)
    target, *arguments = next(calls)
    instance = pkgutil.resolve_name(target)(*arguments)
    print("null", file=answers, flush=True)
    for method, *arguments in calls:
        print(json.dumps(getattr(instance, method)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    serve()
