//go:build linux

package control

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/airlock/airlock/shared/fault"
)

func generators() []*rapid.Generator[any] {
	return []*rapid.Generator[any]{
		rapid.Make[Hello]().AsAny(), rapid.Make[Failure]().AsAny(), rapid.Make[Setup]().AsAny(), rapid.Make[Ready]().AsAny(),
		rapid.Make[Socket]().AsAny(), rapid.Make[Spawn]().AsAny(), rapid.Make[Started]().AsAny(), rapid.Make[Signal]().AsAny(),
		rapid.Make[Stopped]().AsAny(), rapid.Make[Resume]().AsAny(), rapid.Make[Exited]().AsAny(), rapid.Make[Attempt]().AsAny(),
	}
}

func TestEveryFieldIsEncoded(t *testing.T) {
	for _, generator := range generators() {
		for seed := range 30 {
			value := reflect.ValueOf(generator.Example(seed))
			sent, received := reflect.New(value.Type()), reflect.New(value.Type())
			sent.Elem().Set(value)
			err := Decode(Encode(sent.Interface().(Message)), received.Interface().(Message))
			if want, got := fmt.Sprintf("%+v", sent), fmt.Sprintf("%+v", received); err != nil || got != want {
				t.Fatalf("sent %s, received %s, %v", want, got, err)
			}
		}
	}
}

func TestConn(t *testing.T) {
	near, fd, err := Pair()
	if err != nil {
		t.Fatal(err)
	}
	far, err := New(fd)
	if err != nil {
		t.Fatal(err)
	}
	defer far.Close()
	sent := Spawn{Argv: []string{"caf\xe9", strings.Repeat("x", MaxBody-100)}}
	if err := near.Send(&Spawn{Argv: []string{strings.Repeat("x", MaxBody)}}); !errors.Is(err, fault.LimitExceeded) {
		t.Errorf("an oversized message gave %v", err)
	}
	go func() {
		defer near.Close()
		_ = errors.Join(near.Send(&sent, 0), near.Fail(fault.New(fault.MountMismatch, "no")), near.Send(&Go{}))
	}()

	var received Spawn
	passed, err := far.ExpectFD(&received)
	defer CloseFDs(passed)
	if flags, _ := unix.FcntlInt(uintptr(passed), unix.F_GETFD, 0); err != nil || flags != unix.FD_CLOEXEC || !reflect.DeepEqual(received.Argv, sent.Argv) {
		t.Errorf("the message or its descriptor changed: %v", err)
	}
	for _, want := range []error{fault.MountMismatch, errMalformed, io.EOF} {
		if _, err := far.Expect(&Ready{}); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Encode(&Spawn{Argv: []string{"a"}, Targets: []int{0}}))
	f.Add(Encode(&Setup{Binds: []Bind{{FD: 3, Dest: "/"}}}))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, pair := range [][2]Message{{&Spawn{}, &Spawn{}}, {&Setup{}, &Setup{}}, {&Ready{}, &Ready{}}, {&Attempt{}, &Attempt{}}} {
			if Decode(body, pair[0]) != nil {
				continue
			}
			if err := Decode(Encode(pair[0]), pair[1]); err != nil || !reflect.DeepEqual(pair[0], pair[1]) {
				t.Fatalf("%+v came back as %+v, %v", pair[0], pair[1], err)
			}
		}
	})
}
