//go:build linux

package limits_test

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

// usable prints those of the names in /dev that can be both read and written.
func usable(names ...string) string {
	return `cd /dev; for name in ` + strings.Join(names, " ") + `; do
		if test -c $name && test "$(head -c 3 $name | wc -c)" = 3 && echo >$name; then echo $name; fi; done 2>/dev/null`
}

func TestADeviceIsThereOnlyWhenGranted(t *testing.T) {
	w := newWorld(t)
	script := usable("zero", "stand-in", "alias", "kfd")
	w.Sh(script).OK().Prints("zero\n")
	w.Sh(script, "--device", "/dev/stand-in").OK().Quiet().Prints("zero\nstand-in\n")
	w.Sh(script, "--device", "/dev/alias", "--device", "/dev/zero", "--profile", "strict").OK().Prints("zero\nstand-in\nalias\n")
	w.Sh(script, "--policy", w.Write(w.Outside+"/p.json", `{"device": "/dev/kfd"}`), "--explain").OK().Prints("zero\nkfd\n")
	w.Sh("true", "--device", "/dev/kfd", "--dry-run").OK().Shows("device /dev/kfd")
}

func TestAFolderGivesItsDevicesAndNothingElse(t *testing.T) {
	w := newWorld(t)
	script := usable("dri/card0", "dri/renderD128", "dri/by-path/first") + "; probe read dri/file; probe write dri/new"
	w.Sh(script, "--device", "/dev/dri").OK().Prints("dri/card0\ndri/renderD128\ndri/by-path/first\nENOENT\nok\n")
	w.Sh(script, "--device", "/dev/dri", "--hide", "/dev/dri/card0").OK().Prints("dri/renderD128\nENOENT\nok\n")
	if w.Exists("/dev/dri/new") {
		t.Error("a write reached the host's folder")
	}
}

func TestGPU(t *testing.T) {
	w := newWorld(t)
	gpus := strings.Join(standIns[:len(standIns)-1], "\n") + "\n"
	w.Sh(usable(standIns...), "--gpu").OK().Quiet().Prints(gpus)
	w.Sh(usable(standIns...)+"; test -d /sys/class && echo ok", "--gpu", "--profile", "strict").OK().Prints(gpus + "ok\n")

	w.Run("start", "gpu", "--gpu").OK()
	defer w.Run("stop", "gpu")
	if rig.HasLayers() {
		w.Run("allow", "gpu", "--write", w.Outside).OK()
	}
	w.Run("exec", "gpu", "-c", usable(standIns...)).OK().Prints(gpus)

	if rig.IsRoot() {
		w.Finish(w.Program("unshare", "--mount", "sh", "-c", "mount -t tmpfs none /dev; airlock --gpu -- true")).Refused("no GPU", "--device")
		node := w.Outside + "/node"
		rig.Must(t, unix.Mknod(node, unix.S_IFCHR|0o666, int(unix.Mkdev(1, 5))))
		w.Sh("probe write " + node).OK().Prints("EACCES\n")
		w.Sh("probe write "+node, "--device", node).OK().Prints("ok\n")
	}
}

func TestOtherFlagsNameTheRightOne(t *testing.T) {
	w := newWorld(t)
	w.Sh("true", "--write", "/dev/dri").Refused("--device /dev/dri", "--gpu")
	w.Sh("true", "--write", "/dev/kfd").Refused("--device /dev/kfd")
	w.Sh("true", "--read", "/dev/dri").OK().Says("--device")
	w.Sh("probe write /dev/null", "--write", "/dev/null").OK().Quiet().Prints("ok\n")
}

func TestWhatIsNoDeviceIsRefused(t *testing.T) {
	w := newWorld(t)
	w.Host("ln -s /dev/kfd link")
	for name, cause := range map[string]string{
		"/dev/absent": "no device", "/dev/dri/file": "no device", w.Outside: "no device", "/dev": "of its own", "/dev/pts": "of its own", "link": "symlink",
	} {
		w.Sh("true", "--device", name).Refused(cause)
	}
}
