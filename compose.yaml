# Cloche in an ordinary container, where Landlock confines the runs.
services:
  cloche:
    build: .
    image: cloche
    # Whoever reaches the port can run code, until you make a key.
    # Runs reach no host and add no package without --allow-host or --allow-package.
    command: [serve, --no-auth, --workers=4]
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["state:/var/lib/cloche"]
    restart: unless-stopped
    stop_grace_period: 1m

    # Runs get no cgroups of their own, so these are the only exact bounds.
    mem_limit: 6g
    pids_limit: 4096

    read_only: true
    tmpfs: ["/tmp:exec,mode=1777"]
    security_opt: ["no-new-privileges:true"]

    # Root needs these to give each run a user of its own, and to clean up after it. Only SETFCAP
    # can be left out: under Podman it takes the runs off the container's network.
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETPCAP, SETUID, SETFCAP]

volumes:
  state:
