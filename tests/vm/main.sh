# shellcheck shell=bash
# Runs the job's command, leaves its report and its status with the host, and powers off.

trap '/run/busybox poweroff -f' EXIT
export HOME=/run/home LANG=C.UTF-8 CLOCHE_CGROUP2=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
# shellcheck source=/dev/null
source /run/job/settings
cd "$(dirname "$0")/../.." && mkdir "$HOME" || exit

# The kernel would describe each process that it kills for its memory.
echo 3 >/proc/sys/kernel/printk
echo '+memory +pids +cpu' >/sys/fs/cgroup/cgroup.subtree_control

# A wait for the host's disk passes in real time, and must not fall within a test's limit.
cat /bin/sh /usr/bin/{cat,grep,head,readlink,seq,setsid,sleep,yes} >/dev/null
node -e ''

echo "Linux $(uname -r)"
"$@" --junitxml=/run/job/report.xml 2>&1 | cat # or pytest takes the console for a screen
status=${PIPESTATUS[0]}

if find /sys/fs/cgroup -mindepth 1 -type d -printf 'a cgroup was left behind: %p\n' | grep .; then
    status=1
fi
echo "$status" >/run/job/status
