package provision

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/talosx"
)

func TestOnlyAnEtcdThatFoundNoClusterHasGivenUp(t *testing.T) {
	t.Parallel()

	// The words are the same in Talos v1.8.4, v1.10.9, v1.13.9 and v1.14.0-rc.1, in internal/app/machined/pkg/system:
	// service_runner.go wraps the error of services/etcd.go, and system.go gives it a capital.
	for message, want := range map[string]string{
		"Failed to run pre stage: failed to build initial etcd cluster: failed to build cluster arguments: ": etcdTimedOut,
		"Failed to run post stage: ": "Failed",
	} {
		assert.Equal(t, want, etcdStateAmong([]talosx.Service{{ID: "etcd", State: "Failed", Message: message}}))
	}
}
