//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolatedVariable tells the copy that isolated starts from the original.
const isolatedVariable = "BENCH_ISOLATED"

// isolated has a scenario run in a copy of this process, as root of a user
// namespace, in a network namespace that has no link to any other.
func isolated(measure scenario) scenario {
	return func(ctx context.Context, b bench, args []string) error {
		if os.Getenv(isolatedVariable) != "" {
			links, err := net.Interfaces()
			if err != nil || slices.ContainsFunc(links, func(link net.Interface) bool { return link.Flags&net.FlagUp != 0 }) {
				return errors.Join(errors.New("this is not a new network namespace"), err)
			}
			return measure(ctx, b, args)
		}

		again := exec.CommandContext(ctx, "/proc/self/exe", append([]string{"-program", string(b.program)}, os.Args[1:]...)...)
		again.Env = append(os.Environ(), isolatedVariable+"=1")
		again.Stdout, again.Stderr = os.Stdout, os.Stderr
		again.Cancel = func() error { return again.Process.Signal(syscall.SIGTERM) }
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		if err := again.Run(); err != nil {
			return fmt.Errorf("in a network namespace: %w", err)
		}
		return nil
	}
}

// inNewNamespace runs setUp in a further network namespace, which lasts as long
// as the sockets and devices that setUp opens.
func inNewNamespace(setUp func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // Never unlocked, so that no other goroutine gets this thread.
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			done <- fmt.Errorf("make a network namespace: %w", err)
			return
		}
		done <- setUp()
	}()
	return <-done
}

// openTunnel gives the calling thread's namespace a TUN device, which is its
// route to remote. The namespace itself answers at local and at 127.0.0.1.
func openTunnel(local, remote string) (*os.File, error) {
	const name = "tunnel"
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("open /dev/net/tun: %w", err)
	}
	request, err := unix.NewIfreq(name)
	if err == nil {
		request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make a TUN device: %w", err), unix.Close(fd))
	}
	device := os.NewFile(uintptr(fd), name)

	// The simulator has only 127.x addresses, which the kernel must be told to route.
	configure := exec.Command("ip", "-batch", "-")
	configure.Stdin = strings.NewReader(fmt.Sprintf(`link set lo up
address flush dev lo
address add 127.0.0.1/32 dev lo
link set %[1]s txqueuelen 10000 up
address add %[2]s dev %[1]s scope global noprefixroute
route replace local %[2]s dev %[1]s
route add %[3]s dev %[1]s
`, name, local, remote))
	_, err = stdout(configure)
	if err = errors.Join(err, os.WriteFile("/proc/sys/net/ipv4/conf/all/route_localnet", []byte("1"), 0)); err != nil {
		return nil, errors.Join(fmt.Errorf("set up a TUN device: %w", err), device.Close())
	}
	return device, nil
}
