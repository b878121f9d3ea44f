# shellcheck shell=bash
# Writes the man pages and the clients' types, builds the Debian package, and tries each way of
# installing in a fresh root.

PACKAGE_PARTS=(deb service source arm64 image)

command_manual() {
    command_build "$@"
    system_python tools/manual.py build/cloche packaging/man/man1
}

command_clients() {
    no_arguments "$@"
    need_test_venv
    .venv/bin/python tools/client_types.py openapi.yaml clients
}

command_package() {
    local copy=${scratch:?}/cloche

    no_arguments "$@"
    have_command dpkg || die "a .deb is built on Debian or Ubuntu"
    need_packages git lintian
    if ! dpkg-checkbuilddeps 2>/dev/null; then
        can_be_root || die "sudo is not available; as root, run: apt-get build-dep $PWD"
        say "installing the build dependencies of debian/control"
        apt_get update || say "apt-get update failed; trying with the package lists as they are"
        apt_get build-dep -y --no-install-recommends ./ || die "could not install them"
    fi

    # dpkg-buildpackage writes into the source's folder and the one above it.
    mkdir -p "$copy" build
    git ls-files -z --cached --others --exclude-standard |
        tar --create --null --ignore-failed-read --files-from - | tar --extract --directory "$copy"
    build_console || die "could not build the console"
    cp -r console/dist "$copy/console/"
    (cd "$copy" && dpkg-buildpackage --build=binary --no-sign)

    heading "lintian"
    lintian --fail-on error,warning "$scratch"/cloche_*.changes || die "lintian found faults"
    cp "$scratch"/cloche_*.deb build/
    echo "Made build/$(basename "$scratch"/cloche_*.deb)"
}

command_test-package() {
    local part files=() report=${scratch:?}/package.junit.xml status=0

    (($# > 0)) || set -- "${PACKAGE_PARTS[@]}"
    for part; do
        [[ -f tests/package/check_$part.py ]] ||
            die "there is no part '$part'; the parts are: ${PACKAGE_PARTS[*]}"
        files+=("tests/package/check_$part.py")
    done

    can_be_root || die "making and entering a Debian root takes root, and sudo is not available"
    need_packages git iproute2
    [[ -x /usr/sbin/debootstrap ]] || need_packages debootstrap
    [[ " $* " != *" service "* ]] || have_command qemu-system-x86_64 ||
        need_packages qemu-system-x86
    if [[ " $* " == *" image "* ]]; then
        have_command micromamba ||
            die "the part 'image' needs micromamba on PATH, in place of the image that has it"
        need_packages podman podman-compose crun iptables
    fi
    need_test_venv

    # Root leaves no file of its own in the checkout.
    mkdir -p .cache
    as_root env PATH="$PATH:/usr/sbin" PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests \
        DOCKER_SECCOMP_PROFILE="${DOCKER_SECCOMP_PROFILE:-}" \
        .venv/bin/python -m pytest -v -p no:cacheprovider --timeout 3600 --junitxml "$report" \
        "${files[@]}" || status=$?
    heading "Results"
    system_python tools/tally.py --suite "packages" "$status" "$report"
}
