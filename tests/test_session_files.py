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
    "a.tar.gz": (
        "f = tarfile.open(P, 'w:gz')\ndef put(s):\n i = tarfile.TarInfo(s)\n i.size = len(s) + 1\n"
        " f.addfile(i, io.BytesIO(s.encode() + b'\\n'))",
        untar,
    ),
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


def test_what_an_undone_step_wrote_stays_until_it_is_written_over(service: Service) -> None:
    with service.session() as session:
        session.ok(f"{PRELUDE}P = 'output/a.csv'\n{HOLDERS['container']}\nput('one')")
        undo(session, "put('a long row')\nd[1][0].flush()")
        assert session.printed("print(open(P).read(), end='')") == "one\na long row\n"
        undo(session, "put('an even longer row')\nd[1][0].flush()")
        assert delivered(session, session.ok("put('two')\nd.clear()")) == b"one\ntwo\n"


@pytest.mark.parametrize("name", ARCHIVES)
@pytest.mark.parametrize("way", ["warm", "container"])
def test_an_open_archive_is_whole(request: pytest.FixtureRequest, way: str, name: str) -> None:
    code, unpack = ARCHIVES[name]
    with request.getfixturevalue(way).session() as session:
        first = session.ok(f"{PRELUDE}P = 'output/{name}'\n{code}\nput('one')")
        assert unpack(delivered(session, first)) == b"one\n"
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
