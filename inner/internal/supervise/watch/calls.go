//go:build linux

// Package watch notes what commands try that the sandbox may deny.
//
// It enforces nothing. It reads memory that the caller can change, which is
// good enough to explain an honest program and no more.
package watch

import "github.com/airlock/airlock/shared/control"

// none stands for an argument that a call does not have.
const none = -1

// operand is one path that a call acts on.
type operand struct {
	op        control.Op
	dir, path int  // which arguments hold the folder descriptor and the path
	flags     int  // which holds open's flags, from which op then follows
	atFlags   int  // which holds AT_SYMLINK_NOFOLLOW
	follow    bool // a symlink in the last place is followed
}

func opens(dir, path, flags int) []operand {
	return []operand{{dir: dir, path: path, flags: flags, atFlags: none, follow: true}}
}

func acts(op control.Op, dir, path int) []operand {
	return []operand{{op: op, dir: dir, path: path, flags: none, atFlags: none, follow: op == control.OpModify || op == control.OpWrite}}
}

func modifiesAt(atFlags int) []operand {
	return []operand{{op: control.OpModify, dir: 0, path: 1, flags: none, atFlags: atFlags, follow: true}}
}

// fileCalls lists each call's operands. Of two, the first is the source.
func fileCalls() map[string][]operand {
	const create, remove, replace, modify = control.OpCreate, control.OpRemove, control.OpReplace, control.OpModify
	renameat := append(acts(remove, 0, 1), acts(replace, 2, 3)...)
	return map[string][]operand{
		"open": opens(none, 0, 1), "openat": opens(0, 1, 2), "openat2": opens(0, 1, 2),
		"creat": acts(control.OpWrite, none, 0),

		"mkdir": acts(create, none, 0), "mkdirat": acts(create, 0, 1),
		"mknod": acts(create, none, 0), "mknodat": acts(create, 0, 1),
		"symlink": acts(create, none, 1), "symlinkat": acts(create, 1, 2),
		"link":   append(acts(control.OpRead, none, 0), acts(create, none, 1)...),
		"linkat": append(acts(control.OpRead, 0, 1), acts(create, 2, 3)...),

		"rmdir": acts(remove, none, 0), "unlink": acts(remove, none, 0), "unlinkat": acts(remove, 0, 1),
		"rename": append(acts(remove, none, 0), acts(replace, none, 1)...), "renameat": renameat, "renameat2": renameat,

		"truncate": acts(modify, none, 0), "utimensat": modifiesAt(3), "setxattr": acts(modify, none, 0),
		"chmod": acts(modify, none, 0), "fchmodat": acts(modify, 0, 1), "fchmodat2": modifiesAt(3),
		"chown": acts(modify, none, 0), "fchownat": modifiesAt(4),
	}
}
