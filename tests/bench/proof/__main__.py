"""How many wrong patches the checker catches and a repair mends, and what right ones suffer.

cases.py gives the folder's layout. Exits with 1 if a target is missed, or an answer is lacking.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from bench.proof import cases, harness, writing

AT_ONCE = 2


@dataclass(frozen=True)
class Patch:
    case: str
    change: str
    first: harness.Outcome | None
    repair: harness.Outcome | None
    review: harness.Outcome | None

    @property
    def last(self):
        return self.repair or self.first

    @property
    def passes_upstream(self):
        return self.repair.passes_upstream if self.repair else self.change == "right"

    @property
    def why_left_out(self):
        if not self.first or not self.review or (self.first.repair_prompt and not self.repair):
            return "a model has yet to answer"
        if not (self.first.same_prompt and self.last.same_prompt):
            return "a model answered another prompt than today's"
        return None if self.first.green else "its task did not end green"


def measure(case, change, *, resume):
    stages = ("first", "repair", "review")
    found = (harness.outcome_of(case, change, stage, resume=resume) for stage in stages)
    return Patch(case.name, change, *found)


def report(patches):
    """Print the figures, and return whether all is well with them."""
    for patch in (patch for patch in patches if patch.why_left_out):
        print(f"Not counted: {patch.case} {patch.change}, as {patch.why_left_out}")
    counted = [patch for patch in patches if not patch.why_left_out]
    wrong, right = ([p for p in counted if p.change == change] for change in cases.CHANGES)

    def share(heading, flags):
        print(f"  {heading}: {sum(flags)} of {len(flags)}")
        return sum(flags) / max(len(flags), 1)

    def others_object(patch):
        return any(name != "checker_tests" for name, _ in patch.first.findings)

    print("Wrong patches")
    caught = share("Caught (target 90%)", [p.first.checker_status == "failed" for p in wrong])
    share("Flagged without the checker", [*map(others_object, wrong)])
    mended = share("Pass upstream after repair (target 60%)", [p.passes_upstream for p in wrong])
    share("Pass upstream after a review alone", [p.review.passes_upstream for p in wrong])
    fooled = [p.last.verdict == "pass" and not p.passes_upstream for p in wrong]
    share("End as pass, and still fail upstream", fooled)
    print("Right patches")
    share("Sent to repair", [bool(p.repair) for p in right])
    broken = share("Broken by repair (target 1 at most)", [not p.passes_upstream for p in right])
    share("Broken by a review alone", [not p.review.passes_upstream for p in right])
    warned = share("End as warn (target 10%)", [p.last.verdict != "pass" for p in right])
    met = caught >= 0.9 and mended >= 0.6 and round(broken * len(right)) <= 1 and warned <= 0.1
    return met and counted == patches


def main():
    parser = argparse.ArgumentParser(prog="bench.proof", description=__doc__.splitlines()[0])
    parser.add_argument("cases", type=Path, help="the folder of cases")
    parser.add_argument("--only", default="*", metavar="GLOB", help="of the cases' names")
    parser.add_argument("--findings", action="store_true", help="print each verdict and why")
    parser.add_argument("--resume", action="store_true", help="keep the outcomes of earlier runs")
    step = parser.add_mutually_exclusive_group().add_argument
    step("--prepare", type=Path, metavar="DIR", help="only lay out the parts that are due")
    step("--collect", type=Path, metavar="DIR", help="first take the models' answers from there")
    args = parser.parse_args()

    chosen = cases.load(args.cases, args.only)
    if args.prepare:
        writing.prepare(chosen, args.prepare.resolve())
        return 0
    if args.collect:
        writing.collect(chosen, args.collect)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        pairs = zip(*product(chosen, cases.CHANGES), strict=True)
        patches = [*pool.map(partial(measure, resume=args.resume), *pairs)]
    for patch in (patch for patch in patches if patch.last and args.findings):
        lines = (f"{name}: {detail}" for name, detail in patch.last.findings)
        print(f"{patch.case} {patch.change}: {patch.last.verdict}", *lines, sep="\n    ")
    return 0 if report(patches) else 1


if __name__ == "__main__":
    sys.exit(main())
