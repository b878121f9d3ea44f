# shellcheck shell=bash
# Installs the Debian packages that a command lacks.

# Prefers the distribution's Python to one from a version manager: the pinned wheels are chosen
# for it, and only it has a packaged test suite.
system_python() {
    if [[ -x /usr/bin/python3 ]]; then
        /usr/bin/python3 "$@"
    else
        python3 "$@"
    fi
}

have_command() {
    command -v "$1" >/dev/null
}

# Looks for what the package provides and does not ask dpkg, so that a tool from elsewhere counts
# and other distributions work too.
have_package() {
    case $1 in
    gcc) have_command cc ;;
    ninja-build) have_command ninja ;;
    nodejs) have_command node ;;
    qemu-system-x86) have_command qemu-system-x86_64 ;;
    procps) have_command pkill ;;
    bubblewrap) have_command bwrap ;;
    libc6-dev) [[ -e /usr/include/stdio.h ]] ;;
    libseccomp-dev) pkg-config --exists libseccomp ;;
    libmicrohttpd-dev) pkg-config --exists libmicrohttpd ;;
    libjansson-dev) pkg-config --exists jansson ;;
    libsqlite3-dev) pkg-config --exists sqlite3 ;;
    libgnutls28-dev) pkg-config --exists gnutls ;;
    nettle-dev) pkg-config --exists nettle ;;
    libinih-dev) pkg-config --exists inih ;;
    libcurl4-gnutls-dev) pkg-config --exists libcurl ;;
    libcsv-dev) cc -E -include csv.h -x c /dev/null >/dev/null ;;
    libunistring-dev) cc -E -include uninorm.h -x c /dev/null >/dev/null ;;
    libpcre2-dev) pkg-config --exists libpcre2-8 ;;
    libexpat1-dev) pkg-config --exists expat ;;
    libzip-dev) pkg-config --exists libzip ;;
    libicu-dev) pkg-config --exists icu-i18n ;;
    zlib1g-dev) pkg-config --exists zlib ;;
    libnats-dev) pkg-config --exists libnats ;;
    nats-server) have_command nats-server || [[ -x /usr/sbin/nats-server ]] ;;
    libyajl-dev) pkg-config --exists yajl ;;
    libclang-rt-dev) compgen -G "$(clang --print-runtime-dir)/libclang_rt.fuzzer*" >/dev/null ;;
    llvm) have_command llvm-symbolizer ;;
    libreoffice-calc) have_command localc ;;
    libreoffice-writer) have_command lowriter ;;
    r-base-core) have_command Rscript ;;
    libcmocka-dev) pkg-config --exists cmocka ;;
    python3-venv) system_python -c 'import ensurepip' ;;
    libpython3.*-testsuite) system_python -c 'import test.test_bool' ;;
    fonts-dejavu-core) [[ -n $(find /usr/share/fonts -name DejaVuSans.ttf -print -quit) ]] ;;
    fonts-wqy-microhei) [[ -n $(find /usr/share/fonts -name 'wqy-microhei*' -print -quit) ]] ;;
    iproute2) have_command ip || [[ -x /usr/sbin/ip ]] ;;
    e2fsprogs) have_command debugfs || [[ -x /usr/sbin/debugfs ]] ;;
    postgresql) compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || have_command initdb ;;
    tzdata) [[ -e /usr/share/zoneinfo/Asia/Shanghai ]] ;;
    *) have_command "$1" ;;
    esac 2>/dev/null
}

can_be_root() {
    ((EUID == 0)) || { have_command sudo && { sudo -n true 2>/dev/null || sudo -v; }; }
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo "$@"
    fi
}

# A machine that has just booted may still be busy with its own upgrades: wait for their lock.
apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 "$@" </dev/null >&2 9<&-
}

# Commands that run side by side, as in .ci/run, take turns.
need_packages() {
    local package missing=()

    flock 9
    for package; do
        have_package "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    have_command apt-get ||
        die "there is no apt here; install this system's equivalents of: ${missing[*]}"
    can_be_root ||
        die "packages are missing and sudo is not available; as root, run:" \
            "apt-get update && apt-get install ${missing[*]}"

    say "installing ${missing[*]}"
    # One broken third-party source fails the update, yet the lists that matter may be fine.
    apt_get update || say "apt-get update failed; trying with the package lists as they are"
    apt_get install -y --no-install-recommends "${missing[@]}" ||
        die "could not install ${missing[*]}"
} 9<tools/packages.sh

# The tests start a server of their own. Left to itself, Debian's package would start one too.
need_postgresql() (
    local setting=/etc/postgresql-common/createcluster.d/cloche-tests.conf

    if ! have_package postgresql && have_command apt-get && can_be_root; then
        trap 'as_root rm -f "$setting"' EXIT
        as_root mkdir -p "${setting%/*}"
        echo 'create_main_cluster = false' | as_root tee "$setting" >/dev/null
    fi
    need_packages postgresql
)
