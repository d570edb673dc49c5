package inventory

import (
	"context"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

type posterKey struct{}

// WithPoster records in a remote run's context which user posted the observation.
func WithPoster(ctx context.Context, user *core.Record) context.Context {
	return context.WithValue(ctx, posterKey{}, user)
}

// Poster returns the user who posted a remote run, or nil if the server made the observation.
func Poster(ctx context.Context) *core.Record {
	user, _ := ctx.Value(posterKey{}).(*core.Record)

	return user
}

// Attribute makes the events of record's next save or deletion name poster, unless that is nil.
func Attribute(record, poster *core.Record) {
	if poster != nil {
		record.SetRaw(collections.KeyPostedBy, poster)
		record.Hide(collections.KeyPostedBy)
	}
}
