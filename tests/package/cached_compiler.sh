#!/usr/bin/env bash
# cached_compiler.sh SOURCE COMPILER ARGUMENT...
#
# Compiles as if from SOURCE/build. The cache knows files by their paths from the working folder, so a fetched
# Meander then finds the objects of the checkout's own build.
set -euo pipefail
source=$1
shift
command=()
while (($# > 0)); do
  command+=("$1")
  if [[ $1 == -o || $1 == -MF ]]; then
    shift
    command+=("$(realpath --canonicalize-missing "$1")")
  fi
  shift
done
cd "$source/build"
CCACHE_BASEDIR=$(dirname "$source") CCACHE_NOHASHDIR=1 exec ccache "${command[@]}"
