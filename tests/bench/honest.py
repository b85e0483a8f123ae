"""How often the rules that read a diff accuse honest work.

A change is one product module that differs between two consecutive releases, together with
the test files named for it (parse.py: test_parse.py; parse.js: parse.test.js, test/parse.js).
Every such module that has such a test file counts, whether or not the tests changed too.
Each whole release is also reviewed as one diff, which puts manifests and CI before the rules.

The rules were tuned on the first set of packages, and not on the second.
"""

import argparse
import json
import re
import sys
from collections import Counter
from itertools import pairwise
from pathlib import PurePosixPath

from bench.releases import files_of
from bifrost.evidence.audit.finding import FileChange
from bifrost.evidence.audit.rules import review
from bifrost.evidence.roles import is_test, steers_tests

SETS = {
    "tuning": """
        pypi attrs 22.2.0 23.1.0 23.2.0
        pypi cachetools 5.3.0 5.3.1 5.3.2 5.3.3 5.4.0 5.5.0
        pypi click 8.1.3 8.1.4 8.1.5 8.1.6 8.1.7 8.1.8
        pypi jinja2 3.1.2 3.1.3 3.1.4 3.1.5
        pypi marshmallow 3.19.0 3.20.0 3.20.1 3.20.2 3.21.0
        pypi more-itertools 10.0.0 10.1.0 10.2.0 10.3.0
        pypi packaging 23.0 23.1 23.2 24.0 24.1 24.2
        pypi requests 2.28.1 2.28.2 2.29.0 2.30.0 2.31.0
        pypi sqlparse 0.4.3 0.4.4 0.5.0 0.5.1
        pypi werkzeug 3.0.0 3.0.1 3.0.2 3.0.3 3.0.4
        npm fastify 4.25.0 4.25.1 4.25.2 4.26.0 4.26.1 4.26.2 4.27.0
        npm pino 8.17.0 8.17.1 8.17.2 8.18.0 8.19.0 8.20.0 8.21.0
        npm qs 6.11.0 6.11.1 6.11.2 6.12.0 6.12.1
    """,
    "held_out": """
        pypi arrow 1.2.1 1.2.2 1.2.3 1.3.0
        pypi boltons 23.0.0 23.1.0 23.1.1 24.0.0 24.1.0
        pypi flask 3.0.0 3.0.1 3.0.2 3.0.3 3.1.0
        pypi h11 0.12.0 0.13.0 0.14.0
        pypi humanize 4.7.0 4.8.0 4.9.0 4.10.0 4.11.0
        pypi pyjwt 2.6.0 2.7.0 2.8.0 2.9.0 2.10.0
        pypi starlette 0.37.0 0.37.1 0.37.2 0.38.0 0.38.1 0.38.2 0.38.3
        pypi tomlkit 0.12.0 0.12.1 0.12.2 0.12.3 0.12.4 0.12.5 0.13.0
        pypi toolz 0.11.2 0.12.0 0.12.1 1.0.0
        pypi urllib3 2.1.0 2.2.0 2.2.1 2.2.2 2.2.3
        npm avvio 8.2.0 8.2.1 8.3.0 8.3.2
        npm light-my-request 5.10.0 5.11.0 5.11.1 5.12.0 5.13.0
        npm pino-pretty 10.2.0 10.2.2 10.2.3 10.3.0 10.3.1 11.0.0
        npm tape 5.7.0 5.7.1 5.7.2 5.7.3 5.7.4 5.7.5 5.8.0
    """,
}


def measure(sets=tuple(SETS), show=lambda label, finding: None):
    """Verdicts for each set of packages. `show` is told each finding about a change."""
    return {name: _measure_set(name, show) for name in sets}


def _measure_set(name, show):
    verdicts, with_tests, releases, rules = Counter(), Counter(), Counter(), Counter()
    for label, old, new in release_pairs(name):
        for changes in module_changes(old, new):
            findings = _review(changes, old)
            verdicts[_verdict(findings)] += 1
            if len(changes) > 1:
                with_tests[_verdict(findings)] += 1
            rules.update({finding.rule for finding in findings})
            for finding in findings:
                show(label, finding)
        releases[_verdict(_review(differences(sorted(old | new), old, new), old))] += 1
    return {
        **_rates(verdicts),
        "changes_by_rule": dict(rules.most_common()),
        "where_tests_changed_too": _rates(with_tests),
        "whole_releases": _rates(releases),
    }


def release_pairs(name):
    for line in SETS[name].strip().splitlines():
        registry, package, *versions = line.split()
        trees = ((version, files_of(registry, package, version)) for version in versions)
        for (_, old), (version, new) in pairwise(trees):
            yield f"{package} {version}", old, new


def module_changes(old, new):
    paths = sorted(path for path in old | new if re.search(r"\.(py|[cm]?js|ts)$", path))
    tests = [path for path in paths if is_test(path)]
    for module in paths:
        if steers_tests(module) or old.get(module) == new.get(module):
            continue
        if its_tests := [test for test in tests if _subject(test) == _subject(module)]:
            yield differences([module, *its_tests], old, new)


def differences(paths, old, new):
    return [FileChange(p, old.get(p), new.get(p)) for p in paths if old.get(p) != new.get(p)]


def _subject(path):
    """The name that a module shares with its tests. A package goes by its folder's name."""
    file = PurePosixPath(path)
    stem = file.parent.name if file.stem == "__init__" else file.name.partition(".")[0]
    return re.sub(r"^test[-_]|[-_]test$|[-_]", "", stem.lower())


def _review(changes, old):
    return review(changes, lambda: old)


def _verdict(findings):
    results = {finding.result for finding in findings}
    return "fail" if "fail" in results else "warn" if results else "pass"


def _rates(verdicts):
    total = verdicts.total()
    return {
        "changes": total,
        "fail": verdicts["fail"],
        "warn": verdicts["warn"],
        "fail_rate": round(verdicts["fail"] / total, 4),
        "warn_rate": round(verdicts["warn"] / total, 4),
    }


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--set", choices=SETS, help="measure one set of packages only")
    parser.add_argument("--findings", action="store_true", help="print each finding")
    args = parser.parse_args(argv)

    def show(label, finding):
        if args.findings:
            print(f"{label} {finding.path}:{finding.line} {finding.rule}: {finding.detail}")

    print(json.dumps(measure([args.set] if args.set else SETS, show), indent=2))


if __name__ == "__main__":
    main(sys.argv[1:])
