"""The project as it was before the diff. A file is read only when a rule asks for it."""

from collections.abc import Callable, Mapping
from functools import cached_property

from bifrost.evidence import roles
from bifrost.evidence.audit.named_data import NamedData

_MOST_DATA_FILES = 2000


class Project:
    def __init__(self, files: Callable[[], Mapping[str, str]], changed: set[str]) -> None:
        self._files, self.changed = files, changed

    @cached_property
    def files(self) -> Mapping[str, str]:
        return self._files()

    @cached_property
    def named_data(self) -> NamedData:
        return NamedData(self.files)

    @cached_property
    def unchanged_tests(self) -> dict[str, str]:
        tests = filter(roles.is_test, self.files)
        return {path: self.files[path] for path in tests if path not in self.changed}

    @cached_property
    def test_data(self) -> list[str]:
        found = (p for p in self.files if roles.is_test_data(p) or p in self.named_data)
        return sorted(found)[:_MOST_DATA_FILES]

    @cached_property
    def product_code(self) -> list[str]:
        return sorted(filter(roles.is_product_code, self.files))
