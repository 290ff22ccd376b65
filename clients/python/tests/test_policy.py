from support import Case

import airlock


class Policy(Case):
    def test_policy(self) -> None:
        result = airlock.run(
            "cat; echo $A_b; touch x", input="in ", profile="read-only", clear_env=True, env={"A_b": "c"}
        )
        self.assertEqual((result.text, result.exit_code), ("in c\n", 1))
        with self.assertRaisesRegex(airlock.AirlockError, "allow-hosts"):
            airlock.Sandbox(allow_hosts=["example.test"])  # type: ignore[call-arg]

    def test_granting_a_denial(self) -> None:
        command = ["touch", f"{self.outside}/file"]
        with airlock.Sandbox(explain=True) as sandbox:
            (denial,) = sandbox.run(command).denials
            self.assertEqual(denial.allow, ["--write", str(self.outside)])
            sandbox.allow(write=denial.allow[1])
            self.assertEqual(sandbox.run(command).exit_code, 0)
        self.assertTrue((self.outside / "file").exists())

    def test_allowing_a_host(self) -> None:
        port, fetch = self.web_server()
        with airlock.Sandbox() as sandbox:
            self.assertNotEqual(sandbox.run(fetch).exit_code, 0)
            sandbox.allow(allow_host=f"127.0.0.1:{port}")
            self.assertEqual(sandbox.run(fetch).text, "hello")

    def test_approval(self) -> None:
        (yes, fetch_yes), (truthy, fetch_truthy), (_, fetch_broken) = (self.web_server() for _ in range(3))

        def approve(request: airlock.HostRequest) -> bool:
            return {yes: True, truthy: "no"}[request.port]  # type: ignore[return-value]

        with airlock.Sandbox(approve=approve) as sandbox:
            self.assertEqual(sandbox.run(fetch_yes).text, "hello")
            self.assertEqual(sandbox.run(fetch_truthy).denials[0].target, f"127.0.0.1:{truthy}")
            with self.assertLogs("airlock", "ERROR"):
                self.assertEqual(len(sandbox.run(fetch_broken).denials), 1)

    def test_host(self) -> None:
        self.assertTrue(airlock.doctor().ok)
        self.assertIn(str(self.outside), airlock.dry_run(["true"], write=self.outside))
        self.assertIsInstance(airlock.clean().bytes, int)

        pinned = airlock.pin(write=[self.outside])
        self.assertEqual(airlock.run("true", **pinned).exit_code, 0)
        self.outside.rename(self.outside.with_name("moved"))
        self.outside.mkdir()
        with self.fails("path-replaced"):
            airlock.run("true", **pinned)
