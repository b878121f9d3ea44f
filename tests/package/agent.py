"""Runs in the virtual machine, and carries out the commands that come over a serial port."""

import json
import subprocess
import sys
import tty

tty.setraw(sys.stdin)
print("ready", flush=True)
for line in sys.stdin:
    script, stdin = json.loads(line)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["sh", "-ec", script], input=stdin, text=True, **streams)
    print(json.dumps([done.returncode, done.stdout]), flush=True)
