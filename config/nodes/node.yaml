# One node of a cluster: `meander node --config node.yaml`.
# The keys are the flags of `meander node --help`, and a flag wins over its key.
# Relative paths start at this file's folder.

name: a
data: /var/lib/meander

# Where other nodes and clients connect. Beyond loopback both need `tls`.
listen: 10.0.0.1:7400
http: 10.0.0.1:7480
# advertise: a.example.org:7400   # if other nodes cannot reach `listen` as it is written

# Holds ca.crt, token, a.crt and a.key, from `meander certs`.
tls: /etc/meander/tls

# On every node but the first: any node of the cluster.
# join: 10.0.0.1:7400

# Or, on every node, an etcd that holds the store in their place.
# etcd: [https://10.0.0.1:2379, https://10.0.0.2:2379, https://10.0.0.3:2379]
# etcd-ca: /etc/meander/tls/ca.crt
# etcd-cert: /etc/meander/tls/a.crt
# etcd-key: /etc/meander/tls/a.key
# etcd-prefix: meander/

# Jobs may read and write files only under these folders.
files: [/srv/meander]

# Take part in the broker overlay.
# broker: true
# broker-neighbors: [b, c]
# broker-retention: 24h

# label: {zone: east}
# plugin-dir: [/usr/local/lib/meander]
# heartbeat-timeout: 2s
# drain-timeout: 30s              # keep it below the service's TimeoutStopSec
# log-level: info
