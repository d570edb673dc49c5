//go:build unix

package program_test

import (
	"fmt"
	"net"
	"net/http"
	"net/textproto"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

var mailedCode = regexp.MustCompile(`Your code is (\d{8})`)

// relayMail points the server at an SMTP server on loopback, and returns a way to read the next code.
func relayMail(t *testing.T, s server) func() string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	codes := make(chan string, 10)
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			receiveMail(textproto.NewConn(connection), codes)
		}
	}()
	smtp := record{"enabled": true, "host": "127.0.0.1", "port": listener.Addr().(*net.TCPAddr).Port}
	call[record](s.signIn("_superusers", adminEmail, adminPassword), http.MethodPatch, "/api/settings", record{"smtp": smtp})

	return func() string {
		select {
		case code := <-codes:
			return code
		case <-time.After(binary.Patience):
			require.FailNow(t, "no code was mailed")
			return ""
		}
	}
}

func receiveMail(connection *textproto.Conn, codes chan<- string) {
	defer connection.Close()
	for answer := 220; connection.PrintfLine("%d ok", answer) == nil && answer != 221; {
		line, _ := connection.ReadLine()
		switch answer = 250; line {
		case "DATA":
			_ = connection.PrintfLine("354 go on")
			message, _ := connection.ReadDotBytes()
			if code := mailedCode.FindSubmatch(message); code != nil {
				codes <- string(code[1])
			}
		case "QUIT", "":
			answer = 221
		}
	}
}

func TestLoginAsksForTheMailedCodeAndLogoutRevokesItsToken(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	s := startServer(t, t.TempDir())
	admin := s.setUp()
	nextCode := relayMail(t, s)
	trial := admin.post("/api/talos/second-factor/code", nil).text("otp_id")
	admin.token = admin.post("/api/talos/second-factor", record{"otp_id": trial, "code": nextCode()}).text("token")
	given := admin.post("/api/talos/tokens", record{"name": "ci", "expires": "2999-01-01"}).text("token")

	login := func(answer func(code string) string) *binary.Process {
		cmd := command(t, home, "login", "--server", s.url, "--email", "Admin@Example.com")
		input, err := cmd.StdinPipe()
		require.NoError(t, err)
		process, err := binary.Start(cmd)
		require.NoError(t, err)
		t.Cleanup(process.Kill)
		fmt.Fprintln(input, adminPassword)
		fmt.Fprintln(input, answer(nextCode()))
		return process
	}
	refused := login(func(code string) string { return code + "0" })
	require.Equal(t, 1, refused.Wait())
	assert.Contains(t, refused.Stderr(), "the code is wrong")

	loginFile(t, login(func(code string) string { return code }))
	require.Len(t, admin.list("api_tokens"), 2)
	assert.Contains(t, succeed(t, home, "logout").Stdout(), "Revoked")
	assert.Equal(t, []string{"ci"}, column(admin.list("api_tokens"), "name"))

	succeed(t, home, "login", "--server", s.url, "--token", given)
	assert.Contains(t, succeed(t, home, "logout").Stdout(), "stays valid")
	assert.Len(t, admin.list("api_tokens"), 1)
}
