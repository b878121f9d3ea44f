# Cloche in a container that permits namespaces, where it needs no root. Use it in place of
# compose.yaml, not on top of it. docs/install.md has the security options for Podman.
services:
  cloche:
    build: .
    image: cloche
    # Whoever reaches the port can run code, until you make a key.
    command: [serve, --no-auth, --workers=4, --isolation=namespaces]
    # A sandbox's name, which Podman's filter does not let Cloche set.
    hostname: cloche
    ports: ["127.0.0.1:5000:5000"]
    # Not the volume of compose.yaml, whose files are root's.
    volumes: ["network-state:/var/lib/cloche"]
    restart: unless-stopped
    stop_grace_period: 1m

    # Runs get no cgroups of their own, so these are the only exact bounds.
    mem_limit: 6g
    pids_limit: 4096

    read_only: true
    tmpfs: ["/tmp:mode=1777"]
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined # Docker's filter refuses new namespaces,
      - apparmor=unconfined # its AppArmor profile refuses mounts,
      - systempaths=unconfined # and the kernel refuses a fresh /proc while parts are masked.

    # With /proc unmasked, root could write to the host's kernel settings. Keep this user.
    user: cloche
    cap_drop: [ALL]

volumes:
  network-state:
