import asyncio
import inspect
import os
import signal
import unittest

from support import BIG, Case, children

import airlock
from airlock import aio


class Asyncio(Case, unittest.IsolatedAsyncioTestCase):
    def test_the_twins_have_the_same_names(self) -> None:
        for name in aio.__all__:
            ours, twin = getattr(airlock, name), getattr(aio, name)
            if inspect.isclass(twin):
                missing = {member for member in dir(twin) if member[0] != "_"} - set(dir(ours))
                self.assertEqual(missing, set())

    async def test_concurrent_commands(self) -> None:
        async with aio.Sandbox() as sandbox:
            await sandbox.run("mkfifo /tmp/pipe")
            reader, _ = await asyncio.gather(sandbox.run("cat /tmp/pipe"), sandbox.run("cat >/tmp/pipe", input=BIG))
            self.assertTrue(reader.stdout == BIG)

    async def test_process(self) -> None:
        async with aio.Sandbox() as sandbox, await sandbox.spawn(["cat"]) as process:
            with self.assertRaises(TimeoutError):
                await process.stdout.read(timeout=0.01)
            await process.write("a\nb\n")
            process.close_stdin()
            self.assertEqual([line async for line in process.stdout], [b"a\n", b"b\n"])

    async def test_cancelling_stops_the_command(self) -> None:
        async with aio.Sandbox() as sandbox:
            await sandbox.run("mkfifo /tmp/pid")
            task = asyncio.create_task(sandbox.run("echo $$ >/tmp/pid; exec sleep 600"))
            pid = (await sandbox.run("cat /tmp/pid")).text
            task.cancel()
            with self.assertRaises(asyncio.CancelledError):
                await task
            self.assertIn(b"No such process", (await sandbox.run("kill -0 " + pid)).stderr)

    async def test_cancelling_a_start_leaves_nothing(self) -> None:
        task = asyncio.ensure_future(aio.Sandbox())
        await asyncio.sleep(0)
        self.assertEqual(len(children()), 1)
        task.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await task
        self.assertEqual(children(), [])

    async def test_approval(self) -> None:
        (port, fetch), (_, fetch_undecided) = self.web_server(), self.web_server()
        asked, withdrawn = asyncio.Event(), asyncio.Event()

        async def approve(request: airlock.HostRequest) -> bool:
            if request.port != port:
                try:
                    asked.set()
                    await asyncio.Event().wait()
                finally:
                    withdrawn.set()
            return True

        async with aio.Sandbox(approve=approve) as sandbox:
            self.assertEqual((await sandbox.run(fetch)).text, "hello")
            await sandbox.spawn(fetch_undecided)
            await asked.wait()
        await withdrawn.wait()

    async def test_death_of_the_server(self) -> None:
        sandbox = await aio.Sandbox()
        pending = [asyncio.create_task(sandbox.run("sleep 600")) for _ in range(3)]
        await sandbox.run("true")
        os.kill(children()[0], signal.SIGKILL)
        for task in pending:
            with self.fails("server-died"):
                await task
        await sandbox.close()
