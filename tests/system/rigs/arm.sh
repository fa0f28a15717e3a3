#!/bin/bash
# arm.sh FOLDER: Debian 12's Python, numpy and pandas for 32-bit ARM, as FOLDER/bin/python and FOLDER/bin/pondpower.
# The two are scripts around qemu-user, so a test can start them with no binfmt handler in the kernel.
set -euo pipefail
rig=$1 root=$1/root
project=$(realpath "$(dirname "$0")/../../..")
# shellcheck source=tests/system/rigs/mirror.sh
source "$(dirname "$0")/mirror.sh"

mkdir -p "$1"
mmdebstrap --quiet --variant=extract --arch=armhf --skip=check/qemu \
  --include=python3,python3-numpy,python3-pandas,libblas3,liblapack3,libpython3-dev,python3-sklearn \
  bookworm "$root" "deb $(debian_mirror) bookworm main"

site=$rig/site
# All but these three are pure Python, or can do without their compiled part.
grep -vE '^(msgspec|numpy|pandas)\b' <<< "$REQUIREMENTS" > "$rig/requirements.txt"
"$PYTHON" -m pip --python /usr/bin/python3.11 install --quiet --target "$site" --requirement "$rig/requirements.txt"
mkdir "$site/pondpower"
ln -s "$project"/{__init__.py,daemon,drivers,models} "$site/pondpower"

# msgspec has no wheel for this processor.
"$PYTHON" -m pip download --quiet --no-deps --no-binary msgspec --dest "$rig/source" msgspec
tar -xf "$rig"/source/msgspec-*.tar.gz -C "$rig/source" --strip-components=1
cp -r "$rig/source/src/msgspec" "$site"
arm-linux-gnueabihf-gcc -shared -fPIC -w -I"$root/usr/include/python3.11" -idirafter "$root/usr/include" \
  "$site/msgspec/_core.c" -o "$site/msgspec/_core.so"

libraries=$root/usr/lib/arm-linux-gnueabihf
mkdir "$rig/bin"
cat > "$rig/bin/python" <<SCRIPT
#!/bin/sh
export PYTHONHOME="$root/usr" PYTHONPATH="$site:$root/usr/lib/python3/dist-packages" PYTHONNOUSERSITE=1
exec qemu-arm-static "$root/lib/arm-linux-gnueabihf/ld-linux-armhf.so.3" --argv0 "\$0" \\
  --library-path "$root/lib/arm-linux-gnueabihf:$libraries:$libraries/blas:$libraries/lapack" \\
  "$root/usr/bin/python3.11" "\$@"
SCRIPT
printf '#!/bin/sh\nexec "%s" -m pondpower.daemon.cli "$@"\n' "$rig/bin/python" > "$rig/bin/pondpower"
chmod +x "$rig"/bin/*

# Bytecode is the same on every processor for one version of Python, and slow to make under emulation.
/usr/bin/python3.11 -m compileall -qq "$root/usr/lib/python3.11" "$root/usr/lib/python3/dist-packages" -x '/tests?/' || true
