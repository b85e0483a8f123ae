"""Markdown files, each read into its plan and `submit`'s options."""

import difflib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError, InvalidFile
from bifrost.base.spelling import folded
from bifrost.base.text import clip
from bifrost.cli.terminal.asking import FLAGS
from bifrost.work.task import front_matter, plans
from bifrost.work.task.front_matter import Entry, Mistake
from bifrost.work.task.options import Option

MAX_FILES = 1_000
SUFFIXES = (".md", ".markdown")
_TEXT = {"type": "string"}
_OPTIONS = {
    "agent": Option({"type": "array"}, "", "--agent"),
    "repo": Option(_TEXT, "", "--repo"),
    "title": Option(_TEXT, "", "--title"),
    **FLAGS,
}
_TRUTHS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)


def _key(spelt: str) -> str:
    return re.sub(r"[-_\s]", "", folded(spelt))


# By its flag, or by its name in create_task.
_NAMES = {
    **{_key(spelt): name for name, o in _OPTIONS.items() for spelt in (name, o.flag)},
    "agents": "agent",
    "repopath": "repo",
}


@dataclass
class PlanFile:
    path: Path
    text: str
    title: str = ""
    content: str = ""
    options: Json = field(default_factory=dict)
    # The line of each option, and that on which the plan begins.
    lines: dict[str, int] = field(default_factory=dict)
    first_line: int = 1


def paths_in(place: Path) -> list[Path]:
    """In the order in which a person would number them: 2 before 10."""

    def in_order(name: str) -> list[str]:
        return [p.zfill(255) if p.isdigit() else p for p in re.split(r"(\d+)", folded(name))]

    if place.is_file():
        return [place]
    try:
        # Editors and macOS leave hidden files, and Word leaves ~$ ones.
        names = [name for name in os.listdir(place) if not name.startswith((".", "~$"))]
    except OSError as error:
        raise InvalidFile(f"{place} cannot be read: {error.strerror}.", "Check the path.") from None
    names = [n for n in names if n.lower().endswith(SUFFIXES) and not (place / n).is_dir()]
    if not names:
        raise InvalidFile(f"{place} holds no Markdown file.", "Name each plan NAME.md.")
    if len(names) > MAX_FILES:
        raise InvalidFile(f"{place} holds over {MAX_FILES:,} plans.", "Split the batch.")
    return [place / name for name in sorted(names, key=lambda name: (in_order(name), name))]


def read(config: Config, path: Path) -> PlanFile:
    if path.exists() and not path.is_file():
        raise InvalidFile("It is not a regular file.", "Take it out of the folder.")
    return _parsed(config, path, front_matter.lifted(plans.read_text(path), _are_options))


def alone(config: Config, path: Path, text: str) -> PlanFile:
    """A plan outside a batch, which may have another program's front matter as a part of it."""
    try:
        text = front_matter.lifted(text, _are_options)
        keys = front_matter.keys_at_the_top(text)
        is_empty = re.match(r"\s*---\s+---\s", text)
        if is_empty or [*map(_key, keys)] == ["title"] or any(_are_options([key]) for key in keys):
            return _parsed(config, path, text)
    except Mistake as mistake:
        raise BifrostError(f"{path}:{mistake.line}: {mistake.message}", mistake.remedy) from None
    return PlanFile(path, text, *plans.titled(text))


def _are_options(keys: list[str]) -> bool:
    """Allowing for slips. A title alone shows nothing, since many kinds of document have one."""
    known = (difflib.get_close_matches(_key(key), _NAMES, n=1, cutoff=0.85) for key in keys)
    return all(known) and bool({*map(_key, keys)} - {"title"})


def _parsed(config: Config, path: Path, text: str) -> PlanFile:
    file = PlanFile(path, text)
    entries, start = front_matter.split(file.text)
    for entry in entries:
        _take(config, file, entry)
    body = file.text[start:].lstrip("\r\n")
    file.first_line = front_matter.line_at(file.text, len(file.text) - len(body))
    title, file.content = plans.titled(body)
    file.title = file.options.pop("title", None) or title
    plans.check_title(file.title)
    return file


def _take(config: Config, file: PlanFile, entry: Entry) -> None:
    name = _name(entry)
    option = _OPTIONS[name]
    if not entry.values:
        return
    if option.schema["type"] == "array":
        values = _agents(config, entry) if name == "agent" else entry.values
        file.options[name] = [*file.options.get(name, ()), *(value.strip() for value in values)]
    elif name in file.options:
        said = f"{entry.key} is also on line {file.lines[name]}."
        raise Mistake(entry.line, said, "Keep one.")
    else:
        try:
            file.options[name] = _value(option, entry.values, file.path.parent)
        except BifrostError as error:
            raise Mistake(entry.line, f"{entry.key} {error.message}") from None
    file.lines.setdefault(name, entry.line)


def _name(entry: Entry) -> str:
    if name := _NAMES.get(_key(entry.key)):
        return name
    flags = [option.flag.removeprefix("--") for option in _OPTIONS.values()]
    close = difflib.get_close_matches(folded(entry.key[:100]), flags, n=1, cutoff=0.7)
    remedy = f"Did you mean {close[0]!r}?" if close else f"The options are {', '.join(flags)}."
    raise Mistake(entry.line, f"{clip(entry.key, 80)!r} is not an option of a task.", remedy)


def _agents(config: Config, entry: Entry) -> list[str]:
    def spelt(name: str) -> str:
        alike = [known for known in config.agents if folded(known) == folded(name)]
        return alike[0] if len(alike) == 1 else name

    parts = ([value] if value in config.agents else value.split(",") for value in entry.values)
    return [spelt(name.strip()) for names in parts for name in names]


def _value(option: Option, values: list[str], folder: Path) -> object:
    if values[1:]:
        raise BifrostError("takes one value, not a list.")
    text = values[0].strip()
    wrong = f"not {clip(text, 80)!r}."
    match option.schema:
        case {"type": "boolean"}:
            if text.lower() not in _TRUTHS:
                raise BifrostError(f"is true or false, {wrong}")
            return _TRUTHS[text.lower()]
        case {"type": "integer"}:
            if not re.fullmatch(r"[0-9]{1,9}", text):
                unit = " of seconds" if option.metavar == "SECONDS" else ""
                raise BifrostError(f"is a whole number{unit}, {wrong}")
            least, most = option.schema.get("minimum", 0), option.schema.get("maximum", int(text))
            if not least <= int(text) <= most:
                raise BifrostError(f"is from {least} to {most}, {wrong}")
            return int(text)
        case {"enum": choices}:
            if text.lower() not in choices:
                raise BifrostError(f"is {' or '.join(choices)}, {wrong}")
            return text.lower()
    return folder / os.path.expanduser(text) if option.metavar == "FOLDER" else text
