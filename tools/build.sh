# shellcheck shell=bash
# Builds Cloche with Meson.

# cmocka is here because Meson looks for it only when it sets a build directory up.
BUILD_PACKAGES=(
    gcc libc6-dev meson ninja-build pkg-config python3
    libseccomp-dev libmicrohttpd-dev libjansson-dev libsqlite3-dev libgnutls28-dev libinih-dev
    libcmocka-dev libcurl4-gnutls-dev libcsv-dev libexpat1-dev libzip-dev libyajl-dev nettle-dev
    libnats-dev libicu-dev libunistring-dev libpcre2-dev zlib1g-dev
)

# build_in DIR [MESON_OPTION...]
# Commands that run side by side, as in .ci/run, take turns.
# shellcheck disable=SC2094 # the directory is opened only to be locked
build_in() {
    mkdir -p "$1" || return
    {
        flock 9 || return
        [[ -f $1/build.ninja ]] || meson setup "$@" 9<&- || return
        ninja -C "$1" 9<&-
    } 9<"$1"
}

# Bundles it into console/dist, unless nothing that it is made from has changed since.
build_console() {
    local page=console/dist/index.html sources=(console/src console/*.*js* examples)

    [[ -f $page && -z $(find "${sources[@]}" -newer $page -print -quit) ]] && return
    need_packages nodejs
    need_npm_packages console && node console/build.mjs
}

command_build() {
    no_arguments "$@"
    need_packages "${BUILD_PACKAGES[@]}"
    build_in build
    build_console || say "the console was not built; all else works without it"
}
