package kubeops

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// describePods is a clause on what ails the Job's newest pod, or "". It quotes no log, which may hold secrets.
func (c *Client) describePods(ctx context.Context, job *batchv1.Job) string {
	ctx, cancel := c.conn.CallContext(ctx)
	defer cancel()

	pods, err := c.api.CoreV1().Pods(job.Namespace).List(ctx, metav1.ListOptions{LabelSelector: batchv1.ControllerUidLabel + "=" + string(job.UID)})
	if err != nil {
		return "" // the Job's own state is still worth reporting
	}
	if len(pods.Items) == 0 {
		return "; it has no pod, and its events may say why"
	}
	newest := slices.MaxFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })

	return "; pod " + nameOf(&newest) + " " + troubleOf(&newest)
}

func troubleOf(pod *corev1.Pod) string {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch ended, waiting := container.State.Terminated, container.State.Waiting; {
		case ended != nil && ended.ExitCode != 0:
			return fmt.Sprintf("has the container %s, which exited with code %d (%s)", container.Name, ended.ExitCode, ended.Reason)
		case waiting != nil:
			return fmt.Sprintf("has the container %s, which is waiting (%s)", container.Name, waiting.Reason)
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "cannot be scheduled: " + condition.Message
		}
	}

	return "is in the phase " + string(pod.Status.Phase)
}
