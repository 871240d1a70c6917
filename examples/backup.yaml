# A nightly job that proves its work and always tidies up. From the repository's root:
#
#   dag_engine run examples/backup.yaml -p SOURCE=docs
name: backup
description: Archive a folder, and keep the archive only if it restores.
schedule: "30 2 * * *"
type: chain # Each step waits for the one above.

params:
  SOURCE: {default: examples/etl/data, description: The folder to archive.}
  TARGET: {default: examples/out, description: The folder that keeps the archives.}

env:
  ARCHIVE: ${TARGET}/backup-${DAG_DATE}.tar.gz
  RESTORED: ${TARGET}/restored-${DAG_RUN_ID}

# With nothing to archive, the run is skipped rather than failed.
preconditions: test -d "$SOURCE"

steps:
  - name: archive
    script: |
      mkdir -p "$TARGET"
      tar -czf "$ARCHIVE.new" -C "$SOURCE" .

  - name: verify
    script: |
      mkdir "$RESTORED"
      tar -xzf "$ARCHIVE.new" -C "$RESTORED"
      diff -r "$SOURCE" "$RESTORED"

  - name: keep
    command: mv "$ARCHIVE.new" "$ARCHIVE"

handler_on:
  success: echo "kept $ARCHIVE"
  failure: echo "no backup for $DAG_DATE, because $DAG_FAILED_STEPS failed" >&2
  exit: rm -rf "$RESTORED" # Also after a failure, a timeout or Ctrl-C.
