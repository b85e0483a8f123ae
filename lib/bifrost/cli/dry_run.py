"""Try a client's held-back tests on the base. The server starts this, and fetches its answer."""

import json
import sys

from bifrost.base.config import load_config
from bifrost.base.files import allow_deep_paths
from bifrost.work.consult import dry_run
from bifrost.work.task.request import Request


def main(argv: list[str]) -> int:
    config_path, descriptor = argv
    allow_deep_paths()
    with open(int(descriptor), "rb") as order:
        request = Request(**json.load(order))
    dry_run.carry_out(load_config(config_path), request)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
