//go:build linux

// Package checks_test runs inside each guest, in an ordinary user's login session.
// Any test added here runs on all of them, and can ask [guest] what to expect.
package checks_test

import (
	"flag"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/airlock/airlock/integration/hosts"
	"github.com/airlock/airlock/integration/rig"
)

var guest hosts.Guest

func TestMain(m *testing.M) {
	name := flag.String("guest", "", "the guest that this runs in")
	if flag.Parse(); *name == "" {
		fmt.Println("these tests run only in a guest: make test-hosts")
		return
	}
	var found bool
	if guest, found = hosts.Find(*name); !found {
		log.Fatalf("there is no guest %q", *name)
	}
	if err := rig.UseInstalled(os.Getenv("HOME") + "/checks"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// session returns a World with the login session's own home and variables.
func session(t *testing.T) *rig.World {
	t.Helper()
	w := rig.New(t)
	w.Home, w.Env = os.Getenv("HOME"), append(w.Env, os.Environ()...)
	return w
}
