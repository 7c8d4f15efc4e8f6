# What the scripts beside this file share. Whatever is not a system package goes under $root.
set -euo pipefail
root=${OCL_DRIVERS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/ocl-drivers}
lib=usr/lib/x86_64-linux-gnu

fail() { echo "error: $*" >&2; exit 1; }

# once NAME COMMAND...: runs COMMAND unless it has already succeeded.
once() {
  local stamp=$root/$1.installed
  shift
  [[ ! -e $stamp ]] || return 0
  mkdir -p "$root"
  (flock 9; [[ -e $stamp ]] || { "$@" >&2; touch "$stamp"; }) 9>"$root/lock"
}

# system_packages PACKAGE...: installs the Debian packages that are missing.
system_packages() {
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Abbrev}' "$package" 2>/dev/null) == *ii* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  local advice="as root, run: apt-get update && apt-get install ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "$advice"
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}" >&2
  # One unreachable source fails the update, and need not stop the installation.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null || fail "$advice"
}

# conda_packages NAME PACKAGE...: installs packages from conda-forge into $root/NAME.
conda_packages() {
  local name=$1
  shift
  command -v micromamba >/dev/null || fail "install micromamba, which fetches $* from conda-forge"
  echo "Installing $* in $root/$name" >&2
  micromamba create -qy -p "$root/$name" -c conda-forge "$@"
}

# unpack DEST RELEASE STATUS PACKAGE...: unpacks packages from RELEASE's backports into DEST, with
# the dependencies that the dpkg status file STATUS lacks. The system is left as it is.
unpack() {
  local dest=$1 release=$2 status=$3 work mirror suite deb
  shift 3
  echo "Unpacking $* in $dest" >&2
  work=$(mktemp -d)
  mkdir -p "$dest" "$work"/{lists/partial,cache/archives/partial,none}
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Component: main' |
    awk '/\/debian\/$/ && !found++')
  [[ $mirror ]] || fail "apt's sources name no Debian mirror"
  for suite in "$release" "$release-backports"; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >"$work/sources.list"
  cat "$status" >"$work/status"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/none"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "Dir::State::status=$work/status"
    -o APT::Sandbox::User=root)
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends -t "$release-backports" "$@"
  for deb in "$work"/cache/archives/*.deb; do dpkg-deb -x "$deb" "$dest"; done
  rm -rf "$work"
}

# A recent Mesa with its own C library. It is also the guest's root file system.
mesa=$root/mesa
install_mesa() {
  system_packages libclc-15 # Rusticl reads /usr/lib/clc from the running system
  unpack "$mesa" trixie /dev/null mesa-opencl-icd libegl-mesa0 libglx-mesa0 libgl1-mesa-dri \
    mesa-vulkan-drivers libegl1 libgl1 libopengl0 ocl-icd-libopencl1 xvfb xkb-data dash
  ln -sfn "$(cd "$mesa/usr/lib" && echo llvm-*)/lib" "$mesa/usr/lib/lib" # where it looks for opencl-c-base.h
  for dir in bin lib lib64; do ln -sfn "usr/$dir" "$mesa/$dir"; done
  mkdir -p "$mesa"/{dev,proc,sys,tmp}
}
