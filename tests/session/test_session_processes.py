"""Processes that run on between calls, and beside steps.

Every greedy program here is finite, so that a broken limit fails a test and harms nothing.
"""

import time

import pytest

from events import Events, record
from fake_internet import GREETING, passages
from fake_internet import internet as internet
from fake_internet import proxied as proxied
from harness import Cloche, Service, wait_until
from process_tree import await_death, find_descendant

MIB = 1 << 20
TICK = "for _ in $(seq 3000); do echo >> ticks; sleep 0.02; done"
SPIN = "timeout 50 sh -c 'while :; do :; done'"


def await_growth(session, name="ticks"):
    wait_until(lambda: session.request("GET", f"/files/{name}").status == 200, f"{name} is there")
    before = len(session.get(name))
    wait_until(lambda: len(session.get(name)) > before + 2, f"{name} grows")


@pytest.mark.smoke
def test_a_process_gives_its_output_its_status_and_a_record(service: Service) -> None:
    with service.session(env={"TOKEN": "of-the-session"}) as session:
        session.put("deep/name.txt", b"Ada\n")
        process = session.start(
            "cat name.txt; echo $TOKEN $OWN >&2; exit 3", cwd="deep", env={"OWN": "its-own-secret"}
        )
        end = process.finish()
        assert process.output == "Ada\nof-the-session its-own-secret\n"
        assert (end["exit_code"], end["outcome"], end["truncated"]) == (3, "code_error", False)
        assert process.request("GET", "?offset=4").json()["output"].startswith("of-the")

        kept = record(service, process.id)
        assert (kept["session_id"], kept["step"], kept["exit_code"]) == (session.id, None, 3)
        assert kept["stdout_excerpt"] == "Ada\n"
        assert "secret" not in kept["stderr_excerpt"]
        assert session.bash('echo "[$OWN]"') == "[]\n"
        (listed,) = session.request("GET", "/processes").json()["processes"]
        assert (listed["process_id"], listed["status"]) == (process.id, "exited")


def test_it_runs_between_calls_and_beside_a_step(host: Service) -> None:
    with host.session() as session:
        session.start("sleep 0.3; echo alone > done")
        time.sleep(1.5)
        session.start(TICK)
        await_growth(session)
        assert session.get("done") == b"alone\n"

        code = "import os, time\nprint('in')\nwhile not os.path.exists('go'): time.sleep(0.01)"
        with Events(host, code, f"/v1/sessions/{session.id}/runs") as events:
            events.await_text("in")
            await_growth(session)
            assert session.start("touch go").finish()["exit_code"] == 0
            assert events.result()["outcome"] == "ok"


def test_a_server_answers_steps_and_other_processes(host: Service) -> None:
    fetch = "from urllib.request import urlopen; print(urlopen('http://localhost:8123/a').read())"
    with host.session() as session:
        session.put("a", b"served")
        session.start("python3 -u -m http.server 8123 --bind 127.0.0.1").expect("Serving")
        assert session.printed(fetch) == "b'served'\n"
        session.start(["python3", "-c", fetch]).expect("b'served'")


def test_stdin_can_be_fed_and_closed(service: Service) -> None:
    with service.session() as session:
        process = session.start('read -r name; echo "hello $name"; wc -c')
        process.send("Zoë\n")
        process.expect("hello Zoë\n")
        process.send("x" * (5 * MIB), close=True)
        assert process.finish()["exit_code"] == 0
        assert process.output.split()[-1] == str(5 * MIB)
        assert process.request("POST", "/input", {"text": "late"}).status == 409


def test_a_terminal_has_a_size_and_takes_control_c(host: Service) -> None:
    with host.session() as session:
        script = "stty size; read -r; stty size; test -t 1 && echo $TERM; sleep 600"
        process = session.start(script, pty={"cols": 100, "rows": 30})
        process.expect("30 100\r\n")
        process.send("\n", size={"cols": 50, "rows": 10})
        process.expect("10 50\r\nxterm")
        wait_until(
            lambda: process.request("POST", "/input", {"text": "\x03"}).status == 409, "it ends"
        )
        assert process.finish()["exit_code"] == 130


def test_a_signal_reaches_it_and_a_kill_takes_its_children(cloche: Cloche) -> None:
    with cloche.serve() as service, service.session() as session:
        process = session.start(
            "trap 'echo got' USR1; echo up; (trap '' USR1; exec tail -f) & wait; wait"
        )
        process.expect("up")
        wait_until(lambda: "tail" in session.bash("cat /proc/[0-9]*/comm"), "tail runs")
        child = find_descendant(service, "tail")
        process.send(signal="SIGUSR1")
        process.expect("got")

        assert process.request("DELETE").status == 204
        end = process.read()
        assert (end["status"], end["signal"], end["outcome"]) == ("exited", 9, "cancelled")
        await_death(child)
        assert process.request("DELETE").status == 204


def test_a_rollback_leaves_it_alone_and_its_orphans_too(host: Service) -> None:
    with host.session() as session:
        session.ok("x = 1")
        assert session.start(f"({TICK}) &> /dev/null &").finish()["exit_code"] == 0
        cat = session.start("cat")
        for language, code in [("python", "while True: pass"), ("bash", "sleep 60")]:
            result = session.run(code, language=language, limits={"wall_ms": 300})
            assert result["outcome"] == "timeout"
            await_growth(session)
        cat.send("still here\n")
        cat.expect("still here")


def test_what_steps_left_is_frozen_again_when_the_last_process_has_gone(host: Service) -> None:
    with host.session() as session:
        session.ok(f"({TICK}) &> /dev/null &", language="bash")
        process = session.start("cat")
        await_growth(session)
        process.send(close=True)
        process.finish()

        def stands_still():
            before = session.get("ticks")
            for _ in range(10):
                time.sleep(0.03)
                session.put("other", b"a file call wakes nothing")
            return session.get("ticks") == before

        wait_until(stands_still, "all is frozen")


def test_its_cpu_time_between_calls_is_bounded(host: Service) -> None:
    with host.session(limits={"cpu_ms": 400}) as session:
        session.ok("x = 1")
        end = session.start(SPIN).finish()
        assert (end["outcome"], end["signal"]) == ("timeout", 9), end
        assert session.value("x") == "1"
        assert session.start("true").finish()["outcome"] == "ok"


def test_it_shares_the_sessions_memory(host: Service) -> None:
    eat = "import time\nheld = [b'x' * (1 << 20) for _ in range(1024)]\ntime.sleep(20)"
    with host.session(limits={"memory_bytes": 128 * MIB}) as session:
        session.ok("x = 1")
        end = session.start(["python3", "-c", eat]).finish()
        assert (end["outcome"], end["signal"]) == ("out_of_memory", 9), end
        other = session.start("sleep 60")
        other.request("DELETE")
        assert other.finish()["outcome"] == "cancelled"
        assert session.value("x") == "1"


def test_it_shares_the_sessions_limit_of_processes(host: Service) -> None:
    code = (
        "import os, time\nfor count in range(200):\n"
        "    try: os.fork() or (time.sleep(9), os._exit(0))\n"
        "    except OSError: break\nprint(count)"
    )
    with host.session(limits={"processes": 20}) as session:
        process = session.start(["python3", "-c", code])
        process.finish()
        assert 10 < int(process.output) < 40


def test_only_the_latest_output_is_kept(service: Service) -> None:
    with service.session(limits={"output_bytes": MIB}) as session:
        process = session.start("seq 2000000")
        process.finish()
        reply = process.request("GET").json()
        whole = "".join(f"{n}\n" for n in range(1, 2000001))
        assert (reply["truncated"], reply["next_offset"]) == (True, len(whole))
        assert MIB // 2 < len(reply["output"]) <= MIB
        assert whole.endswith(reply["output"])


@pytest.mark.unsanitized
def test_all_sessions_together_keep_no_more_output_than_the_service_has_room_for(
    cloche: Cloche,
) -> None:
    with cloche.serve("--total-memory", "600M", "--cold") as service:
        processes = [service.session().start("head -c 8M /dev/zero | tr '\\0' x") for _ in range(6)]
        for process in processes:
            process.finish()
        kept = [len(process.request("GET").json()["output"]) for process in processes]
        assert min(kept) > 0 and sum(kept) < 20 * MIB


def test_the_process_that_exited_first_is_the_first_to_be_forgotten(warm: Service) -> None:
    with warm.session() as session:
        build, first = session.start("cat"), session.start("true")
        for _ in range(64):
            session.start("true").finish()
        build.send("built", close=True)
        build.finish()
        session.start("true").finish()
        assert (build.request("GET").status, first.request("GET").status) == (200, 404)


def test_on_a_terminal_a_signal_reaches_the_job_and_a_close_ends_a_line(warm: Service) -> None:
    with warm.session() as session:
        shell = session.start(["bash", "--norc", "-i"], pty=True)
        shell.send("sh -c 'echo $((6 * 7)); exec sleep 600'\n")
        shell.expect("42")
        shell.send(signal="SIGINT")
        shell.send("echo $((7 * 7))\n")
        shell.expect("49")

        cat = session.start("cat", pty=True)
        cat.send("abc", close=True)
        assert cat.finish()["exit_code"] == 0
        assert session.start(["a=b"]).finish()["exit_code"] == 127


def test_a_character_that_comes_in_two_parts_is_not_broken(warm: Service) -> None:
    with warm.session() as session:
        process = session.start(r"printf 'a\xc3'; read -r; printf '\xa9'")
        process.expect("a")
        began = time.monotonic()
        assert process.read(200)["output"] == ""
        assert time.monotonic() - began > 0.15
        process.send("\n")
        process.finish()
        assert process.output == "aé"


def test_it_has_the_sessions_hosts_and_its_record_has_their_log(proxied: Service) -> None:
    get = "import requests, time; time.sleep(0.2); print(requests.get('http://{}/').text)"
    with proxied.session(network={"allow": ["site.test"]}) as session:
        process = session.start(["python3", "-c", get.format("site.test")])
        process.finish()
        assert GREETING in process.output
        assert passages(record(proxied, process.id)) == [("site.test", 80, "connected")]

        refused = session.start(["python3", "-c", get.format("other.test")])
        refused.finish()
        assert GREETING not in refused.output
        assert record(proxied, refused.id)["security_events"]

        session.start(f'python3 -c "{get.format("site.test")}" &> /dev/null &').finish()

        def newest():
            return record(proxied, proxied.request("GET", "/v1/runs").json()["runs"][0]["run_id"])

        wait_until(lambda: newest().get("connections"), "an orphan's connection is on record")


def test_code_that_kills_the_daemon_loses_only_its_processes(host: Service) -> None:
    with host.session() as session:
        session.ok("x = 1")
        other = session.start("sleep 600")
        killer = session.start("read; kill -9 $PPID; sleep 600")
        killer.request("POST", "/input", {"text": "\n"})  # the daemon may die before it answers
        killer.finish()
        assert other.finish()["outcome"] == "interrupted"
        assert session.start("exit 4").finish()["exit_code"] == 4
        assert session.value("x") == "1"


@pytest.mark.ways("warm", "container")
def test_a_process_that_stops_the_daemon_holds_up_no_call_and_no_pause(host: Service) -> None:
    with host.session() as session:
        session.put("f", b"kept")
        stop = "for _ in $(seq 9000); do kill -STOP $PPID; sleep 0.01; done"
        session.start(f"echo up; sleep 0.1; {stop}").expect("up")
        time.sleep(0.3)
        assert session.get("f") == b"kept"
        with session.fork() as fork:
            assert fork.get("f") == b"kept"
        session.pause()


def test_ending_the_session_ends_it_and_its_record(service: Service) -> None:
    with service.session() as session:
        process = session.start("echo up; sleep 600")
        process.expect("up")
    kept = record(service, process.id)
    assert (kept["outcome"], kept["stdout_excerpt"]) == ("interrupted", "up\n")


@pytest.mark.ways("warm")
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "command is required"),
        ({"command": ""}, "a command is needed"),
        ({"command": "x" * (128 << 10)}, "128 KiB"),
        ({"command": "true", "cwd": "absent"}, "enter the cwd /workspace/absent"),
        ({"command": ["/absent"]}, "start /absent: No such file"),
        ({"command": "true", "pty": {"cols": 0, "rows": 1}}, "pty.cols"),
    ],
    ids=["none", "empty", "long", "cwd", "program", "size"],
)
def test_a_start_that_fails_says_why(service: Service, body: dict, words: str) -> None:
    with service.session() as session:
        reply = session.request("POST", "/processes", body)
        assert reply.status == 400
        assert words in reply.json()["error"]["message"]
        assert session.request("GET", "/processes").json() == {"processes": []}
