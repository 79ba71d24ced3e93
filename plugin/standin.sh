# shellcheck shell=sh disable=SC2154 # the variables are plugin/launch's, which reads this file
#
# A first build outlasts the 30 seconds that a host gives a server to start. So the launcher answers
# the handshake from the committed snapshots, and then leaves all later requests in the pipe for the
# real server. Where no build can be made, it stays and gives the remedy in answer to every call.

# stand_in returns when the build is there.
stand_in() {
	remedy=
	if no_toolchain; then
		remedy="$get_go, then start a new session."
	else
		make_build </dev/null >/dev/null 2>&1 &
	fi
	while IFS= read -r request; do
		answer
		[ -n "$remedy" ] && continue
		[ "$method" = tools/list ] || built || continue
		wait
		kill -0 "$PPID" 2>/dev/null || exit 0
		# A second try is quick, and tells why the first failed.
		failure=$(make_build 2>&1 </dev/null) && return
		remedy="The plugin's programs could not be built: $(printf %s "$failure" | tail -n 5)
To mend it, run this in a terminal and start a new session: \"$root/plugin/launch\" agent-intercom --version"
	done
	exit 0
}

# serve_nothing stands in for a server whose tools the user has turned off.
serve_nothing() {
	offered='' remedy=''
	while IFS= read -r request; do answer; done
	exit 0
}

answer() {
	envelope=$(printf '%s\n' "$request" | sed -E 's/"params" *: *\{.*\}(.*\})/\1/')
	id=$(member id "$envelope")
	method=$(member method "$envelope" | tr -d '"')
	[ -n "$id" ] || return 0
	case $method in
	initialize)
		export AGENT_INTERCOM_HANDSHAKE="$request" # the real server learns its client from this
		# In Codex the real server finds its thread by the pid in this version, and the capability keeps these tools from being cached.
		version=$(member version "$(cat "$root/plugin.json")")
		reply result "{\"protocolVersion\":$(member protocolVersion "$request"),
\"capabilities\":{\"tools\":{},\"experimental\":{\"codex/tool-catalog-cache\":{\"cacheable\":false}}},
\"serverInfo\":{\"name\":\"$program\",\"version\":${version%?}+$$\"},\"instructions\":$(instructions | quote)}"
		;;
	tools/list) reply result "{\"tools\":[$(tools)]}" ;;
	tools/call)
		text=$(printf %s "${remedy:-The server is being built. Try again in a minute.}" | quote)
		reply result "{\"isError\":true,\"content\":[{\"type\":\"text\",\"text\":$text}]}"
		;;
	ping) reply result '{}' ;;
	*) reply error '{"code":-32601,"message":"Method not found"}' ;;
	esac
}

instructions() {
	if [ -n "$remedy" ]; then
		echo "These tools do not work yet. Tell the user: $remedy"
	elif [ "$program" = agent-intercom ] && offers intercom; then
		cat "$root/plugin/instructions.txt"
		echo 'This is the first start, so the first call may take a minute. Call intercom_status once to learn how this session is woken.'
	fi
}

# tools prints the members of the snapshots' arrays.
tools() {
	if [ "$program" = grove ]; then set -- grove; else set -- intercom executor; fi
	separator=
	for subject; do
		offers "$subject" || continue
		echo "$separator"
		separator=,
		sed '1d;$d' "$root/$subject/tools/tools.json"
	done
}

offers() { [ "${offered#*"$1"}" != "$offered" ]; }

# member NAME JSON prints a member's value, which is a number or a plain string.
member() { printf '%s\n' "$2" | sed -nE "s/.*\"$1\" *: *(\"[^\"]*\"|-?[0-9]+).*/\\1/p"; }

# quote makes its input a JSON string of one line.
quote() { printf '"%s"' "$(tr '\001-\037' '[ *]' | sed 's/[\\"]/\\&/g')"; }

reply() { printf '{"jsonrpc":"2.0","id":%s,"%s":%s}\n' "$id" "$1" "$(printf %s "$2" | tr -d '\r\n')"; }
