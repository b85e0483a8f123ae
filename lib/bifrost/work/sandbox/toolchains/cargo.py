"""Rust, with cargo."""

import glob
from collections.abc import Sequence
from pathlib import Path

from bifrost.evidence.outcomes.commands import runner_of
from bifrost.work.sandbox.toolchains import needs
from bifrost.work.sandbox.toolchains.needs import Cache, Folder, Toolchain, Variables, entries, part
from bifrost.work.sandbox.toolchains.selection import Selection, has_option, operands

_VALUED = (
    *("-p", "--package", "--exclude", "-F", "--features", "--target", "--profile", "-j", "--jobs"),
    *("--manifest-path", "--bin", "--test", "--example", "--color", "--skip", "--test-threads"),
)


def _narrowed(words: Sequence[str], folder: Path, only: Selection) -> list[str] | None:
    own = only.in_language("rs")
    if runner_of(words) != "cargo" or not own:
        return None
    # Only a file directly in tests/ is a target of its own.
    are_targets = all(f.parent.name == "tests" and f.suffix == ".rs" for f in own.files)
    given = words[words.index("test") + 1 :]
    # Cargo would run what either the command or the selection chooses.
    has_targets = has_option(given, r"--(lib|doc|bins?|test|examples?|bench(es)?)(?![\w-])")
    if not are_targets or (own.files and has_targets) or (own.names and operands(given, _VALUED)):
        return None
    end = words.index("--") if "--" in words else len(words)
    kept = [w for w in words[:end] if not own.files or w not in ("--all-targets", "--tests")]
    targets = [f"--test={file.stem}" for file in own.files]
    for_the_tests = [*words[end + 1 :], *own.names]
    return [*kept, *targets, *(["--", *for_the_tests] if for_the_tests else [])]


def _root(folders: Sequence[Path]) -> Path:
    tops = (f for f in folders if part(needs.toml_in(f / "Cargo.toml"), "workspace") is not None)
    return next(tops, folders[0])


def _stamps(folder: Path) -> list[str]:
    """Cargo goes by file times, so it could take a build of the project's own crates for fresh."""
    locked = entries(part(needs.toml_in(folder / "Cargo.lock"), "package"))
    own = [part(needs.toml_in(folder / "Cargo.toml"), "package")]
    own += [package for package in locked if not part(package, "source")]
    names = {glob.escape(str(part(package, "name"))) for package in own if package}
    profiles = ("*", "*/*")
    return [f"{at}/.fingerprint/{name}-{'?' * 16}/*" for name in sorted(names) for at in profiles]


def _home(env: Variables) -> Cache:
    return needs.named_by("CARGO_HOME", env, "{home}/.cargo", read_only=True)


def _apart(env: Variables, folder: Path) -> Variables:
    settings = needs.toml_in(_home(env).path / "config.toml")
    is_shared = env.get("CARGO_TARGET_DIR") or part(settings, "build", "target-dir")
    return {"CARGO_TARGET_DIR": str(folder / "target")} if is_shared else {}


TOOLCHAIN = Toolchain(
    manifests=("Cargo.toml", "Cargo.lock"),
    narrowed=_narrowed,
    root=_root,
    folders=(Folder("target", "built", stamps=_stamps),),
    companions=("Cargo.lock",),
    fetch=lambda _: [["cargo", "fetch"]],
    caches=lambda env, _: [_home(env)],
    apart=_apart,
    sources=("CARGO_NET_OFFLINE", "CARGO_HTTP_CAINFO", "CARGO_REGISTRIES_*_INDEX"),
    ask=lambda _: (
        "cargo init --name ask --vcs none && echo 'itoa=\"1\"' >> Cargo.toml; cargo fetch"
    ),
    offline={"CARGO_NET_OFFLINE": "true"},
)
