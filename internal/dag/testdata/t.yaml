# Every key of the format.
name: t
description: "Importa el CSV del día."
group: finanzas
type: graph
tags: [daily, csv]
schedule:
  - "0 9 * * *"
  - 0  21 * * 5
timezone: Europe/Madrid
working_dir: ~
shell: bash -x
timeout_sec: 1800
fail_fast: true
max_active_steps: 4

dotenv: .env
params:
  DAY: ${DAG_DATE}
  ROWS: {default: 010, type: integer, enum: [010, 20], description: How many.}
  WHO: {required: true}
env:
  - DATA: /data
  - RAW: ${DATA}/raw.csv
  - EXPR=a=b
secrets:
  A: {env: HOST_A}
  B: {file: ~/b}
  C: {command: pass c}
preconditions: test -d /

x-tolerant: &tolerant
  continue_on: {failure: true, skipped: true}

defaults:
  timeout_sec: 60
  env: {LEVEL: info}

steps:
  - name: Ingest año
    description: Descarga.
    tags: net
    command: ./ingest.sh
    args: [--day, $DAY, ""]
    dir: in
    env:
      URL: https://example.com/a.csv
    output: COUNT
    timeout_sec: 1.5

  - <<: *tolerant
    name: transform
    id: tr
    depends: Ingest año
    working_dir: out
    shell: [sh, -c]
    script: |
      #!/usr/bin/env python3
      print("$DATA/ñ.csv")
    preconditions:
      - {value: $COUNT, matches: "^[1-9]"}
      - {value: $WHO, equals: ""}
      - command: true
    retry_policy: {limit: 2, interval_sec: 1, backoff: 1.5, max_interval_sec: 60, exit_codes: [1, 75]}

handlers:
  init: {command: mktemp -d, output: WORK}
  success: true
  failure: {name: page, command: ./page.sh}
  cancel: {script: echo bye}
  exit: rm -r "$WORK"
