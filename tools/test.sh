# shellcheck shell=bash
# Runs the unit tests and the tests through the binary, plain and sanitized, and counts them.

TEST_PACKAGES=(
    python3-venv nodejs npm curl jq openssl iproute2 fonts-dejavu-core fonts-wqy-microhei tzdata
    git procps zsh fish nats-server chromium strace libreoffice-writer r-base-core g++ sqlite3
)

# -Og and line tables alone compile in less than half the time of -O2 -g, and name the same lines.
SANITIZER_OPTIONS=(
    '-Db_sanitize=address,undefined' -Db_lundef=false -Doptimization=g -Ddebug=false -Dc_args=-g1
)

# Arguments for tools/tally.py, a group for each suite that has run.
tally=()

# run_suite NAME REPORT COMMAND...
run_suite() {
    local name=$1 report=$2 status=0

    heading "$name"
    rm -f "$report"
    "${@:3}" || status=$?
    tally+=(--suite "$name" "$status" "$report")
}

# prepare_tests DIR [MESON_OPTION...]
# A subshell, so that a set-up which dies is counted as a failure too.
prepare_tests() (
    need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
    need_postgresql
    if [[ ${CLOCHE_LONG:-} == 1 ]]; then
        need_packages "libpython$(system_python -c \
            'import sysconfig; print(sysconfig.get_python_version())')-testsuite"
        if system_python -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            need_schemathesis_venv
            need_frameworks_venv
        fi
        need_npm_packages tools/librechat-agents || say "the test of LibreChat's tools needs that"
    fi
    need_test_venv
    need_node_modules || say "the JavaScript tests need that"
    build_console || say "the console's tests need it built"
    build_in "$@" && need_sandbox "$1"
)

# set_up_tests DIR [MESON_OPTION...]
set_up_tests() {
    prepare_tests "$@" && return
    tally+=(--broken "setting up $1")
    return 1
}

# test_build DIR [PYTEST_ARGUMENT...]
test_build() {
    local dir=$1

    run_suite "unit tests in $dir" "$dir/meson-logs/testlog.junit.xml" \
        meson test -C "$dir" --no-rebuild --print-errorlogs
    # Two workers compute, and a third has the tests that wait: see tests/support/scheduling.py.
    run_suite "tests through $dir/cloche" "$dir/pytest.junit.xml" \
        env CLOCHE_BIN="$PWD/$dir/cloche" .venv/bin/python -m pytest -n 3 --dist worksteal \
        --junitxml="$dir/pytest.junit.xml" "${@:2}"
}

command_test() {
    local argument sanitize=true pytest_arguments=()

    for argument; do
        case $argument in
        --smoke) sanitize=false && pytest_arguments+=(--smoke) ;;
        --quick) sanitize=false ;;
        --long) export CLOCHE_LONG=1 ;;
        *) pytest_arguments+=("$argument") ;;
        esac
    done

    if ! $sanitize; then
        set_up_tests build && test_build build "${pytest_arguments[@]}"
    elif set_up_tests build; then
        # The other build takes what time the first tests leave. Its set-up reports any failure.
        (renice -n 19 $BASHPID && build_in build-sanitize "${SANITIZER_OPTIONS[@]}") \
            >"${scratch:?}/build-sanitize.log" 2>&1 &

        # The two builds share the cases out between them: see tests/support/subsets.py.
        test_build build --share=plain "${pytest_arguments[@]}"
        wait
        export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
        if set_up_tests build-sanitize "${SANITIZER_OPTIONS[@]}"; then
            test_build build-sanitize --share=sanitized "${pytest_arguments[@]}"
        fi
    fi
    heading "Results"
    system_python tools/tally.py "${tally[@]}"
}
