"""A file's content at one moment, from git or from the disk, if it is fit to be read."""

import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bifrost.base.files import open_regular
from bifrost.evidence.git import Git
from bifrost.evidence.store import EXECUTABLE, FILE, Blob, blob_reader

# A small change to a file that is too large to be sent whole is still shown in the diff.
MAX_COMPARED_BYTES = 1 << 20


class Version(NamedTuple):
    """A link, a submodule or a very large file has no `content`."""

    size: int
    content: bytes | None


def in_git(git: Git, blobs: Iterable[Blob | None]) -> dict[Blob | None, Version | None]:
    found = {blob: Version(0, None) if blob else None for blob in blobs}
    files = [blob for blob in found if blob and blob.mode in (FILE, EXECUTABLE)]
    feed = "".join(f"{blob.id}\n" for blob in files).encode()
    sizes = git.run("cat-file", "--batch-check=%(objectsize)", feed=feed).splitlines()
    with blob_reader(git) as reader:
        for blob, size in zip(files, sizes, strict=True):
            if size.isdigit():  # A partial clone may lack it.
                small = int(size) <= MAX_COMPARED_BYTES
                found[blob] = Version(int(size), reader.find(blob.id) if small else None)
    return found


def on_disk(path: Path) -> Version | None:
    try:
        status = path.lstat()
    except OSError:
        return None
    # A link, here or in a folder above, could lead anywhere.
    if not stat.S_ISREG(status.st_mode) or path.resolve() != path:
        return Version(0, None)
    if status.st_size <= MAX_COMPARED_BYTES:
        with suppress(OSError), open_regular(path, follow_links=False) as file:
            content = file.read(MAX_COMPARED_BYTES + 1)
            return Version(len(content), content)
    return Version(status.st_size, None)
