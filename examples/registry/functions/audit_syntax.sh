set -euo pipefail
sources() { bash "$(dirname "$0")/list_sources.sh" "$1"; }

sources sh | while IFS= read -r file; do bash -n "$file"; done
sources py | while IFS= read -r file; do python3 -m ast "$file" >/dev/null; done
echo "every Bash and Python file parses"
