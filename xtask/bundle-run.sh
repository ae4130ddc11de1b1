#!/bin/sh
# Runs Kelson's GPU tests, soak test or benchmarks on this machine's Vulkan driver.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
export LD_LIBRARY_PATH="$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export VK_LAYER_PATH="$here/layers"
# Where tests look for their reference pictures.
export CARGO_MANIFEST_DIR="$here"

task=${1:-}
[ $# -eq 0 ] || shift
case $task in
test)
    if [ -z "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ]; then
        echo "There is no display, so the window tests are left out." >&2
        set -- "$@" --skip window
    fi
    status=0
    for binary in "$here"/bin/test-*; do
        echo "== ${binary##*/}" >&2
        "$binary" "$@" || status=1
    done
    exit $status
    ;;
soak)
    export KELSON_SOAK_SECONDS="${1:-60}" KELSON_SOAK_SEED="${2:-1}"
    exec "$here/bin/soak" --nocapture
    ;;
bench)
    [ -x "$here/bin/bench" ] || { echo "This bundle was made with --no-bench." >&2; exit 2; }
    exec "$here/bin/bench" "$@"
    ;;
*)
    echo "Usage: run test [FILTER] | run soak [SECONDS [SEED]] | run bench SUITE [--json]" >&2
    echo "KELSON_DEVICE chooses the device, by name or index." >&2
    exit 2
    ;;
esac
