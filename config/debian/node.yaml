# The node that `systemctl enable --now meander` starts: a cluster of one, with its dashboard at
# http://127.0.0.1:7480. It asks for no token, so every user of this machine may submit and steer jobs.
#
# The keys are the flags of `meander node --help`. For a cluster of several machines, see
# /usr/share/doc/meander/config/nodes/node.yaml.

name: a
data: /var/lib/meander

# Jobs may read and write files only under these folders.
files: [/srv/meander]
