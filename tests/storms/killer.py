"""Kills a home's supervisor while it starts, while it recovers, and while it works."""

import contextlib
import time

import psutil

# In seconds or, if it took longer than one to start, in multiples of that, so that work gets through on any machine.
_MEAN_LIFE, _LONGEST_LIFE = 2, 8
_MOMENTS = ("start-up", *["recovery"] * 2, *["work"] * 7)


class Killer:
    def __init__(self, stage, chance, calm):
        self.stage, self.chance, self.calm = stage, chance, calm
        self.client = stage.project.client
        self.start_up = self.recovery = 0  # the seconds that each last took

    def kill(self, times):
        moments = ["work"]
        while times and not self.calm.is_set():
            moments = moments or self.chance.sample(_MOMENTS, len(_MOMENTS))
            with contextlib.suppress(psutil.NoSuchProcess):
                self.kill_one(moments[-1])
                moments.pop()
                times -= 1

    def kill_one(self, moment):
        if not (process := self.when(self.supervisor)):
            return
        if moment == "start-up":
            self.calm.wait(self.chance.uniform(0, self.start_up))
        else:
            began = time.monotonic()
            self.when(lambda: self.has_opened_its_store(process))
            opened = time.monotonic()
            self.start_up = opened - began
            if moment == "recovery":
                self.calm.wait(self.chance.uniform(0, self.recovery / 2))  # the rest went by until it answered
            else:
                self.when(self.client.supervisor_pid)
                self.recovery = time.monotonic() - opened
                life = min(self.chance.expovariate(1 / _MEAN_LIFE), _LONGEST_LIFE)
                self.calm.wait(life * max(self.start_up + self.recovery, 1))
        phase = "work" if self.client.supervisor_pid() else "recovery" if self.has_opened_its_store(process) else None
        process.kill()
        self.stage.count(f"kills in {phase or 'start-up'}")
        self.when(lambda: self.supervisor() != process)

    def supervisor(self):
        """The process that holds the lock, which it does long before it answers."""
        with contextlib.suppress(FileNotFoundError, ValueError, psutil.Error):
            process = psutil.Process(int(self.client.home.pid.read_text()))
            if {"sessions.supervisor", str(self.client.home.data)} <= set(process.cmdline()):
                return process
        return None

    def has_opened_its_store(self, process):
        return any(file.path == str(self.client.home.database) for file in process.open_files())

    def when(self, condition):
        while not (value := condition()) and not self.calm.wait(0.01):
            pass
        return value
