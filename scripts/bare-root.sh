# shellcheck shell=bash
# Sourced after lib.sh by the scripts that prove something on a Debian with nothing else installed.

# The mirror that this machine uses, for debootstrap.
debian_mirror() {
  # shellcheck disable=SC2016
  echo "${BERTH_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}"
}

# make_bare_root 11|12|13 FOLDER [PACKAGE...]: the least that debootstrap installs, from this machine's mirror,
# and a user called newcomer.
make_bare_root() {
  local suites=([11]=bullseye [12]=bookworm [13]=trixie) mirror extra
  ((EUID == 0)) || die "debootstrap and chroot need root"
  [[ ! -e $2 ]] || die "$2 exists, and would not be clean"
  need_packages debootstrap git
  mirror=$(debian_mirror)
  extra=$(IFS=, && echo "${*:3}")
  say "Installing Debian $1 in $2"
  quietly debootstrap --variant=minbase ${extra:+"--include=$extra"} "${suites[$1]}" "$2" ${mirror:+"$mirror"}
  chroot "$2" useradd --create-home newcomer
  cp /etc/hosts "$2/etc/hosts"
}

# as_newcomer FOLDER COMMAND...: from that user's home. With namespaces of its own, no mount or process outlives it.
as_newcomer() {
  # The shell stays, as root, since a process that changes its user is no longer killed with its parent.
  # shellcheck disable=SC2016
  unshare --fork --kill-child --pid --mount-proc="$1/proc" sh -ec '
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$0/dev/pts"
    mount -t tmpfs tmpfs "$0/dev/shm"
    chroot --userspec=newcomer:newcomer "$0" "$@"; exit' "$1" \
    env -i --chdir=/home/newcomer HOME=/home/newcomer LANG=C.UTF-8 PATH=/usr/bin:/bin "${@:2}"
}
