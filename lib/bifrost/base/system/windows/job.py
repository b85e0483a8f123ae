"""A job object: a set of processes that includes whatever they start, and that ends with us."""

import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import IO

import psutil
import win32api
import win32con
import win32job

from bifrost.base.system.killing import PATIENCE_SECONDS
from bifrost.base.system.windows import api, programs

assert sys.platform == "win32"

KILLED = 1


class JobObject:
    def __init__(self, *, may_leave: bool) -> None:
        self._handle = win32job.CreateJobObject(None, "")
        kind = win32job.JobObjectExtendedLimitInformation
        limits = win32job.QueryInformationJobObject(self._handle, kind)
        limits["BasicLimitInformation"]["LimitFlags"] = (
            win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            # A program that crashes must end, and not wait behind a dialog that nobody sees.
            | win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
            | win32job.JOB_OBJECT_LIMIT_BREAKAWAY_OK * may_leave
        )
        win32job.SetInformationJobObject(self._handle, kind, limits)

    def start(
        self,
        argv: Sequence[str],
        cwd: str | None,
        env: Mapping[str, str],
        stdin: IO[bytes] | int,
        stdout: int,
        stderr: int,
    ) -> subprocess.Popen[bytes]:
        # Path and PATH are one variable, and the later one is meant.
        env = {name.upper(): value for name, value in env.items()}
        program, line = programs.command_line(argv, cwd, env)
        process = subprocess.Popen(
            line,
            executable=program,
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            # Suspended, so that it starts nothing before it is in the job.
            creationflags=win32con.CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP,
        )
        try:
            with api.os_errors(program):
                rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
                handle = win32api.OpenProcess(rights, False, process.pid)
                win32job.AssignProcessToJobObject(self._handle, handle)
            psutil.Process(process.pid).resume()
        except BaseException:
            process.kill()
            raise
        return process

    def is_empty(self) -> bool:
        kind = win32job.JobObjectBasicAccountingInformation
        return not win32job.QueryInformationJobObject(self._handle, kind)["ActiveProcesses"]

    def kill(self) -> None:
        win32job.TerminateJobObject(self._handle, KILLED)
        give_up = time.monotonic() + PATIENCE_SECONDS
        while not self.is_empty() and time.monotonic() < give_up:
            time.sleep(0.002)
