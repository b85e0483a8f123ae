"""One job, in each scheduler's own syntax."""

import plistlib
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.errors import BifrostError
from bifrost.setup.schedule.watcher import ScheduledWatcher

# Debian's crontab refuses a longer command, and some others cut it.
_CRON_BYTES = 990


@dataclass(frozen=True)
class SchedulerEntry:
    text: str
    # Commands for the user. {print} stands for the one that prints `text`.
    install: list[str]


def cron(job: ScheduledWatcher) -> SchedulerEntry:
    for search_path in (job.env["PATH"], job.short_path):
        env = (f"{n}={shlex.quote(v)}" for n, v in (job.env | {"PATH": search_path}).items())
        watcher = shlex.join([*job.watcher, "--once", *job.options])
        command = f"{' '.join(env)} {watcher} >>{shlex.quote(str(job.log))} 2>&1"
        if "\\" in command:
            raise BifrostError(
                "A path holds a backslash, and crons differ on what that means.",
                "Rename it, or use `bifrost schedule systemd`.",
            )
        # To cron, % ends the command, even within quotes.
        command = command.replace("%", r"\%")
        if len(command.encode()) <= _CRON_BYTES:
            # An earlier line for this spool is known by its log, and is replaced.
            log = shlex.quote(shlex.quote(str(job.log)).replace("%", r"\%"))
            install = f"(crontab -l | grep -vF {log}; {{print}}) | crontab -"
            return SchedulerEntry(f"* * * * * {command}\n", [install])
    raise BifrostError(
        f"The line would be over {_CRON_BYTES} bytes, which is too long for cron.",
        "Move the config or the spool to a shorter path, or use `bifrost schedule systemd`.",
    )


def systemd(job: ScheduledWatcher) -> SchedulerEntry:
    program, *arguments = (*job.watcher, *job.options)
    words = [program, *(argument.replace("$", "$$") for argument in arguments)]
    lines = [
        "[Unit]",
        "Description=Bifrost's watcher",
        "",
        "[Service]",
        f"ExecStart={' '.join(map(_for_systemd, words))}",
        *(f"Environment={_for_systemd(f'{name}={value}')}" for name, value in job.env.items()),
        "Restart=on-failure",
        "RestartSec=5",
        "# Running tasks outlive their watcher.",
        "KillMode=process",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    install = [
        "mkdir -p ~/.config/systemd/user",
        f"{{print}} > ~/.config/systemd/user/{job.name}.service",
        f"systemctl --user enable --now {job.name}",
        "loginctl enable-linger  # to keep it running when you log out",
    ]
    return SchedulerEntry("\n".join(lines) + "\n", install)


def _for_systemd(word: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%") + '"'


def launchd(job: ScheduledWatcher) -> SchedulerEntry:
    settings = {
        "Label": job.name,
        "ProgramArguments": [*job.watcher, *job.options],
        "EnvironmentVariables": job.env,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "AbandonProcessGroup": True,
        # Any other kind has its processor time and disk throttled, and so would every task.
        "ProcessType": "Interactive",
        "StandardOutPath": str(job.log),
        "StandardErrorPath": str(job.log),
    }
    file = f"~/Library/LaunchAgents/{job.name}.plist"
    install = [
        "mkdir -p ~/Library/LaunchAgents",
        f"{{print}} > {file}",
        f"launchctl bootstrap gui/$(id -u) {file}",
    ]
    return SchedulerEntry(plistlib.dumps(settings).decode(), install)


def windows(job: ScheduledWatcher) -> SchedulerEntry:
    # Task Scheduler can neither set a variable nor keep output, so a module of ours does both.
    # pythonw opens no window every minute.
    windowless = Path(sys.executable).with_name("pythonw.exe")
    python = str(windowless) if windowless.exists() else sys.executable
    variables = (f"--set={name}={value}" for name, value in job.env.items())
    module = ["-P", "-m", "bifrost.cli.scheduled", f"--log={job.log}", *variables]
    arguments = subprocess.list2cmdline([*module, "--once", *job.options])
    lines = [
        f"$action = New-ScheduledTaskAction -Execute {_for_powershell(python)}"
        f" -Argument {_for_powershell(arguments)}",
        "$trigger = New-ScheduledTaskTrigger -Once -At (Get-Date)"
        " -RepetitionInterval (New-TimeSpan -Minutes 1)",
        # 4 is a program's normal priority. The default of 7 lowers it for the disk too.
        "$settings = New-ScheduledTaskSettingsSet -MultipleInstances IgnoreNew -Priority 4"
        " -ExecutionTimeLimit (New-TimeSpan -Seconds 0)"
        " -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries",
        f"Register-ScheduledTask -TaskName {job.name} -Force"
        " -Action $action -Trigger $trigger -Settings $settings",
    ]
    return SchedulerEntry("\n".join(lines) + "\n", ["Paste these lines into PowerShell."])


def _for_powershell(text: str) -> str:
    """It takes curly quotes for quotes too."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"


SCHEDULERS: dict[str, Callable[[ScheduledWatcher], SchedulerEntry]] = {
    each.__name__: each for each in (cron, systemd, launchd, windows)
}
