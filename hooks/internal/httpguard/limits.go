package httpguard

import (
	"errors"
	"maps"
	"math"
	"net/http"
	"net/netip"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"golang.org/x/time/rate"
)

const (
	// Only failures count, so an office behind one address is not locked out by its own sign-ins.
	signInBurst    = 10
	signInInterval = 6 * time.Second

	routeBurst    = 300
	routeInterval = time.Second / 30

	// maxCallers is the number of callers beyond which idle ones are forgotten.
	maxCallers = 10_000
)

// LimitRates limits failed sign-ins by address, and the custom routes by caller.
func LimitRates(app core.App) {
	signIns, routes := newLimiter(signInInterval, signInBurst), newLimiter(routeInterval, routeBurst)

	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.BindFunc(func(e *core.RequestEvent) error {
			switch {
			case isSignIn(e.Request):
				return limitFailures(e, signIns)
			case strings.HasPrefix(e.Request.URL.Path, "/api/talos/") && !routes.bucketFor(callerOf(e)).limiter.Allow():
				return tooMany(e, routeInterval, "Too many requests. Slow down and try again.")
			default:
				return e.Next()
			}
		})
		return e.Next()
	})
}

// isSignIn covers every route that checks a password or a code, or mails one.
func isSignIn(request *http.Request) bool {
	if request.Method != http.MethodPost {
		return false
	}
	action := path.Base(request.URL.Path)
	return request.URL.Path == "/api/talos/setup" || strings.HasPrefix(request.URL.Path, "/api/collections/") &&
		(strings.HasPrefix(action, "auth-with-") || strings.HasPrefix(action, "confirm-") || strings.HasPrefix(action, "request-"))
}

// limitFailures runs one attempt at a time for each address. Otherwise a burst of guesses would
// all be checked before the first had counted.
func limitFailures(e *core.RequestEvent, failures *limiter) error {
	// The body is read first, so that a slow one keeps nobody at that address waiting.
	if _, err := e.RequestInfo(); err != nil {
		return e.BadRequestError("Failed to read the submitted data.", nil)
	}
	caller := failures.bucketFor(addressOf(e))
	caller.attempt.Lock()
	defer caller.attempt.Unlock()

	if caller.limiter.Tokens() < 1 {
		return tooMany(e, signInInterval, "Too many failed sign-ins from this address. Wait a few seconds and try again.")
	}
	err := e.Next()
	// A request for a mail always counts, since it succeeds even for an unknown account.
	// ErrMFA does not count: the password was right.
	if err != nil && !errors.Is(err, apis.ErrMFA) || strings.HasPrefix(path.Base(e.Request.URL.Path), "request-") {
		caller.limiter.Allow()
	}
	return err
}

func tooMany(e *core.RequestEvent, wait time.Duration, message string) error {
	e.Response.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	return e.TooManyRequestsError(message, nil)
}

func callerOf(e *core.RequestEvent) string {
	if e.Auth != nil {
		return e.Auth.Id
	}
	return addressOf(e)
}

// addressOf counts an IPv6 client by its /64, all of which is usually one host's.
func addressOf(e *core.RequestEvent) string {
	if address, err := netip.ParseAddr(e.RealIP()); err == nil && address.Unmap().Is6() {
		return netip.PrefixFrom(address.WithZone(""), 64).Masked().String()
	}
	return e.RealIP()
}

// limiter holds a token bucket for each caller.
type limiter struct {
	interval time.Duration
	burst    int

	mu      sync.Mutex
	callers map[string]*bucket
	pruneAt int
}

type bucket struct {
	limiter *rate.Limiter
	attempt sync.Mutex
}

func newLimiter(interval time.Duration, burst int) *limiter {
	return &limiter{interval: interval, burst: burst, callers: map[string]*bucket{}, pruneAt: maxCallers}
}

func (l *limiter) bucketFor(caller string) *bucket {
	l.mu.Lock()
	defer l.mu.Unlock()

	if len(l.callers) > l.pruneAt {
		maps.DeleteFunc(l.callers, func(_ string, b *bucket) bool { return b.limiter.Tokens() >= float64(l.burst) })
		l.pruneAt = max(maxCallers, 2*len(l.callers))
	}
	if l.callers[caller] == nil {
		l.callers[caller] = &bucket{limiter: rate.NewLimiter(rate.Every(l.interval), l.burst)}
	}
	return l.callers[caller]
}
