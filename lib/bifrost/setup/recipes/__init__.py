from pathlib import Path

from bifrost.base.documents import Json


def draft(repo: Path) -> Json:
    return {}
