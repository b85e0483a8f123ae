"""The runs beside a task's own commands. Each kind is one module, named in `for_task.py`."""
