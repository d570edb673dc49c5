import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

/** An OpenID Connect provider on loopback that vouches at once for whoever `email` names. */
export class Provider {
  email = "";

  private readonly server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://127.0.0.1");
    if (pathname === "/authorize") {
      const answer = new URLSearchParams({ code: "code", state: searchParams.get("state") ?? "" });
      response.writeHead(302, { Location: `${searchParams.get("redirect_uri")}?${answer}` }).end();
      return;
    }
    const reply =
      pathname === "/token"
        ? { access_token: "access", token_type: "Bearer" }
        : { sub: this.email, email: this.email, email_verified: true };
    response.writeHead(200, { "Content-Type": "application/json" }).end(JSON.stringify(reply));
  });

  /** Listens, and returns what the dashboard would be told. */
  async start(displayName: string) {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return {
      name: "oidc",
      displayName,
      clientId: "client",
      clientSecret: "secret",
      authURL: `${url}/authorize`,
      tokenURL: `${url}/token`,
      userInfoURL: `${url}/userinfo`,
    };
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }
}
