package kubesim

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Rollouts says what becomes of the new pods of a Deployment whose spec was applied.
type Rollouts int

// The old pods stay available for as long as the new ones are not.
const (
	// RolloutsComplete makes them available as soon as the change has been answered.
	RolloutsComplete Rollouts = iota
	// RolloutsHang leaves them unavailable.
	RolloutsHang
	// RolloutsFail does too, and reports that the deadline for progress has passed.
	RolloutsFail
)

// SetRollouts applies to the rollouts that have not completed, and to later ones.
func (a *API) SetRollouts(rollouts Rollouts) {
	a.mu.Lock()
	defer a.mu.Unlock()

	a.rollouts = rollouts
	a.rollOut()
}

// beginRollout gives a Deployment its generation, which only another spec raises.
func (a *API) beginRollout(deployment, earlier *unstructured.Unstructured) {
	if earlier != nil {
		deployment.SetGeneration(earlier.GetGeneration())
	}
	if earlier == nil || !reflect.DeepEqual(earlier.Object["spec"], deployment.Object["spec"]) {
		deployment.SetGeneration(deployment.GetGeneration() + 1)
		a.rolling[keyOf(deployment)] = true
	}
}

// rollOut does the part of the Deployment controller.
func (a *API) rollOut() {
	for key := range a.rolling {
		deployment := a.objects[deploymentKind][key]
		if deployment == nil || a.rollouts == RolloutsComplete {
			delete(a.rolling, key)
		}
		if deployment != nil {
			deployment.Object["status"] = toObject(rolloutStatus(deployment, a.rollouts)).Object
			a.store(deploymentKind, deployment)
		}
	}
}

func rolloutStatus(deployment *unstructured.Unstructured, rollouts Rollouts) map[string]any {
	wanted, given, _ := unstructured.NestedInt64(deployment.Object, "spec", "replicas")
	if !given {
		wanted = 1
	}
	progress := appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"}
	status := map[string]any{
		"observedGeneration": deployment.GetGeneration(), "conditions": []any{&progress},
		"replicas": wanted, "updatedReplicas": wanted, "readyReplicas": wanted, "availableReplicas": wanted,
	}
	if rollouts == RolloutsComplete {
		return status
	}
	old, _, _ := unstructured.NestedInt64(deployment.Object, "status", "availableReplicas")
	status["replicas"], status["updatedReplicas"], status["unavailableReplicas"] = old+1, 1, 1
	status["readyReplicas"], status["availableReplicas"], progress.Reason = old, old, "ReplicaSetUpdated"
	if rollouts == RolloutsFail {
		progress.Status, progress.Reason = corev1.ConditionFalse, "ProgressDeadlineExceeded"
	}

	return status
}
