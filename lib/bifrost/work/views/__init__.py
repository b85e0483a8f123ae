"""What the tools, the terminal and the page are shown of tasks and agents."""

from bifrost.work.views.agent_list import agents
from bifrost.work.views.one_repo import repo
from bifrost.work.views.one_task import scorecard, summary, task_status
from bifrost.work.views.task_list import full_id, tasks

__all__ = ["agents", "full_id", "repo", "scorecard", "summary", "task_status", "tasks"]
