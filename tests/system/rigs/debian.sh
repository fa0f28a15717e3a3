#!/bin/bash
# debian.sh FOLDER RELEASE: a small Debian that boots, like a fresh Raspberry Pi OS Lite.
# It will have no network, so what the installer asks of apt and pip is left in repositories on its own disk.
set -euo pipefail
root=$1/root release=$2
project=$(realpath "$(dirname "$0")/../../..")
# shellcheck source=tests/system/rigs/mirror.sh
source "$(dirname "$0")/mirror.sh"

from_apt=$(sed -n 's/^PACKAGES=(\(.*\))$/\1/p' "$project/deploy/install.sh")
mkdir -p "$1"
# Debian 12's paho and xlrd are too old, and are there to show that the venv's own are used. pandas loads the other
# two wherever it finds them.
leftovers=python3-paho-mqtt,python3-xlrd,python3-bottleneck,python3-numexpr
mmdebstrap --quiet --variant=apt --include="systemd-sysv,dbus,sudo,mosquitto,mosquitto-clients,$leftovers" \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook="chroot \"\$1\" sh -c 'apt-get clean && apt-get install -qqy --download-only $from_apt' &&
    mkdir \"\$1/srv/debs\" && mv \"\$1\"/var/cache/apt/archives/*.deb \"\$1/srv/debs\"" \
  "$release" "$root" "deb $(debian_mirror) $release main"
(cd "$root/srv/debs" && dpkg-scanpackages . > Packages)
echo 'deb [trusted=yes] file:/srv/debs ./' > "$root/etc/apt/sources.list"

python_version=$(chroot "$root" /usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
# The newest numpy and pandas are among them, so pip could take those if the installer let it.
echo "$REQUIREMENTS" > "$1/requirements.txt"
# For another Python, pip takes only wheels, and this one is published without.
"$PYTHON" -m pip wheel --quiet --no-deps --wheel-dir "$1/built" adafruit-extended-bus
"$PYTHON" -m pip download --quiet --only-binary :all: --python-version "$python_version" --find-links "$1/built" \
  --dest "$root/srv/wheels" --requirement "$1/requirements.txt"
printf '[global]\nno-index = true\nfind-links = /srv/wheels\n' > "$root/etc/pip.conf"

echo pondpi > "$root/etc/hostname"
echo '127.0.0.1 localhost pondpi' > "$root/etc/hosts"
ln -s /dev/null "$root/etc/systemd/system/console-getty.service"
