package symlink

import (
	"path"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// tree maps each path that exists to its link text.
type tree map[string]string

func (t tree) readlink(dir, name string) (string, error) {
	if t[dir] != "" {
		panic("asked to look inside the symlink " + dir)
	}
	target, exists := t[path.Join(dir, name)]
	if !exists {
		return "", syscall.ENOENT
	}
	return target, nil
}

func TestWalk(t *testing.T) {
	files := tree{"/": "", "/d": "", "/d/e": "", "/d/f": "", "/d/abs": "/rel", "/d/up": "../..", "/rel": "d/e", "/dangling": "d/gone"}
	for _, c := range []struct {
		name       string
		followLast bool
		path       string
		links      string
		rest       string // unless it is empty, the error is ENOENT
		restInLink bool
	}{
		{name: "/", path: "/"},
		{name: "/../d//./e/../f", path: "/d/f"},
		{name: "/rel", path: "/rel"},
		{name: "/rel", followLast: true, path: "/d/e", links: "/rel"},
		{name: "/rel/", path: "/d/e", links: "/rel"},
		{name: "/d/abs/../f", path: "/d/f", links: "/d/abs /rel"},
		{name: "/d/up/rel", path: "/rel", links: "/d/up"},
		{name: "/d/gone/x/", path: "/d/gone/x", rest: "gone x ."},
		{name: "/d/gone/../../x", path: "/x", rest: "gone .. .. x"},
		{name: "/rel/gone", path: "/d/e/gone", links: "/rel", rest: "gone"},
		{name: "/dangling/x", path: "/d/gone/x", links: "/dangling", rest: "gone x", restInLink: true},
		{name: "/dangling", followLast: true, path: "/d/gone", links: "/dangling", rest: "gone", restInLink: true},
	} {
		got, err := Walk(c.name, c.followLast, files.readlink)
		if got.Path() != c.path || strings.Join(got.Links, " ") != c.links || strings.Join(got.Rest, " ") != c.rest ||
			got.RestInLink != c.restInLink || (err == syscall.ENOENT) != (c.rest != "") {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestWalkFollowsAsManyLinksAsTheKernel(t *testing.T) {
	files := tree{"/0": ""}
	for i := range 41 {
		files["/"+strconv.Itoa(i+1)] = strconv.Itoa(i)
	}
	if got, err := Walk("/40", true, files.readlink); err != nil || got.Reached != "/0" {
		t.Errorf("40 links: got %+v, %v", got, err)
	}
	if got, err := Walk("/41", true, files.readlink); err != syscall.ELOOP || got.Reached != "/1" {
		t.Errorf("41 links: got %+v, %v", got, err)
	}
}
