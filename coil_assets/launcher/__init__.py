"""Sets Dagster up for a home, and runs its processes: what `up` and `worker` do."""
