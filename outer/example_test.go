package outer_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/airlock/airlock/outer"
)

func ExampleCommand() {
	policy := outer.Policy{Hide: []string{"**/.env"}, Timeout: 10 * time.Minute}
	out, err := outer.Command(context.Background(), policy, "go", "test", "./...").CombinedOutput()

	var exit *outer.ExitError
	switch {
	case errors.As(err, &exit):
		fmt.Printf("the tests failed with status %d:\n%s", exit.ExitCode, out)
	case err != nil:
		log.Fatal(err) // Airlock refused, and says why.
	}
}

func ExampleStart() {
	ctx := context.Background()
	sandbox, err := outer.Start(ctx, "", outer.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = sandbox.Stop() }()

	// The server outlives the command that starts it.
	for _, script := range []string{
		"python3 -m http.server 8000 >/tmp/server.log 2>&1 &",
		"curl -s --retry 5 --retry-connrefused localhost:8000",
	} {
		out, err := sandbox.Command(ctx, "sh", "-c", script).Output()
		fmt.Println(string(out), err)
	}
}

func ExampleAttach() {
	sandbox, err := outer.Attach("dev") // As started by `airlock start dev`.
	if err == nil {
		err = sandbox.Allow(outer.Network{AllowHosts: []string{"example.com"}})
	}
	if errors.Is(err, outer.ErrSandboxDead) {
		fmt.Println("it is not running")
	}
}
