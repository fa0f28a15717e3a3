#!/bin/bash
# Installs, upgrades or removes pondpower on Raspberry Pi OS or Debian, 12 or 13.
set -Eeuo pipefail
umask 022
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

# Apprise needs PyYAML, of which pip has no build for 32-bit ARM.
PACKAGES=(passwd python3-venv python3-systemd python3-numpy python3-pandas python3-yaml libopenblas0-serial)
# On 32-bit systems msgspec and one of Adafruit's dependencies may come only as source.
COMPILER=(gcc libc6-dev python3-dev)

SOURCE=$(realpath "$(dirname "$0")/..")
PREFIX=/opt/pondpower
CURRENT=$PREFIX/current
COMMAND=/usr/local/bin/pondpower
UNIT_DIR=/usr/local/lib/systemd/system
CONFIG_DIR=/etc/pondpower
DATA_DIR=/var/lib/pondpower
SERVICES=(pondpower.service pondpower-web.service)
SETTLE_S=5

usage() {
  cat <<'TEXT'
Usage: sudo deploy/install.sh [--uninstall [--purge]]

With no option, installs this copy of pondpower, or upgrades to it. The config
and the data stay, and if the upgrade fails the old version goes on running.

  --uninstall  Remove the program and its units. Keep the config and the data.
  --purge      With --uninstall: also delete them, and the user.
TEXT
}

say() { echo "$*" >&2; }
fail() { say "Error: $*"; exit 1; }

check_machine() {
  ((EUID == 0)) || fail "this needs root. Run it with sudo"
  command -v apt-get > /dev/null || fail "this needs Raspberry Pi OS or Debian. Elsewhere, use pip: see docs/install.md"
  [[ -d /run/systemd/system ]] || fail "systemd is not running"
  exec 9> /run/pondpower-install.lock
  flock --nonblock 9 || fail "another install.sh is running"
}

install_packages() {
  local wanted=("${PACKAGES[@]}") missing=() name
  [[ $(getconf LONG_BIT) == 64 ]] || wanted+=("${COMPILER[@]}")
  for name in "${wanted[@]}"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$name" 2> /dev/null) == installed ]] || missing+=("$name")
  done
  if ((${#missing[@]})); then
    say "Installing ${missing[*]}"
    apt-get -qq update || say "apt could not update its lists, so the old ones are used"
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends \
      "${missing[@]}" > /dev/null || fail "apt could not install ${missing[*]}"
  fi
  # One that came with another program would otherwise go with it, in `apt autoremove`.
  apt-mark manual "${PACKAGES[@]}" > /dev/null || say "apt could not mark ${PACKAGES[*]} as wanted"
  /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "this needs Python 3.11 or newer, as in Raspberry Pi OS 12"
}

# The venv sees apt's libraries. With --system-site-packages it would also see what `sudo pip` has put in /usr/local,
# where a newer numpy stops Debian's pandas from loading.
make_venv() {
  local site
  /usr/bin/python3 -I -m venv "$release"
  site=$("$release/bin/python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  echo /usr/lib/python3/dist-packages > "$site/apt.pth"
}

# On 32 bits these two take hours to compile, and Debian's pandas works only with the numpy that it was built for.
pins_to_apt() {
  "$release/bin/python" -I -c '
from importlib.metadata import version
for name in "numpy", "pandas":
    print(f"{name}=={version(name)}")'
}

# A venv cannot be moved, so each version is built where it will stay, beside the one that is running.
build() {
  say "Building $release"
  mkdir "$release/source" "$release/units"
  # pip writes into the folder that it builds from, and the owner's copy must not gain files of root's.
  cp -r "$SOURCE"/{pyproject.toml,README.md,LICENSE,__init__.py,daemon,drivers,models} "$release/source"
  chmod -R u=rwX,go=rX "$release"
  install -m 644 "${SERVICES[@]/#/$SOURCE/deploy/}" "$release/units"
  install -m 755 "$SOURCE/deploy/install.sh" "$release"
  make_venv
  pins_to_apt > "$release/constraints.txt"
  # The service cannot write bytecode later, and without it every start is slow.
  "$release/bin/pip" install --quiet --compile --no-cache-dir --disable-pip-version-check --no-warn-conflicts \
    --prefer-binary --only-binary numpy,pandas --constraint "$release/constraints.txt" \
    "$release/source[i2c,systemd]" || fail "pip could not install pondpower"
  rm -r "$release/source"
  # A slow Pi may still be importing when `steady` is satisfied, and the services load some libraries only later.
  "$release/bin/python" -I -c 'import pondpower.daemon.loop.service, pondpower.daemon.web.server
import apprise, openpyxl, pandas, segno, xlrd' || fail "the new version does not run"
}

make_user_and_config() {
  groupadd --system --force i2c
  id pondpower &> /dev/null ||
    useradd --system --user-group --home-dir "$DATA_DIR" --no-create-home --shell /usr/sbin/nologin pondpower
  usermod --append --groups dialout,i2c pondpower
  [[ -d $DATA_DIR ]] || install -d -m 700 "$DATA_DIR"
  chown -R pondpower: "$DATA_DIR/"  # data copied from another machine has that machine's user ids
  mkdir -p "$CONFIG_DIR"
  [[ -e $CONFIG_DIR/config.toml ]] || install -m 644 "$SOURCE/deploy/config.example.toml" "$CONFIG_DIR/config.toml"
}

switch_to() {
  sync --file-system "$1"  # or a power cut could leave the link pointing at empty files
  ln -sfn "$1" "$CURRENT.new"
  mv -T "$CURRENT.new" "$CURRENT"
  ln -sfn "$CURRENT/bin/pondpower" "$COMMAND"
  install -D -m 644 -t "$UNIT_DIR" "$1"/units/*
  sync --file-system "$UNIT_DIR"
  systemctl daemon-reload
}

# Restart=always makes a crashing service look alive now and then, so it must also be the same process later.
steady() {
  local before unit
  (($#)) || return 0
  before=$(systemctl show --property MainPID "$@")
  sleep "$SETTLE_S"
  for unit; do systemctl is-active --quiet "$unit" || return 1; done
  [[ $(systemctl show --property MainPID "$@") == "$before" ]]
}

# Runs on any way out before the new version has proved itself, including Ctrl-C and a dropped SSH session.
roll_back() {
  set +e
  trap '' HUP INT TERM PIPE
  if [[ $(readlink "$CURRENT") == "$release" ]]; then
    [[ $previous ]] || return  # a first install has nothing to go back to
    switch_to "$previous"
    ((${#running[@]})) && systemctl restart "${running[@]}"
  fi
  rm -rf "$release"
  [[ -z $previous ]] || say "The upgrade failed. The version from before is still in use."
}

remove_unit() {
  [[ -e $UNIT_DIR/$1 ]] || return 0
  systemctl disable --quiet --now "$1"
  systemctl reset-failed "$1" 2> /dev/null || true
  rm -f "$UNIT_DIR/$1" "/var/lib/systemd/timers/stamp-$1"
  systemctl daemon-reload
}

install_or_upgrade() {
  local unit wanted=()
  [[ -f $SOURCE/pyproject.toml ]] || fail "run deploy/install.sh in a copy of pondpower's source"
  install_packages
  previous=$(readlink "$CURRENT" || true) running=() started=$(date +%s)
  mkdir -p "$PREFIX"
  release=$(mktemp -d "$PREFIX/$(date +%Y%m%d)-XXXX")
  trap roll_back EXIT
  build
  make_user_and_config

  # Only what works now has to work afterwards: a bad config must not stand in the way of an upgrade.
  for unit in "${SERVICES[@]}"; do
    if systemctl is-active --quiet "$unit"; then running+=("$unit"); fi
  done
  switch_to "$release"
  # What the owner has disabled since stays so.
  if [[ ! -e $PREFIX/enabled ]]; then
    systemctl enable --quiet "${SERVICES[@]}"
    touch "$PREFIX/enabled"
  fi
  for unit in "${SERVICES[@]}"; do
    if systemctl is-enabled --quiet "$unit" || systemctl is-active --quiet "$unit"; then wanted+=("$unit"); fi
  done
  if ((${#wanted[@]})) && ! systemctl restart "${wanted[@]}" 2> /dev/null; then
    say "Not everything started. \`sudo pondpower doctor\` can say why"
  fi
  if ! steady "${running[@]}"; then
    journalctl --no-pager --quiet --output cat --lines 30 --since "@$started" "${SERVICES[@]/#/--unit=}" >&2
    fail "the new version does not keep running"
  fi
  trap - EXIT

  for unit in ${previous:+"$previous"/units/*}; do
    [[ -e $release/units/${unit##*/} ]] || remove_unit "${unit##*/}"
  done
  find "$PREFIX" -mindepth 1 -maxdepth 1 -type d ! -path "$release" -exec rm -rf {} +
  say "Installed $("$COMMAND" --version)"
  if cmp --silent "$SOURCE/deploy/config.example.toml" "$CONFIG_DIR/config.toml"; then
    say "Next: sudo pondpower setup"
  fi
}

uninstall() {
  local unit
  for unit in "${SERVICES[@]}" "$CURRENT"/units/*; do remove_unit "${unit##*/}"; done
  rm -rf "$PREFIX" "$COMMAND"
  say "Removed pondpower"
}

purge() {
  rm -rf "$CONFIG_DIR" "$DATA_DIR" /etc/systemd/system/pondpower{,-*}.{service,timer}.d
  if id pondpower &> /dev/null; then userdel pondpower; fi
  say "Deleted $CONFIG_DIR, $DATA_DIR and the user"
}

case "$*" in
  "") check_machine; install_or_upgrade ;;
  --uninstall) check_machine; uninstall; say "Kept $CONFIG_DIR and $DATA_DIR" ;;
  "--uninstall --purge" | "--purge --uninstall") check_machine; uninstall; purge ;;
  -h | --help) usage ;;
  *) usage >&2; exit 2 ;;
esac
