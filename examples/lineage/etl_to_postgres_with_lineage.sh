#!/bin/bash
# From an HTTP API through jq into PostgreSQL. Each stage is a job of its own
# under one parent run, so the graph keeps the chain from stage to stage.
# Needs curl, jq, psql, marquez-cli and a server at MARQUEZ_URL.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
api=${API_URL:-http://localhost:8000/users.json}
export PGHOST=${PGHOST:-localhost} PGPORT=${PGPORT:-5432} PGDATABASE=${PGDATABASE:-postgres}
table=postgres://$PGHOST:$PGPORT/$PGDATABASE/public/users
raw=${WORK_DIR:-/tmp}/users_raw.json
rows=${WORK_DIR:-/tmp}/users.csv

job=etl_to_postgres
run_id=$(marquez-cli run start -job $job)
trap 'marquez-cli run fail -job $job -run-id "$run_id"' EXIT

# stage NAME INPUT OUTPUT COMMAND...
stage() {
	marquez-cli exec -job "$job.$1" -parent "${MARQUEZ_NAMESPACE:-automatic-process}/$job/$run_id" \
		-inputs "$2" -outputs "$3" -- "${@:4}"
}

stage extract "api://${api#*://}" "$raw" curl -fsS "$api" -o "$raw"
stage transform "$raw" "$rows" jq -r "$(cat "$here/clean.jq") | .[] | [.id, .name, .email] | @csv" "$raw" >"$rows"
stage load "$rows" "$table" psql -Xq -f "$here/load.sql" <"$rows"

trap - EXIT
marquez-cli run complete -job $job -run-id "$run_id"
echo "$(wc -l <"$rows") users are in $table"
