"""The backend for Linux: from a policy to bubblewrap's command line."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Final

from bifrost.base.errors import BifrostError
from bifrost.process.sandbox import entry, policy
from bifrost.process.sandbox.policy import HIDDEN_FILE, PROXY_PORT, Policy, Rule, Rules

NAME: Final = "bubblewrap"
MOUNTS: Final = True
PROGRAM = "bwrap"
# bubblewrap takes 9,000 arguments, and a mount needs up to four.
_MAX_MOUNTS = 2000
# Its time grows with the square of their number.
_FEW_MOUNTS = 100
_ISOLATION = (
    *("--unshare-pid", "--unshare-ipc", "--unshare-net", "--new-session", "--die-with-parent"),
    *("--cap-drop", "ALL"),
)
_KERNELS = ("--dev", "/dev", "--proc", "/proc")
_ROOT = Path("/")
_MOUNT_EACH = '''mount=$1; shift
while [ "$1" != -- ]; do (cd "$1"; "$mount" -n -t overlay -o "$2" overlay merged); shift 2; done
shift; exec "$@"'''
_UBUNTUS_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_ALLOW_NAMESPACES = (
    "Allow unprivileged user namespaces. On Ubuntu 24.04, load bubblewrap's AppArmor profile: "
    "`sudo apt install apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/"
    "bwrap-userns-restrict /etc/apparmor.d/ && sudo apparmor_parser -r "
    "/etc/apparmor.d/bwrap-userns-restrict`. In a container, allow them in its seccomp profile."
)


def programs() -> list[str]:
    return [shutil.which(PROGRAM) or PROGRAM]


def obstacle() -> str | None:
    if sys.platform != "linux":
        return "bubblewrap exists only on Linux. Run Bifrost in WSL 2 or a Linux virtual machine."
    program = shutil.which(PROGRAM)
    if program is None:
        missing = "bubblewrap (bwrap) is not on the PATH. Install it: `apt install bubblewrap`."
        return f"{missing} {_ALLOW_NAMESPACES}" if _is_restricted() else missing
    try:
        trial = subprocess.run(
            [program, *_ISOLATION, "--ro-bind", "/", "/", *_KERNELS, "--", "/bin/sh", "-c", ":"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap cannot start: {error}. Reinstall it: `apt install bubblewrap`."
    if trial.returncode == 0:
        return None
    cause = trial.stderr.decode(errors="replace").strip()[-300:].rstrip(".")
    return f"bubblewrap cannot start: {cause}. {_ALLOW_NAMESPACES}"


def _is_restricted() -> bool:
    return _UBUNTUS_RESTRICTION.exists() and _UBUNTUS_RESTRICTION.read_text().strip() == "1"


def is_forbidden() -> bool:
    """Whether the system stops any copy of bubblewrap, such as one that an agent brings."""
    return obstacle() is not None if shutil.which(PROGRAM) else _is_restricted()


def can_layer(folder: Path, scratch: Path) -> bool:
    """Whether this bubblewrap, kernel and pair of file systems can lay `scratch` over `folder`."""
    upper = scratch / "trial"
    upper.mkdir(parents=True, exist_ok=True)
    mounts = {_ROOT: Rule(_ROOT), folder: Rule(upper, writable=True, beneath=(folder,))}
    argv = [*_mounting(mounts, scratch), "--", "/bin/sh", "-c", ":"]
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def confined(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], given: Policy
) -> tuple[list[str], Mapping[str, str]]:
    mounts = _with_fewer_blanks(_pinned(given.rules, given.folder), given.scratch)
    if len(mounts) > _MAX_MOUNTS:
        raise BifrostError(
            f"The sandbox would need {len(mounts):,} mounts to hide the sensitive files and "
            f"protect the git folders of this workspace; the limit is {_MAX_MOUNTS:,}.",
            "Use a smaller workspace, or except harmless files with '!' lines in sensitivePaths.",
        )
    if network := given.network:
        ports = ",".join(map(str, {*network.ports, *[PROXY_PORT] * (network.hosts is not None)}))
        python = os.path.realpath(sys.executable)
        argv = [python, "-I", "-S", os.path.realpath(entry.__file__), ports, *argv]
    # Root's own files then show as that user's.
    other = ["--unshare-user", "--uid", "1", "--gid", "1"] * (not given.as_root and _is_root())
    return [*_mounting(mounts, given.scratch), *other, "--chdir", str(cwd), "--", *argv], env


def _is_root() -> bool:
    return sys.platform != "win32" and os.getuid() == 0


def _mounting(mounts: Rules, scratch: Path) -> list[str]:
    """The command, as far as its last mount."""
    (program,) = programs()
    start, made = [program], mounts
    if any(mount.beneath for mount in mounts.values()) and not _has_overlays(program):
        start, made = _mounting_them_first(program, mounts)
    # Outermost first, so that the more particular rule is the one on top.
    targets = sorted(mounts.keys() - {_ROOT}, key=lambda path: len(path.parts))
    words = [*start, *_ISOLATION, *["--ro-bind", "/", "/"] * (_ROOT in mounts), *_KERNELS]
    outer: dict[Path, Rule] = {}
    for target in targets:
        _refuse_links(target.parent if mounts[target].link else target, outer)
        if not (mounts[target].link and policy.exists(target, outer)):
            words += _mount(str(target), made[target], scratch)
        outer[target] = mounts[target]
    # Last, because mount points are made in them until then.
    sealed = (_ROOT, *(target for target in targets if mounts[target] == policy.HIDDEN))
    return [*words, *(word for target in sealed for word in ("--remount-ro", str(target)))]


def _mount(target: str, rule: Rule, scratch: Path) -> list[str]:
    if rule.link:
        return ["--symlink", rule.link, target]
    if rule.is_file:
        (scratch / "empty").touch()
        return ["--ro-bind", str(scratch / "empty"), target]
    if rule.source is None:
        return ["--tmpfs", target]
    if not rule.beneath:
        # A toolchain may go while a task runs.
        return ["--bind" if rule.writable else "--ro-bind-try", str(rule.source), target]
    words = [word for lower in rule.beneath for word in ("--overlay-src", str(lower))]
    if not rule.writable:
        return [*words, "--overlay-src", str(rule.source), "--ro-overlay", target]
    work = rule.source.with_name(f"{rule.source.name}.work")
    work.mkdir(exist_ok=True)
    return [*words, "--overlay", str(rule.source), str(work), target]


def _refuse_links(target: Path, outer: Rules) -> None:
    """bubblewrap would follow a link that an earlier program left, and make a file at its end."""
    place, rule = policy.nearest(target, outer)
    for layer in (rule.source, *rule.beneath) if rule.writable and rule.source else ():
        name = target.relative_to(place)
        if os.path.realpath(layer / name) != str(layer.resolve() / name):
            raise BifrostError(f"The task left a link on the way to {target}, where it may not.")


def _pinned(rules: Rules, folder: Path) -> Rules:
    """Make mount points of the folders above each rule, since those cannot be moved aside."""
    pins: dict[Path, Rule] = {}
    for path in (path for path in rules if folder in path.parents):
        _, around = policy.nearest(path.parent, rules)
        if around.writable and around.source and not around.beneath:
            for parent in path.parents:
                if parent in rules or parent in pins:
                    break
                (source,) = policy.origins(parent, rules)
                pins |= {parent: Rule(source, writable=True)} if source.is_dir() else {}
    return {**pins, **rules}


def _with_fewer_blanks(rules: Rules, scratch: Path) -> Rules:
    """The same view, with a layer of empty files over each read-only folder that hides many."""
    blanks, result = [path for path, rule in rules.items() if rule == HIDDEN_FILE], dict(rules)
    within: dict[Path, list[Path]] = {}
    for path in blanks if len(blanks) > _FEW_MOUNTS else ():
        within.setdefault(policy.nearest(path.parent, rules)[0], []).append(path)
    for place, paths in within.items():
        is_worth_it = len(paths) > _FEW_MOUNTS and rules.get(place) == Rule(place)
        if is_worth_it and can_layer(place, scratch):
            names = sorted(os.sep.join(path.parts[len(place.parts) :]) for path in paths)
            result[place] = Rule(_layer_of_blanks(names, scratch), beneath=(place,))
            for path in paths:
                del result[path]
    return result


def _layer_of_blanks(names: list[str], scratch: Path) -> Path:
    layer = scratch / hashlib.sha256(os.fsencode("\0".join(names))).hexdigest()
    if not layer.exists():
        # Whole or not at all, since a missing file would uncover a secret.
        partial = layer.with_suffix(".partial")
        for path in (partial / name for name in names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        partial.rename(layer)
    return layer


@cache
def _has_overlays(program: str) -> bool:
    usage = subprocess.run([program, "--help"], stdin=subprocess.DEVNULL, capture_output=True)
    return b"--overlay" in usage.stdout


def _mounting_them_first(program: str, mounts: Rules) -> tuple[list[str], Rules]:
    """Before 0.11, an outer bubblewrap makes the overlays, and the inner one binds them.

    Returns the command as far as the inner one, and its mounts.
    """
    if sys.platform == "win32":
        raise OSError("bubblewrap exists only on Linux.")
    # Not from PATH, which may lead into a task's folder.
    mounter = shutil.which("mount", path=os.defpath) or "/bin/mount"
    words = [program, "--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]
    words += ["--die-with-parent", "--dev-bind", "/", "/", "--chdir", "/"]
    words += ["--", "/bin/sh", "-ec", _MOUNT_EACH, "sh", mounter]
    plain = dict(mounts)
    for target, mount in mounts.items():
        if mount.source and mount.beneath:
            desk = mount.source.with_name(f"{mount.source.name}.work")
            for name in ("work", "merged"):
                (desk / name).mkdir(parents=True, exist_ok=True)
            # By links, since no path in these options may hold a comma or a colon.
            folders = (mount.source, *reversed(mount.beneath))
            for number, folder in enumerate(folders):
                (desk / str(number)).unlink(missing_ok=True)
                (desk / str(number)).symlink_to(folder)
            lower = ":".join(map(str, range(1, len(folders))))
            layers = "upperdir=0,workdir=work,lowerdir=" if mount.writable else "lowerdir=0:"
            words += [str(desk), f"userxattr,{layers}{lower}"]
            plain[target] = Rule(desk / "merged", mount.writable)
    ids = ("--uid", str(os.getuid()), "--gid", str(os.getgid()))
    return [*words, "--", program, "--unshare-user", *ids], plain
