# shellcheck shell=bash
# Sets up for a benchmark in bench/, or the soak, and runs it.

# prepare_bench PACKAGE...
prepare_bench() {
    need_packages "${BUILD_PACKAGES[@]}" python3-venv "$@"
    need_test_venv
    # Standard output holds the report alone.
    build_in build >&2
    need_sandbox build
}

command_bench() {
    local benchmark=speed python=.venv/bin/python status=0

    case ${1:-} in
    checks) benchmark=$1 && shift && prepare_bench sqlite3 ;;
    clients)
        benchmark=$1 && shift && prepare_bench nodejs && need_node_modules
        export PYTHONPATH=$PWD/clients/python/src
        ;;
    cluster) benchmark=$1 && shift && prepare_bench nats-server && ninja -C build hollow-worker >&2 ;;
    pauses | records | tool_calls | wide) benchmark=$1 && shift && prepare_bench ;;
    *)
        prepare_bench bubblewrap nodejs
        need_venv .cache/venv-bench tools/requirements/bench.txt
        python=.cache/venv-bench/bin/python
        ;;
    esac
    $python "bench/$benchmark.py" --cloche build/cloche "$@" || status=$?
    if [[ $benchmark == speed && $# == 0 ]]; then
        $python bench/wide.py --cloche build/cloche || status=$?
    fi
    return "$status"
}

# Its programs try the network, so it runs where there is none but loopback.
command_soak() {
    local apart=(unshare --net)

    ((EUID == 0)) || apart+=(--user --map-current-user --keep-caps)
    prepare_bench iproute2 nodejs
    PATH=$PATH:/usr/sbin timeout 3h "${apart[@]}" sh -c 'ip link set lo up && exec "$@"' - \
        .venv/bin/python bench/soak.py --cloche build/cloche "$@"
}
