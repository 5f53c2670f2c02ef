# shellcheck shell=bash
# Sourced by every script here. A need_* function provides what it names, doing nothing if that is already
# there, or ends the shell with EXIT_UNAVAILABLE if this machine cannot have it.

set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/berth
JOBS=${BERTH_JOBS:-$(getconf _NPROCESSORS_ONLN)}
EXIT_UNAVAILABLE=77
export BERTH_SHARED=${BERTH_SHARED:-$(dirname "$ROOT")/shared}

# use_preset NAME: the build in CMakePresets.json that everything after this uses.
use_preset() {
  PRESET=$1
  if [[ $PRESET == release ]]; then BUILD=$ROOT/build; else BUILD=$ROOT/build/$PRESET; fi
  export BERTH=$BUILD/berth
}
use_preset "${BERTH_PRESET:-release}"

# The AWS clients float, so that Berth is tested against current ones. The linters are pinned, so that a
# commit that passed goes on passing.
PYTHON_PACKAGES=(python=3.12 pytest pytest-xdist boto3 awscli moto jsonschema pyyaml types-pyyaml ruff=0.16 mypy=1.20)

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

unavailable() {
  printf 'unavailable: %s\n' "$*" >&2
  if [[ -n ${BERTH_RESULTS:-} ]]; then echo "$*" >"$BERTH_RESULTS/unavailable"; fi
  exit "$EXIT_UNAVAILABLE"
}

has() { command -v "$1" >/dev/null; }

# A short name for whatever is on standard input.
digest() { cksum | tr ' ' -; }

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  printf '%s\n' "$output" >&2
  return 1
}

# Where packages come from: debian12, debian13, conda-forge, or none if the user has installed them all.
package_source() {
  local system
  # shellcheck source=/dev/null
  system=$(source /etc/os-release 2>/dev/null && echo "${ID:-}${VERSION_ID:-}") || true
  if [[ $PRESET == portable ]]; then
    echo conda-forge
  elif [[ -n ${BERTH_NO_APT:-} ]]; then
    echo none
  elif [[ $system == debian1[23] ]]; then
    echo "$system"
  else
    echo conda-forge
  fi
}

# package_names SOURCE NAME...: what that source calls Debian 12's packages. Fails if it lacks one.
package_names() {
  awk -v from="$1" -v wanted="${*:2}" -v arch="$(uname -m | sed s/x86_64/64/)" '
    !/^#/ && NF { in13[$2] = $3 == "=" ? $2 : $3; conda[$2] = $4 }
    END {
      count = split(wanted, names, " ")
      for (i = 1; i <= count; i++) {
        name = names[i]
        if (from == "conda-forge" && !(name in conda)) exit 1
        if (from == "conda-forge") name = conda[name]
        if (from == "debian13" && name in in13) name = in13[name]
        gsub(",", " ", name)
        sub("ARCH", arch, name)
        printf "%s ", name
      }
    }' "$ROOT/scripts/dependencies.txt"
}

# need_packages NAME...: by their names in Debian 12. See dependencies.txt.
need_packages() {
  local from names packages
  from=$(package_source)
  [[ $from != none ]] || return 0
  names=$(package_names "$from" "$@") || unavailable "needs Debian 12 or 13, for $*"
  read -ra packages <<<"$names"
  if [[ $from == conda-forge ]]; then need_conda "${packages[@]}"; else install_debs "${packages[@]}"; fi
}

# in_turn COMMAND...: for apt, since tiers run side by side and an update fails if another has the lists.
in_turn() { mkdir -p "$CACHE" && flock --close "$CACHE/apt.lock" "$@"; }

# install_debs PACKAGE...: uses sudo only if some are missing.
install_debs() {
  local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    has sudo || unavailable "needs packages; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo "${as_root[@]}")
  fi
  say "Installing ${missing[*]}"
  # One broken source fails the update, yet the lists may hold all that is needed.
  quietly in_turn "${as_root[@]}" apt-get update || true
  quietly in_turn "${as_root[@]}" apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" ||
    die "could not install ${missing[*]}"
}

# conda_env_holds FOLDER PACKAGE[=VERSION|>=VERSION]...
conda_env_holds() {
  local folder=$1/conda-meta wanted package record
  for wanted in "${@:2}"; do
    package=${wanted%%>=*}
    [[ $package == *=* ]] || package+='=[0-9]'
    record=$(compgen -G "$folder/${package/=/-}*.json") || return 1
    [[ $wanted != *'>='* ]] || printf '%s\n' "$folder/${wanted/>=/-}" "$record" | sort -CV || return 1
  done
}

# need_conda PACKAGE[=VERSION]...: conda-forge's packages. Puts them on PATH, and their folder in CONDA_ENV.
need_conda() {
  local installer
  CONDA_ENV=$CACHE/conda/$(printf '%s\n' "$@" | LC_ALL=C sort | digest)
  if [[ -n ${BERTH_CONDA_ENV:-} ]] && conda_env_holds "$BERTH_CONDA_ENV" "$@"; then
    CONDA_ENV=$BERTH_CONDA_ENV
  elif [[ ! -e $CONDA_ENV/.whole ]]; then
    installer=$(type -P micromamba mamba conda | sed -n 1p) || true
    [[ -n $installer ]] || unavailable "needs micromamba, mamba or conda on PATH, to install $*"
    mkdir -p "$CACHE/conda"
    (
      # Checkouts share the cache, and an interrupted install leaves half an environment.
      if has flock; then flock 9; fi
      [[ ! -e $CONDA_ENV/.whole ]] || exit 0
      say "Installing $* from conda-forge"
      rm -rf "$CONDA_ENV"
      quietly "$installer" create -y -p "$CONDA_ENV" --override-channels -c conda-forge "$@" || die "could not install $*"
      touch "$CONDA_ENV/.whole"
    ) 9>"$CONDA_ENV.lock"
  fi
  PATH=$CONDA_ENV/bin:$PATH
}

# Python with pytest, the AWS clients and the linters.
need_python() { need_conda "${PYTHON_PACKAGES[@]}"; }

# The programs of a Kubernetes control plane, and openssl for its keys.
need_kubernetes() {
  need_packages openssl
  need_conda etcd kubernetes-client=1.34 kubernetes-server=1.34
}

# need_unpacked PACKAGE[=VERSION]...: puts the programs of Debian's packages on PATH, and their folder in
# UNPACKED. It is for servers, which installing would also start.
need_unpacked() {
  local archive
  UNPACKED=$CACHE/unpacked/$(printf '%s\n' "$@" | digest)
  if [[ ! -e $UNPACKED/.whole ]]; then
    if [[ $(package_source) == conda-forge ]] || ! has apt-get; then unavailable "needs Debian 12 or 13, for $*"; fi
    say "Unpacking $*"
    mkdir -p "$UNPACKED"
    (cd "$UNPACKED" && quietly in_turn apt-get download "$@") || unavailable "needs $*: run apt-get update"
    for archive in "$UNPACKED"/*.deb; do dpkg-deb --extract "$archive" "$UNPACKED"; done
    touch "$UNPACKED/.whole"
  fi
  PATH=$PATH:$UNPACKED/usr/bin:$UNPACKED/usr/sbin
}

# Slurm's daemons and commands, and the right to give a cluster users of its own.
need_slurm() {
  local version daemon
  unshare --mount --uts --pid --fork --mount-proc true 2>/dev/null ||
    unavailable "needs root and namespaces, to give a Slurm cluster users of its own"
  has slurmctld && has slurmd && has sbatch && has munged && return
  has apt-get || unavailable "needs Slurm and munge"
  # These start nothing. Slurm's programs work only with plugins of the same version.
  need_packages slurm-wlm-basic-plugins liblz4-1 libpam0g libreadline8
  version=$(dpkg-query -W -f '${Version}' slurm-wlm-basic-plugins) || unavailable "needs Slurm and munge"
  need_unpacked {slurmctld,slurmd,slurm-client}="$version" munge
  for daemon in "$UNPACKED"/usr/sbin/*-wlm; do ln -sf "$daemon" "${daemon%-wlm}"; done
}

# has_node VERSION: npm, and a Node.js of that major version or a later one.
has_node() { has npm && has node && (($(node -p 'parseInt(process.versions.node)') >= $1)); }

# need_npm FOLDER: the packages in FOLDER/package-lock.json, and a Node.js that can run them.
need_npm() {
  local stamp
  has_node 20 || need_conda nodejs=22
  stamp=$ROOT/$1/node_modules/.berth-$(digest <"$ROOT/$1/package-lock.json")
  [[ ! -e $stamp ]] || return 0
  say "Installing the npm packages of $1"
  (cd "$ROOT/$1" && quietly npm ci --ignore-scripts --no-audit --no-fund --prefer-offline) || die "npm ci failed in $1"
  touch "$stamp"
}

# Chromium, and Playwright to drive it.
need_browser() {
  need_npm tests/web
  [[ -n ${CHROMIUM:-} ]] || has chromium || need_packages chromium fonts-dejavu-core
}

# Every linter. Puts the command that runs them on a configured build in LINT.
need_linters() {
  local config
  need_python
  need_packages git clang-format-19 clang-tidy-19 shellcheck
  need_npm scripts/linting
  while read -r config; do
    need_npm "$(dirname "$config")"
  done < <(git -C "$ROOT" ls-files '*/tsconfig.json' ':!tests')
  # shellcheck disable=SC2034
  LINT=(env "PYTHONPATH=$ROOT/scripts" python -m linting --build "$BUILD" --cache "$CACHE/lint" --jobs "$JOBS")
}

# need_shared PATH...: public data sets, which are kept beside the repository.
need_shared() {
  local path
  for path; do
    [[ -e $BERTH_SHARED/$path ]] || unavailable "needs $BERTH_SHARED/$path"
  done
}

# scripts/test sets this for the tiers, once it has built everything.
is_built() { [[ ${BERTH_BUILT:-} == "$PRESET" ]]; }

need_configured() {
  local packages options=(--preset "$PRESET")
  read -ra packages <<<"$(awk -v os="$(uname)" '$1 == "build" || ($1 == "linux" && os == "Linux") { printf "%s ", $2 }' \
    "$ROOT/scripts/dependencies.txt")"
  has_node 18 || need_packages npm
  need_packages "${packages[@]}"
  if [[ $(package_source) == conda-forge ]]; then
    # These also reach the tests that build projects of their own.
    export CMAKE_PREFIX_PATH=$CONDA_ENV
    if [[ -x $CONDA_ENV/bin/g++ ]]; then
      export CXX=$CONDA_ENV/bin/g++
      # That compiler's ar and strip, since the system may have none.
      PATH=$CONDA_ENV/$("$CXX" -dumpmachine)/bin:$PATH
    fi
    # CMake would go on using the libraries that it found under an earlier list.
    grep -qsF "$CONDA_ENV" "$BUILD/CMakeCache.txt" || options+=(--fresh)
  fi
  if [[ $PRESET == ?san ]]; then need_packages clang-19 libclang-rt-19-dev llvm-19; fi
  is_built || (cd "$ROOT" && quietly cmake "${options[@]}") || die "could not configure the build"
}

# need_build TARGET...: `berth` leaves the program at $BERTH; `all` adds the tests.
need_build() {
  need_configured
  is_built || cmake --build "$BUILD" --parallel "$JOBS" --target "$@" -- -k 0 >&2 || die "the build failed"
}

# Keeps whatever runs next away from the user's real AWS account.
use_dummy_aws_keys() {
  unset "${!AWS_@}"
  export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy AWS_EC2_METADATA_DISABLED=true
  export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null
  # Nothing listens here, so a command that is given no endpoint fails at once and never reaches AWS.
  export AWS_ENDPOINT_URL=http://127.0.0.1:1
}

# run_gtests [NAME...]: for tiers. Builds and runs the C++ tests of these folders in tests, or else of all.
run_gtests() {
  local names
  names=$(IFS='|' && echo "${*:-.*}")
  if (($#)); then need_build "${@/%/_test}"; else need_build all; fi
  GTEST_OUTPUT=xml:$BERTH_RESULTS/ ctest --test-dir "$BUILD" -R "^($names)\$" --parallel "$JOBS" --timeout 900 --output-on-failure
}

# run_pytest ARGUMENT...: for tiers, which report their counts as JUnit XML in $BERTH_RESULTS.
run_pytest() {
  local folder report status=0
  folder=$(mktemp -d "$BERTH_RESULTS/pytest.XXXXXX")
  # Tests kill the program, or expect it to fail, so a sanitizer's finding must show in a file.
  local to_file=log_path=$folder/finding
  ASAN_OPTIONS=$to_file UBSAN_OPTIONS=$to_file TSAN_OPTIONS=$to_file \
    python -m pytest --junitxml="$folder/results.xml" "$@" || status=$?
  for report in "$folder"/finding.*; do
    [[ ! -e $report ]] || die "$(cat "$report")"
  done
  return "$status"
}

# run_browser_tests FILE...: the same for the tests in tests/web.
run_browser_tests() {
  node --test --test-reporter=spec --test-reporter-destination=stdout \
    --test-reporter=junit --test-reporter-destination="$BERTH_RESULTS/web.xml" "$@"
}
