#!/usr/bin/env bash
# The steps of `./dev release-check`, which sets up the compiler and Python, and lends its functions.
# CUDAARCHS narrows the GPUs that the packages are built for.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
export CXX=${CXX:-c++} # The name that CMake picks, so that wheels reuse what build/ compiled.
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$(nproc)}

skipped=77
skip() { echo "Skipped: $1." && exit $skipped; }

build_preset() {
  cmake --preset "$1" --log-level=NOTICE >/dev/null
  cmake --build "build-$1" --target "${2:-all}" "${@:3}"
}

test_preset() { ctest --test-dir "build-$1" --output-on-failure --no-tests=error; }

# Installs into a new environment, and runs the main job there through the command and the package.
try_install() (
  unset PYTHONPATH
  python -m venv --clear "$scratch/venv"
  "$scratch/venv/bin/pip" install --quiet "$1"
  cd "$(mktemp -dp "$scratch")"
  ../venv/bin/tiepoint render photos
  ../venv/bin/tiepoint reconstruct photos by-command
  ../venv/bin/python -c 'import tiepoint; print(tiepoint.reconstruct("photos", "by-package"))'
  cmp by-{command,package}/sparse/0/points3D.bin
)

check_wheel() {
  pip wheel --quiet --no-deps --wheel-dir "$scratch/plain" .
  auditwheel repair --wheel-dir "$scratch/repaired" "$scratch"/plain/*.whl
  python scripts/add_licences.py "$scratch"/repaired/*.whl
  # Its tag names the oldest glibc that comes with a libstdc++ as new as it needs. This machine has
  # that libstdc++, but may have an older glibc.
  local plain=("$scratch"/plain/*.whl)
  cp "$scratch"/repaired/*.whl "${plain[0]}"
  try_install "${plain[0]}"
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

check_cpu_only() {
  build_preset cpu-only all benchmarks
  test_preset cpu-only
}

check_baseline() {
  build_preset cpu-only
  TIEPOINT_SIMD=baseline test_preset cpu-only
  [[ $(uname -m) == x86_64 ]] || skip "the old CPU is an x86-64"
  apt_install qemu-user
  # The first x86-64 has nothing above SSE2, and the emulator faults on what it lacks.
  local old=(qemu-x86_64 -cpu Opteron_G1 build-cpu-only/bin/tiepoint) features
  "${old[@]}" render "$scratch/photos" --images 3 --width 480 --height 360
  for features in sift latch; do
    "${old[@]}" reconstruct "$scratch/photos" "$scratch/$features" --features $features \
      --max-features 1500 | tee "$scratch/result"
    grep -Eq '3 of 3 photos, [0-9]{3,} points, mean error 0\.[0-4]' "$scratch/result"
  done
}

# Runs the C++ tests, and tests of the command. Some of these expect it to fail, so reports go to files.
test_instrumented() {
  local reports=$scratch/$1-report status=0
  export ASAN_OPTIONS=log_path=$reports:handle_sigill=1:handle_abort=1 TSAN_OPTIONS=log_path=$reports
  set_up_tests
  test_preset "$1" || status=1
  ./dev python -c 'import tiepoint' # Those tests read the results with the ordinary build.
  PATH=$PWD/build-$1/bin:$PATH PYTHONPATH=$PWD/build/python pytest "${@:2}" || status=1
  if cat "$reports".* 2>/dev/null; then status=1; fi
  return $status
}

check_sanitize() {
  apt_install clang-22 libclang-rt-22-dev llvm-22
  build_preset sanitize
  test_instrumented sanitize cli
}

# ThreadSanitizer knows who waits for whom only if it instruments TBB too.
build_tbb() {
  local folder=$PWD/build-races/tbb
  [[ ! -e $folder/lib/libtbb.so ]] || return 0
  apt_install dpkg-dev
  mkdir -p "$scratch/tbb/lists/partial"
  cd "$scratch/tbb"
  # shellcheck disable=SC2016 # apt fills these in.
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Identifier: Packages' "Origin: $(sed -n 's/^NAME="\(\w*\).*/\1/p' /etc/os-release)" |
    sort -u >sources.list
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
  "${apt[@]}" update
  "${apt[@]}" source "$(dpkg-query -Wf '${source:Package}=${source:Version}' libtbb-dev)"
  CCACHE_BASEDIR=$scratch cmake -S onetbb-*/ -B build -G Ninja --log-level=ERROR \
    -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DTBB_SANITIZE=thread -DTBB_TEST=OFF -DTBB_STRICT=OFF -DTBBMALLOC_BUILD=OFF \
    -DTBB_DISABLE_HWLOC_AUTOMATIC_SEARCH=ON -DCMAKE_INSTALL_PREFIX="$folder" -DCMAKE_INSTALL_LIBDIR=lib
  CCACHE_BASEDIR=$scratch cmake --build build --target install
}

check_races() {
  (($(nproc) > 1)) || skip "one core runs one thread"
  grep -qw avx2 /proc/cpuinfo || skip "this build needs AVX2"
  (build_tbb)
  build_preset races
  test_instrumented races cli/reconstruct_test.py cli/database_test.py
}

check_cuda12() {
  local toolkit=$PWD/build-cuda12/toolkit
  if [[ ! -e $toolkit/bin/nvcc ]]; then
    command -v micromamba >/dev/null || skip "there is no micromamba to install CUDA 12 with"
    micromamba create --quiet --yes --prefix "$toolkit" --channel conda-forge \
      cuda-version=12.0 cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static
  fi
  build_preset cuda12
  test_preset cuda12
}

check_architectures() {
  command -v nvcc >/dev/null || skip "there is no nvcc"
  build_preset architectures tiepoint
}

check_leaks() { ./dev python -m pytest python/tests/leaks_test.py --thousand-calls; }

all=(wheel source leaks cpu-only baseline cuda12 architectures sanitize races)
steps=("${@:-${all[@]}}")
for step in "${steps[@]}"; do
  [[ " ${all[*]} " == *" $step "* ]] || { echo "The steps are: ${all[*]}" >&2 && exit 2; }
done

summary=() status=0
set +e # A step that is tested by `if` or `||` would run on past its own failures.
for step in "${steps[@]}"; do
  echo "== $step"
  (set -e && "check_${step/-/_}")
  case $? in
    0) summary+=("$step: passed") ;;
    "$skipped") summary+=("$step: SKIPPED") ;;
    *) summary+=("$step: FAILED") && status=1 ;;
  esac
done
printf '== %s\n' "${summary[@]}"
((status == 0))
