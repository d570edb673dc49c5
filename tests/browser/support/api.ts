import { expect } from "@playwright/test";

export interface ApiRecord {
  id: string;
  [field: string]: unknown;
}

/** The REST API as one user, for arranging what a test needs and checking what a page did. */
export class Api {
  userId = "";
  token = "";

  private constructor(readonly url: string) {}

  static async signIn(url: string, identity: string, password: string): Promise<Api> {
    const api = new Api(url);
    const reply = await api.send("POST", "/collections/users/auth-with-password", {
      identity,
      password,
    });
    api.token = reply.token;
    api.userId = reply.record.id;
    return api;
  }

  signInAs(identity: string, password: string): Promise<Api> {
    return Api.signIn(this.url, identity, password);
  }

  async send(method: string, path: string, body?: object) {
    const response = await fetch(`${this.url}/api${path}`, {
      method,
      headers: { Authorization: this.token, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    expect(response.ok, `${method} ${path}: ${text}`).toBe(true);
    return text ? JSON.parse(text) : undefined;
  }

  create(collection: string, fields: object): Promise<ApiRecord> {
    return this.send("POST", `/collections/${collection}/records`, fields);
  }

  async list(collection: string, filter = ""): Promise<ApiRecord[]> {
    const query = new URLSearchParams({ filter, perPage: "1000" });
    return (await this.send("GET", `/collections/${collection}/records?${query}`)).items;
  }

  async first(collection: string, filter: string): Promise<ApiRecord> {
    const [record] = await this.list(collection, filter);
    if (!record) throw new Error(`no record in ${collection} matches ${filter}`);
    return record;
  }
}
