# shellcheck shell=bash
# The server's metrics, checked by Prometheus's own promtool.

# Installing Debian's package would also start a Prometheus server, so it is only unpacked.
need_promtool() {
  local folder=$CACHE/prometheus
  has promtool && return
  if [[ ! -e $folder/.whole ]]; then
    has apt-get || unavailable "needs promtool"
    say "Unpacking promtool"
    mkdir -p "$folder"
    (cd "$folder" && quietly apt-get download prometheus) || unavailable "needs promtool: run apt-get update"
    dpkg-deb --extract "$folder"/prometheus_*.deb "$folder"
    touch "$folder/.whole"
  fi
  PATH=$PATH:$folder/usr/bin
}

need_python
need_build berth
need_promtool
run_pytest tests/interop -m metrics
