import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from support import Case, children

import airlock


class Lifetime(Case):
    def test_close(self) -> None:
        with airlock.Sandbox() as sandbox:
            self.assertEqual(len(children()), 1)
        self.assertEqual(children(), [])
        sandbox.close()
        with self.fails("sandbox-dead"):
            sandbox.run("true")
        with self.fails("path-vanished"):
            airlock.Sandbox(write="absent")
        self.assertEqual(children(), [])

    def test_attach_and_stop(self) -> None:
        with airlock.Sandbox(name="shared") as owner:
            owner.write_file("/tmp/note", "hi")
            self.assertIn("shared", [found.name for found in airlock.sandboxes()])
            with airlock.Sandbox.attach("shared") as guest:
                self.assertEqual(guest.read_file("/tmp/note"), b"hi")
            process = owner.spawn(["sleep", "600"])
            with airlock.Sandbox.attach("shared") as guest:
                guest.stop()
            self.assertEqual(process.wait().status, "signaled")
            with self.fails("sandbox-dead"):
                owner.run("true")

    def test_death_of_the_sandbox(self) -> None:
        with airlock.Sandbox() as sandbox:
            process = sandbox.spawn(["sleep", "600"])
            (server,) = children()
            os.kill(children(server)[0], signal.SIGKILL)
            for call in process.wait, sandbox.list_files:
                with self.fails("sandbox-dead"):
                    call()

    def test_death_of_the_server(self) -> None:
        with airlock.Sandbox() as sandbox:
            process = sandbox.spawn(["sleep", "600"])
            (server,) = children()
            os.kill(server, signal.SIGKILL)
            for call in process.stdout.read, process.wait, sandbox.list_files:
                with self.fails("server-died"):
                    call()
            self.assertIn("signal 9", self.error.message)

    def test_it_outlives_the_thread_that_started_it(self) -> None:
        with ThreadPoolExecutor() as pool:
            sandbox = pool.submit(airlock.Sandbox).result()
        with sandbox:
            self.assertEqual(sandbox.run("echo up").text, "up\n")

    def test_it_ends_with_the_program(self) -> None:
        os.mkfifo("held")
        program = "import airlock; airlock.Sandbox().spawn('exec 3>held; echo; sleep 600').stdout.read()"
        with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as child:
            self.assertEqual((self.workspace / "held").read_text(), "")
            self.assertEqual((child.communicate()[1], child.returncode), (b"", 0))

    def test_unusable_airlock(self) -> None:
        fake = self.outside / "airlock"
        with mock.patch.dict(os.environ, PATH=str(self.outside)):
            with self.fails("airlock-missing"):
                airlock.Sandbox()
            for code, script in [
                ("airlock-outdated", "echo 'airlock: unknown command \"serve\"' >&2; exit 125"),
                ("server-died", "echo not JSON; read a; read b"),
            ]:
                fake.write_text("#!/bin/sh\n" + script)
                fake.chmod(0o755)
                with self.fails(code):
                    airlock.Sandbox()
