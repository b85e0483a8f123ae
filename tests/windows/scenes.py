"""What several of the Windows tests set up."""

import psutil

from support.world import until

# Its child ends at once, and leaves a grandchild with no parent, console or process group of ours.
ORPHAN = """
sleeper = "import os, time; open('orphan.new', 'w').write(str(os.getpid())); " \\
    "os.rename('orphan.new', 'orphan.pid'); time.sleep(600)"
start = f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {sleeper!r}], " \\
    "creationflags=subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP)"
subprocess.run([sys.executable, "-c", start], check=True)
while not os.path.exists("orphan.pid"):
    time.sleep(0.02)
"""
STAY = "\ntime.sleep(600)\n"


def orphan_in(folder):
    until((folder / "orphan.pid").exists, "the orphan")
    return int((folder / "orphan.pid").read_text())


def is_alive(pid):
    try:
        psutil.Process(pid).wait(0)
    except psutil.TimeoutExpired:
        return True
    except psutil.NoSuchProcess:
        pass
    return False
