"""Telling a change of comments from a change of code, in any language that Pygments knows."""

import posixpath

from bifrost.evidence.store import BlobReader, Delta

_LARGEST = 300_000


def change_only_comments(delta: Delta, blobs: BlobReader) -> bool:
    if not delta.before or not delta.after or delta.before.mode != delta.after.mode:
        return False
    old, new = (blobs.read(side) for side in (delta.before, delta.after))
    if max(len(old), len(new)) > _LARGEST:
        return False
    code = _code(delta.path, old)
    return code is not None and code == _code(delta.path, new)


def _code(path: str, content: bytes) -> list[str] | None:
    # Imported late: it takes as long as a small task's tests.
    from pygments.lexers import find_lexer_class_for_filename
    from pygments.token import Comment, String

    if (lexer := find_lexer_class_for_filename(posixpath.basename(path))) is None:
        return None
    remarks = (Comment, Comment.Single, Comment.Multiline, String.Doc)
    tokens = lexer().get_tokens(content.decode(errors="surrogateescape"))
    text = "".join("\n" * word.count("\n") if kind in remarks else word for kind, word in tokens)
    return [line.rstrip() for line in text.splitlines() if line.strip()]
