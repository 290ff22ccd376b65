"""Uses sockets in every way that the broker must keep, and prints what happens."""
import ctypes, errno, os, select, signal, socket, struct, sys, threading, time
from socket import AF_UNIX, SOCK_SEQPACKET, SOCK_STREAM

libc = ctypes.CDLL(None, use_errno=True)


def listener(name, kind=SOCK_STREAM, backlog=64):
    s = socket.socket(AF_UNIX, kind)
    s.bind(name)
    s.listen(backlog)
    return s


def outcome(code):
    return errno.errorcode.get(code, code or "ok")


def attempt(name, kind=SOCK_STREAM):
    return outcome(socket.socket(AF_UNIX, kind).connect_ex(name))


def raw(fd, address, size=None):
    failed = libc.connect(fd, address, len(address) if size is None else size)
    return outcome(ctypes.get_errno() if failed else 0)


def unix(name):
    return struct.pack("H", AF_UNIX) + name.encode()


os.mkdir("sub")
server = listener("sub/s", backlog=4096)
os.symlink("sub/s", "link")
folder = os.open("sub", os.O_PATH)
for name in ["sub/s", os.path.abspath("sub/s"), "link", f"/proc/self/fd/{folder}/s"]:
    print("path", attempt(name))
os.chdir("sub")
print("relative", attempt("s"))
os.rename("s", "moved")
print("renamed", attempt("moved"), attempt("s"))

abstract = listener(f"\0{sys.argv[1]}")
print("abstract", attempt(f"\0{sys.argv[1]}"), attempt(f"\0{sys.argv[1]}-absent"))
packets = listener("packets", SOCK_SEQPACKET)
print("seqpacket", attempt("packets", SOCK_SEQPACKET), attempt("packets"))

listener("stale").close()
idle = socket.socket(AF_UNIX)
idle.bind("idle")
open("file", "w").close()
print("errors", attempt("stale"), attempt("idle"), attempt("file"), attempt("file/x"), attempt("."))
s = socket.socket(AF_UNIX)
print("bad calls", raw(999, unix("moved")), raw(os.open("file", 0), unix("moved")), raw(s.fileno(), None, 9),
      raw(s.fileno(), unix("")), raw(s.fileno(), unix("moved"), 999), raw(s.fileno(), struct.pack("H14x", socket.AF_INET)))

passing = listener("passing")
s.connect("passing")
read, write = os.pipe()
socket.send_fds(s, [b"x"], [write])
peer = passing.accept()[0]
os.write(socket.recv_fds(peer, 1, 1)[1][0], b"passed")
print(os.read(read, 9), s.getpeername(), struct.unpack("3i", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1] == os.getuid())

tcp = socket.create_server(("127.0.0.1", 0))
s = socket.socket()
s.setblocking(False)
print("non-blocking", outcome(s.connect_ex(tcp.getsockname())))
select.select([], [s], [])
print("then", s.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
print("udp", outcome(socket.socket(type=socket.SOCK_DGRAM).connect_ex(("127.0.0.1", 9))))

# With its queue full, a connect to this one blocks.
full = listener("full", backlog=0)
attempt("full")
s = socket.socket(AF_UNIX)
s.setblocking(False)
print("full", outcome(s.connect_ex("full")))
s = socket.socket(AF_UNIX)
s.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("2l", 0, 100_000))
print("timed", outcome(s.connect_ex("full")))

signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
s = socket.socket(AF_UNIX)
print("interrupted", raw(s.fileno(), unix("full")))
signal.siginterrupt(signal.SIGALRM, False)
if os.fork() == 0:
    time.sleep(0.5)
    full.accept()
    os._exit(0)
print("restarted", raw(s.fileno(), unix("full")))
signal.setitimer(signal.ITIMER_REAL, 0)
os.wait()

results = []
stuck = [threading.Thread(target=lambda: results.append(attempt("full"))) for _ in range(8)]
busy = [threading.Thread(target=lambda: results.extend(attempt("moved") for _ in range(20))) for _ in range(32)]
for thread in stuck + busy:
    thread.start()
for thread in busy:
    thread.join()
print("while some are stuck", len(results), set(results))
for thread in stuck:
    full.accept()
for thread in stuck:
    thread.join()
print("all", len(results), set(results))

libc.prctl(4, 0)  # PR_SET_DUMPABLE, as agents that hold keys do
print("undumpable", attempt("moved"))
