#!/bin/sh
# Usage: enter.sh ROOT MOUNTS COMMAND...
# Makes ROOT the root of the mount namespace that the caller has unshared, after running the shell
# code MOUNTS in it. A chroot would not do: the kernel refuses user namespaces inside one.
set -eu

mount --bind "$1" "$1"
cd "$1"
mount -t proc proc proc
# Without what is mounted beneath it, so that nothing here can touch the host's cgroups.
mount --bind -o ro /sys sys
mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do
    cp -a /dev/$device dev/
done
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
mount -t tmpfs -o nosuid,nodev,noexec tmpfs dev/shm
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

mkdir run/host
eval "$2"
shift 2

pivot_root . run/host
cd /
umount --lazy run/host
exec "$@"
