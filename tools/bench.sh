# shellcheck shell=bash
# Sets up for a benchmark in bench/ and runs it.

command_bench() {
    local benchmark=latency baseline=bubblewrap

    if [[ ${1:-} == checks ]]; then
        benchmark=checks baseline=sqlite3
        shift
    fi
    need_packages "${BUILD_PACKAGES[@]}" python3-venv "$baseline"
    need_test_venv
    # Standard output holds the report alone.
    build_in build >&2
    need_sandbox build
    .venv/bin/python "bench/$benchmark.py" --cloche build/cloche "$@"
}
