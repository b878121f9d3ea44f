# shellcheck shell=bash
# Runs tests on Debian's own kernel under QEMU, where they have cgroup v2 to themselves. Two guests
# work side by side: one has Cloche as root, and the other as a plain user. A third then has its
# power cut.

VM_CACHE=.cache/vm
VM_GUESTS=(root user)
VM_MODULES=(virtio_pci virtio_mmio virtio_console 9pnet_virtio 9p overlay virtio_blk crc32c_generic ext4)

# The last three are for speed: QEMU translates a program anew for each address that it is put at.
VM_KERNEL_OPTIONS='console=ttyS0 quiet panic=-1 norandmaps mitigations=off init_on_alloc=0'

VM_QEMU=(qemu-system-x86_64 -nodefaults -no-reboot -display none -nic none -serial stdio
    -kernel "$VM_CACHE/vmlinuz" -append "$VM_KERNEL_OPTIONS")

# A bound on a guest that hangs, whose own timeouts may hang with it.
VM_TIMEOUT=1h

# Into the current folder. To install them would change how the host boots.
vm_download() {
    local kernel

    kernel=$(apt-cache depends linux-image-amd64 | grep -Eom 1 'linux-image-[0-9]\S+') &&
        apt-get -qq -o APT::Sandbox::User=root download "$kernel" busybox-static
}

# vm_add_module NAME FROM TO
# Lists it after those that it depends on. One that has no file is built into the kernel.
vm_add_module() {
    local name=$1 from=$2 to=$3 file other needed

    file=$(find "$from" -name "$name.ko*")
    [[ -n $file && ! -e $to/$name.ko ]] || return 0
    case $file in
    *.xz) "$VM_CACHE/busybox" xzcat "$file" ;;
    *) cat "$file" ;;
    esac >"$to/$name.ko"

    IFS=, read -ra needed <<<"$(tr '\0' '\n' <"$to/$name.ko" | sed -n 's/^depends=//p')"
    for other in "${needed[@]}"; do
        vm_add_module "$other" "$from" "$to"
    done
    echo "$name" >>"$to/order"
}

# The kernel is put in place last, so that a fetch which was broken off is made again.
need_vm_kernel() {
    local folder=${scratch:?}/packages module

    [[ -f $VM_CACHE/vmlinuz && $(cat "$VM_CACHE/wanted" 2>&1) == "${VM_MODULES[*]}" ]] && return
    have_command apt-get || die "there is no apt here to fetch Debian's kernel with"

    say "fetching Debian's kernel into $VM_CACHE"
    rm -rf "$VM_CACHE"
    mkdir -p "$folder" "$VM_CACHE/modules"
    (cd "$folder" && { vm_download || { can_be_root && apt_get update && vm_download; }; }) ||
        die "could not download linux-image-amd64 and busybox-static; this takes Debian's sources"

    dpkg-deb -x "$folder"/busybox-static_*.deb "$folder/busybox"
    find "$folder/busybox" -path '*/bin/busybox' -exec cp {} "$VM_CACHE" \;
    dpkg-deb --fsys-tarfile "$folder"/linux-image-*.deb |
        tar -x -C "$folder" --wildcards './boot/vmlinuz-*' '*/virtio/*' '*/net/9p/*' '*/kernel/fs/*' \
            '*/kernel/drivers/block/*' '*/virtio_console.ko*' '*/kernel/crypto/*' '*/kernel/lib/*'
    for module in "${VM_MODULES[@]}"; do
        vm_add_module "$module" "$folder" "$VM_CACHE/modules"
    done
    echo "${VM_MODULES[*]}" >"$VM_CACHE/wanted"
    mv "$folder"/boot/vmlinuz-* "$VM_CACHE/vmlinuz"
}

vm_make_initramfs() {
    local root=$scratch/initramfs

    mkdir -p "$root/bin"
    cp "$VM_CACHE/busybox" "$root/bin"
    cp -r "$VM_CACHE/modules" "$root"
    install -m 755 tests/vm/init.sh "$root/init"
    (cd "$root" && find . | bin/busybox cpio -o -H newc -R 0:0 2>/dev/null) >"$root.cpio"
}

# vm_boot TIMEOUT QEMU_OPTION...
vm_boot() {
    timeout --foreground "$1" "${VM_QEMU[@]}" "${@:2}" </dev/null
}

# Within another virtual machine, KVM may open and yet run nothing.
kvm_boots() {
    [[ -w /dev/kvm && $(vm_boot 5 -accel kvm -cpu host -m 512M 2>&1) == *'Unable to mount root'* ]]
}

# vm_describe_job GUEST PYTEST_ARGUMENT...
# Fills the folder that the guest shares with the host.
vm_describe_job() {
    local job=$scratch/$1 node

    node=$(dirname "$(node -p process.execPath)")
    mkdir "$job"
    printf '%s\n' "$PWD" "$scratch" "$node" >"$job/folders"
    {
        printf 'export PATH=%q CLOCHE_BIN=%q\n' "/usr/sbin:/usr/bin:/sbin:/bin:$node" \
            "$(find "$scratch/installed" -path '*/bin/cloche')"
        printf 'set --'
        printf ' %q' "${@:2}"
        echo
    } >"$job/settings"
}

# vm_guest_options GUEST
# Prints one a line.
vm_guest_options() {
    local shared=security_model=none,multidevs=remap

    printf '%s\n' -m 2G -initrd "$scratch/initramfs.cpio" \
        -virtfs "local,mount_tag=host,path=/,readonly=on,$shared" \
        -virtfs "local,mount_tag=job,path=$scratch/$1,$shared"
}

# vm_run_guest GUEST QEMU_OPTION...
vm_run_guest() {
    local options

    mapfile -t options < <(vm_guest_options "$1")
    vm_boot "$VM_TIMEOUT" "${options[@]}" "${@:2}" 2>&1 | sed -u "s/\r$//; s/^/$1: /"
}

# vm_cut_power QEMU_OPTION...
# This test runs on the host, since it has to kill its guest.
vm_cut_power() {
    local status=0

    vm_describe_job power .venv/bin/python -I -S tests/vm/power_cut_guest.py
    CLOCHE_QEMU=$(printf '%s\n' "${VM_QEMU[@]}" "$@" && vm_guest_options power) \
    CLOCHE_BIN=$PWD/build/cloche PATH=$PATH:/usr/sbin \
        .venv/bin/python -m pytest -p pytest_timeout -p no:cacheprovider tests/vm/power_cut.py \
        --capture=no --junitxml="$scratch/power/report.xml" || status=$?
    echo "$status" >"$scratch/power/status"
}

vm_prepare() {
    [[ $(uname -m) == x86_64 ]] || die "the guest runs this host's programs, and is an x86-64"
    need_packages "${BUILD_PACKAGES[@]}" python3-venv nodejs qemu-system-x86 e2fsprogs
    need_test_venv
    need_vm_kernel
    vm_make_initramfs
    build_in build
    meson install -C build --no-rebuild --quiet --destdir "$scratch/installed"
}

command_test-vm() {
    local guest guests=() cuts_power=0 machine pytest status
    export CLOCHE_CGROUP2=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1

    vm_prepare

    # Collecting here finds a wrong argument at once, and spares the guests the compiling.
    for guest in "${VM_GUESTS[@]}"; do
        [[ $* != --power-cut ]] || break
        pytest=(.venv/bin/python -m pytest -p pytest_timeout -p no:cacheprovider
            -p tests.vm.selection "--guest=$guest" "$@")
        status=0
        "${pytest[@]}" --collect-only --quiet >"$scratch/collected" || status=$?
        case $status in
        0) vm_describe_job "$guest" "${pytest[@]}" && guests+=("$guest") ;;
        5) ;; # none of the tests is this guest's
        *) cat "$scratch/collected" >&2 && die "pytest could not collect the tests" ;;
        esac
    done
    [[ $* =~ ^(--short|--power-cut|)$ ]] && cuts_power=1
    ((${#guests[@]} > 0 || cuts_power)) || die "no test was selected"

    if kvm_boots; then
        heading "tests in guests, with KVM"
        machine=(-accel kvm -cpu host -smp 2)
    else
        # A busy guest's clock counts instructions, at one a nanosecond. So the tests' limits on
        # time mean the same however slow the emulation is, and however loaded the host.
        heading "tests in guests, emulated"
        machine=(-accel tcg -cpu 'Nehalem,+rdrand' -icount shift=0)
    fi
    for guest in "${guests[@]}"; do
        vm_run_guest "$guest" "${machine[@]}" &
    done
    wait
    if ((cuts_power)); then
        heading "a power cut"
        vm_cut_power "${machine[@]}"
        guests+=(power)
    fi

    heading "Results"
    for guest in "${guests[@]}"; do
        status=$(cat "$scratch/$guest/status" 2>/dev/null) || status=1
        tally+=(--suite "the $guest guest" "$status" "$scratch/$guest/report.xml")
    done
    system_python tools/tally.py "${tally[@]}"
}
