"""Have a task's checker write its tests. The task's runner starts this, beside the agent."""

import sys
from pathlib import Path

from bifrost.base.files import allow_deep_paths
from bifrost.spool.layout import Spool
from bifrost.work.run import checker
from bifrost.work.task import frozen


def main(argv: list[str]) -> int:
    task_id, config_path, frozen_config, *borrowed = argv
    allow_deep_paths()
    config = frozen.load(config_path, Path(frozen_config))
    checker.work(config, Spool(config.spool_dir).get(task_id), borrowed)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
