"""How each agent is started and how its output is read."""
