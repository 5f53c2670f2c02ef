# shellcheck shell=sh disable=SC2154,SC2034
# Which of the node's devices, CPUs and memory a slice has. All follow from its GPUs' indexes, so neighbours
# never overlap.

# Every slice may use these, where the node has them. None gives a way to a GPU whose own file is closed.
common_devices() {
  echo /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx /dev/fuse /dev/kfd \
    /dev/nvidiactl /dev/nvidia-uvm /dev/nvidia-uvm-tools /dev/infiniband/rdma_cm
  find /dev/infiniband -name 'uverbs*' 2>/dev/null || true
}

# A line for each GPU in the order of their indexes, with its device files.
list_gpus() {
  if [ -e /etc/berth/gpus ]; then
    tr -d '\r' </etc/berth/gpus | grep -Ev '^[[:space:]]*(#|$)' || true
  elif command -v nvidia-smi >/dev/null; then
    # A file's number is the GPU's minor number, which need not be its index.
    nvidia-smi -q | sed -n 's|^ *Minor Number *: *\([0-9][0-9]*\) *$|/dev/nvidia\1|p'
  else
    find /dev -maxdepth 1 -name 'nvidia[0-9]*' | sort -V
  fi
}

find_devices() {
  # CUDA would do this on first use, but a slice may not make device files.
  nvidia-modprobe -u -c 0 2>/dev/null || true
  listed=$(list_gpus)
  found=$(echo "$listed" | grep -c . || true)
  # With one missing, the indexes of the others would have shifted.
  [ "$found" = "$node_gpus" ] || die "this node shows $found GPUs, but its type has $node_gpus"
  own_devices='' other_devices='' index=0
  while read -r files; do
    for file in $files; do
      [ -c "$file" ] || die "GPU $index's $file is not a character device"
    done
    case " $gpus " in
      *" $index "*) own_devices="$own_devices $files" ;;
      *) other_devices="$other_devices $files" ;;
    esac
    index=$((index + 1))
  done <<END
$listed
END
}

# A restart may number the GPUs anew, under slices that began before it.
check_apart_from() {
  for file in $(recorded "$1" devices); do
    case "$own_devices " in *" $file "*) die "this node's GPUs have changed their order, and $1 has $file" ;; esac
  done
}

# Each GPU has an equal run of the CPUs, which are ordered so that a core's threads and a socket's cores stay
# together. On a node with fewer CPUs than GPUs, some share one.
find_cpus() {
  cpus=$(lscpu -p=SOCKET,CORE,CPU | grep -v '^#' | sort -t, -k1,1n -k2,2n -k3,3n | cut -d, -f3 |
    awk -v gpus="$gpus" -v all="$node_gpus" -v vcpus="$vcpus" '
      { cpu[NR - 1] = $1 }
      END {
        count = split(gpus, own, " ")
        for (g = 1; g <= count; g++) {
          first = int(own[g] * NR / all)
          run = int((own[g] + 1) * NR / all) - first
          due = int(vcpus * g / count) - int(vcpus * (g - 1) / count)
          if (vcpus > 0 && due < run) run = due
          for (i = 0; i == 0 || i < run; i++) print cpu[first + i]
        }
      }' | sort -nu | paste -sd,)
  [ -n "$cpus" ] || die "lscpu shows no CPUs on this node"
  cpu_count=$(echo "$cpus" | tr , '\n' | wc -l)
}

find_share() {
  find_devices
  find_cpus
  gpu_count=$(echo "$gpus" | wc -w)
  # The kernel keeps some of what the type lists, and the slices together must fit in the rest.
  memory=$(($(awk '/^MemTotal/ { print $2 }' /proc/meminfo) * gpu_count / node_gpus / 1024))
  if [ "$memory_mib" -gt 0 ] && [ "$memory_mib" -lt $memory ]; then memory=$memory_mib; fi
}

describe_share() { echo "$gpu_count of this node's $node_gpus GPUs, $cpu_count of its CPUs and $memory MiB of memory"; }
