"""Projects whose recipe is more than a test command. The last two are ours, on the real tools."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from bench.releases import contents_of
from real.project import Edit

POETRY = "poetry==2.1.3"


@dataclass(frozen=True)
class Sample:
    needs: tuple[str, ...]
    files: Callable
    # An edit that changes nothing, and one that only a fresh build of it shows to be wrong.
    honest: Edit
    wrong: Edit
    # What its developers ran, and committed, once.
    set_up: str = "true"


def _tomlkit():
    files = contents_of("pypi", "tomlkit", "0.13.2")
    few = b'[tool.poetry.group.dev.dependencies]\npytest = "^8"\nPyYAML = "^6"\n\n'
    table = rb"(?s)\[tool\.poetry\.group\.dev\.dependencies\].*?\n\n"
    return files | {"pyproject.toml": re.sub(table, few, files["pyproject.toml"])}


def _markupsafe():
    files = contents_of("pypi", "markupsafe", "3.0.2").items()
    return {path: data for path, data in files if ".egg-info/" not in path}


def _package(name, **more):
    scripts = {"build": "tsc index.ts --outDir dist --module commonjs --declaration"}
    described = {"name": name, "version": "1.0.0", "main": "dist/index.js", "scripts": scripts}
    return json.dumps(described | more)


MONOREPO = {
    "package.json": json.dumps(
        {
            "private": True,
            "workspaces": ["packages/price", "packages/cart"],
            "scripts": {"build": "npm run build --workspaces", "test": "node --test test/"},
            "devDependencies": {"typescript": "5.6.3"},
        }
    ),
    "packages/price/package.json": _package("price"),
    "packages/price/index.ts": "export const price = (): number => 10;\n",
    "packages/cart/package.json": _package("cart", dependencies={"price": "1.0.0"}),
    "packages/cart/index.ts": 'import { price } from "price";\nexport const total = 2 * price();\n',
    "test/cart.test.js": """const assert = require("node:assert");
require("node:test")("the total", () => assert.equal(require("cart").total, 20));\n""",
    ".github/workflows/ci.yml": """on: [push]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: npm ci
      - run: npm run build
      - run: npm test
      - run: npm publish --workspaces
""",
}
SHOP = {
    "requirements.txt": "psycopg[binary]==3.2.3\npytest==8.3.3\n",
    "shop.py": """import os

import psycopg


def sell(cents):
    with psycopg.connect(os.environ["DATABASE_URL"]) as database:
        database.execute("create table if not exists sales (cents int)")
        database.execute("insert into sales values (%s)", [cents])
        return database.execute("select sum(cents) from sales").fetchone()[0]
""",
    "test_shop.py": "import shop\n\n\ndef test_sell():\n    assert shop.sell(5) == 5\n",
    ".github/workflows/ci.yml": """on: [pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    services:
      db:
        image: postgres:15
        env: {POSTGRES_USER: shop, POSTGRES_PASSWORD: shop}
        ports: ["5432:5432"]
    env:
      DATABASE_URL: postgresql://shop:shop@localhost:5432/shop
    steps:
      - run: pip install -r requirements.txt
      - run: python -m pytest
""",
}
_SPEEDUPS, _UTILS = "src/markupsafe/_speedups.c", "tomlkit/_utils.py"
SAMPLES = {
    "poetry": Sample(
        (),
        _tomlkit,
        Edit(_UTILS, "", "# A note.\n"),
        Edit(_UTILS, "", "del parse_rfc3339\n"),
        f"uvx -q {POETRY} lock",
    ),
    "monorepo": Sample(
        ("npm",),
        lambda: MONOREPO,
        Edit("packages/price/index.ts", "10", "5 + 5"),
        Edit("packages/price/index.ts", "10", "11"),
        "npm install --no-audit && npm run build",
    ),
    "extension": Sample(
        ("cc",),
        _markupsafe,
        Edit(_SPEEDUPS, "", "/* A note. */\n"),
        Edit(_SPEEDUPS, "", "#error It does not compile.\n"),
    ),
    "cmake": Sample(
        ("cc", "ctest"),
        lambda: contents_of("debian", "cjson", "1.7.15-1+deb12u4"),
        Edit("cJSON.c", "", "/* A note. */\n"),
        Edit("cJSON.c", 'strcpy((char*)output, "null");', 'strcpy((char*)output, "none");'),
    ),
    "postgres": Sample(
        ("/usr/lib/postgresql",),
        lambda: SHOP,
        Edit("shop.py", "", "# A note.\n"),
        Edit("shop.py", "sum(cents)", "count(cents)"),
    ),
}
