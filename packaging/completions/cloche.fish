# Completes cloche in fish, from what its --help says.

function __cloche_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])

    if not set -q words[2]
        $program --help | string replace -rf '^  ([a-z]+)  +' '$1\t'
        return
    end

    # A limit's ceiling has no line of its own.
    set -l help ($program $words[2] --help 2>/dev/null |
        sed -E '/^Limits/,$ s/^  --([a-z-]+) ([A-Z]+) .*/&\n  --max-\1 \2 the ceiling of --\1/')
    set -l previous (string escape --style=regex -- $words[-1])
    set -l placeholder (string replace -rf -- "^  $previous ([A-Z]\S*) .*" '$1' $help)
    set -l verbs (string join \n -- $help | sed '/^$/q' |
        grep -oE '(cloche [a-z]+|\|) [a-z]+' | sed 's/.* //')

    if contains -- "$placeholder" DIR PREFIX
        __fish_complete_directories $current
    else if contains -- "$placeholder" FILE PATH
        __fish_complete_path $current
    else if set -q placeholder[1]
        return
    else if string match -q -- '-*' $current
        string replace -rf -- '^  (-[a-z-]+) ([A-Z]\S*)? +' '$1\t' $help
    else if set -q verbs[1]; and not set -q words[3]
        string join \n $verbs
    else
        __fish_complete_path $current
    end
end

complete --command cloche --no-files --arguments '(__cloche_candidates)'
