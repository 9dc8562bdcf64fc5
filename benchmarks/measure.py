"""Timing a command or a peer in a process of its own."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

#: Python's default, which some environments turn off.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT["PYTHONPATH"] = str(Path(__file__).parent.parent)
#: A child starts with its parent's peak memory on record, so a small process stands between us and it.
MEASURER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print("\\n", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


@dataclass
class Timing:
    seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.megabytes:6,.0f} MB"


def process(*command, repeats=1):
    timings = []
    for _ in range(repeats):
        done = subprocess.run(
            [sys.executable, "-S", "-c", MEASURER, *map(str, command)], capture_output=True, text=True, env=ENVIRONMENT
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        seconds, kilobytes = done.stderr.split()[-2:]
        timings.append(Timing(float(seconds), int(kilobytes) / 1024, done.stdout))
    return min(timings, key=lambda timing: timing.seconds)


def ours(*arguments, repeats=1):
    """The whole command, start-up included."""
    return process(Path(sys.executable).with_name("userlore"), *arguments, repeats=repeats)


def peer(name, *arguments, repeats=1):
    """One of benchmarks/peers.py, which times itself from after its imports. Gives that, and what it found."""
    timings = [process(sys.executable, "-m", "benchmarks.peers", name, *arguments) for _ in range(repeats)]
    for timing in timings:
        timing.seconds = json.loads(timing.output)["seconds"]
    best = min(timings, key=lambda timing: timing.seconds)
    return best, json.loads(best.output)["found"]


def timed(work):
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def row(label, own, other, quality=""):
    print(f"{label:<42} ours {own}   peer {other}   {other.seconds / own.seconds:6.2f}x   {quality}", flush=True)
