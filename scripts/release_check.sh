#!/usr/bin/env bash
# The steps of `./dev release-check`, which sets up their tools. CUDAARCHS narrows the GPUs that
# the packages are built for.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
export CXX=${CXX:-c++} # The name that CMake picks, so that wheels reuse what build/ compiled.

# Installs into a new environment, and runs the main job there through the command and the package.
try_install() (
  python -m venv --clear "$scratch/venv"
  "$scratch/venv/bin/pip" install --quiet "$1"
  cd "$(mktemp -dp "$scratch")"
  unset PYTHONPATH
  ../venv/bin/tiepoint render photos
  ../venv/bin/tiepoint reconstruct photos by-command
  ../venv/bin/python -c 'import tiepoint; print(tiepoint.reconstruct("photos", "by-package"))'
  cmp by-{command,package}/sparse/0/points3D.bin
)

check_wheel() {
  pip wheel --quiet --no-deps --wheel-dir "$scratch/plain" .
  auditwheel repair --wheel-dir "$scratch/repaired" "$scratch"/plain/*.whl
  try_install "$scratch"/repaired/*.whl
  # It may need nothing of this machine but the C and C++ run-time libraries and zlib.
  if ldd "$scratch"/venv/lib/*/site-packages/tiepoint/{*.so,bin/tiepoint} | grep '=>' |
    grep -Ev "=> $scratch|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so"; then
    echo "The wheel does not carry the libraries above." >&2
    return 1
  fi
  mkdir -p dist
  cp -v "$scratch"/repaired/*.whl dist
}

check_source() {
  try_install "$PWD"
  TMPDIR=$scratch CCACHE_BASEDIR=$scratch try_install "git+file://$PWD"
}

check_preset() {
  cmake --preset "$1" --log-level=NOTICE
  cmake --build "build-$1"
  ctest --test-dir "build-$1" --parallel "$(nproc)" --output-on-failure --no-tests=error
}

check_architectures() {
  if ! command -v nvcc >/dev/null; then
    echo "Skipped: there is no nvcc."
    return
  fi
  cmake --preset architectures --log-level=NOTICE
  cmake --build build-architectures --target tiepoint
}

steps=("$@")
(($#)) || steps=(wheel source cpu-only sanitize architectures)
for step in "${steps[@]}"; do
  echo "== $step"
  case $step in
    wheel | source | architectures) "check_$step" ;;
    cpu-only | sanitize) check_preset "$step" ;;
    *) echo "The steps are wheel, source, cpu-only, sanitize and architectures." >&2 && exit 2 ;;
  esac
done
