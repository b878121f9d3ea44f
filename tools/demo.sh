# shellcheck shell=bash
# A short tour of `cloche run`, which fails unless each step ends as it should.

show_command() {
    local word line='$'

    for word; do
        [[ $word =~ ^[[:alnum:]_./=-]+$ ]] || word=${word@Q}
        line+=" $word"
    done
    printf '%s\n' "$line"
}

# demo_run OUTCOME EXIT_STATUS ARGUMENT...
demo_run() {
    local outcome=$1 expected=$2 status=0 errors=${scratch:?}/stderr
    local run=(build/cloche run "${@:3}" "${isolation[@]}")

    run+=(--state "$scratch/state" --out "$scratch/output")
    show_command "${run[@]}"
    "${run[@]}" </dev/null 2>"$errors" || status=$?
    cat "$errors" >&2

    grep -q "^cloche: $outcome\b" "$errors" || die "the outcome should have been $outcome"
    ((status == expected)) || die "the exit status was $status and should have been $expected"
}

command_demo() {
    local orders=examples/orders summary=$scratch/output/summary.csv isolation

    command_build "$@"
    choose_isolation build

    heading "A script sums up the paid orders"
    demo_run ok 0 $orders/summary.py --input $orders/orders.csv --expect $orders/expect.json
    show_command cat "$summary"
    cat "$summary"
    diff -u $orders/expected.csv "$summary" || die "the summary is not the expected one"

    heading "A script that forgets the refund exits 0 with 450.00, and is caught"
    demo_run check_failed 1 $orders/forgetful.py --input $orders/orders.csv \
        --expect $orders/expect.json --overwrite

    heading "An endless loop is stopped"
    demo_run timeout 124 -c 'while True: pass' --timeout 1

    heading "A write to an input is denied"
    demo_run denied 1 -c 'open("input/orders.csv", "w")' --input $orders/orders.csv

    heading "All four ended as they should. Try your own: build/cloche run --help"
}
