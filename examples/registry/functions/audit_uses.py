import json
import os
import pathlib
import sqlite3
import sys

database = pathlib.Path(os.environ["FN_REGISTRY_ROOT"], "registry.db")
uses = dict(sqlite3.connect(database.as_uri() + "?mode=ro", uri=True).execute("SELECT id, uses_functions FROM functions"))
gone = [f"{user} uses {used}, which is gone" for user in uses for used in json.loads(uses[user]) if used not in uses]
if gone:
    sys.exit("\n".join(gone))
print(f"all that {len(uses)} functions use is there")
