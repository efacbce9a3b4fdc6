#!/usr/bin/env bash
# check.sh deb|fetch_content BUILD_FOLDER
#
# Gets Meander as a user would, outside the checkout. Runs the rivers job with it, and builds and loads a plug-in.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
checkout=$(realpath "$here/../..")
build=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$here/outside" .

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

same() { [[ $1 == "$2" ]] || fail "expected '$2', not '$1'"; }

# Prints the options that make another build compile as this one does.
same_settings() {
  sed -nE 's/^(CMAKE_BUILD_TYPE|CMAKE_CXX_COMPILER|CMAKE_CXX_FLAGS[A-Z_]*|MEANDER_(WERROR|UNITY)):[A-Z]+=/-D\1=/p' \
    "$build/CMakeCache.txt"
}

build_outside() {
  local settings
  mapfile -t settings < <(same_settings)
  cmake -S outside -B outside/build -G Ninja --log-level=WARNING "${settings[@]}" "$@"
  cmake --build outside/build --parallel 2
}

# The package is unpacked rather than installed, since a test must not change its machine.
get_deb() {
  cpack --config "$build/CPackConfig.cmake" -B package -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd
  apt-get install --simulate --no-install-recommends --quiet ./package/meander_*.deb
  dpkg-deb --raw-extract package/meander_*.deb root
  meander=$scratch/root/usr/bin/meander
  jobs=root/usr/share/doc/meander/config/jobs
  grep --quiet '^Depends:.* librocksdb' root/DEBIAN/control || fail "the package does not depend on RocksDB"
  grep --quiet '^Depends:.* libjemalloc' root/DEBIAN/control || fail "the package does not depend on jemalloc"
  grep --quiet '^Depends:.* libcurl4' root/DEBIAN/control || fail "the package does not depend on libcurl"
  MALLOC_CONF=stats_print:true "$meander" --version 2>&1 | grep 'opt.background_thread: true' ||
    fail "jemalloc does not see the program's options"
  ldd "$meander" | grep --fixed-strings "=> $scratch/root/" || fail "the program does not use the package's library"
  for file in etc/meander/node.yaml DEBIAN/{conffiles,postinst} usr/lib/systemd/system/meander.service \
    usr/lib/meander/{atmosphere,flood}.so usr/share/bash-completion/completions/meander; do
    [[ -s root/$file ]] || fail "the package lacks $file"
  done
  MANPATH=root/usr/share/man LC_ALL=C.UTF-8 man --warnings meander >man.txt 2>warnings.txt
  same "$(cat warnings.txt)" ""
  grep --quiet --fixed-strings 'meander migrate rivers/weekly/1 --to c' man.txt || fail "the man page lacks an example"
  build_outside "-DCMAKE_PREFIX_PATH=$scratch/root/usr"
}

get_fetch_content() {
  # A repository of the files as they are now, committed or not.
  git init --quiet --initial-branch=main origin
  git --git-dir=origin/.git --work-tree="$checkout" add --all -- :/
  git -C origin -c user.name=test -c user.email=test@localhost commit --quiet --message=Test
  local fetched=$scratch/outside/build/_deps/meander-src
  # Built inside its source folder, as a checkout is, for the sake of the cache.
  sed -i "s|GIT_TAG main|& BINARY_DIR $fetched/build PATCH_COMMAND mkdir -p build|" outside/CMakeLists.txt
  build_outside "-DMEANDER_GIT_URL=file://$scratch/origin" \
    "-DCMAKE_CXX_COMPILER_LAUNCHER=$here/cached_compiler.sh;$fetched"
  meander=$fetched/build/bin/meander
  jobs=$fetched/config/jobs
}

"get_$1"

cp "$jobs/rivers.yaml" .
printf 'date,site,discharge_cfs\n2017-01-05,01668000,2470\n2017-01-06,01668000,900\n2017-01-07,01668000,2600\n' >gauges.csv
"$meander" run rivers.yaml
same "$(cat weekly.jsonl)" \
  '{"site":"01668000","window_start":"2017-01-05T00:00:00Z","window_end":"2017-01-12T00:00:00Z","days":2,"peak":2600}'

"$meander" run outside/job.yaml --plugin outside/build/outside.so --json >status.json
grep --quiet '"type":"never_alone"' status.json || fail "the job lacks its policy"
same "$(cat outside/squares.csv)" $'n\n0\n1\n4\n9'
