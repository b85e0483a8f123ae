"""One reader for each runner. `read(run)` gives one Outcomes for each time that it ran."""
