# shellcheck shell=bash
# What the scripts here and in .ci share. Sourcing it moves to the root of the checkout.

set -euo pipefail
script=$(realpath "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Debian's packages for the library, the programs and the tests. A site's own MPI is left alone.
build_packages=(
  g++ meson ninja-build pkg-config python3
  libhwloc-dev libfmt-dev libcli11-dev nlohmann-json3-dev catch2
)
command -v mpicxx >/dev/null || build_packages+=(libopenmpi-dev openmpi-bin)

# The tests also build programs against an installed Weft, with a second compiler and with CMake,
# join two network namespaces, count instructions, send other libraries' types, and make the API reference.
# shellcheck disable=SC2034
test_packages=("${build_packages[@]}" clang cmake doxygen git iproute2 valgrind
  libcereal-dev libeigen3-dev libtrilinos-kokkos-dev)
# weft-exec is tested on Debian's own programs and libraries, which would bring Debian's Open MPI with them.
if ! command -v mpicxx >/dev/null || dpkg-query -s libopenmpi-dev &>/dev/null; then
  test_packages+=(gdb gfortran hpcc lammps netpipe-openmpi
    hdf5-tools libhdf5-mpi-dev libhypre-dev libpetsc-real-dev)
fi
# shellcheck disable=SC2034
sanitizer_packages=("${build_packages[@]}" clang clang-19 libclang-rt-19-dev libomp-dev)

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() {
  sed -n '2,/^$/s/^# \?//p' "$script"
}

# Installs those of the given Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get, so nothing is installed; docs/building.md lists the needs." >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  apt+=(-o DPkg::Lock::Timeout=600 -o Dpkg::Use-Pty=0)
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update || echo "apt-get update failed; trying the package lists at hand." >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# install_conda PREFIX SPEC...: makes an environment of conda-forge's packages, unless it
# already has them all.
install_conda() {
  local prefix=$1 spec complete=true
  shift
  for spec in "$@"; do
    compgen -G "$prefix/conda-meta/${spec/=/-}[-.]*.json" >/dev/null || complete=false
  done
  "$complete" && return
  command -v micromamba >/dev/null || die "micromamba is needed to install $*"
  echo "Installing $* in $prefix"
  micromamba create -y -p "$prefix" --override-channels -c conda-forge "$@"
}

# Open MPI 4 and 5 need leave to run as root, or with fewer cores than processes.
allow_any_job() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}

# configure FOLDER [OPTION...]: sets up a build folder, or changes the options of an existing one.
configure() {
  if [[ ! -f $1/build.ninja ]]; then
    meson setup "$@"
  elif (($# > 1)); then
    meson configure "$@"
  fi
}
