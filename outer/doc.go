// Package outer runs commands in a Linux sandbox, much as os/exec runs them on the host.
//
//	cmd := outer.Command(ctx, outer.Policy{Workspace: dir, Hide: []string{"**/.env"}}, "go", "test", "./...")
//	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
//	result, err := cmd.Run()
//
// The error is nil if the command exited with 0, an [*ExitError] if it ended in
// any other way, and an [*Error] if Airlock refused or failed. A command never
// runs without its sandbox.
//
// A [Policy] says what the command may reach, and a [Result] says what happened.
// A [Sandbox] stays up between commands, which then share /tmp, loopback and
// background processes. [Files] reads and writes files as a sandbox sees them.
//
// The package needs bubblewrap and the airlock-inner binary at run time. It reads
// neither the user's policy file nor AIRLOCK_FLAGS: the Policy decides alone.
// What a sandbox does and does not protect is in docs/security.md.
package outer

//go:generate go run ./internal/generate/main.go
