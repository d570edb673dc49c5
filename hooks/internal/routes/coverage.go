package routes

import (
	"net/http"
	"strconv"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
)

// coverage says what another CIDR, port or site would do to a network's machines. It saves nothing.
func coverage(e *core.RequestEvent, network *core.Record) error {
	query := e.Request.URL.Query()
	if port := query.Get(collections.FieldPort); port != "" {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return apierr.Invalid(collections.FieldPort, "The port is a whole number from 1 to 65535.")
		}
	}
	for _, field := range []string{collections.FieldCIDR, collections.FieldPort, collections.FieldSite} {
		if query.Has(field) {
			network.Set(field, query.Get(field))
		}
	}
	preview, err := access.PreviewCoverage(e.App, network)
	if err != nil {
		return err
	}
	return e.JSON(http.StatusOK, preview)
}
