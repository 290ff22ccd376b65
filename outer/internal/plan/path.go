package plan

import (
	"path"
	"strings"
)

// Within reports whether p is dir or lies beneath it. Both are clean and absolute.
func Within(p, dir string) bool {
	rest, ok := strings.CutPrefix(p, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// Rebase moves p, which is within from, to the same place under to.
func Rebase(p, from, to string) string { return path.Join(to, p[len(from):]) }

// between returns the folders strictly between dir and p, outermost first.
func between(dir, p string) (folders []string) {
	for i := len(dir) + 1; i < len(p); i++ {
		if p[i] == '/' {
			folders = append(folders, p[:i])
		}
	}
	return folders
}
