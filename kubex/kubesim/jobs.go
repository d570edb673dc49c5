package kubesim

import (
	"encoding/json"
	"maps"
	"net/http"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// FailJobs makes the Jobs that end from now on fail with that message. With "", they complete again.
func (a *API) FailJobs(message string) {
	a.mu.Lock()
	defer a.mu.Unlock()

	a.jobFailure = message
}

// HoldJobs keeps Jobs running until it is called with false. Otherwise a Job ends as soon as it is created.
func (a *API) HoldJobs(hold bool) {
	a.mu.Lock()
	defer a.mu.Unlock()

	a.holdJobs = hold
	a.endJobs()
}

func (a *API) createJob(r *http.Request, body []byte) (any, *apierrors.StatusError) {
	var job batchv1.Job
	if err := json.Unmarshal(body, &job); err != nil || job.Name == "" {
		return nil, apierrors.NewBadRequest("the body is not a Job with a name")
	}
	job.Namespace, job.Status = r.PathValue("namespace"), batchv1.JobStatus{}
	object := toObject(job)
	if a.objects[jobKind][keyOf(object)] != nil {
		return nil, apierrors.NewAlreadyExists(jobKind.groupResource(), job.Name)
	}
	a.store(jobKind, object)
	a.writes = append(a.writes, "create Job "+keyOf(object))
	created := object.DeepCopy()
	a.runningJobs = append(a.runningJobs, object)
	a.endJobs()

	return created.Object, nil
}

// endJobs does the part of the Job controller and of a kubelet.
func (a *API) endJobs() {
	if a.holdJobs {
		return
	}
	for _, job := range a.runningJobs {
		if a.objects[jobKind][keyOf(job)] != job {
			continue // it was deleted
		}
		if a.jobFailure != "" {
			a.store(podKind, toObject(failedPodOf(job)))
		}
		job.Object["status"] = toObject(finalStatus(a.jobFailure)).Object
		a.store(jobKind, job)
	}
	a.runningJobs = nil
}

func finalStatus(failure string) batchv1.JobStatus {
	now := metav1.Now()
	status := batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1}
	stages, reason := []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}, batchv1.JobReasonCompletionsReached
	if failure != "" {
		status = batchv1.JobStatus{StartTime: &now, Failed: 1}
		stages, reason = []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}, batchv1.JobReasonBackoffLimitExceeded
	}
	for _, stage := range stages {
		status.Conditions = append(status.Conditions, batchv1.JobCondition{Type: stage, Status: corev1.ConditionTrue, Reason: reason, Message: failure})
	}

	return status
}

func failedPodOf(job *unstructured.Unstructured) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: job.GetNamespace(), Name: job.GetName() + "-0", Labels: map[string]string{batchv1.ControllerUidLabel: string(job.GetUID())},
		},
		Spec: podSpec(""),
		Status: corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{
			{Name: "main", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}}},
		}},
	}
}

func (a *API) deleteJob(r *http.Request, body []byte) (any, *apierrors.StatusError) {
	job := a.objects[jobKind][requestedKey(r)]
	if job == nil {
		return nil, apierrors.NewNotFound(jobKind.groupResource(), r.PathValue("name"))
	}
	delete(a.objects[jobKind], keyOf(job))
	a.writes = append(a.writes, "delete Job "+keyOf(job))

	// Unless told otherwise, Kubernetes leaves a Job's pods behind.
	var options metav1.DeleteOptions
	if json.Unmarshal(body, &options) == nil && options.PropagationPolicy != nil && *options.PropagationPolicy != metav1.DeletePropagationOrphan {
		maps.DeleteFunc(a.objects[podKind], func(_ string, pod *unstructured.Unstructured) bool {
			return pod.GetLabels()[batchv1.ControllerUidLabel] == string(job.GetUID())
		})
	}

	return success(), nil
}
