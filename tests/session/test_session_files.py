"""A step's artifacts are whole, however it holds them open, and a rollback repeats nothing."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib

import pytest

from harness import Json, Service, Session

MIB = 1 << 20
JS = {"language": "javascript"}
PRELUDE = "import bz2, codecs, csv, ctypes, gc, gzip, io, lzma, os, tarfile, zipfile\n"
AGE = "junk = [[] for _ in range(50_000)]\n"  # so that the collector has passed over the file

# Each defines put(), and leaves no variable that is the file.
HOLDERS = {
    "csv": "w = csv.writer(open(P, 'w'), lineterminator='\\n')\nput = lambda s: w.writerow([s])",
    "container": "d = {1: [open(P, 'w')]}\nput = lambda s: print(s, file=d[1][0])",
    "appending": "d = [open(P, 'a')]\nput = lambda s: print(s, file=d[0])",
    "attribute": "class A: f = open(P, 'wb')\nput = lambda s: A.f.write(s.encode() + b'\\n')",
    "closure": "put = (lambda f: lambda s: print(s, file=f))(open(P, 'w+'))",
    "generator": "def g():\n with open(P, 'w') as f:\n  while True: print((yield), file=f)\n"
    "put = g().send\nput(None)",
    "subclass": "class T(io.TextIOWrapper): pass\n"
    "put = lambda s, f=T(io.BufferedWriter(io.FileIO(P, 'w'))): print(s, file=f)",
    "codecs": "put = lambda s, f=codecs.getwriter('utf-8')(open(P, 'wb')): print(s, file=f)",
    "collector off": "gc.disable()\nput = lambda s, f=open(P, 'w'): print(s, file=f)",
    "frozen": "put = lambda s, f=open(P, 'w'): print(s, file=f)\ngc.freeze()",
    "stdio": "c = ctypes.CDLL(None)\nc.fopen.restype = ctypes.c_void_p\n"
    "f = ctypes.c_void_p(c.fopen(P.encode(), b'a'))\n"
    "put = lambda s: c.fputs(s.encode() + b'\\n', f)",
}


def unzip(data: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    return b"".join(map(archive.read, archive.namelist()))


def untar(data: bytes) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return b"".join(archive.extractfile(member).read() for member in archive)


PRINTING = "\nput = lambda s: print(s, file=f)"
ADDING = """
def put(s):
    member = tarfile.TarInfo(s)
    member.size = len(s) + 1
    f.addfile(member, io.BytesIO(s.encode() + b'\\n'))"""
ARCHIVES = {
    "a.gz": ("f = gzip.open(P, 'wt')" + PRINTING, gzip.decompress),
    "appended.gz": ("f = gzip.open(P, 'at')" + PRINTING, gzip.decompress),
    "a.bz2": ("f = bz2.open(P, 'wt')" + PRINTING, bz2.decompress),
    "a.xz": ("f = lzma.open(P, 'wt')" + PRINTING, lzma.decompress),
    "a.zip": ("f = zipfile.ZipFile(P, 'w')\nput = lambda s: f.writestr(s, s + '\\n')", unzip),
    "member.zip": (
        "f = io.TextIOWrapper(zipfile.ZipFile(P, 'w', 8).open('a', 'w'))" + PRINTING,
        unzip,
    ),
    "a.tar.gz": ("f = tarfile.open(P, 'w:gz')" + ADDING, untar),
    "stream.tar": ("f = tarfile.open(P, 'w|')" + ADDING, untar),
    "stream.tar.gz": ("f = tarfile.open(P, 'w|gz')" + ADDING, untar),
}


def delivered(session: Session, result: Json) -> bytes:
    (artifact,) = result["artifacts"]
    return session.service.download(artifact)


def undo(session: Session, code: str) -> None:
    assert session.run(f"{code}\nos._exit(1)")["rolled_back"]


@pytest.mark.parametrize("age", ["", AGE], ids=["young", "old"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_an_open_file_is_whole(warm: Service, holder: str, age: str) -> None:
    with warm.session() as session:
        first = session.ok(f"{PRELUDE}P = 'output/a.csv'\n{HOLDERS[holder]}\n{age}put('one')")
        assert delivered(session, first) == b"one\n"
        assert delivered(session, session.ok("put('two')")) == b"one\ntwo\n"


@pytest.mark.smoke
def test_a_rollback_writes_no_row_twice(host: Service) -> None:
    with host.session() as session:
        session.ok(f"{PRELUDE}P = 'output/a.csv'\n{HOLDERS['appending']}\nput('one')")
        undo(session, "d[0].flush()")
        assert delivered(session, session.ok("put('two')\nd[0].close()")) == b"one\ntwo\n"


def test_nor_one_that_a_thread_wrote_between_two_steps(warm: Service) -> None:
    late = """
import threading, time
def write_late():
    while not os.path.exists('/tmp/go'): time.sleep(0.01)
    put('one')
    os.mkdir('/tmp/done')
threading.Thread(target=write_late).start()
"""
    with warm.session() as session:
        session.ok(f"{PRELUDE}P = 'output/a.csv'\n{HOLDERS['appending']}{late}")
        session.ok("touch /tmp/go; until [ -e /tmp/done ]; do sleep 0.01; done", language="bash")
        undo(session, "d[0].flush()")
        assert delivered(session, session.ok("put('two')")) == b"one\ntwo\n"


@pytest.mark.parametrize("mode", ["w", "w+"])
def test_what_an_undone_step_wrote_is_cut_off(service: Service, mode: str) -> None:
    with service.session() as session:
        session.ok(f"{PRELUDE}f = open('a.csv', '{mode}'){PRINTING}\nput('one')")
        undo(session, "put('a long row')\nf.flush()")
        undo(session, "put('an even longer row')\nf.flush()")
        code = "put('two')\nf.close()\nprint(open('a.csv').read(), end='')"
        assert session.printed(code) == "one\ntwo\n"


@pytest.mark.parametrize("own", ["", "put('two')\nf.flush()"], ids=["untouched", "written"])
def test_but_not_what_came_through_another_descriptor(warm: Service, own: str) -> None:
    with warm.session() as session:
        session.ok(f"{PRELUDE}f = open('a.csv', 'w'){PRINTING}\nput('one')")
        undo(session, own)
        session.ok("echo a new version >a.csv", language="bash")
        assert session.printed("print(open('a.csv').read(), end='')") == "a new version\n"


# A thread is inside f.flush() just while the next checkpoint is forked.
HOLD_LOCK = """
import threading
asked, holding, forked = (threading.Event() for _ in range(3))
def write(data):
    del f.buffer.raw.write
    holding.set()
    forked.wait()
    return f.buffer.raw.write(data)
def hold():
    asked.wait()
    f.buffer.raw.write = write
    print('thread', file=f, flush=True)
thread = threading.Thread(target=hold)
thread.start()
os.register_at_fork(
    before=lambda: thread.is_alive() and (asked.set(), holding.wait()),
    after_in_parent=lambda: thread.is_alive() and forked.set(),
)
"""


@pytest.mark.parametrize(
    "opening",
    ["open('a.log', 'a')", "open('a.log', 'w+')", "sys.stdout"],
    ids=["a", "w+", "stdout"],
)
def test_a_lock_that_a_lost_thread_held_is_renewed(warm: Service, opening: str) -> None:
    with warm.session() as session:
        session.ok(f"{PRELUDE}import sys\nsys.stdout.close()")  # its replacement has a buffer
        session.ok(f"f = {opening}{HOLD_LOCK}")
        undo(session, "")
        assert session.value("print('more', file=f, flush=True)\n1") == "1"


@pytest.mark.unsanitized
@pytest.mark.waits
def test_an_archive_whose_lock_is_lost_is_left_alone(warm: Service) -> None:
    code = """
import threading
lock = threading.Lock()
class Locking(gzip.GzipFile):
    def flush(self):
        with lock: super().flush()
    def close(self):
        with lock: super().close()
f = Locking('a.gz', 'w')
threading.Thread(target=threading.Event().wait).start()
first = os.getpid()  # the checkpoint is not its child, and starts with the lock taken
os.register_at_fork(after_in_child=lambda: os.getppid() != first and lock.acquire(False))
"""
    with warm.session() as session:
        session.ok(PRELUDE + code)
        undo(session, "")
        assert session.value("1") == "1"


def test_a_thread_that_waits_in_stdio_does_not_hold_a_step_up(warm: Service) -> None:
    code = """
import threading, time
c.fdopen.restype = ctypes.c_void_p
pipe = ctypes.c_void_p(c.fdopen(os.pipe()[0], b'r'))
threading.Thread(target=c.fgets, args=(ctypes.create_string_buffer(9), 9, pipe)).start()
while c.ftrylockfile(pipe) == 0:
    c.funlockfile(pipe)
    time.sleep(0.01)
put('one')
"""
    with warm.session() as session:
        result = session.ok(f"{PRELUDE}P = 'output/a.csv'\n{HOLDERS['stdio']}{code}")
        assert delivered(session, result) == b"one\n"


def test_a_zip_that_is_appended_to_survives_a_rollback(warm: Service) -> None:
    with warm.session() as session:
        session.ok(f"{PRELUDE}with zipfile.ZipFile('output/a.zip', 'w') as f: f.writestr('a', '1')")
        session.ok("f = zipfile.ZipFile('output/a.zip', 'a')")
        undo(session, "f.writestr('b', '2' * 20_000)")
        assert unzip(delivered(session, session.ok("f.close()"))) == b"1"


def test_an_archive_is_whole_beside_an_idle_thread(warm: Service) -> None:
    pool = "import concurrent.futures\npool = concurrent.futures.ThreadPoolExecutor()"
    with warm.session() as session:
        session.ok(f"{PRELUDE}P = 'output/a.gz'\n{pool}\n{ARCHIVES['a.gz'][0]}")
        result = session.ok("pool.submit(put, 'one').result()")
        assert gzip.decompress(delivered(session, result)) == b"one\n"


def test_a_step_names_an_archive_that_a_thread_is_writing(warm: Service) -> None:
    code = """
import threading
f, reading, go = tarfile.open('output/a.tar', 'w'), threading.Event(), threading.Event()
class Slow:
    def read(self, size): return reading.set() or go.wait() and b'1'
member = tarfile.TarInfo('a')
member.size = 1
thread = threading.Thread(target=f.addfile, args=(member, Slow()))
thread.start()
reading.wait()
"""
    with warm.session() as session:
        assert "output/a.tar is incomplete" in session.run(PRELUDE + code)["stderr_excerpt"]
        assert untar(delivered(session, session.ok("go.set()\nthread.join()"))) == b"1"


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ARCHIVES)
@pytest.mark.parametrize("way", ["warm", "container"])
def test_an_open_archive_is_whole(request: pytest.FixtureRequest, way: str, name: str) -> None:
    code, unpack = ARCHIVES[name]
    with request.getfixturevalue(way).session() as session:
        first = session.ok(f"{PRELUDE}P = 'output/{name}'\n{code}\nput('one')")
        assert unpack(delivered(session, first)) == b"one\n"
        assert session.ok("pass")["artifacts"] == []
        assert session.run("os._exit(1)")["artifacts"] == []
        assert session.ok("pass")["artifacts"] == []
        undo(session, "put(os.urandom(20_000).hex())\nf.close()")
        assert unpack(delivered(session, session.ok("put('two')"))) == b"one\ntwo\n"
        last = session.ok("put('three')\nf.close()\ndel f")
        assert unpack(delivered(session, last)) == b"one\ntwo\nthree\n"


def test_a_file_that_cannot_be_flushed_fails_its_step_alone(warm: Service) -> None:
    with warm.session(limits={"disk_bytes": MIB}) as session:
        result = session.run("d = [open('a.txt', 'w', 4 << 20)]\nd[0].write('x' * (2 << 20))")
        assert result["outcome"] == "disk_limit"
        assert session.printed("print(1)") == "1\n"


def test_a_full_pipe_does_not_hold_a_step_up(warm: Service) -> None:
    with warm.session() as session:
        session.ok("import os\nf = open(os.pipe()[1], 'wb', 1 << 20)\nf.write(bytes(1 << 19))")


def test_the_search_for_files_leaves_old_objects_alone(warm: Service) -> None:
    """To count a reference to each would copy all their pages from the checkpoint."""
    faults = "resource.getrusage(resource.RUSAGE_SELF).ru_minflt"
    with warm.session() as session:
        session.ok("import gc, resource\nrows = [[n] for n in range(10 ** 6)]\ngc.collect()")
        before = int(session.value(f"d = [open('output/a.txt', 'w')]\nd[0].write('a')\n{faults}"))
        assert int(session.value(faults)) - before < 5000


WRITE = "var out = require('fs').createWriteStream('output/a.txt');\n"
ROWS = "for (let i = 0; i < 1000; i++) out.write('row\\n');\n"


@pytest.mark.parametrize(
    "code",
    [ROWS, "out.cork();" + ROWS, ROWS + "process.exit(0)", ROWS + "out.end(); throw new Error()"],
    ids=["plain", "corked", "exit", "exception"],
)
def test_a_write_stream_is_drained(service: Service, code: str) -> None:
    with service.session(**JS) as session:
        assert delivered(session, session.run(WRITE + code)) == b"row\n" * 1000
        assert session.value("1") == "1"


def test_so_is_a_compressor_that_is_piped_to_one(warm: Service) -> None:
    code = """
var out = require('zlib').createGzip();
out.pipe(require('fs').createWriteStream('output/a.gz'));
"""
    with warm.session(**JS) as session:
        unfinished = delivered(session, session.ok(code + ROWS))
        assert zlib.decompressobj(31).decompress(unfinished) == b"row\n" * 1000
        assert session.ok("1")["artifacts"] == []
        last = session.ok("out.end(); process.exit(0)")
        assert gzip.decompress(delivered(session, last)) == b"row\n" * 1000
