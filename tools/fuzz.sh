# shellcheck shell=bash
# Builds the libFuzzer targets in tests/fuzz and runs them. Each keeps its corpus, its log and its
# findings in build-fuzz/runs/TARGET.

FUZZ_RUNS=build-fuzz/runs

# fuzz_sow SEEDS DIR
fuzz_sow() {
    local line count=0

    while IFS= read -r line; do
        count=$((count + 1))
        [[ $line == '#'* ]] || printf '%b' "$line" >"$2/seed-$count"
    done <"$1"
}

# fuzz_start TARGET SECONDS
fuzz_start() {
    local dir=$FUZZ_RUNS/$1

    mkdir -p "$dir/corpus"
    fuzz_sow "tests/fuzz/seeds/$1.txt" "$dir/corpus"
    # The table reader takes large buffers, and a large quarantine makes each a page fault.
    ASAN_OPTIONS=quarantine_size_mb=32 UBSAN_OPTIONS=print_stacktrace=1 \
        "build-fuzz/tests/fuzz/fuzz_$1" "$dir/corpus" \
        -max_total_time="$2" -max_len=8192 -timeout=25 -entropic_scale_per_exec_time=1 \
        -artifact_prefix="$dir/" &>"$dir/log" &
}

# Fails unless the target's log shows that it ran to its end.
fuzz_report() {
    local log=$FUZZ_RUNS/$1/log finding
    local done='#([0-9]+)\s+DONE +cov: ([0-9]+) ft: ([0-9]+).*Done [0-9]+ runs in ([0-9]+) '

    finding=$(sed -n 's/.*Test unit written to //p' "$log")
    if [[ -z $finding && $(tail -n 1000 "$log" | tr -d '\0') =~ $done ]]; then
        printf '%-11s clean: %s runs in %s s, %s edges, %s features\n' "$1" \
            "${BASH_REMATCH[1]}" "${BASH_REMATCH[4]}" "${BASH_REMATCH[2]}" "${BASH_REMATCH[3]}"
        return
    fi
    printf '%-11s FAILED: see %s\n' "$1" "$log"
    grep -a -E 'Assertion|runtime error|^SUMMARY' "$log" | sed 's/^/    /'
    [[ -z $finding ]] || echo "    to reproduce: build-fuzz/tests/fuzz/fuzz_$1 $finding"
    return 1
}

# Background jobs of a script ignore Ctrl-C.
fuzz_stop() {
    jobs -pr | xargs -r kill
    die "interrupted"
}

command_fuzz() {
    local seconds=600 jobs target targets=() failed=()

    jobs=$(nproc)
    while (($# > 0)); do
        case $1 in
        --seconds | --jobs)
            [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || die "$1 takes a whole number above 0"
            printf -v "${1#--}" %s "$2"
            shift
            ;;
        *)
            [[ -f tests/fuzz/fuzz_$1.c ]] || die "there is no fuzz target '$1'; see ./dev help"
            targets+=("$1")
            ;;
        esac
        shift
    done
    ((${#targets[@]} > 0)) || mapfile -t targets < <(basename -s .txt tests/fuzz/seeds/*.txt)

    need_packages "${BUILD_PACKAGES[@]}" clang libclang-rt-dev llvm
    [[ -f build-fuzz/build.ninja ]] ||
        CC=clang meson setup build-fuzz -Db_sanitize=address,undefined -Db_lundef=false \
            -Doptimization=1 -Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all' \
            -Dc_link_args=-fsanitize=fuzzer-no-link
    ninja -C build-fuzz "${targets[@]/#/tests/fuzz/fuzz_}"

    heading "Fuzzing for $seconds s each, $jobs at a time: ${targets[*]}"
    trap fuzz_stop INT TERM
    for target in "${targets[@]}"; do
        (($(jobs -pr | wc -l) < jobs)) || wait -n || true
        fuzz_start "$target" "$seconds"
    done
    wait
    for target in "${targets[@]}"; do
        fuzz_report "$target" || failed+=("$target")
    done
    ((${#failed[@]} == 0)) || die "fuzzing failed: ${failed[*]}"
}
