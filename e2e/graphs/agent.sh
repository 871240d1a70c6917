#!/bin/sh
# Stands in for an agent. It waits while hold-NODE exists, and fails if fail-NODE does.
node=$DAG_STEP_NAME
cat >"heard-$node"
echo "$*" >"args-$node"
echo "$node" >>launches
while [ -e "hold-$node" ]; do sleep 0.02; done
if [ -e "fail-$node" ]; then exit 1; fi
echo "{\"type\": \"result\", \"session_id\": \"talk-$node\", \"result\": \"did $node\", \"total_cost_usd\": 0.25}"
