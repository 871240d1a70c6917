# CSV in, a Python transform, SQLite, a report out. From the repository's root:
#
#   dag_engine run examples/etl/etl.yaml
#
# To see a recovery, spoil a quantity in data/orders.csv and run it again. Then mend
# the file and use the `dag_engine retry` command that the failure printed: the run
# carries on from transform, and does not repeat prepare or create_tables.
name: etl
description: Turn a garden shop's orders into a sales report.
working_dir: examples/etl # Relative to where the run starts.

params:
  ORDERS: {default: data/orders.csv, description: The CSV file to read.}

defaults:
  timeout_sec: 60

steps:
  - name: prepare
    command: rm -rf out && mkdir out

  # These two need only prepare, so they run side by side.
  - name: create_tables
    depends: prepare
    command: sqlite3 -bail out/sales.db < schema.sql

  - name: transform
    depends: prepare
    command: python3 transform.py "$ORDERS" out/clean.csv

  - name: load
    depends: [create_tables, transform]
    command: sqlite3 -bail out/sales.db < load.sql

  - name: report
    depends: load
    script: |
      sqlite3 -bail out/sales.db < report.sql > out/report.md
      cat out/report.md
