"""The skill files that teach a calling model Bifrost's tools."""

from pathlib import Path

# A wheel carries them inside the package; a checkout keeps them among its docs.
_PACKAGE = Path(__file__).resolve().parents[1]
_PLACES = (_PACKAGE / "skills", _PACKAGE.parents[1] / "docs" / "skills")


def advice() -> list[str]:
    folders = sorted(path.parent for place in _PLACES for path in place.glob("*/SKILL.md"))
    return [
        "To teach your client the tools, copy these folders into its skills folder",
        "(~/.claude/skills, ~/.codex/skills or ~/.grok/skills):",
        *(f"  {folder}" for folder in folders),
    ]
