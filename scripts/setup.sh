# shellcheck shell=bash
# Installs dependencies and builds, for ./pipeline, tests/run and scripts/lint. Source it with $root set.
#
# PIPELINE_SETUP picks the route: conda (into .env/, no root), apt (Debian or Ubuntu), or none (use what is
# installed). It defaults to the route of the last build, else conda when one of its clients is on PATH.
: "${root:?}"
tools=$root/.env

apt_build_packages=(
  g++ cmake ninja-build pkg-config catch2 libcli11-dev libdeflate-dev libwebp-dev libfmt-dev libfreetype-dev libjpeg-dev
  libopenimageio-dev libtbb-dev libxxhash-dev libyaml-cpp-dev nlohmann-json3-dev
  libavcodec-dev libavformat-dev libswresample-dev libswscale-dev libmatio-dev libpugixml-dev libtiff-dev zlib1g-dev
  libheif-dev liblcms2-dev libopencolorio-dev libopenexr-dev
)

say() { printf 'pipeline: %s\n' "$*" >&2; }

die() {
  say "$*"
  exit 2
}

conda_client() { type -P micromamba || type -P mamba || type -P conda || type -P "${CONDA_EXE:-conda}"; }

route=${PIPELINE_SETUP:-}
if [[ -z $route && -f $tools/route ]]; then route=$(<"$tools/route"); fi
if [[ -z $route ]]; then
  if conda_client >/dev/null; then route=conda; else route=apt; fi
fi
[[ $route =~ ^(conda|apt|none)$ ]] || die "PIPELINE_SETUP must be conda, apt or none, not '$route'"

# Several jobs may start at once in a fresh checkout.
lock_setup() {
  mkdir -p "$tools"
  exec 9>"$tools/lock"
  flock 9
}

# conda_environment NAME FILE makes .env/NAME, again whenever FILE has changed.
conda_environment() {
  local prefix=$tools/$1 file=$2 client
  cmp -s "$file" "$prefix/installed.yml" && return
  client=$(conda_client) || die "the conda route needs micromamba, mamba or conda on PATH"
  say "installing ${file#"$root"/} into .env/$1 with ${client##*/}"
  rm -rf "$prefix"
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$client" env create --quiet --prefix "$prefix" --file "$file"
  cp "$file" "$prefix/installed.yml"
}

apt_install() {
  command -v apt-get >/dev/null ||
    die "found neither conda nor apt; install micromamba, or the libraries in docs/building.md and set PIPELINE_SETUP=none"
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == *ii* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "installing with apt: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

use_build_tools() {
  if [[ -f $tools/route && $(<"$tools/route") != "$route" ]]; then
    rm -rf "$root"/build*/CMakeCache.txt "$root"/build*/CMakeFiles
  fi
  case $route in
    conda)
      conda_environment build "$root/environment.yml"
      # What "conda activate" does, for any of the three clients. The packages' scripts read unset variables.
      export CONDA_PREFIX=$tools/build PATH=$tools/build/bin:$PATH
      export PKG_CONFIG_PATH=$CONDA_PREFIX/lib/pkgconfig:$CONDA_PREFIX/share/pkgconfig
      local script
      set +eu
      for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
        # shellcheck source=/dev/null
        source "$script" >/dev/null
      done
      set -eu
      ;;
    apt) apt_install "${apt_build_packages[@]}" ;;
  esac
  mkdir -p "$tools"
  # Another script may be reading it.
  [[ -f $tools/route && $(<"$tools/route") == "$route" ]] || echo "$route" >"$tools/route"
}

# Sets $PYTHON; the linters are beside it.
use_test_tools() {
  case $route in
    conda) conda_environment test "$root/tests/environment.yml" ;;
    apt)
      apt_install python3-dev python3-venv libimage-exiftool-perl
      if ! cmp -s "$root/tests/requirements.txt" "$tools/test/installed.txt"; then
        say "installing tests/requirements.txt into .env/test with pip"
        /usr/bin/python3 -m venv --clear "$tools/test"
        "$tools/test/bin/pip" install --quiet --requirement "$root/tests/requirements.txt"
        cp "$root/tests/requirements.txt" "$tools/test/installed.txt"
      fi
      ;;
    none)
      export PYTHON=${PYTHON:-python3}
      return
      ;;
  esac
  export PYTHON=$tools/test/bin/python
}

# After use_test_tools. Debian 12 has no nanobind, so there it comes with the tests' packages.
build_python_module_too() {
  case $route in
    conda) export PIPELINE_PYTHON=$tools/build/bin/python ;;
    apt) export PIPELINE_PYTHON=$PYTHON ;;
  esac
}

preset=${PIPELINE_PRESET:-default}
build_folder=$root/build-$preset
[[ $preset != default ]] || build_folder=$root/build

# A build folder that ./pipeline has configured for this machine alone says in these files for which cards,
# and on which machine it last looked. Any other is for all cards.
cards_file=$build_folder/cards
machine_file=$build_folder/machine

is_configured() { [[ -f $build_folder/CMakeCache.txt && -f $build_folder/build.ninja ]]; }

# configure CARDS takes "all", "none" or CUDA architectures. Only "all" includes the tests.
configure() {
  local options=(-DBUILD_TESTING=OFF -DPIPELINE_LOCAL_BUILD=ON)
  case $1 in
    all) options=() ;;
    none) options+=(-DPIPELINE_CUDA=OFF) ;;
    *) options+=("-DCMAKE_CUDA_ARCHITECTURES=$1") ;;
  esac
  say "building; the first time takes some minutes"
  mkdir -p "$build_folder"
  # In this order, so that an interrupted run starts over.
  rm -f "$build_folder/build.ninja" "$cards_file" "$machine_file"
  [[ $1 == all ]] || echo "$1" >"$cards_file"
  (cd "$root" && cmake --fresh --preset "$preset" --log-level=WARNING "${options[@]}")
}

configure_for_all_cards() {
  if ! is_configured || [[ -f $cards_file ]]; then configure all; fi
}

# What this machine can run, as configure() takes it.
local_cards() {
  local capability cards=""
  for capability in $(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | sort -u); do
    # Any other card, and a driver that cannot tell, gets the full build: an older nvcc may not know it.
    [[ $capability =~ ^(7\.5|8\.[0679]|9\.0)$ ]] || { echo all && return; }
    cards+=${cards:+;}${capability/./}-real
  done
  if [[ -z $cards ]] && compgen -G '/dev/nvidia[0-9]*' >/dev/null; then cards=all; fi
  echo "${cards:-none}"
}

# A folder only ever gains cards, so machines that share a checkout do not undo each other's builds.
configure_for_this_machine() {
  if [[ $preset != default || ${PIPELINE_CARDS:-} == all ]]; then
    configure_for_all_cards
    return
  fi
  if is_configured && [[ ! -f $cards_file ]]; then return; fi
  # Asking the driver can take a second, so it is asked once for each boot.
  local machine needed built=none
  machine=$(cat /proc/sys/kernel/random/boot_id && echo /dev/nvidia[0-9]*)
  if is_configured && [[ -f $machine_file && $(<"$machine_file") == "$machine" ]]; then return; fi
  needed=$(local_cards)
  if is_configured; then built=$(<"$cards_file"); fi
  if ! is_configured || [[ $built == none && $needed != none ]]; then
    configure "$needed"
  elif [[ $needed != none && $needed != "$built" ]]; then
    configure all
  fi
  echo "$machine" >"$machine_file"
}

# compile [ARGUMENTS OF cmake --build] is silent when nothing has changed.
compile() {
  cmake --build "$build_folder" --parallel "$(nproc)" "$@" | { grep --line-buffered -Ev '^ninja: no work to do|Re-checking globbed' || true; }
}

build() {
  configure_for_all_cards
  compile "$@"
}
