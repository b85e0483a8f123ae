"""What a task did, established without asking the agent."""
