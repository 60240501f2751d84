# shellcheck shell=bash
# Completion of the papillon command, for bash-completion. Subcommands and options come from --help, and
# events and groups from `papillon list`, so they are those of the program that is being typed.

# The names in one array, events or groups, of `papillon list --json`.
_papillon_names() {
    "$program" list --json 2>/dev/null |
        sed -n "/^  \"$1\": \[\$/,/^  \]/ s/^      \"name\": \"\(.*\)\",\$/\1/p"
}

# Offers, after the text in $1, each name on stdin that goes on as the current word does, in any letter case.
_papillon_offer() {
    local before=$1 name quoted
    local wanted=${cur:${#before}}
    # Readline replaces only what follows the last character that it takes for a break.
    local breaks=${COMP_WORDBREAKS//[^:=]/} replaced=$cur
    [[ -z $breaks ]] || replaced=${cur##*["$breaks"]}
    while IFS= read -r name; do
        [[ ${name,,} == "${wanted,,}"* && ,${before,,} != *,"${name,,}",* ]] || continue
        printf -v quoted %s%q "$before" "$name"
        COMPREPLY+=("${quoted:${#cur}-${#replaced}}")
    done
}

# The argument of the option $1, which its help calls $2.
_papillon_argument() {
    case $1:$2 in
    -e:* | --event:* | --events:*)
        _papillon_offer "${cur%"${cur##*,}"}" < <(_papillon_names events)
        [[ $2 == EVENT ]] || compopt -o nospace 2>/dev/null # a comma may follow
        ;;
    *:GROUP)
        [[ $cur == */* ]] || _papillon_offer "" < <(_papillon_names groups)
        [[ -z $cur || ${#COMPREPLY[@]} != 0 ]] || _filedir group
        ;;
    --caches:*) _papillon_offer "" <<<standard ;;
    *:PID) _papillon_offer "" < <(cd /proc && printf '%s\n' [0-9]*) ;;
    *:*DIR* | *:*FOLDER*) _filedir -d ;;
    *:*FILE* | *:*PATH*) _filedir ;;
    esac
}

# Fills `arguments` from the help in $1: each option, with the name of its argument or nothing.
_papillon_read_options() {
    local line option row='^ {1,6}(-[[:alnum:]-]+(, -[[:alnum:]-]+)*)([ =]([^ ]+))?(  |$)'
    while IFS= read -r line; do
        [[ $line =~ $row ]] || continue
        for option in ${BASH_REMATCH[1]//,/}; do
            arguments[$option]=${BASH_REMATCH[4]}
        done
    done <<<"$1"
}

# Completes the command that starts at words[$1]. COMP_WORDS is also split at colons and equals signs,
# and has the redirections.
_papillon_command() {
    local before offset=0
    printf -v before %s "${words[@]:0:$1}"
    while [[ $before && $offset -lt $COMP_CWORD ]]; do
        before=${before#"${COMP_WORDS[offset]}"}
        offset=$((offset + 1))
    done
    _command_offset "$offset"
}

# Prints the index in `words` of the first operand, if that is the current word or comes before it.
_papillon_first_operand() {
    local i
    for ((i = 2; i <= cword; i++)); do
        if [[ ${words[i]} == -- && $i -lt $cword ]]; then
            echo $((i + 1))
            return
        elif [[ ${words[i]} != -* ]]; then
            echo "$i"
            return
        elif [[ ${arguments[${words[i]}]-} == [A-Z]* ]]; then
            i=$((i + 1))
        fi
    done
}

_papillon_subcommand() {
    local help operand
    help=$("$program" "${words[1]}" --help 2>/dev/null) || return
    local usage=${help%%$'\n'*}
    local -A arguments=([--help]="")
    _papillon_read_options "$help"

    operand=$(_papillon_first_operand)
    local argument=${arguments[${prev:-none}]-}
    if [[ $usage == *COMMAND* && $operand ]]; then
        _papillon_command "$operand"
    elif [[ $argument == [A-Z]* || $argument && $cur != -* ]]; then
        _papillon_argument "$prev" "$argument"
    elif [[ $cur == -* ]]; then
        _papillon_offer "" < <(printf '%s\n' "${!arguments[@]}")
    elif [[ ${words[1]} == list ]]; then
        _papillon_offer "" < <(_papillon_names groups && _papillon_names events)
        [[ ${#COMPREPLY[@]} != 0 ]] || _filedir group
    elif [[ ${usage#Usage} == *[A-Z]* ]]; then
        _filedir
    fi
}

_papillon() {
    # shellcheck disable=SC2034 # _init_completion sets split
    local cur prev words cword split
    _init_completion -s -n : || return
    local program=${words[0]/#\~\//$HOME/} commands
    commands=$("$program" --help 2>/dev/null | sed -n '3,/^$/ s/^  \([^ ]*\) .*/\1/p')

    if ((cword == 1)); then
        _papillon_offer "" <<<"$commands"$'\nhelp\n--help\n--version'
    elif [[ ${words[1]} == help ]]; then
        ((cword > 2)) || _papillon_offer "" <<<"$commands"
    elif [[ $'\n'$commands$'\n' == *$'\n'"${words[1]}"$'\n'* ]]; then
        _papillon_subcommand
    fi
    return 0
}

complete -F _papillon papillon
