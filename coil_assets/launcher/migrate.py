"""Checks Dagster's settings and migrates its storage. A process of its own, so `up` stays small."""

import sys

from dagster import DagsterInstance, DagsterInvalidConfigError

if __name__ == "__main__":
    try:
        with DagsterInstance.get() as instance:
            # Dagster reads these settings only on first use.
            _ = instance.run_coordinator, instance.run_launcher
            # What `dagster instance migrate` calls, which would cost another process.
            instance.upgrade()
    except DagsterInvalidConfigError as error:
        messages = " ".join(detail.message.partition(" Expected: ")[0] for detail in error.errors)
        print(f"The home's dagster.yaml is invalid. {messages or error}")
        sys.exit(2)
    except Exception as error:
        print(f"Dagster could not set up its storage: {error}")
        sys.exit(1)
