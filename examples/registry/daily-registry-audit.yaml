# Audits a function registry every morning, with that registry's own functions.
#
#   export FN_REGISTRY_ROOT=$PWD/examples/registry
#   dag_engine fn index
#   dag_engine run examples/registry/daily-registry-audit.yaml
name: daily-registry-audit
schedule: "0 9 * * *"

steps:
  - name: folder_pages
    function: audit_capability_groups_go_infra
    args: ["--json"]
    description: Every folder of functions has a page that names them all.

  - name: audit_uses
    function: audit_uses_py_infra
    description: No function uses one that is gone.

  - name: audit_syntax
    function: audit_syntax_bash_infra
    description: Every Bash and Python function parses.
