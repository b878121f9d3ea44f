# shellcheck shell=bash
# The pinned Python and npm packages, kept inside the checkout. Each folder holds a stamp of what
# it was made from, written last, so that a changed pin or a broken-off install makes it again.

OLDEST_NODE=18

# need_venv DIR REQUIREMENTS...
need_venv() {
    local dir=$1 requirements=("${@:2}") stamp

    stamp=$(system_python --version && cat "${requirements[@]}" | sha256sum)
    [[ -x $dir/bin/python && -f $dir/stamp && $(<"$dir/stamp") == "$stamp" ]] && return

    need_packages python3-venv
    say "making $dir from ${requirements[*]}"
    system_python -m venv --clear "$dir" || die "could not make $dir"
    "$dir/bin/python" -m pip install --quiet --disable-pip-version-check --only-binary :all: \
        "${requirements[@]/#/--requirement=}" || die "could not install ${requirements[*]}"
    echo "$stamp" >"$dir/stamp"
}

need_test_venv() {
    need_venv .venv tools/requirements/{test,client}.txt
}

need_schemathesis_venv() {
    need_venv .cache/venv-schemathesis tools/requirements/schemathesis.txt
}

need_frameworks_venv() {
    need_venv .cache/venv-frameworks tools/requirements/frameworks.txt
}

need_lint_venv() {
    need_venv .venv-lint tools/requirements/{lint,client}.txt
}

# Ubuntu 22.04 packages Node 12.
node_is_recent() {
    local version

    version=$(node --version) || return
    [[ $version =~ ^v([0-9]+) ]] && ((BASH_REMATCH[1] >= OLDEST_NODE)) && return
    say "Node $version is too old: put Node $OLDEST_NODE or later on PATH (https://nodejs.org)"
    return 1
}

# need_npm_packages DIR
need_npm_packages() {
    local modules=$1/node_modules stamp

    node_is_recent || return
    stamp=$(sha256sum <"$1/package-lock.json")
    [[ -f $modules/.stamp && $(<"$modules/.stamp") == "$stamp" ]] && return

    need_packages npm
    say "making $modules from $1/package-lock.json"
    (cd "$1" && npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error) || return
    echo "$stamp" >"$modules/.stamp"
}

need_node_modules() {
    need_npm_packages .
}
