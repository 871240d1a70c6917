# Two kinds of trouble that need not fail a run:
#
#   dag_engine run examples/flaky.yaml
name: flaky
description: Retry a busy service, and carry on without an optional step.

steps:
  # Stands in for a service that is busy twice before it answers.
  - name: fetch
    script: |
      if [ "$DAG_ATTEMPT" -lt 3 ]; then
        echo "the service is busy" >&2
        exit 75
      fi
      echo "an answer on attempt $DAG_ATTEMPT"
    output: ANSWER
    timeout_sec: 10 # For each attempt.
    retry_policy:
      limit: 4
      interval_sec: 0.1
      backoff: 2 # Waits 0.1 s, 0.2 s, 0.4 s...
      exit_codes: [75] # Any other failure is final.

  # Depends on nothing, so it runs beside fetch.
  - name: warm_cache
    command: echo "the cache is down" >&2; exit 1
    continue_on: {failure: true}

  - name: publish
    depends: [fetch, warm_cache]
    command: echo "published $ANSWER"
