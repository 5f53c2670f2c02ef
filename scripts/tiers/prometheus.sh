# shellcheck shell=bash
# Measured use, from a real Prometheus, and the server's own metrics, checked by promtool.

# Installing Debian's package would also start a Prometheus server, so it is only unpacked.
need_prometheus() {
  local folder=$CACHE/prometheus
  has prometheus && has promtool && return
  if [[ ! -e $folder/.whole ]]; then
    has apt-get || unavailable "needs prometheus and promtool"
    say "Unpacking prometheus"
    mkdir -p "$folder"
    (cd "$folder" && quietly apt-get download prometheus) || unavailable "needs prometheus: run apt-get update"
    dpkg-deb --extract "$folder"/prometheus_*.deb "$folder"
    touch "$folder/.whole"
  fi
  PATH=$PATH:$folder/usr/bin
}

need_python
need_apt openssl
need_build berth
need_prometheus
# These mostly wait.
run_pytest tests/interop --numprocesses 4 -m prometheus
