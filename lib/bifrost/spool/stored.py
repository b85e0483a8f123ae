"""Each JSON file of the spool: its name, which is also its schema's, and its record."""

from bifrost.base import documents
from bifrost.spool.layout import Document
from bifrost.spool.records.audit import Audit
from bifrost.spool.records.changes import Changes, GitState, RollbackPlan, SnapshotOverview
from bifrost.spool.records.consult import Answer, DisclosureSummary
from bifrost.spool.records.decision import Decision, Draft, Refusal
from bifrost.spool.records.history import WriteBegun, WriteEnded
from bifrost.spool.records.recipe import Environment, RecipeTrial
from bifrost.spool.records.result import Result
from bifrost.spool.records.run import AgentReport, CheckerReport, Commits, Hosts, Runtime, Start
from bifrost.spool.records.status import Heartbeat, Pause, Plan, Status
from bifrost.spool.records.verification import (
    Baseline,
    CachedRun,
    TestOutcomes,
    Verification,
    VerifyOrder,
)

# Its record is the dataclass `Request`, which also declares the task's options.
REQUEST = Document("task.json", documents.Json)
PLAN = Document("plan.json", Plan)
STATUS = Document("status.json", Status)
RUNTIME = Document("runtime.json", Runtime)
START = Document("start.json", Start)
AGENT = Document("agent.json", AgentReport)
CHECKER = Document("checker.json", CheckerReport)
COMMITS = Document("commits.json", Commits)
DISCLOSURE = Document("disclosure.json", DisclosureSummary)
ANSWER = Document("answer.json", Answer)
CHANGES = Document("changed-files.json", Changes)
GIT_BEFORE = Document("git-before.json", GitState)
GIT_AFTER = Document("git-after.json", GitState)
WORKSPACE_BEFORE = Document("workspace-before.json", SnapshotOverview)
WORKSPACE_AFTER = Document("workspace-after.json", SnapshotOverview)
VERIFY = Document("verify.json", Verification)
TEST_OUTCOMES = Document("test-outcomes.json", TestOutcomes)
BASELINE = Document("baseline.json", Baseline)
AUDIT = Document("audit.json", Audit)
ROLLBACK_PLAN = Document("rollback-plan.json", RollbackPlan)
RESULT = Document("result.json", Result)
# Entries of a task's history.
WRITE_BEGUN = Document("write-begun.json", WriteBegun)
WRITE_ENDED = Document("write-ended.json", WriteEnded)
DECISION = Document("decision.json", Decision)
REFUSAL = Document("refusal.json", Refusal)
VERIFY_ORDER = Document("verify-order.json", VerifyOrder)
CACHED_RUN = Document("cached-run.json", CachedRun)
HOSTS = Document("hosts.json", Hosts)
ENVIRONMENT = Document("environment.json", Environment)
RECIPE_TRIAL = Document("recipe-trial.json", RecipeTrial)
HEARTBEAT = Document("watcher-heartbeat.json", Heartbeat)
DRAFT = Document("draft.json", Draft)
PAUSE = Document("pause.json", Pause)
