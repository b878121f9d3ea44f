# shellcheck shell=bash
# Sets up for the benchmark in bench/ and runs it.

command_bench() {
    need_packages "${BUILD_PACKAGES[@]}" python3-venv bubblewrap
    need_test_venv
    # Standard output holds the report alone.
    build_in build >&2
    need_sandbox build
    .venv/bin/python bench/latency.py --cloche build/cloche "$@"
}
