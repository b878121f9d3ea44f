# shellcheck shell=bash
# Finds how runs can start here, and offers an AppArmor profile where that is what they lack.

apparmor_restricts_namespaces() {
    local switch=/proc/sys/kernel/apparmor_restrict_unprivileged_userns

    [[ -r $switch && $(<"$switch") == 1 ]]
}

# Each checkout has its own name, so that their profiles do not replace one another.
apparmor_profile_name() {
    echo "cloche-dev-$(sha256sum <<<"$PWD" | cut -c 1-12)"
}

# The packaged profile, attached to this checkout's launchers.
apparmor_profile() {
    local line

    # AppArmor would read these as a pattern, which could cover other programs.
    [[ $PWD != *[\"\\*?{}^\[\]]* && $PWD != *[[:cntrl:]]* ]] ||
        die "AppArmor gives a special meaning to a character in $PWD; move the checkout"

    echo "# Lets the builds in $PWD make user namespaces."
    while IFS= read -r line; do
        case $line in
        '#'*) ;;
        'profile '*)
            printf 'profile %s "%s/build*/cloche-launcher" flags=%s\n' \
                "$(apparmor_profile_name)" "$PWD" "${line#*flags=}"
            ;;
        *) printf '%s\n' "$line" ;;
        esac
    done <packaging/apparmor/cloche
}

apparmor_install() {
    local file profile

    file=/etc/apparmor.d/$(apparmor_profile_name)
    profile=$(apparmor_profile) || exit
    can_be_root || die "installing a profile takes root, and sudo is not available;" \
        "as root, run: ./dev apparmor"

    # Loading comes first, so that a profile which the parser refuses is not left to fail at boot.
    as_root apparmor_parser --replace --skip-cache <<<"$profile" ||
        die "AppArmor refused the profile"
    as_root tee "$file" >/dev/null <<<"$profile" || die "could not write $file"
    say "installed $file"
    say "to undo: sudo apparmor_parser --remove $file && sudo rm $file"
}

apparmor_offer() {
    local answer

    say "this host's AppArmor forbids user namespaces to programs that have no profile."
    say "A profile can allow them to $PWD/build*/cloche-launcher,"
    say "and so to anyone who can write to that path."
    if [[ -t 0 && -t 2 ]] && read -r -p "Install it now? [y/N] " answer &&
        [[ $answer == [yY]* ]]; then
        apparmor_install
    else
        die "to install it, run: ./dev apparmor"
    fi
}

# doctor DIR [FLAG...]
doctor() {
    "$1/cloche" doctor --state "${scratch:?}/doctor" "${@:2}" &>"${scratch:?}/diagnosis"
}

# need_sandbox DIR
# With namespaces. Prints the diagnosis of the build in DIR only when it is bad.
need_sandbox() {
    doctor "$1" && return
    cat "${scratch:?}/diagnosis" >&2
    if doctor "$1" --isolation landlock; then
        die "this command needs namespaces, and only Landlock works here. In a container," \
            "start it with --privileged. ./dev demo works as it is"
    fi
    if apparmor_restricts_namespaces; then
        apparmor_offer
        doctor "$1" && return
        cat "${scratch:?}/diagnosis" >&2
    fi
    die "runs cannot start on this host; the cause is above"
}

# choose_isolation DIR
# For the demos, which work in either mode. Sets `isolation` to the flags that Cloche needs here.
choose_isolation() {
    isolation=()
    doctor "$1" && return
    if doctor "$1" --isolation landlock; then
        isolation=(--isolation landlock)
        say "namespaces do not work here, so this uses ${isolation[*]}; see docs/isolation.md"
    else
        need_sandbox "$1"
    fi
}

command_apparmor() {
    if [[ $* == --print ]]; then
        apparmor_profile
        return
    fi
    no_arguments "$@"
    if apparmor_restricts_namespaces; then
        apparmor_install
    else
        say "AppArmor does not restrict user namespaces on this host; no profile is needed"
    fi
}
