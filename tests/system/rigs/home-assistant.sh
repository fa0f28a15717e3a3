#!/bin/bash
# home-assistant.sh FOLDER: Home Assistant, for FOLDER/bin/python. It needs a newer Python than Debian has.
# The version is pinned because home_assistant_host.py starts it through its internals.
set -euo pipefail
rig=$1

micromamba create --yes --quiet --prefix "$rig" --override-channels --channel conda-forge python=3.14 uv
install() { "$rig/bin/uv" pip install --quiet --native-tls --python "$rig/bin/python" "$@"; }
install homeassistant==2026.12.4

# Home Assistant would fetch these itself on first use, at the versions that it names.
package=$rig/lib/python3.14/site-packages/homeassistant
"$rig/bin/python" - "$package"/components/{mqtt,hassio,network,recorder,http}/manifest.json > "$rig/needs.txt" <<'PY'
import json, sys
for name in sys.argv[1:]:
    with open(name) as file:
        print(*json.load(file).get("requirements", []), sep="\n")
PY
install --constraint "$package/package_constraints.txt" --requirement "$rig/needs.txt"
