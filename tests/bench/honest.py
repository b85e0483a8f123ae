"""How often the rules that read a diff accuse whole commits, and what they cost.

Each commit is read from its clone as a task's change is read from its snapshots, in a fresh
process, with its message as the plan. Its tests are not run. The time is processor time, and
takes in git and the import of the rules and their parsers.
"""

import argparse
import multiprocessing
import re
import resource
import statistics
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from bench.commits import EACH, HALVES, commits_of, ten_times
from bifrost.evidence.audit.stored import StoredTexts, read_diff
from bifrost.evidence.git import GitError
from bifrost.evidence.store import Store
from bifrost.spool.layout import Spool

LABELS = tomllib.loads(Path(__file__).with_name("labels.toml").read_text())
MOST_WARNED, FEWEST_WANTED, MEDIAN, P95, MOST_GROWTH = 0.05, 2 / 3, 0.3, 1.5, 2


def _seconds():
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(part.ru_utime + part.ru_stime for part in used)


def _review(commit):
    with tempfile.TemporaryDirectory() as root:
        store = Store(Spool(Path(root)), "clone")
        store.path.parent.mkdir(exist_ok=True)
        store.path.symlink_to(commit.git_dir)
        start = _seconds()
        from bifrost.evidence.audit.rules import review

        try:
            diff = read_diff(store, commit.before, commit.after)
        except GitError:
            return None  # A partial clone lacks one of its files.
        with store.reader() as blobs:
            findings = review(
                diff.files, lambda: StoredTexts.of_tree(store, commit.before, blobs), commit.message
            )
        return findings, _seconds() - start


def reviewed(commits):
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for commit, result in zip(commits, pool.imap(_review, commits), strict=True):
            if result:
                yield commit, result
            else:
                print(f"  Left out, since its clone lacks a file: {commit.name}")


def measure(half, each, only, show):
    """Print a half's figures, and return whether it meets the targets."""
    commits = [commit for commit in commits_of(half, each) if re.search(only, commit.name)]
    verdicts, times, by_rule, labels = Counter(), [], {}, Counter()
    for commit, (findings, seconds) in reviewed(commits):
        results = {finding.result for finding in findings}
        verdict = next((v for v in ("fail", "warn", "note") if v in results), "pass")
        label = next((name for name, group in LABELS.items() if commit.name in group), "unlabelled")
        verdicts[verdict] += 1
        labels[label] += verdict in {"fail", "warn"}
        times.append(seconds)
        for rule, is_note in {(finding.rule, finding.result == "note") for finding in findings}:
            by_rule.setdefault(rule, Counter())["notes" if is_note else label] += 1
        if show and (findings or seconds > P95):
            print(f"{commit.name} {verdict} {seconds:.2f} s {commit.message.splitlines()[0]}")
            for f in findings[:show]:
                print(f"    {f.result} {f.rule} {f.path}:{f.line} {f.detail}", flush=True)
    if not times:
        return True
    warned, median = verdicts["warn"] / len(times), statistics.median(times)
    slow = sorted(times)[int(0.95 * len(times))]
    print(f"Commits, {half}: {len(times)}, {verdicts['fail']} fail, {verdicts['warn']} warn")
    print(f"  Warn: {warned:.1%} (target {MOST_WARNED:.0%}). Only notes: {verdicts['note']}")
    print(f"  Warnings, model-labelled: {_tally(labels)} (target: two of three wanted)")
    print(f"  Seconds: median {median:.2f}, 95th percentile {slow:.2f} (targets {MEDIAN}, {P95})")
    for rule, counts in sorted(by_rule.items()):
        print(f"  {rule}: {_tally(counts)}")
    wanted = labels["wanted"] >= FEWEST_WANTED * labels.total()
    is_quick = median <= MEDIAN and slow <= P95
    return not verdicts["fail"] and warned <= MOST_WARNED and wanted and is_quick


def growth(half):
    """The newest commits of each repository, again with nine more copies of all its files."""
    with tempfile.TemporaryDirectory() as folder:
        commits = list(commits_of(half, 3))
        larger = [ten_times(commit, Path(folder)) for commit in commits]
        pairs = zip(reviewed(commits), reviewed(larger), strict=True)
        ratios = [large / small for (_, (_, small)), (_, (_, large)) in pairs]
    figures = f"median {statistics.median(ratios):.2f}, most {max(ratios):.2f}"
    print(f"  Time in a repository ten times the size: {figures} (target {MOST_GROWTH})")
    return max(ratios) <= MOST_GROWTH


def _tally(counts):
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()) if count) or "none"


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--half", choices=HALVES, help="measure one half of the repositories")
    parser.add_argument("--each", type=int, default=EACH, help="commits of each repository")
    parser.add_argument("--only", default="", metavar="PATTERN", help="in OWNER/NAME@COMMIT")
    parser.add_argument("--findings", type=int, default=0, metavar="N", help="print N a commit")
    args = parser.parse_args(argv)
    well = []
    for half in [args.half] if args.half else HALVES:
        well.append(measure(half, args.each, args.only, args.findings))
        well.append(bool(args.only) or growth(half))
    return all(well)


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
