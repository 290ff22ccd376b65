import os

from support import BIG, Case

import airlock


class Files(Case):
    def test_files(self) -> None:
        name = os.fsdecode(b"dir/\xff")
        with airlock.Sandbox() as sandbox:
            sandbox.write_file(name, BIG)
            sandbox.write_file("empty", "")
            self.assertTrue(sandbox.read_file(name) == (self.workspace / name).read_bytes() == BIG)
            self.assertEqual(sandbox.read_file(name, offset=3, length=2), BIG[3:5])
            self.assertEqual([entry.name for entry in sandbox.list_files(recursive=True)], ["dir", name, "empty"])
            self.assertEqual(sandbox.stat(name).size, len(BIG))
            tree = sandbox.walk(limit=1)
            self.assertEqual(([entry.type for entry in tree.entries], tree.truncated), (["directory"], True))
            sandbox.remove("dir", recursive=True)
            with self.fails("path-missing"):
                sandbox.stat(name)
            with self.fails("path-escapes"):
                sandbox.write_file(self.outside / "file", BIG)
            self.assertIn(b"root:", sandbox.read_file("/etc/passwd", anywhere=True))

    def test_draft(self) -> None:
        airlock.run("echo new >a; echo new >b", draft="fix")
        draft = airlock.Draft("fix")
        self.assertEqual([found.name for found in airlock.drafts()], ["fix"])
        self.assertEqual([(change.path, change.kind) for change in draft.changes("b")], [("b", "added")])
        self.assertIn(b"+new\n", draft.diff())

        (self.workspace / "b").write_text("the host's")
        with self.fails("conflict"):
            draft.apply()
        assert self.error.changes
        self.assertEqual(self.error.changes.conflicts, ["b"])
        self.assertEqual(draft.apply("a").added, 1)
        self.assertEqual((self.workspace / "a").read_text(), "new\n")
        airlock.undo()
        self.assertEqual(os.listdir(), ["b"])
        draft.discard()
        with self.fails("draft-missing"):
            draft.changes()
