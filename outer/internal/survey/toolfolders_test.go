//go:build linux

package survey

import (
	"os"
	"strings"
	"testing"
)

func TestDocsListExactlyTheToolFolders(t *testing.T) {
	page, err := os.ReadFile("../../../docs/home.md")
	if err != nil {
		t.Fatal(err)
	}
	cell := func(prefix, words string) string {
		if words == "" {
			return ""
		}
		return "`" + prefix + strings.ReplaceAll(words, " ", "`, `"+prefix) + "`"
	}
	table := "| Folder | Also where these point |\n|---|---|\n"
	for _, row := range &toolFolders {
		folders := cell("~/", row.paths)
		if row.ifPresent {
			folders += ", if the host has it"
		} else if row.empty {
			folders += ", without the host's profiles"
		}
		table += "| " + folders + " | " + cell("$", row.movedBy) + " |\n"
	}
	if !strings.Contains(string(page), "\n"+table+"\n") {
		t.Errorf("docs/home.md must have this table:\n%s", table)
	}
}
