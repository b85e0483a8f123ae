import argparse

from bench.overhead import (
    applying,
    at_rest,
    failing,
    large_repos,
    many_tasks,
    night,
    one_task,
    real_projects,
    sandbox,
    stopping,
    workspace,
)

PARTS = {
    "task": one_task.rows,
    "parallel": many_tasks.parallel_rows,
    "drain": many_tasks.drain_rows,
    "history": many_tasks.history_rows,
    "rest": at_rest.rows,
    "real": real_projects.rows,
    "night": night.rows,
    "postgres": night.postgres_rows,
    "failing": failing.rows,
    "dependencies": real_projects.dependency_rows,
    "sandbox": sandbox.rows,
    "stop": stopping.rows,
    "worktree": large_repos.worktree_rows,
    "huge-worktree": large_repos.huge_worktree_rows,
    "change": large_repos.change_rows,
    "apply": applying.rows,
    "accept": applying.accept_rows,
    "sensitive": workspace.sensitive_rows,
    "search": workspace.search_rows,
}

parser = argparse.ArgumentParser(prog="make bench", description="Measure the bridge's own cost.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default all")
print("| Work | Bifrost | Floor | Target | |\n|---|---|---|---|---|")
for part in parser.parse_args().parts or PARTS:
    for row in PARTS[part]():
        print(row, flush=True)
