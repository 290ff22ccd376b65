import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

from support import BIG, Case

import airlock


class Commands(Case):
    def setUp(self) -> None:
        super().setUp()
        self.sandbox = airlock.Sandbox()
        self.addCleanup(self.sandbox.close)

    def test_result(self) -> None:
        result = self.sandbox.run("echo out; echo err >&2; exit 3")
        self.assertEqual(
            (result.status, result.exit_code, result.text, result.stderr), ("exited", 3, "out\n", b"err\n")
        )
        assert result.protections
        self.assertEqual(result.protections.network, "none")

    def test_arguments_stay_as_they_are(self) -> None:
        result = self.sandbox.run(["printf", "%s|", "$HOME é", b"\xff", os.fsdecode(b"\xfe"), Path("a/b"), ""])
        self.assertEqual(result.stdout, "$HOME é|".encode() + b"\xff|\xfe|a/b||")

    def test_options(self) -> None:
        result = self.sandbox.run("pwd; echo $My_var >&2", chdir="/usr", env={"My_var": b"\xff"}, stderr="stdout")
        self.assertEqual(result.stdout, b"/usr\n\xff\n")
        self.assertEqual(self.sandbox.run("echo x", stdout="discard").stdout, b"")
        self.assertEqual(self.sandbox.run("sleep 600", timeout=timedelta(milliseconds=50)).status, "timed-out")

    def test_long_streams(self) -> None:
        result = self.sandbox.run("tee /dev/stderr", input=BIG)
        self.assertTrue(result.stdout == result.stderr == BIG and not result.truncated)
        result = self.sandbox.run(["cat"], input=BIG, max_output=5)
        self.assertEqual((result.exit_code, result.stdout, result.truncated), (0, BIG[:5], True))
        self.assertEqual(self.sandbox.run(["true"], input=BIG).exit_code, 0)

    def test_refusals(self) -> None:
        for start in self.sandbox.run, self.sandbox.spawn:
            with self.fails("command-not-found"):
                start(["no-such-program"])
            assert self.error.report
            self.assertEqual(self.error.report.exit_code, 127)
        with self.fails("request-invalid"):
            self.sandbox.run("true", cwd="/")  # type: ignore[call-arg]
        with self.fails("limit-exceeded"):
            self.sandbox.run(["echo", "x" * (16 << 20)])

    def test_threads(self) -> None:
        with ThreadPoolExecutor(8) as pool:
            texts = list(pool.map(lambda n: self.sandbox.run(["cat"], input=str(n)).text, range(32)))
        self.assertEqual(texts, [str(n) for n in range(32)])

    def test_dialogue(self) -> None:
        process = self.sandbox.spawn(["cat"])
        process.write("one\ntw")
        self.assertEqual(process.stdout.readline(), b"one\n")
        self.assertRaises(TimeoutError, process.stdout.readline, timeout=0.01)
        self.assertRaises(TimeoutError, process.wait, 0.01)
        self.assertTrue(process.running)
        self.assertEqual(process.communicate("o").stdout, b"two")

        ended = self.sandbox.spawn(["true"])
        ended.wait()
        self.assertRaises(BrokenPipeError, ended.write, "late")

    def test_input_ends_once(self) -> None:
        process = self.sandbox.spawn("cat; mkfifo /tmp/go; echo ready; cat /tmp/go")
        process.close_stdin()
        process.stdout.readline()
        self.assertRaises(ValueError, process.write, "late")
        process.close_stdin()
        self.sandbox.run("echo go >/tmp/go")
        self.assertEqual(process.communicate().text, "go\n")

    def test_reading_keeps_a_stream_flowing(self) -> None:
        process = self.sandbox.spawn("head -c 3000000 /dev/zero; printf '\\nlast'")
        lines = list(process.stdout)
        self.assertEqual((sum(map(len, lines)), lines[-1], process.wait().exit_code), (3_000_005, b"last", 0))

    def test_signal(self) -> None:
        process = self.sandbox.spawn(["sleep", "600"])
        process.send_signal(signal.SIGUSR1)
        self.assertEqual(process.wait().signal, signal.SIGUSR1)

    def test_terminal(self) -> None:
        process = self.sandbox.spawn("stty size; read line; stty size", terminal=(10, 40))
        self.assertEqual(process.stdout.readline(), b"10 40\r\n")
        process.resize(20, 50)
        process.write("\n")
        self.assertEqual(list(process.stdout), [b"\r\n", b"20 50\r\n"])

    def test_background_job(self) -> None:
        with self.sandbox.spawn(["yes"]) as process:
            self.assertEqual(self.sandbox.run("echo beside").text, "beside\n")
        self.assertFalse(process.running)
        self.assertEqual(self.sandbox.spawn(["sleep", "600"]).stop().signal, signal.SIGTERM)

    def test_keyboard_interrupt(self) -> None:
        def interrupt() -> None:
            self.sandbox.run("cat /tmp/ready")
            signal.pthread_kill(main, signal.SIGINT)

        main = threading.get_ident()
        self.sandbox.run("mkfifo /tmp/ready")
        with self.assertRaises(KeyboardInterrupt):
            threading.Thread(target=interrupt).start()
            self.sandbox.run("echo $$ >/tmp/pid; echo >/tmp/ready; exec sleep 600")
        self.assertIn(b"No such process", self.sandbox.run("kill -0 $(cat /tmp/pid)").stderr)
