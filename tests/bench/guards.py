"""How often the guards stop ordinary work, and how redaction time grows on hostile text.

Every altered line counts as a false alarm, even one with a real password in an example.
So does every blocked file, unless it holds a private key; those are counted apart.
"""

import argparse
import email
import re
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from collections import Counter
from pathlib import Path

from bifrost.base.errors import Blocked
from bifrost.guard.plan import check_plan
from bifrost.guard.redact import Redactor
from bifrost.guard.sensitive import SensitivePaths
from guard.hostile import HOSTILE

CACHE = Path(__file__).parents[2] / ".cache" / "guards"

# `name==version` is a wheel and `name@version` an npm package.
TUNING = """
    requests==2.32.3 flask==3.1.0 django==5.1.4 urllib3==2.3.0 boto3==1.35.90 pyjwt==2.10.1
    oauthlib==3.2.2 google-auth==2.37.0 paramiko==3.5.0 sqlalchemy==2.0.36 pygments==2.18.0
    openai==1.58.1 huggingface-hub==0.27.0 python-dotenv==1.0.1 keyring==25.6.0 fastapi==0.115.6
    redis==5.2.1 certifi==2024.12.14 docker==7.1.0 azure-identity==1.19.0
    express@4.21.2 axios@1.7.9 lodash@4.17.21 typescript@5.7.2 eslint@9.17.0 dotenv@16.4.7
    jsonwebtoken@9.0.2 passport@0.7.0 rimraf@6.0.1 npm@10.9.2 stripe@17.5.0 mongoose@8.9.2
    next-auth@4.24.11 tough-cookie@5.0.0 pg@8.13.1 ssh2@1.16.0 webpack@5.97.1 node-forge@1.3.1
    firebase-admin@13.0.2 nodemailer@6.9.16
""".split()  # noqa: SIM905
# No rule may be changed because of what these hold, so their finds are never shown.
HELD_OUT = """
    httpx==0.28.1 werkzeug==3.1.3 celery==5.4.0 pytest==8.3.4 rich==13.9.4 anthropic==0.42.0
    authlib==1.4.0 djangorestframework==3.15.2 kubernetes==31.0.0 pip==24.3.1 scrapy==2.12.0
    sentry-sdk==2.19.2 twine==6.0.1 pydantic==2.10.4 psycopg==3.2.3 slack-sdk==3.34.0
    react-dom@19.0.0 vue@3.5.13 fastify@5.2.0 prettier@3.4.2 sequelize@6.37.5 ioredis@5.4.2
    jose@5.9.6 express-session@1.18.1 mysql2@3.12.0 got@14.4.5 socket.io@4.8.1 bcryptjs@2.4.3
    google-auth-library@9.15.0 puppeteer-core@23.11.1 vite@6.0.6 helmet@8.0.0
""".split()  # noqa: SIM905

SOURCE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|[ch]|sh|css|html|json|ya?ml|toml)$")
README = re.compile(r"(?i)(?:^|/)readme(?:\.\w+)?$|\.dist-info/METADATA$")
PRIVATE_KEY = re.compile(rb"(?m)^-+BEGIN [A-Z ]*PRIVATE KEY|^PuTTY-User-Key-File")
# Each row: what is counted, and the share of it that must not be reached.
TARGETS = {
    "files blocked": None,
    "  with no key inside": 0.001,
    "source lines altered": 0.0001,
    "READMEs refused": 0,
}
SMALL, LARGE = 250_000, 1_000_000
# Four times the text takes four times as long when linear, and sixteen when quadratic.
MAX_GROWTH = 8


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["tuning", "held-out", "time"])
    parser.add_argument("--show", action="store_true", help="print the tuning set's finds")
    options = parser.parse_args()
    parts = {
        "tuning": lambda: report_false_alarms("Tuning set", TUNING, options.show),
        "held-out": lambda: report_false_alarms("Held-out set", HELD_OUT, show=False),
        "time": report_growth,
    }
    met = [run() for name, run in parts.items() if options.only in (None, name)]
    return 0 if all(met) else 1


def report_false_alarms(title, packages, show):
    seen, alarms = Counter(), Counter()
    sensitive, redactor = SensitivePaths(), Redactor()
    for package in packages:
        for path, data in files_in(fetched(package)):
            for row, count, finds in judge(path, data, sensitive, redactor):
                seen[row] += count
                alarms[row] += len(finds)
                for find in finds if show else ():
                    print(f"{package} {path}: {find!r}")
    print(f"{title}: {len(packages)} packages")
    missed = False
    for row, target in TARGETS.items():
        share, verdict = alarms[row] / seen[row], ""
        if target is not None:
            met = share < target or not share
            missed |= not met
            goal = f"under {target:.2%}" if target else "none"
            verdict = f"   target {goal}: {'met' if met else 'MISSED'}"
        print(f"  {row:22}{alarms[row]:5} of {seen[row]:<10,}{share:9.4%}{verdict}")
    return not missed


def judge(path, data, sensitive, redactor):
    rule = sensitive.rule_for(path)
    yield "files blocked", 1, [rule] if rule else []
    yield "  with no key inside", 1, [rule] if rule and not PRIVATE_KEY.search(data) else []
    if SOURCE.search(path):
        text = data.decode(errors="replace")
        yield "source lines altered", len(data.splitlines()), altered_lines(text, redactor)
    if README.search(path):
        text = data.decode(errors="replace")
        # A wheel carries its README as the body of its metadata.
        readme = email.message_from_string(text).get_payload() if "METADATA" in path else text
        yield "READMEs refused", 1, refusals(readme)


def altered_lines(text, redactor):
    lines = {}
    for start, end, _ in redactor.spans(text):
        first = text.count("\n", 0, start)
        for line in range(first, first + text.count("\n", start, end) + 1):
            lines[line] = f"{text[max(0, start - 40) : start]}«{text[start:end][:60]}»"
    return list(lines.values())


def refusals(readme):
    try:
        check_plan("README", readme)
    except Blocked as refusal:
        return [refusal.details["matched_text"]]
    return []


def fetched(package):
    folder = CACHE / package
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            download = Path(scratch, "download")
            download.mkdir()
            # Wheels and packed archives only, so that none of a package's code runs.
            pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
            argv = [*pip, package] if "==" in package else ["npm", "pack", package]
            done = subprocess.run(argv, cwd=download, capture_output=True, text=True)
            if done.returncode:
                raise SystemExit(f"{package} could not be fetched:\n{done.stderr}")
            download.rename(folder)
    return next(folder.iterdir())


def files_in(archive):
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            yield from ((m.filename, wheel.read(m)) for m in wheel.infolist() if not m.is_dir())
    else:
        with tarfile.open(archive) as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                yield member.name.partition("/")[2], tar.extractfile(member).read()


def report_growth():
    redactor = Redactor(["a" * 40])
    print(f"Redaction of hostile text: CPU seconds for {SMALL:,} and {LARGE:,} characters")
    worst = 0
    for name, make in HOSTILE.items():
        small, large = (seconds_for(redactor, make(size)) for size in (SMALL, LARGE))
        worst = max(worst, large / small)
        print(f"  {name:34}{small:7.3f}{large:7.3f}   x{large / small:.1f}")
    verdict = "met" if worst < MAX_GROWTH else "MISSED"
    print(f"  worst growth x{worst:.1f} (linear is x4)   target under x{MAX_GROWTH}: {verdict}")
    return worst < MAX_GROWTH


def seconds_for(redactor, text):
    times = []
    for _ in range(2):
        start = time.process_time()
        redactor.redact(text)
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    sys.exit(main())
