package kubeops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"talos-manager/kubex/internal/jobmanifest"
)

const (
	nodeVariable   = "TALOS_MANAGER_NODE"
	nodeAnnotation = "talos-manager/node"

	defaultJobTimeout        = 10 * time.Minute
	minJobPause, maxJobPause = 20 * time.Millisecond, 2 * time.Second
	// A finished Job stays for this many seconds, so that a runner that restarts finds the result.
	minJobTTL, defaultJobTTL = 60 * 60, 24 * 60 * 60
)

var notInALabel = regexp.MustCompile(`[^a-z0-9]+`)

// Job is one run of a Kubernetes Job.
type Job struct {
	// Name identifies the run, and replaces the manifest's. Any text will do.
	Name string
	// Manifest is YAML or JSON. Its namespace defaults to "default".
	Manifest string
	// Node reaches every container in the environment variable TALOS_MANAGER_NODE.
	Node string
	// Timeout bounds the wait. Zero means ten minutes.
	Timeout time.Duration
	// Progress, if set, receives sentences for people.
	Progress func(string)
}

// RunJob starts a Job and waits until it is complete. The error says why it is not. Called again with the same name,
// it joins a Job that is running or complete, and replaces one that has failed. A timeout leaves the Job running.
func (c *Client) RunJob(ctx context.Context, run Job) error {
	job, err := run.object()
	if err != nil {
		return fmt.Errorf("run a Job: %w", err)
	}
	say := oneAtATime(run.Progress)
	if err := c.startJob(ctx, job, say); err != nil {
		return c.conn.Failed("start the Job "+nameOf(job), err)
	}
	if err := c.awaitJob(ctx, job, cmp.Or(run.Timeout, defaultJobTimeout)); err != nil {
		return fmt.Errorf("the Job %s %w", nameOf(job), err)
	}
	say("The Job " + nameOf(job) + " is complete")

	return nil
}

func (run Job) object() (*batchv1.Job, error) {
	if run.Name == "" {
		return nil, errors.New("it needs a name")
	}
	job, err := jobmanifest.Parse(run.Manifest)
	if err != nil {
		return nil, err
	}
	job.ObjectMeta = metav1.ObjectMeta{
		Name: jobName(run.Name), Namespace: cmp.Or(job.Namespace, metav1.NamespaceDefault), Labels: job.Labels, Annotations: job.Annotations,
	}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, nodeAnnotation, run.Node)
	job.Status = batchv1.JobStatus{}
	job.Spec.TTLSecondsAfterFinished = new(max(*cmp.Or(job.Spec.TTLSecondsAfterFinished, new(int32(defaultJobTTL))), minJobTTL))

	for _, containers := range [][]corev1.Container{job.Spec.Template.Spec.InitContainers, job.Spec.Template.Spec.Containers} {
		for i := range containers {
			own := slices.DeleteFunc(containers[i].Env, func(variable corev1.EnvVar) bool { return variable.Name == nodeVariable })
			// First, because a variable can refer only to earlier ones.
			containers[i].Env = append([]corev1.EnvVar{{Name: nodeVariable, Value: run.Node}}, own...)
		}
	}

	return job, nil
}

// jobName keeps a name that Kubernetes accepts. Any other gains a hash, so that different names stay different.
func jobName(name string) string {
	const maxStem = 50

	if len(validation.IsDNS1123Label(name)) == 0 {
		return name
	}
	stem, hash := notInALabel.ReplaceAllString(strings.ToLower(name), "-"), sha256.Sum256([]byte(name))

	return fmt.Sprintf("%s-%x", cmp.Or(strings.Trim(stem[:min(len(stem), maxStem)], "-"), "job"), hash[:6])
}

func (c *Client) startJob(ctx context.Context, job *batchv1.Job, say func(string)) error {
	ctx, cancel := c.conn.CallContext(ctx)
	defer cancel()

	jobs := c.api.BatchV1().Jobs(job.Namespace)
	switch earlier, err := jobs.Get(ctx, job.Name, metav1.GetOptions{}); {
	case gone(err):
	case err != nil:
		return err
	case conditionOf(earlier, batchv1.JobFailed) == nil:
		say("Found the Job " + nameOf(job) + ", which was started earlier")

		return nil
	default:
		// By default, deleting a Job leaves its pods behind.
		err := jobs.Delete(ctx, job.Name, metav1.DeleteOptions{
			PropagationPolicy: new(metav1.DeletePropagationBackground), Preconditions: &metav1.Preconditions{UID: &earlier.UID},
		})
		if err != nil && !gone(err) {
			return fmt.Errorf("delete the one that failed: %w", err)
		}
	}
	if _, err := jobs.Create(ctx, job, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}); err != nil {
		return err
	}
	say("Started the Job " + nameOf(job))

	return nil
}

// awaitJob outlasts an API server that is away for a while. Its error continues a sentence that starts with the Job.
func (c *Client) awaitJob(ctx context.Context, job *batchv1.Job, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	for pause := minJobPause; ; pause = min(2*pause, maxJobPause) {
		current, err := c.readJob(ctx, job)
		late := time.Now().After(deadline)
		switch {
		case gone(err):
			return errors.New("was deleted before its result was seen")
		case err != nil && late:
			return fmt.Errorf("has no known result after %s: %w", timeout, c.conn.Failed("read it", err))
		case err != nil:
		case conditionOf(current, batchv1.JobComplete) != nil:
			return nil
		case conditionOf(current, batchv1.JobFailed) != nil:
			failure := conditionOf(current, batchv1.JobFailed)

			return fmt.Errorf("failed: %s (%s)%s", failure.Message, failure.Reason, c.describePods(ctx, current))
		case late:
			return fmt.Errorf("has not finished after %s, and was left running%s", timeout, c.describePods(ctx, current))
		}

		select {
		case <-ctx.Done():
			return fmt.Errorf("was left running: %w", context.Cause(ctx))
		case <-time.After(min(pause, time.Until(deadline))):
		}
	}
}

func (c *Client) readJob(ctx context.Context, job *batchv1.Job) (*batchv1.Job, error) {
	ctx, cancel := c.conn.CallContext(ctx)
	defer cancel()

	return c.api.BatchV1().Jobs(job.Namespace).Get(ctx, job.Name, metav1.GetOptions{})
}

func conditionOf(job *batchv1.Job, kind batchv1.JobConditionType) *batchv1.JobCondition {
	for _, condition := range job.Status.Conditions {
		if condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return &condition
		}
	}

	return nil
}
