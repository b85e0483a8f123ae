"""A disk like a Mac's or Windows': names keep their spelling, and match in any case or form.

As a program, `folding_disk.py FOLDER MOUNT` serves it through FUSE, under the system's Python.
"""

import os
import subprocess
import sys
import unicodedata
from contextlib import contextmanager

PYTHON = "/usr/bin/python3"
_STATUS = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size")
_SPACE = ("f_bavail", "f_bfree", "f_blocks", "f_bsize", "f_frsize", "f_namemax")


@contextmanager
def mounted(folder):
    """Yields the disk's top folder."""
    from support.programs import unavailable
    from support.world import until

    behind, top = folder / "behind", folder / "disk"
    behind.mkdir()
    top.mkdir()
    command = [PYTHON, "-I", __file__, behind, top]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            until(lambda: server.poll() is not None or os.path.ismount(top), "the mount")
            if server.poll() is not None:
                unavailable(f"FUSE or python3-fusepy is missing: {server.stderr.read()[-300:]}")
            yield top
        finally:
            server.terminate()  # FUSE unmounts the disk.


def _folded(name):
    return unicodedata.normalize("NFD", name).casefold()


def _real(path):
    if os.path.lexists(place := sys.argv[1] + path):
        return place
    above, name = path.rsplit("/", 1)
    names = os.listdir(above := _real(above))
    return f"{above}/{next((each for each in names if _folded(each) == _folded(name)), name)}"


def _status(path, descriptor=None):
    status = os.lstat(_real(path)) if path else os.fstat(descriptor)
    times = {f"st_{kind}time": getattr(status, f"st_{kind}time_ns") for kind in "amc"}
    return {name: getattr(status, name) for name in _STATUS} | times


def _rename(old, new):
    source, target = _real(old), _real(new)
    os.rename(source, target)
    os.rename(target, os.path.join(os.path.dirname(target), os.path.basename(new)))


def _utimens(path, times):
    os.utime(_real(path), **({"ns": times} if times else {}), follow_symlinks=False)


def _by_path(call):
    return lambda path, *more: call(_real(path), *more)


def _serve():
    import fusepy

    plain = ("readlink", "mkdir", "rmdir", "unlink", "chmod", "mknod", "open")
    calls = {name: _by_path(getattr(os, name)) for name in plain} | {
        "getattr": _status,
        "rename": _rename,
        "utimens": _utimens,
        "chown": _by_path(os.lchown),
        "readdir": lambda path, _: [".", "..", *os.listdir(_real(path))],
        "symlink": lambda path, text: os.symlink(text, _real(path)),
        "link": lambda path, old: os.link(_real(old), _real(path), follow_symlinks=False),
        "create": lambda path, mode: os.open(_real(path), os.O_RDWR | os.O_CREAT, mode),
        "truncate": lambda path, size, file=None: os.truncate(file or _real(path), size),
        "read": lambda _, size, at, file: os.pread(file, size, at),
        "write": lambda _, data, at, file: os.pwrite(file, data, at),
        "release": lambda _, file: os.close(file),
        "statfs": lambda _: {name: getattr(os.statvfs(sys.argv[1]), name) for name in _SPACE},
    }
    disk = fusepy.Operations()
    vars(disk).update(calls, use_ns=True)
    os.umask(0)
    # The kernel would remember that one spelling is missing after another was made.
    uncached = dict.fromkeys(("attr_timeout", "entry_timeout", "negative_timeout"), 0)
    fusepy.FUSE(disk, sys.argv[2], foreground=True, nothreads=True, use_ino=True, **uncached)


if __name__ == "__main__":
    _serve()
