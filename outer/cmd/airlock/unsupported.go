//go:build !linux

package main

import (
	"os"
	"runtime"

	"github.com/airlock/airlock/shared/fault"
)

func main() { os.Exit(fault.Print(os.Stderr, fault.Unsupported(runtime.GOOS))) }
