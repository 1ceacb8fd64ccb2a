# SPDX-License-Identifier: Apache-2.0
# Bash completion for every eeg-* command. The words come from the command's own
# help, so the two cannot disagree.

# Usage: _eeg_offer WORDS
_eeg_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# The first words of the indented list that comes before a blank line.
_eeg_listed() {
	sed -n '/^  [a-z]/,/^$/{s/^  \([a-z][a-z-]*\) .*/\1/p;/^$/q}'
}

# shellcheck disable=SC2034 # `words` and `cword` are bash-completion's
_eeg() {
	local cur prev words cword split help value i
	_init_completion -s || return
	help=$("$1" --help 2>/dev/null)

	if [[ $1 == *eeg-record ]]; then
		for ((i = 1; i <= cword; i++)); do
			if [[ ${words[i]} != -* && ! $help =~ \ ${words[i - 1]}(,\ --[a-z-]+)?\ [A-Z] ]]; then
				_command_offset "$i"
				return
			fi
		done
	fi
	if [[ $prev == -* && $help =~ \ "$prev"(,\ --[a-z-]+)?\ ([A-Z]+) ]]; then
		value=${BASH_REMATCH[2]}
		case ${1##*/}:$prev:$value in
		eeg-export:-f:* | *:--format:*) _eeg_offer "$(_eeg_listed <<<"$help")" ;;
		*:--weight:*) _eeg_offer 'calls waiting running' ;;
		*:--view:*) _eeg_offer "$(sed -n '/--view NAME/{N;s/.*--view NAME//p}' <<<"$help" | sed 's/,\| or / /g')" ;;
		*:DIR) _filedir -d ;;
		*:FILE) _filedir ;;
		*:PID) _pids ;;
		esac
		return
	fi
	if [[ $cur == -* ]]; then
		_eeg_offer "$(sed -n 's/^ *\(-., \)\?\(--[a-z-]*\)\(, \(--[a-z-]*\)\)\?.*/\2 \4/p' <<<"$help")"
		return
	fi

	_filedir '@(eeg|tar|tgz|gz|bz2|xz|zst|lz4|zip|7z|cpio)'
	case ${1##*/}:$cword in
	eeg-report:1) _eeg_offer "$(_eeg_listed <<<"$help")" ;;
	eeg-ctl:1) COMPREPLY=() && _eeg_offer 'pause resume' ;;
	eeg-query:*) _eeg_offer "$("$1" --list | _eeg_listed)" ;;
	esac
}

complete -F _eeg eeg-{ctl,dump,export,merge,query,record,report,ship,top,view}
