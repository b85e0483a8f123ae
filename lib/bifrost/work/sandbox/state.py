"""An agent's own folders in the sandbox: settings that cannot change, conversations that last."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from bifrost.base.files import remove_tree, write_bytes
from bifrost.process.sandbox.policy import PROXY, Rule
from bifrost.work.agents import reach
from bifrost.work.agents.profile import State
from bifrost.work.sandbox import programs
from bifrost.work.sandbox.sign_in import SignIns, keychain

# Anything larger is shown read-only.
_MAX_COPIED_BYTES = 1 << 20


class StateCopy:
    """Throwaway stand-ins for an agent's state, for one run."""

    def __init__(
        self, states: Sequence[State], env: Mapping[str, str], scratch: Path, *, mounts: bool
    ) -> None:
        self._env, self._mounts = env, mounts
        self._links = [programs.links_to(state.named(env)) for state in states]
        self._root = scratch / "agent-state"
        self._places = [
            (state, state.place(env), self._root / str(number))
            for number, state in enumerate(states)
        ]

    def rules(self, sign_ins: SignIns) -> dict[Path, Rule]:
        remove_tree(self._root)
        self._root.mkdir()
        rules = (rule for place in self._places for rule in self._rules_of(*place, sign_ins))
        return dict([*(link for links in self._links for link in links.items()), *rules])

    def without_history(self) -> dict[Path, Rule]:
        """Conversations that last only as long as the task. The planner's may be among the rest."""
        rules = {}
        for state, real, copy in self._places:
            for name in state.conversations:
                own = self._root.with_name("conversations") / copy.name / name
                own.mkdir(parents=True, exist_ok=True)
                rules[real / name] = Rule(own, writable=True)
        return rules

    def variables(self, *, resumes: bool) -> dict[str, str]:
        """Without mounts, an index names a conversation by way of a home that has since gone."""
        is_stale = resumes and not self._mounts
        return {
            state.database[0]: str(
                copy if is_stale and state.database_is_an_index else real / state.database[1]
            )
            for state, real, copy in self._places
            if state.database
        }

    def _rules_of(
        self, state: State, real: Path, copy: Path, sign_ins: SignIns
    ) -> Iterator[tuple[Path, Rule]]:
        if state.is_file:
            if real.is_file():
                shutil.copy(real, copy)
                yield real, Rule(copy, writable=True)
            return
        real.mkdir(mode=0o700, parents=True, exist_ok=True)
        copy.mkdir()
        yield real, Rule(copy, writable=True)
        for name in state.conversations:
            (real / name).mkdir(mode=0o700, parents=True, exist_ok=True)
            yield real / name, Rule(real / name, writable=True)
        locks = (*state.lock_folders, *state.lock_files)
        for folder in {Path(name).parent for name in locks} - {Path()}:
            (real / folder).mkdir(mode=0o700, exist_ok=True)
            (copy / folder).mkdir()
            # A mount of its own, so that the agent cannot put a link in its place.
            yield real / folder, Rule(copy / folder, writable=True)
        sign_ins.add_locks(real, copy, state.lock_folders, folders=True)
        sign_ins.add_locks(real, copy, state.lock_files, folders=False)
        if not self._mounts and (kept := keychain.read(item := state.keychain(self._env))):
            write_bytes(copy / state.sign_in[0], kept)
            sign_ins.add_file(real / state.sign_in[0], copy / state.sign_in[0], item)
        left_out = (*state.conversations, *state.fresh, *(Path(name).parts[0] for name in locks))
        for entry in real.iterdir():
            if (copy / entry.name).exists() or any(fnmatchcase(entry.name, n) for n in left_out):
                continue
            # The user's own session may be adding and removing files meanwhile.
            with suppress(FileNotFoundError):
                if entry.is_dir() or entry.stat().st_size > _MAX_COPIED_BYTES:
                    yield entry, Rule(entry.resolve())
                elif entry.is_file():
                    # A copy, since agents replace their files by rename, which a mount refuses.
                    copied = Path(shutil.copy(entry, copy / entry.name))
                    if entry.name in state.sign_in:
                        sign_ins.add_file(entry, copied)
                    elif any(fnmatchcase(entry.name, name) for name in state.settings):
                        _send_through_ours(copied, self._mounts)


def _send_through_ours(settings: Path, has_a_fixed_port: bool) -> None:
    """The sandbox's proxy then goes through the one that these settings name."""
    text = os.fsdecode(settings.read_bytes())
    # Or else the setting is put out of use, and the run's variables name the proxy.
    new = rf"\g<name>{PROXY}" if has_a_fixed_port else r"UNUSED_\g<name>none"
    if (ours := reach.PROXY_SETTING.sub(new, text)) != text:
        write_bytes(settings, os.fsencode(ours))
