# shellcheck shell=sh disable=SC2154,SC2086
# Has the kernel hold a slice's login to its share, with control groups. Files' permissions would not do, since
# NVIDIA's tools set them back.
#
# Under systemd the group is user-UID.slice, where logind puts every session and user unit of the login.
# Without systemd it is a version 1 group, which the login's shell joins. Either way that shell is a gate,
# which lets nothing run outside the group.

cgroups=/sys/fs/cgroup
units=/etc/systemd/system

has_systemd() { [ -d /run/systemd/system ]; }

# Nodes are set up alike, so this fails the launch. Blaming the node would take one after another out of service.
cannot_confine() {
  echo "this node cannot confine a slice: $*" >&2
  exit 65
}

sshd_uses_pam() {
  pid=$$
  while [ "${pid:-0}" -gt 1 ]; do
    if grep -qs '^sshd' /proc/$pid/comm && grep -qs /pam_env /proc/$pid/maps; then return 0; fi
    pid=$(ps -o ppid= -p $pid | tr -d ' ')
  done
  return 1
}

check_node() {
  if has_systemd; then
    # The driver came in by the same door as the tenant will.
    grep -q ':/user\.slice/user-' /proc/self/cgroup ||
      cannot_confine "its sshd starts no systemd sessions; it needs UsePAM yes and pam_systemd"
    return 0
  fi
  for controller in devices memory cpuset; do
    [ -w $cgroups/$controller/cgroup.procs ] ||
      cannot_confine "it has neither systemd nor a writable cgroup v1 controller at $cgroups/$controller"
  done
  # Each of these would run something for the tenant before the gate, or without it.
  if grep -qsiE '^[^#]*(internal-sftp|PermitUserEnvironment[ =]+[^n ])' /etc/ssh/sshd_config /etc/ssh/sshd_config.d/*.conf; then
    cannot_confine "without systemd, its sshd may not use internal-sftp or PermitUserEnvironment"
  fi
  if grep -qs '^[^#]*user_readenv=1' /etc/pam.d/sshd && sshd_uses_pam; then
    cannot_confine "without systemd, its /etc/pam.d/sshd may not have user_readenv=1"
  fi
}

limit_with_systemd() {
  slice=user-$(id -u "$login").slice
  echo "$slice" | put "$records/$login/unit"
  mkdir -p "$units/$slice.d"
  {
    printf '%s\n' '[Slice]' DevicePolicy=closed "MemoryMax=${memory}M" MemorySwapMax=0 "AllowedCPUs=$cpus"
    # With version 1 groups systemd ignores AllowedCPUs.
    echo "CPUQuota=$((cpu_count * 100))%"
    for file in $(common_devices) $own_devices; do echo "DeviceAllow=$file rw"; done
  } | put "$units/$slice.d/berth.conf"
  systemctl daemon-reload
  enter="grep -q ':/user.slice/$slice/' /proc/self/cgroup"
  if [ -e $cgroups/cgroup.controllers ]; then
    limits="$cgroups/user.slice/$slice/memory.max $cgroups/user.slice/$slice/cpu.max"
  else
    limits="$cgroups/memory/user.slice/$slice/memory.limit_in_bytes $cgroups/cpu/user.slice/$slice/cpu.cfs_quota_us"
  fi
}

limit_by_hand() {
  mkdir -p "$cgroups/devices/$login" "$cgroups/memory/$login" "$cgroups/cpuset/$login"
  echo a >"$cgroups/devices/$login/devices.deny"
  # Terminals.
  echo 'c 136:* rw' >"$cgroups/devices/$login/devices.allow"
  for file in $(common_devices) $own_devices; do
    [ ! -c $file ] || printf 'c %d:%d rw\n' "0x$(stat -Lc %t $file)" "0x$(stat -Lc %T $file)" \
      >"$cgroups/devices/$login/devices.allow"
  done
  limits=$cgroups/memory/$login/memory.limit_in_bytes
  echo "${memory}M" >$limits
  with_swap=$cgroups/memory/$login/memory.memsw.limit_in_bytes
  [ ! -e $with_swap ] || echo "${memory}M" >$with_swap
  cat $cgroups/cpuset/cpuset.mems >"$cgroups/cpuset/$login/cpuset.mems"
  echo "$cpus" >"$cgroups/cpuset/$login/cpuset.cpus"
  # Last, so that a group which is half set up cannot be entered. The login can write to no other, so cannot leave.
  enter=true
  for controller in devices memory cpuset; do
    chown "$login" "$cgroups/$controller/$login/cgroup.procs"
    enter="$enter && echo \$\$ >$cgroups/$controller/$login/cgroup.procs"
  done
}

# `test -r` asks the kernel, group and all, without waking the GPU. The gate is called bash because editors
# go by the name of a login's shell. CUDA numbers the GPUs that it can open from 0, so the node's indexes in
# CUDA_VISIBLE_DEVICES would hide them.
write_gate() {
  put "$records/$login/bash" <<END
#!/bin/sh
refuse() {
  echo "Berth: \$*, so nothing may run as $login. Stop and start the instance, or tell the operator." >&2
  exit 1
}
own_path=\$PATH PATH=/usr/bin:/bin
{ $enter; } 2>/dev/null || refuse "this session is outside its control group"
for file in $other_devices; do
  if [ -r \$file ] || [ -w \$file ]; then refuse "another's \$file is open to it"; fi
done
for file in $limits; do
  grep -qsE '^[0-9]{1,18}( |\$)' \$file || refuse "\${file##*/} is not in force"
done
umask 077
unset CUDA_VISIBLE_DEVICES
export PATH="\$own_path" SHELL=/bin/bash
[ \$# -gt 0 ] || set -- -l
exec /bin/bash "\$@"
END
  chmod 755 "$records/$login/bash"
}

run_confined() {
  set -- runuser -u "$login" -- "$records/$login/bash" --norc -c "$1"
  if has_systemd; then systemd-run --quiet --collect --scope --slice "$(recorded "$login" unit)" "$@"; else "$@"; fi
}

# cron and at would start the login's jobs in their own groups. With no list at all only root may use them,
# except that Debian's cron then lets everyone.
bar_from_schedulers() {
  if [ -e /etc/debian_version ] && [ ! -e /etc/cron.allow ] && [ ! -e /etc/cron.deny ]; then : >/etc/cron.deny; fi
  for list in /etc/cron.deny /etc/at.deny; do
    [ -e $list ] || continue
    [ -z "$(tail -c 1 $list)" ] || echo >>$list
    grep -qx "$login" $list || echo "$login" >>$list
  done
}

# Takes nothing on trust: the login is tried before it gets a key.
confine() {
  bar_from_schedulers
  if has_systemd; then limit_with_systemd; else limit_by_hand; fi
  write_gate
  trial="for file in $own_devices; do
      [ -r \$file ] && [ -w \$file ] || { echo \"its own \$file is closed to it; see --groups\"; exit 1; }
    done
    if crontab -l 2>&1 | grep -q 'no crontab'; then echo 'cron would take its jobs'; exit 1; fi"
  if ! said=$(run_confined "$trial" 2>&1 9>&-); then
    remove_tenant "$login"
    cannot_confine "$(echo "$said" | tail -n 1 | sed 's/^Berth: //; s/, so nothing may run.*//')"
  fi
}

# Removing a group also ends what runs in it under other uids, as a rootless container does.
unconfine() {
  rm -f "$records/$1/bash"
  slice=$(recorded "$1" unit)
  if [ -n "$slice" ]; then
    systemctl kill --signal KILL "$slice" 2>/dev/null || true
    systemctl stop "$slice"
    rm -f "$units/$slice.d/berth.conf"
    rmdir "$units/$slice.d" 2>/dev/null || true
    systemctl daemon-reload
    # Before the uid is free, or a repeat could stop its next holder.
    rm "$records/$1/unit"
  fi
  for group in "$cgroups/devices/$1" "$cgroups/memory/$1" "$cgroups/cpuset/$1"; do
    tries=0
    until [ ! -d $group ] || rmdir $group 2>/dev/null; do
      [ $((tries += 1)) -le 150 ] || die "some of $1's processes will not die"
      grep -vx 0 $group/cgroup.procs | xargs -r kill -KILL 2>/dev/null || true
      sleep 0.2
    done
  done
  for list in /etc/cron.deny /etc/at.deny; do
    if grep -qsx "$1" $list; then sed -i "/^$1\$/d" $list; fi
  done
}
