//go:build profile && unix

package server

import (
	"errors"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"syscall"
)

// Only the benchmarks build this file. SIGUSR1 starts a CPU profile, and SIGUSR2
// writes it and then a heap profile to the working directory.
func init() {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		for range signals {
			if err := profileUntil(signals); err != nil {
				log.Print("profile: ", err)
			}
		}
	}()
}

func profileUntil(stop <-chan os.Signal) error {
	cpu, err := os.Create("cpu.pprof")
	if err != nil {
		return err
	}
	err = pprof.StartCPUProfile(cpu)
	<-stop
	pprof.StopCPUProfile()
	if err := errors.Join(err, cpu.Close()); err != nil {
		return err
	}

	heap, err := os.Create("heap.partial")
	if err != nil {
		return err
	}
	runtime.GC()
	return errors.Join(pprof.WriteHeapProfile(heap), heap.Close(), os.Rename(heap.Name(), "heap.pprof"))
}
