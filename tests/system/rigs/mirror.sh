# shellcheck shell=bash

# Where this machine gets its own Debian packages.
debian_mirror() {
  # shellcheck disable=SC2016  # apt fills it in
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p | grep . ||
    { echo "apt knows no Debian mirror. Run apt-get update, on Debian" >&2; return 1; }
}
