"""How the scripts in bin/ find the checkout's .venv, whichever Python started them."""

import importlib
import os
import sys
from pathlib import Path


def start(script: str) -> None:
    checkout = Path(__file__).resolve().parents[3]
    venv = checkout / ".venv"
    python = venv / "bin" / "python"  # On Windows, bin/in-venv.cmd has chosen already.
    if python.exists() and Path(sys.prefix).resolve() != venv.resolve():
        os.execv(python, [str(python), *sys.argv])
    try:
        module = importlib.import_module(f"bifrost.cli.{script}")
    except ImportError as error:
        sys.exit(f"Bifrost is not set up ({error}). Run `make setup` in {checkout}.")
    sys.exit(module.main(sys.argv[1:]))
