# shellcheck shell=bash
# The linters, type checkers and formatters, over every file that git does not ignore.

LINT_PACKAGES=(git clang-format clang-tidy shellcheck python3-venv nodejs)

PRETTIER_FILES='^(console|clients|tests/clients)/.*\.(m?js|ts|css)$'

# The static analyzer gives up on a function after so many states. With its own default, which
# --deep restores, clang-tidy takes ten times as long.
analyzer_nodes=5000

failed_linters=()

list_files() {
    git ls-files -z --cached --others --exclude-standard >"${scratch:?}/files" ||
        die "could not list the checkout's files"
}

# with_files REGEX COMMAND...
# Runs the command on the files whose path matches, unless there is none.
with_files() {
    local file files=()

    while IFS= read -r -d '' file; do
        if [[ -f $file && $file =~ $1 ]]; then
            files+=("$file")
        fi
    done <"$scratch/files"
    ((${#files[@]} == 0)) || "${@:2}" "${files[@]}"
}

# lint NAME REGEX COMMAND...
lint() {
    echo "== $1"
    with_files "${@:2}" || failed_linters+=("$1")
}

# It reads the build's compile commands and generated headers. The compiler may know warnings
# that clang does not, and clang-tidy counts aloud those that it hides in system headers.
run_clang_tidy() {
    local flags=(-Wno-unknown-warning-option)

    if [[ -n $analyzer_nodes ]]; then
        flags+=(-Xclang -analyzer-config -Xclang "max-nodes=$analyzer_nodes")
    fi
    build_in build || return
    printf '%s\0' "$@" |
        xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet "${flags[@]/#/--extra-arg=}" 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

run_eslint() {
    need_node_modules && node_modules/.bin/eslint --max-warnings 0 "$@"
}

# tsc ignores tsconfig.json when it is given files, so that file names them.
run_tsc() {
    need_node_modules && need_npm_packages console &&
        node_modules/.bin/tsc --project . && node_modules/.bin/tsc --project console &&
        node_modules/.bin/tsc --project tests/clients --noEmit
}

run_prettier() {
    need_node_modules && node_modules/.bin/prettier --log-level warn --print-width 100 "$@"
}

command_lint() {
    local ruff=.venv-lint/bin/ruff mypy=(.venv-lint/bin/python -m mypy --no-error-summary)

    if [[ ${1:-} == --deep ]]; then
        analyzer_nodes=
        shift
    fi
    no_arguments "$@"
    need_packages "${BUILD_PACKAGES[@]}" "${LINT_PACKAGES[@]}"
    need_lint_venv
    list_files

    lint clang-format '\.[ch]$' clang-format --dry-run -Werror
    lint clang-tidy '\.c$' run_clang_tidy
    lint "ruff check" '\.py$' $ruff check --quiet
    lint "ruff format" '\.py$' $ruff format --quiet --check
    lint "mypy (runtime)" '^runtime/.*\.py$' "${mypy[@]}" --python-version 3.9
    lint "mypy (others)" '^(bench|clients|examples|tools)/.*\.py$' "${mypy[@]}"
    lint ESLint '\.[cm]?js$|^(tests/)?clients/.*\.m?ts$' run_eslint
    lint tsc '^(runtime|console)/.*\.[cm]?js$|^(tests/)?clients/.*\.m?ts$' run_tsc
    lint Prettier "$PRETTIER_FILES" run_prettier --check
    lint ShellCheck '\.sh$|^dev$|^\.ci/run$' shellcheck --external-sources

    if ((${#failed_linters[@]} > 0)); then
        die "lint failed:$(printf ' [%s]' "${failed_linters[@]}")"
    fi
    echo "All linters passed."
}

command_format() {
    no_arguments "$@"
    need_packages git clang-format python3-venv nodejs
    need_lint_venv
    list_files

    with_files '\.[ch]$' clang-format -i
    with_files '\.py$' .venv-lint/bin/ruff format
    with_files "$PRETTIER_FILES" run_prettier --write
}
