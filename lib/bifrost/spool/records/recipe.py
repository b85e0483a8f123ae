"""What is known of a repo's recipe: its last trial, and the environments that it made."""

from typing import Literal, TypedDict

from bifrost.spool.records.common import Stored

# Only "blocked" holds the repo's tasks.
Finding = Literal["sound", "red", "hollow", "none", "blocked"]


class RecipeTrial(Stored):
    repo: str
    # A digest of the repo's settings.
    recipe: str
    # For a blocked one, a digest of the repo's last commit and its uncommitted work.
    files: str | None
    at: str
    finding: Finding
    summary: str


class KeptLayer(TypedDict):
    sources: list[str]
    shared: bool
    origin: list[str]


class Environment(Stored):
    key: str
    made_at: str
    # The digests of the manifests, and of the other files that the set-up read.
    declared: dict[str, str]
    read: dict[str, str]
    # What each pattern that it went by matched.
    listed: dict[str, list[str]]
    layers: list[KeptLayer]
