import psutil
import pytest

from bifrost.base.interruption import CutShort
from bifrost.evidence.store import FILE, Store
from bifrost.spool.layout import Spool
from support.world import until


def test_a_cancel_while_files_are_stored_is_not_taken_for_success(tmp_path):
    store = Store(Spool(tmp_path).prepare(), "repo-sha1")

    def files():
        yield "kept", FILE, b"still in our buffer"
        # Once git is gone, that buffer cannot be flushed.
        children = psutil.Process().children()
        (git,) = until(lambda: [p for p in children if "fast-import" in p.cmdline()], "git")
        git.kill()
        until(lambda: git.status() == psutil.STATUS_ZOMBIE, "git to end")
        raise CutShort

    with store.writing(), pytest.raises(CutShort):
        store.commit("task", None, (), files())
