# shellcheck shell=bash
# The orders example through a broker, a service and two workers, all on loopback.

# Those that were started later come first, so the broker is the last to be stopped.
cluster_pids=()

stop_cluster() {
    local pid

    for pid in "${cluster_pids[@]}"; do
        kill "$pid" 2>/dev/null || true
        wait "$pid" || true
    done
    rm -rf "${scratch:?}"
}

# start_part NAME PATTERN COMMAND...
# Starts a command, and waits until its log has a line like the pattern.
start_part() {
    local log=$scratch/$1.log

    show_command "${@:3}"
    "${@:3}" </dev/null &>"$log" &
    cluster_pids=("$!" "${cluster_pids[@]}")
    until grep -qs "$2" "$log"; do
        kill -0 "$!" 2>/dev/null || die "the $1 did not start: $(<"$log")"
        sleep 0.05
    done
    grep "$2" "$log"
}

# post_example URL SCRIPT OUTCOME
post_example() {
    system_python - "$@" <<'PYTHON' || die "the outcome should have been $3"
import json, pathlib, sys, urllib.request

url, script, outcome = sys.argv[1:]
read = lambda name: pathlib.Path("examples/orders", name).read_text()
inputs = [{"name": "orders.csv", "text": read("orders.csv")}]
body = {"code": read(script), "inputs": inputs, "expect": json.loads(read("expect.json"))}
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
headers = {"Content-Type": "application/json"}
result = json.load(fetch(urllib.request.Request(f"{url}/v1/runs", json.dumps(body).encode(), headers)))
print(f"POST /v1/runs with {script}\n{result['outcome']}: {result['message']}")
if result["outcome"] == "ok":
    print(fetch(f"{url}/v1/files/{result['artifacts'][0]['file_id']}").read().decode(), end="")
sys.exit(result["outcome"] != outcome)
PYTHON
}

command_demo-cluster() {
    local broker url name isolation

    need_packages nats-server
    command_build "$@"
    choose_isolation build
    trap stop_cluster EXIT
    PATH=$PATH:/usr/sbin

    heading "A broker, two workers and a service"
    start_part broker 'Listening for client' \
        nats-server --addr 127.0.0.1 --port -1 --jetstream --store_dir "$scratch/broker"
    broker=nats://$(sed -n 's/.*Listening for client connections on //p' "$scratch/broker.log")
    for name in worker-1 worker-2; do
        start_part $name 'runs at once' \
            build/cloche worker --nats "$broker" "${isolation[@]}" --state "$scratch/$name"
    done
    start_part service 'listening on' build/cloche serve --nats "$broker" "${isolation[@]}" \
        --listen 127.0.0.1:0 --state "$scratch/service"
    url=$(sed -n 's/.*listening on //p' "$scratch/service.log")
    show_command build/cloche workers --nats "$broker"
    build/cloche workers --nats "$broker"

    heading "A script sums up the paid orders, on a worker"
    post_example "$url" summary.py ok

    heading "A script that forgets the refund is caught there too"
    post_example "$url" forgetful.py check_failed

    heading "Both ended as they should. docs/cluster.md says how to spread this over machines"
}
