# shellcheck shell=bash
# Completes cloche in bash, from what its --help says.

# _cloche_offer COMPGEN_ARGUMENT...
_cloche_offer() {
    [[ $1 == -W ]] || compopt -o filenames
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_cloche() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 help placeholder verbs

    # Bash makes three words of --flag=value.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    if ((COMP_CWORD == 1)); then
        _cloche_offer -W "--help --version $("$program" --help | sed -nE 's/^  ([a-z]+)  .*/\1/p')"
        return
    fi

    # A limit's ceiling has no line of its own.
    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
        sed -E '/^Limits/,$ s/^  --(.*)/&\n  --max-\1/')
    if [[ $previous =~ ^-[a-z-]+$ ]]; then
        placeholder=$(sed -nE "s/^  $previous ([A-Z][^ ]*) .*/\1/p" <<<"$help")
    fi
    if ((COMP_CWORD == 2)); then
        verbs=$(sed '/^$/q' <<<"$help" | grep -oE '(cloche [a-z]+|\|) [a-z]+' | sed 's/.* //')
    fi

    if [[ $placeholder == DIR || $placeholder == PREFIX ]]; then
        _cloche_offer -d
    elif [[ $placeholder == FILE || $placeholder == PATH ]]; then
        _cloche_offer -f
    elif [[ -n $placeholder ]]; then
        COMPREPLY=()
    elif [[ $current == -* ]]; then
        _cloche_offer -W "$(sed -nE 's/^  (-[a-z-]+) .*/\1/p' <<<"$help")"
    elif [[ -n $verbs ]]; then
        _cloche_offer -W "$verbs"
    else
        _cloche_offer -f
    fi
}

complete -F _cloche cloche
