# shellcheck shell=bash
# Read through $BASH_ENV before a script that has tools. Each becomes a function, which takes its
# arguments as a JSON object and prints its result.

export CLOCHE_TOOL_COMMAND=${BASH_ENV%/*}/tool_command.py
unset BASH_ENV

_cloche_tool_command() {
    command python3 -I -S "$CLOCHE_TOOL_COMMAND" "$@"
}
export -f _cloche_tool_command

# The arguments go through a pipe, since they may be too long for a command line.
for _cloche_tool in $(_cloche_tool_command --list); do
    eval "$_cloche_tool() { builtin printf %s \"\$*\" | _cloche_tool_command $_cloche_tool; }"
    export -f "${_cloche_tool?}"
done
unset _cloche_tool
