package routes

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
)

// setup creates the first admin for whoever can read the server's output.
type setup struct {
	token string // empty unless the server started without an admin
}

type setupForm struct {
	Token    string `json:"token" form:"token"`
	Email    string `json:"email" form:"email"`
	Password string `json:"password" form:"password"`
	Name     string `json:"name" form:"name"`
}

func needsSetup(app core.App) (bool, error) {
	admins, err := access.Admins(app)
	return len(admins) == 0, err
}

// printLink prints the link. The token is its fragment, which browsers do not send
// and so no log holds.
func (s *setup) printLink(app core.App, url string, output io.Writer) error {
	if needed, err := needsSetup(app); err != nil || !needed {
		return err
	}
	s.token = rand.Text()
	_, err := fmt.Fprintf(output, "Create the first administrator with this link. It works once, until the server stops:\n\n  %s/setup#%s\n\n",
		url, s.token)
	return err
}

func baseURL(e *core.ServeEvent) string {
	address := ""
	if e.Listener != nil {
		address = e.Listener.Addr().String()
	} else if e.Server != nil {
		address = e.Server.Addr
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "http://localhost"
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return "http://" + net.JoinHostPort(host, port)
}

func (s *setup) complete(e *core.RequestEvent) error {
	var form setupForm
	if err := e.BindBody(&form); err != nil {
		return e.BadRequestError("Send a token, an email, a password and a name.", nil)
	}
	var admin *core.Record
	err := e.App.RunInTransaction(func(txApp core.App) error {
		needed, err := needsSetup(txApp)
		switch {
		case err != nil:
			return err
		case !needed:
			return e.ForbiddenError("Setup is already done. Sign in instead.", nil)
		case s.token == "" || subtle.ConstantTimeCompare([]byte(form.Token), []byte(s.token)) != 1:
			return e.ForbiddenError("This setup link is not valid. Use the one that the server printed when it last started.", nil)
		}
		if admin, err = form.createAccounts(txApp); err != nil {
			return e.BadRequestError("The administrator could not be created.", err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return apis.RecordAuthResponse(e, admin, "", nil)
}

// createAccounts returns the admin, linked to a new superuser. One of that
// email, made earlier on the command line, is left as it is, and is not linked.
func (f setupForm) createAccounts(txApp core.App) (*core.Record, error) {
	admin, err := f.account(txApp, collections.Users)
	if err != nil {
		return nil, err
	}
	admin.Set(collections.FieldName, strings.TrimSpace(f.Name))
	admin.Set(collections.FieldRole, collections.RoleAdmin)

	earlier, err := access.AccountsByEmail(txApp, core.CollectionNameSuperusers, f.Email)
	if err != nil {
		return nil, err
	}
	if len(earlier) == 0 {
		superuser, err := f.account(txApp, core.CollectionNameSuperusers)
		if err != nil {
			return nil, err
		}
		if err := txApp.Save(superuser); err != nil {
			return nil, err
		}
		admin.Set(collections.FieldDashboardAccount, superuser.Id)
	}
	return admin, txApp.Save(admin)
}

func (f setupForm) account(txApp core.App, collectionName string) (*core.Record, error) {
	collection, err := txApp.FindCachedCollectionByNameOrId(collectionName)
	if err != nil {
		return nil, err
	}
	account := core.NewRecord(collection)
	account.SetEmail(strings.TrimSpace(f.Email))
	account.SetPassword(f.Password)
	account.SetVerified(true)
	return account, nil
}
