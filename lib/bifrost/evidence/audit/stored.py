"""The files of a snapshot as text, each read when it is first asked for."""

from collections.abc import Iterator, Mapping

from bifrost.evidence.store import Blob, BlobReader

MAX_READ_BYTES = 2 << 20
MAX_TOTAL_BYTES = 64 << 20


class StoredTexts(Mapping[str, str]):
    """A file that is binary, or past the limits, reads as empty."""

    def __init__(self, files: Mapping[str, Blob], blobs: BlobReader) -> None:
        self._files, self._blobs = files, blobs
        self._texts: dict[str, str] = {}
        self._room = MAX_TOTAL_BYTES

    def __getitem__(self, path: str) -> str:
        if path not in self._texts:
            blob = self._files[path]
            content = (self._blobs.find(blob.id) if self._room > 0 else None) or b""
            self._room -= len(content)
            readable = len(content) <= MAX_READ_BYTES and b"\0" not in content[:8000]
            self._texts[path] = content.decode("utf-8-sig", errors="replace") if readable else ""
        return self._texts[path]

    def __contains__(self, path: object) -> bool:
        return path in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)
