# Dagster's settings. 'dagster dev' reads the copy at the top of the checkout, and 'coil-sync up'
# the one in coil_assets/launcher/, adding the storage. A test keeps the two equal.

telemetry:
  enabled: false
nux:
  enabled: false

# A slow source must not delay another sync's sensor.
sensors:
  use_threads: true
  num_workers: 8
schedules:
  use_threads: true
  num_workers: 8

run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 2
    dequeue_use_threads: true
    max_concurrent_runs: 10
    # One run of a sync at a time.
    tag_concurrency_limits:
      - {key: dagster/partition, value: {applyLimitPerUniqueValue: true}, limit: 1}
      - {key: coil_sync/sync, value: {applyLimitPerUniqueValue: true}, limit: 1}

run_monitoring:
  enabled: true
  start_timeout_seconds: 180
  cancel_timeout_seconds: 60
  poll_interval_seconds: 30

retention:
  sensor:
    purge_after_days: {skipped: 1, success: 7, failure: 7, started: 7}
  schedule:
    purge_after_days: 7

# A run's messages are in its event log. Capturing its output too costs four processes a run.
compute_logs:
  # The class is public, and has no other import path.
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
python_logs:
  python_log_level: INFO
