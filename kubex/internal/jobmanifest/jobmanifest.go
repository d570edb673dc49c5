// Package jobmanifest reads the manifest of a Job, alike for those who check it and those who run it.
package jobmanifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apimachinery/pkg/util/validation"

	"talos-manager/kubex/yamlguard"
)

var limits = yamlguard.Limits{
	Bytes: 100_000, Expanded: 1 << 20, Marks: 100_000, Values: 20_000, Entries: 2000, Depth: 64, Documents: 1000,
}

// Parse refuses unknown fields, since a misspelt one would be dropped in silence.
func Parse(manifest string) (*batchv1.Job, error) {
	document, err := onlyDocument(manifest)
	if err != nil {
		return nil, err
	}
	if document["apiVersion"] != "batch/v1" || document["kind"] != "Job" {
		return nil, errors.New("the manifest must have apiVersion batch/v1 and kind Job")
	}
	if err := checkQuantities(document, "", ""); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(document)
	if err != nil {
		return nil, errors.New("the manifest has a key or a number that JSON cannot hold; put it in quotes")
	}

	var job batchv1.Job
	scheme := runtime.NewScheme()
	strict := kubejson.NewSerializerWithOptions(kubejson.DefaultMetaFactory, scheme, scheme, kubejson.SerializerOptions{Strict: true})
	scheme.AddKnownTypes(batchv1.SchemeGroupVersion, &job)
	if _, _, err := strict.Decode(encoded, nil, &job); err != nil {
		return nil, fmt.Errorf("the manifest is not a Job: %w", err)
	}

	return &job, check(&job)
}

func onlyDocument(manifest string) (map[string]any, error) {
	guard, err := limits.Open(manifest)
	if err != nil {
		return nil, err
	}
	var documents []any
	for root, err := range guard.Documents(manifest) {
		if errors.Is(err, yamlguard.ErrLimit) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("the manifest is not YAML: %w", err)
		}
		if key := yamlguard.RepeatedKey(root); key != nil {
			return nil, fmt.Errorf("the manifest is not YAML: line %d: a key is repeated", key.Line)
		}
		var document any
		if err := root.Decode(&document); err != nil {
			return nil, fmt.Errorf("the manifest is not YAML: %w", err)
		}
		documents = append(documents, document)
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("the manifest must hold one Job and nothing else, and has %d documents", len(documents))
	}
	object, _ := documents[0].(map[string]any)

	return object, nil
}

func check(job *batchv1.Job) error {
	pod := job.Spec.Template.Spec
	incomplete := func(container corev1.Container) bool { return container.Name == "" || container.Image == "" }

	switch {
	case job.Namespace != "" && len(validation.IsDNS1123Label(job.Namespace)) > 0:
		return fmt.Errorf("metadata.namespace %q is not the name of a namespace", job.Namespace)
	case len(pod.Containers) == 0:
		return errors.New("spec.template.spec.containers is empty")
	case slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), incomplete):
		return errors.New("each container needs a name and an image")
	case pod.RestartPolicy != corev1.RestartPolicyNever && pod.RestartPolicy != corev1.RestartPolicyOnFailure:
		return errors.New("spec.template.spec.restartPolicy must be Never or OnFailure")
	case job.Spec.Suspend != nil && *job.Spec.Suspend, job.Spec.Parallelism != nil && *job.Spec.Parallelism == 0:
		return errors.New("the Job would never start: remove spec.suspend, or a spec.parallelism of 0")
	default:
		return nil
	}
}
