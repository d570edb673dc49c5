package kubeops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/drain"

	"talos-manager/kubex/internal/apiconn"
)

const (
	defaultDrainTimeout = 5 * time.Minute
	// The pause before a refused eviction is asked for again. It cannot be interrupted, so it is short.
	minEvictionPause, maxEvictionPause = 20 * time.Millisecond, 2 * time.Second
)

// DrainOptions say how a node is drained.
type DrainOptions struct {
	// Timeout bounds the evictions and the wait for the pods to stop. Zero means five minutes.
	Timeout time.Duration
	// EvictBarePods allows evicting pods that nothing would recreate. Without it, one such pod fails the drain before any eviction.
	EvictBarePods bool
	// Progress, if set, receives sentences for people, one call at a time.
	Progress func(string)
}

// Drain evicts the pods of a node, which the caller has cordoned, and waits until they are gone. It never bypasses a
// disruption budget. Pods of daemon sets and static pods stay; emptyDir data is lost. The error names the pods and budgets.
func (c *Client) Drain(ctx context.Context, node string, opts DrainOptions) error {
	listing, cancel := c.conn.CallContext(ctx)
	defer cancel()

	pods, err := c.podsToEvict(listing, node)
	if err != nil || len(pods) == 0 {
		return err
	}
	if bare := barePods(pods); len(bare) > 0 && !opts.EvictBarePods {
		return fmt.Errorf("drain %s: nothing was evicted: %s", node, sentences(bare))
	}
	held, err := c.heldByBudgets(listing, pods)
	if err != nil {
		return err
	}

	say := oneAtATime(opts.Progress)
	say(fmt.Sprintf("Pods to evict from %s: %d", node, len(pods)))
	if len(held) > 0 {
		say("Waiting: " + sentences(held))
	}
	err = c.evict(ctx, pods, cmp.Or(opts.Timeout, defaultDrainTimeout), say)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("drain %s: %w", node, context.Cause(ctx))
	default:
		return fmt.Errorf("drain %s: %w: %s", node, err, c.describeRemaining(ctx, node))
	}
}

func (c *Client) evict(ctx context.Context, pods []corev1.Pod, timeout time.Duration, say func(string)) error {
	ctx, cancel := context.WithTimeout(apiconn.Quiet(ctx), timeout)
	defer cancel()

	drainer := c.drainer(ctx)
	drainer.EvictErrorRetryDelay = min(max(timeout/20, minEvictionPause), maxEvictionPause)
	drainer.OnPodDeletionOrEvictionFinished = func(pod *corev1.Pod, _ bool, err error) {
		if err == nil {
			say("Evicted " + nameOf(pod))
		}
	}
	err := drainer.DeleteOrEvictPods(pods)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("not finished after %s", timeout)
	}

	return err
}

// describeRemaining says why each pod is still on the node.
func (c *Client) describeRemaining(ctx context.Context, node string) string {
	ctx, cancel := c.conn.CallContext(ctx)
	defer cancel()

	pods, err := c.podsToEvict(ctx, node)
	if err != nil {
		return "which pods remain is unknown: " + err.Error()
	}
	if len(pods) == 0 {
		return "no pod remains by now"
	}
	// Without the budgets, the pods are still worth naming.
	remaining, _ := c.heldByBudgets(ctx, pods)
	for _, pod := range pods {
		switch name := nameOf(&pod); {
		case slices.ContainsFunc(remaining, func(held Blocker) bool { return held.Pod == name }):
		case pod.DeletionTimestamp != nil:
			remaining = append(remaining, Blocker{Pod: name, Reason: "was evicted, and has not stopped"})
		default:
			remaining = append(remaining, Blocker{Pod: name, Reason: "is still there"})
		}
	}

	return sentences(remaining)
}

func sentences(blockers []Blocker) string {
	var parts []string
	for _, blocker := range blockers {
		parts = append(parts, blocker.String())
	}

	return strings.Join(parts, "; ")
}

func oneAtATime(progress func(string)) func(string) {
	var mu sync.Mutex

	return func(message string) {
		mu.Lock()
		defer mu.Unlock()

		if progress != nil {
			progress(message)
		}
	}
}

// evictingOnly replaces the discovery request of the drain library, which makes it without a context,
// and deletes pods regardless of their budgets if the answer does not offer eviction.
type evictingOnly struct {
	kubernetes.Interface
	ctx context.Context
}

func (e evictingOnly) Discovery() discovery.DiscoveryInterfaces {
	return evictionDiscovery{DiscoveryInterfaces: e.Interface.Discovery(), ctx: e.ctx}
}

type evictionDiscovery struct {
	discovery.DiscoveryInterfaces
	ctx context.Context
}

func (d evictionDiscovery) ServerResourcesForGroupVersion(version string) (*metav1.APIResourceList, error) {
	var list metav1.APIResourceList
	if err := d.RESTClient().Get().AbsPath("/api", version).Do(d.ctx).Into(&list); err != nil {
		return nil, fmt.Errorf("ask whether the API server can evict pods: %w", err)
	}
	if !slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool {
		return r.Name == drain.EvictionSubresource && r.Kind == drain.EvictionKind && r.Group != "" && r.Version != ""
	}) {
		return nil, errors.New("the API server does not offer eviction, and deleting pods would bypass their disruption budgets")
	}

	return &list, nil
}
