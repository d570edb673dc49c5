package routes

import (
	"net/http"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/router"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/accounts"
	"talos-manager/hooks/internal/tokens"
)

func addAccountRoutes(api *router.RouterGroup[*core.RequestEvent]) {
	api.GET("/me", func(e *core.RequestEvent) error { return respond(e, e.Auth) })
	api.POST("/sign-out", tokens.SignOut)
	api.GET("/second-factor", accounts.SecondFactorStatus)
	api.POST("/second-factor/code", accounts.SendTrialCode)
	api.POST("/second-factor", accounts.TurnOnSecondFactor)
	api.GET("/accounts", accounts.Review)
	api.POST("/tokens", tokens.Issue)
	api.POST("/users/{id}/transfer", withVisible(collections.Users, transfer))
	api.GET("/networks/{id}/access", withVisible(collections.Networks, listHolders))
	api.GET("/clusters/{id}/access", withVisible(collections.Clusters, listHolders))
}

func transfer(e *core.RequestEvent, from *core.Record) error {
	if !collections.IsAdmin(e.Auth) {
		return e.ForbiddenError("Only admins transfer ownership.", nil)
	}
	var body struct {
		To string `json:"to" form:"to"`
	}
	if err := e.BindBody(&body); err != nil {
		return e.BadRequestError(`Send the new owner's id as {"to": "…"}.`, err)
	}
	counts, err := accounts.Transfer(e.App, e.Auth, from, body.To)
	if err != nil {
		return err
	}
	return e.JSON(http.StatusOK, counts)
}

func listHolders(e *core.RequestEvent, resource *core.Record) error {
	holders, err := access.Holders(e.App, resource)
	if err != nil {
		return err
	}
	return e.JSON(http.StatusOK, holders)
}
