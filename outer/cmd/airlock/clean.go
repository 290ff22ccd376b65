//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/shared/fault"
)

func cleanCommand(in *invocation) error {
	freed, err := outer.Free()
	if in.enabled("drafts") {
		count, failure := outer.DiscardAll(context.Background())
		_, printErr := fmt.Printf("removed %s, and the undo history\n", counted(count, "draft"))
		err = cmp.Or(err, failure, printErr)
	}
	if drafts, _ := outer.AllDrafts(); len(drafts) > 0 { // It is only a reminder.
		fault.Say(os.Stderr, "kept "+counted(len(drafts), "draft")+": `airlock draft list --all` shows them, and --drafts removes those that are idle")
	}
	if freed.InUse > 0 {
		fault.Say(os.Stderr, fmt.Sprintf("kept the layers and caches of running sandboxes: %d", freed.InUse))
	}
	_, printErr := fmt.Printf("freed %s: %s, %s\n", diskSize(freed.Bytes), counted(freed.Layers, "layer"), counted(freed.Caches, "cache"))
	return cmp.Or(err, printErr)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func diskSize(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprint(bytes, " B")
	}
	size, units := float64(bytes)/1024, "KMGT"
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}
