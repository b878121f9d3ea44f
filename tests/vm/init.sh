#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It makes a root of the host's files, and hands over to main.sh there.
set -eu

/bin/busybox --install -s /bin
while read -r module; do
    insmod "/modules/$module.ko"
done </modules/order

# The overlay keeps all writes in the guest. It also remembers which files are absent, which 9p
# would ask the host each time.
share=trans=virtio,version=9p2000.L,msize=512000,noxattr
mkdir /host /changes /guest /uncovered
mount -t 9p -o "$share,ro,cache=loose" host /host
mount -t tmpfs tmpfs /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work overlay /guest
mount -o bind /guest /uncovered

cd /guest
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t cgroup2 -o nsdelegate,memory_recursiveprot cgroup2 sys/fs/cgroup # as systemd does
mount -t devtmpfs devtmpfs dev
mkdir dev/pts dev/shm
mount -t devpts -o ptmxmode=0666 devpts dev/pts
for folder in dev/shm run tmp; do
    mount -t tmpfs tmpfs $folder
done
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
mkdir run/job
mount -t 9p -o "$share" job run/job
cp /bin/busybox run

# The folders that the tests need may lie beneath /tmp, or in a home that is closed to other users.
while read -r folder; do
    if [ ! -d ".$folder" ]; then
        mkdir -p ".$folder"
        mount -o bind "/uncovered$folder" ".$folder"
    fi
    while [ "$folder" != / ]; do
        chmod o+rx ".$folder"
        folder=$(dirname "$folder")
    done
done <run/job/folders
umount /uncovered

hostname localhost
ip link set lo up

# Unlike chroot, this leaves a root in which user namespaces can be made.
read -r checkout <run/job/folders
exec switch_root /guest /bin/bash "$checkout/tests/vm/main.sh"
