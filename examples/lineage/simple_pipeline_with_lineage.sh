#!/bin/bash
# One job that reports its own lineage: START, RUNNING, and then COMPLETE or FAIL.
# Needs jq, marquez-cli and a server at MARQUEZ_URL.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
job=simple_pipeline
raw=${1:-$here/api/users.json}
clean=${WORK_DIR:-/tmp}/users_clean.json

run_id=$(marquez-cli run start -job $job -inputs "$raw" -outputs "$clean")
report() { marquez-cli run "$1" -job $job -run-id "$run_id" -inputs "$raw" -outputs "$clean"; }
# Unlike ERR, EXIT also covers an explicit exit and a signal.
trap 'report fail' EXIT

jq -f "$here/clean.jq" "$raw" >"$clean"
report running
jq -e 'length > 0' "$clean" >/dev/null

trap - EXIT
report complete
echo "$(jq length "$clean") users are in $clean"
