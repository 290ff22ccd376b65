package control

import (
	"reflect"
	"syscall"
	"testing"
)

// A struct's declaration is its layout on the wire. If this fails, change Version too.
func TestWireFormat(t *testing.T) {
	for _, c := range []struct {
		message Message
		body    string
	}{
		{&Hello{Version: 2}, "\x04"},
		{&Failure{Code: "c", Message: "m", Hint: "h"}, "\x02c\x02m\x02h"},
		{
			&Setup{
				Binds: []Bind{{FD: 4, Dest: "b", ReadOnly: true}}, Covers: []Object{{Dest: "c", Device: 1, Inode: 2}},
				Layers: []Layer{{Dest: "o", Device: 1}}, ReadOnly: []string{"r"}, Anchors: []string{"a"}, Links: []string{"l"},
				Guards: []Guard{{Dest: "g", Hidden: true}}, Writable: []string{"w"}, KnownSockets: []string{"k"}, AllowSockets: []string{"s"},
				Drafts: []string{"d"}, UnixSockets: SocketsAny, NoProc: true, StayUp: true, MayRedirect: true,
			},
			"\x02\x08\x02b\x02" + "\x02\x02c\x02\x04\x00" + "\x02\x02o\x02" + "\x02\x02r\x02\x02a\x02\x02l" + "\x02\x02g\x02\x00\x00\x00" + "\x02\x02w\x02\x02k\x02\x02s\x02\x02d" + "\x06any\x02\x00\x02\x02",
		},
		{&Ready{UnixSockets: SocketsAny, LandlockABI: 9, Watching: true, Warnings: []string{"w"}, NoRedirect: "n"}, "\x06any\x12\x02\x02\x02w\x02n"},
		{&Socket{Family: 2, Type: 1}, "\x04\x02"},
		{&Redirect{Port: 1, Loopback: []string{"l"}, Machine: []string{"m"}}, "\x02\x02\x02l\x02\x02m"},
		{&Checked{Stores: []Store{{Dest: "d", Inode: -1, Changed: 64}}, Gone: &[]int{3}}, "\x02\x02d\x01\x80\x01" + "\x02\x02\x06"},
		{
			&Spawn{
				Argv: []string{"a"}, Env: []string{"e"}, Dir: "d", Targets: []int{3}, Timeout: 5,
				Terminal: Terminal{Streams: []int{2}, Modes: "\xff", Rows: 6, Cols: 7, Foreground: true}, Ignored: []syscall.Signal{2},
			},
			"\x02\x02a\x02\x02e\x02d\x02\x06\x0a" + "\x02\x04\x02\xff\x0c\x0e\x02" + "\x02\x04",
		},
		{&Signal{Signal: 15, Group: true}, "\x1e\x02"},
		{&Exited{Code: 255, Signal: 9, TimedOut: true}, "\xfe\x03\x12\x02"},
		{&Attempt{Op: OpWrite, Target: "t", Count: 3}, "\x04\x02t\x06"},
		{&Go{}, ""},
	} {
		if got := Encode(c.message); string(got) != c.body {
			t.Errorf("%T is encoded as %q; want %q", c.message, got, c.body)
		}
		decoded := reflect.New(reflect.TypeOf(c.message).Elem()).Interface().(Message)
		if err := Decode([]byte(c.body), decoded); err != nil || !reflect.DeepEqual(decoded, c.message) {
			t.Errorf("%q is decoded as %+v, %v", c.body, decoded, err)
		}
	}
}

func TestMalformedBodiesAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		message Message
		body    string
	}{
		"cut short":         {&Exited{}, "\x00\x00"},
		"bytes left over":   {&Hello{}, "\x04\x00"},
		"number too large":  {&Exited{}, "\x80\x04\x00\x00"},
		"negative unsigned": {&Exited{}, "\x01\x00\x00"},
		"negative bool":     {&Resume{}, "\x01"},
		"string too long":   {&Attempt{}, "\x00\x7e"},
		"list too long":     {&Checked{}, "\xfe\xff\xff\xff\x0f"},
		"negative count":    {&Checked{}, "\x01"},
	} {
		if Decode([]byte(c.body), c.message) == nil {
			t.Errorf("%s: got %+v", name, c.message)
		}
	}
}
