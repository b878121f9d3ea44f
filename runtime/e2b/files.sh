# shellcheck shell=bash
# One of E2B's file calls, as a step. It has only the rights of the sandbox's own code, so no link
# can lead it out. The paths are absolute. src/api/compat/e2b/files.c reads what it prints.

PATH=/usr/bin:/bin
missing=44 exists=45 wrong_kind=46

# describe PATH FIRST_DEPTH LAST_DEPTH
describe() {
    find "$1" -mindepth "$2" -maxdepth "$3" \
        -printf '%P\0%y\0%Y\0%s\0%m\0%M\0%u\0%g\0%T@\0%l\0'
}

need() {
    [[ -e $1 || -L $1 ]] || exit $missing
}

case $1 in
read)
    [[ -e $2 ]] || exit $missing
    [[ -f $2 ]] || exit $wrong_kind
    cat "$2"
    ;;
write)
    [[ ! -e $2 || -f $2 ]] || exit $wrong_kind
    mkdir -p "${2%/*}/" && cat >"$2"
    ;;
stat) need "$2" && describe "$2" 0 0 ;;
list)
    need "$2"
    [[ -d $2 ]] || exit $wrong_kind
    describe "$2/" 1 "$3"
    ;;
make)
    [[ ! -d $2 ]] || exit $exists
    [[ ! -e $2 ]] || exit $wrong_kind
    mkdir -p "$2" && describe "$2" 0 0
    ;;
move) need "$2" && mkdir -p "${3%/*}/" && mv -T "$2" "$3" && describe "$3" 0 0 ;;
remove) rm -rf "$2" ;;
esac
