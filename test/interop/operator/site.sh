# Sourced by the shell of site.ts, in namespaces that nothing else shares. Every mount and device here is theirs alone.

# The kernel ends every process here when this shell ends, so it need wait for none.
trap - EXIT

mount -t tmpfs site "$SITE"

# Lets a system directory be written, with the changes kept in $SITE.
shadow() {
  mkdir -p "$SITE/upper$1/lograft" "$SITE/work$1"
  mount -t overlay shadow -o "lowerdir=$1,upperdir=$SITE/upper$1,workdir=$SITE/work$1" "$1"
}

mkdir -p "$SITE/upper/etc"
printf '127.0.0.1 localhost\n192.0.2.254 workstation\n' > "$SITE/upper/etc/hosts"
printf 'passwd: files\ngroup: files\nhosts: files\n' > "$SITE/upper/etc/nsswitch.conf"
shadow /etc
shadow /var/lib

# There is no default route, so nothing can leave.
ip link set lo up
ip link add name switch type bridge
ip address add 192.0.2.254/24 dev switch
ip link set switch up

# add_machine NAME NUMBER
add_machine() {
  local pid
  read -r pid < <(unshare --net --mount --uts sh -ec "
    hostname $1
    mount -t tmpfs settings /etc/lograft
    mount -t tmpfs -o size=2g disk /var/lib/lograft
    echo \$\$
    exec sleep infinity") &&
    mkdir "$SITE/$1" &&
    echo "$pid" > "$SITE/$1/machine.pid" &&
    echo "192.0.2.$2 $1" >> /etc/hosts &&
    ip link add name "$1" master switch up type veth peer name eth0 netns "$pid" &&
    ssh "$1" "ip link set lo up && ip address add 192.0.2.$2/24 dev eth0 && ip link set eth0 up"
}
