"""Telling a change of comments from a change of code."""

import ast
import posixpath
import re
from contextlib import suppress

from bifrost.evidence import roles
from bifrost.evidence.store import BlobReader, Delta

_LARGEST = 300_000
# A comment that a compiler reads, such as //go:embed.
_DIRECTIVE = re.compile(r"//\w+:|(//+|/\*+|#)\s*[@+<]")


def change_only_comments(delta: Delta, blobs: BlobReader) -> bool:
    if not (delta.before and delta.after and roles.is_source(delta.path)):
        return False
    old, new = (blobs.read(side) for side in (delta.before, delta.after))
    if max(len(old), len(new)) > _LARGEST or delta.before.mode != delta.after.mode:
        return False
    read = _python if delta.path.endswith(".py") else _other
    code = read(delta.path, old)
    return code is not None and code == read(delta.path, new)


def _python(path: str, content: bytes) -> str | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        module = ast.parse(content, path)
        for node in ast.walk(module):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                node.body = node.body[ast.get_docstring(node) is not None :]
        return ast.dump(module)
    return None


def _other(path: str, content: bytes) -> str | None:
    # Imported late: it takes as long as a small task's tests.
    from pygments.lexers import find_lexer_class_for_filename
    from pygments.token import Comment, Text, is_token_subtype

    if (lexer := find_lexer_class_for_filename(posixpath.basename(path))) is None:
        return None
    words: list[str] = []
    for kind, word in lexer().get_tokens(content.decode(errors="surrogateescape")):
        is_a_remark = kind in (Comment, Comment.Single, Comment.Multiline)
        is_blank = is_token_subtype(kind, Text) and not word.strip()
        if is_blank or (is_a_remark and not _DIRECTIVE.match(word)):
            word = "\1" if "\n" in word else "\0"  # Marks, so that a string's own blanks stay.
        words.append(word)
    return re.sub("\0+", " ", re.sub("[\0\1]*\1[\0\1]*", "\n", "".join(words))).strip()
