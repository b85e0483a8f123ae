"""Recognise the names of files, and match them to paths of the repository."""

import posixpath
import re
from collections import defaultdict

from bifrost.evidence.audit.claims.model import Facts

# A name that the repository lacks is taken for a file only with one of these endings.
_FILE_ENDING = re.compile(
    r"\w\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|php|cs|cpp|hpp|sh|sql|vue|svelte|s?css"
    r"|html|md|rst|txt|toml|ya?ml|ini)$|/.*\w\.(?:json|c|h|cc|cfg|xml|csv|lock)$"
    r"|^(?:package|tsconfig|config|settings)\.json$"
)
_PRODUCT = re.compile(r"(?:node|next|nuxt|vue|react|express|three|chart|d3|nest)\.js", re.I)


class FileNames:
    def __init__(self, facts: Facts) -> None:
        self._repo = facts.repo.replace("\\", "/").rstrip("/") + "/"
        self._by_last_word: dict[str, list[str]] = defaultdict(list)
        for path in {*facts.known_files, *facts.changed, *facts.changed_outside_patch}:
            self._by_last_word[_last_word(path)].append(path)

    def relative(self, name: str) -> str:
        """The name from the repository's root, without a line or symbol. Others stay absolute."""
        name = re.sub(r"(?::\d+(?:[-:]\d+)?|#L\d+\S*|::.*)$", "", name).replace("\\", "/")
        return posixpath.normpath(name).removeprefix(self._repo)

    def paths(self, name: str) -> list[str]:
        """The files that the name may mean: by suffix if any fits, or else by base name."""
        name = self.relative(name)
        if name.startswith(("/", "../", "~")):
            return []
        alike = self._by_last_word.get(_last_word(name), [])
        return sorted([path for path in alike if f"/{path}".endswith(f"/{name}")] or alike)

    def is_file(self, word: str) -> bool:
        # A plain word such as "build" is not taken for the file of that name.
        if (
            "://" not in word
            and re.search(r"\.|^[A-Z]{4}|^[A-Z]\w+file$", word)
            and self.paths(word)
        ):
            return True
        if re.search(r"://|[\s*(){}<>=]", word) or _PRODUCT.fullmatch(word):
            return False
        return bool(_FILE_ENDING.search(self.relative(word)))


def _last_word(path: str) -> str:
    """Prose cuts "my notes.md" at the space, and calls README.md "the README"."""
    word = path.rpartition("/")[2].rpartition(" ")[2].lower()
    stem = word.partition(".")[0]
    return stem if stem in ("readme", "changelog") else word
