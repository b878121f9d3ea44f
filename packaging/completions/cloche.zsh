#compdef cloche
# Completes cloche in zsh, from what its --help says.

local program=${(Q)words[1]/#\~\//$HOME/} line flag about value
local -a match mbegin mend commands specs verbs
local MATCH MBEGIN MEND
local -i among_limits

if ((CURRENT == 2)); then
    for line in ${(f)"$($program --help)"}; do
        [[ $line =~ '^  ([a-z]+)  +(.*)' ]] && commands+=("$match[1]:$match[2]")
    done
    _describe command commands
    return
fi

local help=$($program $words[2] --help 2>/dev/null)
for line in ${(f)help}; do
    [[ $line == Limits* ]] && among_limits=1
    [[ $line =~ '^  (-[a-z-]+) ([A-Z][^ ]*)? +(.*)' ]] || continue
    flag=$match[1] about=${match[3]//:/\\:}
    case $match[2] in
    '') value= ;;
    DIR | PREFIX) value=':folder:_files -/' ;;
    FILE | PATH) value=':file:_files' ;;
    *) value=":${match[2]//:/\\:}: " ;;
    esac
    [[ -n $value && $flag == --* ]] && flag+='='
    specs+=("*${flag}[$about]$value")

    # A limit's ceiling has no line of its own.
    ((among_limits)) && specs+=("*--max-${flag#--}[the ceiling of ${flag%=}]$value")
done

verbs=($(sed '/^$/q' <<<$help | grep -oE '(cloche [a-z]+|\|) [a-z]+' | sed 's/.* //'))
if (($#verbs)); then
    specs+=("1:action:($verbs)" '*:name: ')
else
    specs+=('*:file:_files')
fi

shift words
((CURRENT--))
_arguments -S : $specs
