// Package metrics serves Prometheus metrics about the server's own runs. They
// name no network, cluster or machine, so everyone who is signed in may read them.
package metrics

import (
	"math"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"talos-manager/collections"
)

const namespace = "talos_manager"

type runMetrics struct {
	ended    *prometheus.CounterVec
	outcomes *prometheus.CounterVec
	duration *prometheus.HistogramVec
	lastDone *prometheus.GaugeVec
}

// Bind adds GET /metrics to app.
func Bind(app core.App) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := newRunMetrics(app, promauto.With(registry))

	app.OnRecordUpdate(collections.Runs).BindFunc(func(e *core.RecordEvent) error {
		wasRunning := collections.AsRun(e.Record.Original()).State() == collections.RunRunning
		if err := e.Next(); err != nil {
			return err
		}
		if run := collections.AsRun(e.Record); wasRunning && run.State() != collections.RunRunning {
			m.count(run)
		}
		return nil
	})

	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.GET("/metrics", apis.WrapStdHandler(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))).
			Bind(apis.RequireAuth(collections.Users, core.CollectionNameSuperusers), apis.SkipSuccessActivityLog())
		return e.Next()
	})
}

func newRunMetrics(app core.App, factory promauto.Factory) *runMetrics {
	m := &runMetrics{
		ended: factory.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "runs_total", Help: "Scans and syncs that have ended.",
		}, []string{"kind", "state"}),
		outcomes: factory.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "run_outcomes_total", Help: "What scans and syncs concluded about machines.",
		}, []string{"kind", "outcome"}),
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: namespace, Name: "run_duration_seconds", Help: "How long scans and syncs took.",
			Buckets: prometheus.ExponentialBuckets(0.1, 3, 9),
		}, []string{"kind"}),
		lastDone: factory.NewGaugeVec(prometheus.GaugeOpts{
			Namespace: namespace, Name: "last_success_timestamp_seconds", Help: "When a scan or sync last succeeded.",
		}, []string{"kind"}),
	}

	for _, kind := range []collections.RunKind{collections.KindScan, collections.KindSync} {
		// A counter that starts at zero lets an alert see its first failure.
		m.ended.WithLabelValues(string(kind), string(collections.RunDone))
		m.ended.WithLabelValues(string(kind), string(collections.RunFailed))

		factory.NewGaugeFunc(prometheus.GaugeOpts{
			Namespace: namespace, Name: "runs_running", Help: "Scans and syncs under way.", ConstLabels: prometheus.Labels{"kind": string(kind)},
		}, func() float64 { return running(app, kind) })
	}
	return m
}

func running(app core.App, kind collections.RunKind) float64 {
	count, err := app.CountRecords(collections.Runs,
		dbx.HashExp{collections.FieldKind: string(kind), collections.FieldState: string(collections.RunRunning)})
	if err != nil {
		return math.NaN()
	}
	return float64(count)
}

func (m *runMetrics) count(run *collections.Run) {
	kind, finished := string(run.Kind()), run.GetDateTime(collections.FieldFinished)

	m.ended.WithLabelValues(kind, string(run.State())).Inc()
	m.duration.WithLabelValues(kind).Observe(max(0, finished.Sub(run.GetDateTime(collections.FieldCreated)).Seconds()))
	for outcome, count := range run.Counts() {
		m.outcomes.WithLabelValues(kind, string(outcome)).Add(float64(count))
	}
	if run.State() == collections.RunDone {
		m.lastDone.WithLabelValues(kind).Set(float64(finished.Unix()))
	}
}
