"""How the scripts in bin/ find the checkout's .venv. Any Python 3 can run this file."""

import importlib
import os
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def start(script: str) -> None:
    venv = CHECKOUT / ".venv"
    python = venv / "bin" / "python"
    if python.exists() and Path(sys.prefix).resolve() != venv.resolve():
        os.execv(python, [str(python), "-P", "-m", f"bifrost.cli.{script}", *sys.argv[1:]])
    sys.path[0] = str(CHECKOUT / "lib")
    try:
        module = importlib.import_module(f"bifrost.cli.{script}")
    except ImportError as error:
        sys.exit(f"Bifrost is not set up ({error}). Run `make setup` in {CHECKOUT}.")
    sys.exit(module.main(sys.argv[1:]))
