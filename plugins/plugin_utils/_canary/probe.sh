# shellcheck shell=sh
# A canary's trials. It waits for its targets, one a line: KEY HOW PLACE ANSWER. For each it prints the key, and then
# "ok", "skipped" and why, or what went wrong. Where it finds the address by itself, a line "KEY@ ADDRESS" gives that.
busybox=/bin/busybox
targets=$1 result=$2 seconds=$3 patience=$4
trap 'exit 1' TERM
has() { $busybox --list | $busybox grep -qx "$1"; }
for applet in wget timeout sleep; do
    has $applet || { echo "its BusyBox has no $applet" >&2; exit 127; }
done

fetch() {
    said=$($busybox timeout 2 $busybox wget -q -Y off -O - "$1" 2>&1) || return
    [ "$said" = "$2" ] || { said="something else answered at that address"; return 1; }
}
download() {
    said="the transfer stalled"
    [ "$($busybox timeout 5 $busybox wget -q -Y off -O - "$1" 2>/dev/null | $busybox wc -c)" = "$2" ]
}
connect() { said=$($busybox timeout 3 $busybox nc -w 2 "$1" "$2" -e $busybox true 2>&1); }
ask() { reply=$($busybox timeout 3 $busybox nslookup -type=a "$2" "$1" 2>&1); said=; }
resolve() {
    ask "$@"
    case $reply in
        *Name:* | *"No answer"*) return ;;
        *"server can't find"*) said="it answers $(echo "$reply" | $busybox sed -n "s/.*can't find.*: //p")" ;;
    esac
    return 1
}
# A resolver goes on to the next nameserver, so one that answers is enough.
any_answer() {
    for server in $nameservers; do
        ask "$server" localhost.
        case $reply in *Server:*) return ;; esac
    done
    return 1
}

# A provider may need a few seconds to spread a new pod's route, and the Service proxy to write its rules.
persist() {
    end=$(($($busybox date +%s) + patience))
    until "$@"; do
        if [ "$($busybox date +%s)" -ge $end ]; then
            said=${said##*: }
            [ "$said" = Terminated ] && said=
            echo "$key ${said:-no answer}"
            return
        fi
        $busybox sleep 1
    done
    echo "$key ok"
}

# The arguments are an applet, an address, why there may be none, and the trial.
at_own_address() {
    has "$1" || { echo "$key skipped its BusyBox has no $1"; return; }
    [ "$2" ] || { echo "$key skipped $3"; return; }
    echo "$key@ $2"
    address=$2 how=$4
    shift 4
    persist "$how" "$address" "$@"
}

try() {
    nameservers=$($busybox sed -n 's/^nameserver *//p' /etc/resolv.conf | $busybox grep -vxF -e "$2")
    nameserver=$(echo "$nameservers" | $busybox head -n 1)
    domain=$($busybox sed -n 's/^search .* svc\.\([^ ]*\).*/\1/p' /etc/resolv.conf)
    case $1 in
        api) at_own_address nc "$KUBERNETES_SERVICE_HOST" "pods are given no API server" connect "$KUBERNETES_SERVICE_PORT" ;;
        dns) at_own_address nslookup "${domain:+$nameserver}" "pods are given no cluster DNS" resolve "kubernetes.default.svc.$domain." ;;
        dns-tcp) at_own_address nc "${domain:+$nameserver}" "pods are given no cluster DNS" connect 53 ;;
        outside) at_own_address nslookup "$nameserver" "the node names no nameserver but itself" any_answer ;;
        *) persist "$@" ;;
    esac
}

until [ -s "$targets" ]; do
    [ $((seconds -= 1)) -gt 0 ] || exit 0
    $busybox sleep 1
done
{
    while read -r key how place answer; do
        [ "$key" = end ] || try "$how" "$place" "$answer" &
    done <"$targets"
    wait
    echo end
} | $busybox cat >"$result"
