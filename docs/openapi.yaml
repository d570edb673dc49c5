openapi: "3.1.0"
info:
  title: Talos Manager
  version: "1"
  description: The routes that Talos Manager adds to PocketBase. Its collections are served by PocketBase's records API; see docs/api.md. A route that writes answers 507 while the disk is full.
servers:
  - {url: /}
security:
  - {token: []}
tags:
  - {name: server, description: "The server, and the fleet as a whole"}
  - {name: access, description: "People, tokens and rights"}
  - {name: clusters, description: Onboarding and upgrade advice}
  - {name: runs, description: Scans and syncs}
  - {name: machines, description: "Snapshots, logs and spreadsheets"}
  - {name: intents, description: What people do with an intent}
  - {name: runner, description: "A runner's calls, for those who operate the cluster. Each can be repeated if its reply is lost"}
paths:
  /api/talos/info:
    get:
      operationId: getInfo
      tags: [server]
      summary: Say whether the server needs its first admin
      security: []
      responses:
        "200":
          description: What the sign-in page needs
          content:
            application/json:
              schema:
                type: object
                required: [needs_setup, notice]
                properties:
                  notice: {type: string}
                  needs_setup: {type: boolean}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/setup:
    post:
      operationId: completeSetup
      tags: [server]
      summary: Create the first admin
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [token, email, password]
              properties:
                token: {type: string, description: From the link that the server printed}
                email: {type: string}
                password: {type: string}
                name: {type: string}
      responses:
        "200":
          description: The admin, signed in
          content:
            application/json:
              schema:
                type: object
                required: [token, record]
                properties:
                  token: {type: string}
                  record: {$ref: "#/components/schemas/User"}
        "403": {$ref: "#/components/responses/Error", description: "Setup is done, or the token is wrong"}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/status:
    get:
      operationId: getStatus
      tags: [server]
      summary: Say why stored secrets cannot be opened
      responses:
        "200":
          description: An empty key_error if they can
          content:
            application/json:
              schema:
                type: object
                required: [key_error]
                properties:
                  key_error: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/overview:
    get:
      operationId: getOverview
      tags: [server]
      summary: Sum up the fleet, as far as you see it
      responses:
        "200":
          description: The overview
          content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: getMetrics
      tags: [server]
      summary: Read the Prometheus metrics
      responses:
        "200":
          description: The metrics
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/webhooks/{id}/test:
    post:
      operationId: testWebhook
      tags: [server]
      summary: Queue a ping
      description: For admins.
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The queued delivery
          content:
            application/json:
              schema:
                type: object
                description: A record of webhook_deliveries
                required: [id]
                properties:
                  id: {type: string}
                  collectionId: {type: string}
                  collectionName: {type: string}
                  webhook: {type: string}
                  event_type: {type: string}
                  state: {type: string}
                  error: {type: string}
                  payload: {type: object, additionalProperties: true}
                  attempts: {type: integer}
                  next_attempt: {$ref: "#/components/schemas/Date"}
                  created: {$ref: "#/components/schemas/Date"}
                  updated: {$ref: "#/components/schemas/Date"}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/me:
    get:
      operationId: getMe
      tags: [access]
      summary: Read your own user
      responses:
        "200":
          description: The user
          content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/sign-out:
    post:
      operationId: signOut
      tags: [access]
      summary: End the session, or revoke the API token, that makes this call
      responses:
        "204": {description: It has ended}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/second-factor:
    get:
      operationId: getSecondFactor
      tags: [access]
      summary: Learn whether a second factor can be turned on
      responses:
        "200":
          description: It is available once the server has a mail server
          content:
            application/json:
              schema: {type: object, required: [available], properties: {available: {type: boolean}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: turnOnSecondFactor
      tags: [access]
      summary: Turn your second factor on
      description: Needs a session. It ends all your sessions, that one too.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [otp_id, code], properties: {otp_id: {type: string}, code: {type: string}}}
      responses:
        "200":
          description: A new session
          content:
            application/json:
              schema:
                type: object
                required: [token, record]
                properties:
                  token: {type: string}
                  record: {$ref: "#/components/schemas/User"}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/second-factor/code:
    post:
      operationId: mailTrialCode
      tags: [access]
      summary: Mail yourself the code that turns a second factor on
      description: Needs a session.
      responses:
        "200":
          description: The mail server has taken it
          content:
            application/json:
              schema: {type: object, required: [otp_id], properties: {otp_id: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/accounts:
    get:
      operationId: reviewAccounts
      tags: [access]
      summary: List the dashboard accounts, and the emails that differ only in case
      description: For admins.
      responses:
        "200":
          description: Both lists
          content:
            application/json:
              schema:
                type: object
                required: [dashboard, same_email]
                properties:
                  same_email: {type: array, items: {type: string}}
                  dashboard:
                    type: array
                    items:
                      type: object
                      required: [id, email, user, closed]
                      properties:
                        id: {type: string}
                        email: {type: string}
                        user: {type: string, description: "The id of the user whom it follows, or empty"}
                        closed: {type: boolean, description: That user is disabled or no admin}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/tokens:
    post:
      operationId: createToken
      tags: [access]
      summary: Make an API token
      description: Needs a session; an API token cannot make another.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, expires]
              properties:
                name: {type: string}
                expires: {type: string, description: YYYY-MM-DD or RFC 3339}
                user: {type: string, description: A service account's id. For admins}
                id: {type: string, description: "The record's id, 15 of a-z and 0-9, by which to revoke a token whose reply was lost"}
      responses:
        "200":
          description: The token, which is never shown again
          content:
            application/json:
              schema:
                type: object
                required: [token, record]
                properties:
                  token: {type: string}
                  record:
                    type: object
                    description: A record of api_tokens
                    required: [id]
                    properties:
                      id: {type: string}
                      collectionId: {type: string}
                      collectionName: {type: string}
                      user: {type: string}
                      name: {type: string}
                      prefix: {type: string}
                      expires: {$ref: "#/components/schemas/Date"}
                      last_used: {$ref: "#/components/schemas/Date"}
                      created: {$ref: "#/components/schemas/Date"}
                      updated: {$ref: "#/components/schemas/Date"}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/users/{id}/transfer:
    post:
      operationId: transferOwnership
      tags: [access]
      summary: Give all that a user owns to another
      description: For admins.
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [to]
              properties:
                to: {type: string, description: The new owner's id}
      responses:
        "200":
          description: How many were transferred
          content:
            application/json:
              schema:
                type: object
                properties:
                  networks: {type: integer}
                  clusters: {type: integer}
                  teams: {type: integer}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/networks/{id}/access:
    get:
      operationId: getNetworkAccess
      tags: [access]
      summary: List who has access to a network
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The highest level first
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Holder"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/networks/{id}/coverage:
    get:
      operationId: getNetworkCoverage
      tags: [runs]
      summary: Count the machines that another CIDR, port or site would take out of a network's scans
      description: Nothing is saved. What is left out stays as it is.
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: cidr, in: query, schema: {type: string}}
        - {name: port, in: query, schema: {type: integer}}
        - {name: site, in: query, schema: {type: string}}
      responses:
        "200":
          description: The counts
          content:
            application/json:
              schema:
                type: object
                properties:
                  rehomed: {type: integer, description: Would move to another network}
                  out_of_range: {type: integer, description: Would stay and be flagged}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/clusters/{id}/access:
    get:
      operationId: getClusterAccess
      tags: [access]
      summary: List who has access to a cluster
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The highest level first
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Holder"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/talosconfig/contexts:
    post:
      operationId: listContexts
      tags: [clusters]
      summary: List the contexts of a talosconfig
      description: Nothing is stored.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [talosconfig]
              properties:
                talosconfig: {type: string}
      responses:
        "200":
          description: Its contexts
          content:
            application/json:
              schema:
                type: object
                properties:
                  current: {type: string}
                  contexts:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        role: {type: string}
                        endpoints: {type: [array, "null"], items: {type: string}}
                        nodes: {type: [array, "null"], items: {type: string}}
                        expires: {$ref: "#/components/schemas/Date"}
                        problem: {type: string, description: Empty if the context is usable}
                        notice: {type: string, description: A setting of the context that is not followed}
                        needs_endpoints: {type: boolean}
                        ca_fingerprint: {type: string, description: As on a cluster that has this CA}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/clusters/{id}/upgrades:
    get:
      operationId: getUpgrades
      tags: [clusters]
      summary: List the versions that a cluster can go to
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: Advice from the last sync
          content: {application/json: {schema: {$ref: "#/components/schemas/Upgrades"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/networks/{id}/scan:
    post:
      operationId: scanNetwork
      tags: [runs]
      summary: Start or join a scan
      description: Needs editor access.
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: wait, in: query, description: Answer once the run has ended, schema: {type: boolean, default: false}}
      responses:
        "200":
          description: The run
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/clusters/{id}/sync:
    post:
      operationId: syncCluster
      tags: [runs]
      summary: Start or join a sync
      description: Needs editor access.
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: wait, in: query, description: Answer once the run has ended, schema: {type: boolean, default: false}}
      responses:
        "200":
          description: The run
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/networks/{id}/runs:
    post:
      operationId: openRemoteScan
      tags: [runs]
      summary: Open a scan that a command makes at a site
      description: Needs editor access.
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                key: {type: string, description: The same key returns the same run}
                allow_silent: {type: boolean}
      responses:
        "200":
          description: The run, and what to scan
          content:
            application/json:
              schema:
                type: object
                required: [run, request]
                properties:
                  run: {$ref: "#/components/schemas/Run"}
                  request:
                    type: object
                    properties:
                      cidr: {type: string}
                      port: {type: integer}
                      expected: {type: [array, "null"], items: {type: string}}
                      snapshots: {type: boolean}
        "409": {$ref: "#/components/responses/Error", description: Another run is under way}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/clusters/{id}/runs:
    post:
      operationId: openRemoteSync
      tags: [runs]
      summary: Open a sync that a command makes at a site
      description: Needs editor access.
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [attestation]
              properties:
                key: {type: string, description: The same key returns the same run}
                attestation:
                  type: object
                  description: The CA's and the client's certificate as DER, and the client's signature for this cluster
                  required: [ca, certificate, signature]
                  properties:
                    ca: {type: string, contentEncoding: base64}
                    certificate: {type: string, contentEncoding: base64}
                    signature: {type: string, contentEncoding: base64}
      responses:
        "200":
          description: The run, and whom to ask
          content:
            application/json:
              schema:
                type: object
                required: [run, request]
                properties:
                  run: {$ref: "#/components/schemas/Run"}
                  request:
                    type: object
                    properties:
                      kubernetes_endpoint: {type: string}
                      endpoints: {type: [array, "null"], items: {type: string}}
                      nodes: {type: [array, "null"], items: {type: string}}
                      control_planes: {type: [array, "null"], items: {type: string}}
                      recorded: {type: [array, "null"], items: {type: string}}
                      vips: {type: [array, "null"], items: {type: string}}
                    additionalProperties: true
        "409": {$ref: "#/components/responses/Error", description: Another run is under way}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/runs/{id}/progress:
    post:
      operationId: reportProgress
      tags: [runs]
      summary: Keep a remote run alive
      description: For whoever opened it.
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                done: {type: integer}
                total: {type: integer}
      responses:
        "204": {description: It goes on waiting}
        "410": {$ref: "#/components/responses/Error", description: The run waits no more}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/runs/{id}/observations:
    post:
      operationId: postObservation
      tags: [runs]
      summary: End a remote run
      description: For whoever opened it.
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: One of the three
              properties:
                observation:
                  type: object
                  additionalProperties: true
                  description: What `scan` or `sync` saw. Its form goes with the release
                error: {type: string}
                interrupted: {type: boolean}
      responses:
        "200":
          description: The ended run, also to a repeated post
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        "400": {$ref: "#/components/responses/Error", description: "The observation fails a check, and the run goes on waiting"}
        "410": {$ref: "#/components/responses/Error", description: The run waits no more}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/machines/{id}/snapshot:
    get:
      operationId: getSnapshot
      tags: [machines]
      summary: Read a machine's snapshot
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The snapshot
          content: {application/json: {schema: {$ref: "#/components/schemas/Snapshot"}}}
        "404": {$ref: "#/components/responses/Error", description: "There is no such machine, or no snapshot yet"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: takeSnapshot
      tags: [machines]
      summary: Take a new snapshot
      description: Needs editor access.
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The snapshot
          content: {application/json: {schema: {$ref: "#/components/schemas/Snapshot"}}}
        "502": {$ref: "#/components/responses/Error", description: The node or its cluster did not answer}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/machines/{id}/logs:
    get:
      operationId: getLogs
      tags: [machines]
      summary: Read the end of a log
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {name: service, in: query, required: true, description: "A service, or kernel", schema: {type: string}}
        - {name: lines, in: query, description: How many lines, schema: {type: integer, minimum: 1, maximum: 5000, default: 200}}
      responses:
        "200":
          description: The lines
          content:
            application/json:
              schema:
                type: object
                properties:
                  service: {type: string}
                  fetched_at: {$ref: "#/components/schemas/Date"}
                  lines: {type: array, items: {type: string}}
                  truncated: {type: boolean}
        "502": {$ref: "#/components/responses/Error", description: The node or its cluster did not answer}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/machines/{id}/release:
    post:
      operationId: releaseMachine
      tags: [machines]
      summary: Take a machine out of its cluster
      description: Needs editor access to the cluster. No node is touched.
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The machine, unassigned
          content: {application/json: {schema: {$ref: "#/components/schemas/Machine"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/machines/import:
    post:
      operationId: importMachines
      tags: [machines]
      summary: Add machines, notes and labels from a spreadsheet
      description: "The body is the file as it was saved: CSV, TSV or an export. See docs/spreadsheets.md."
      parameters:
        - name: dry_run
          in: query
          description: Write nothing, and list bad rows in the reply
          schema: {type: boolean, default: false}
        - {name: site, in: query, description: Choose among the networks of this site, schema: {type: string}}
        - {name: network, in: query, description: The id of the network for new machines, schema: {type: string}}
      requestBody:
        required: true
        content: {application/octet-stream: {}}
      responses:
        "200":
          description: What changed, or with dry_run what would
          content: {application/json: {schema: {$ref: "#/components/schemas/ImportReport"}}}
        "400": {$ref: "#/components/responses/Error", description: "The file or a row is bad, and nothing was written"}
        "409": {$ref: "#/components/responses/Error", description: "An intent is running, and the import changes more than 2,000 machines"}
        "413": {$ref: "#/components/responses/Error", description: The file is over 20 MiB}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/machines/parts:
    get:
      operationId: listParts
      tags: [machines]
      summary: List the hardware and software of the machines whose snapshots you see
      responses:
        "200":
          description: For each of cpu, disk, nic, driver, extension and schematic, the 200 commonest names
          content:
            application/json:
              schema:
                type: object
                additionalProperties:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      machines: {type: integer}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/machines/label:
    post:
      operationId: labelMachines
      tags: [machines]
      summary: Set or remove labels of several machines, and keep their others
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [machines]
              properties:
                machines: {type: array, minItems: 1, maxItems: 200, items: {type: string}}
                set: {type: object, additionalProperties: {type: string}}
                remove: {type: array, items: {type: string}}
      responses:
        "200":
          description: What became of each
          content: {application/json: {schema: {$ref: "#/components/schemas/SelectionOutcome"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/machines/delete:
    post:
      operationId: deleteMachines
      tags: [machines]
      summary: Delete the records of several machines
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [machines]
              properties:
                machines: {type: array, minItems: 1, maxItems: 200, items: {type: string}}
      responses:
        "200":
          description: What became of each
          content: {application/json: {schema: {$ref: "#/components/schemas/SelectionOutcome"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/machines/export:
    get:
      operationId: exportMachines
      tags: [machines]
      summary: Export the machines that you see
      parameters:
        - {name: format, in: query, description: The file's format, schema: {type: string, enum: [csv, json], default: csv}}
        - {name: filter, in: query, description: As in the records API, schema: {type: string}}
        - {name: sort, in: query, description: As in the records API, schema: {type: string}}
        - {name: search, in: query, description: "Text that a machine has; exact matches come first. Each must match", schema: {type: array, items: {type: string}}}
        - {name: cpu, in: query, description: Words of a CPU's model, schema: {type: array, items: {type: string}}}
        - {name: disk, in: query, description: Words of a disk's model, schema: {type: array, items: {type: string}}}
        - {name: nic, in: query, description: Words of a network card's model, schema: {type: array, items: {type: string}}}
        - {name: driver, in: query, description: A network card's driver, schema: {type: array, items: {type: string}}}
        - {name: extension, in: query, description: Part of an extension's name and version, schema: {type: array, items: {type: string}}}
        - {name: schematic, in: query, description: "A schematic's id, or its start", schema: {type: array, items: {type: string}}}
        - name: site
          in: query
          description: Only machines whose network or cluster is at one of these sites
          schema: {type: array, items: {type: string}}
      responses:
        "200":
          description: A file that imports again unchanged
          content:
            text/csv: {schema: {type: string}}
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/ExportedMachine"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/approve:
    post:
      operationId: approveIntent
      tags: [intents]
      summary: Approve an intent's plan
      description: For the cluster's owner, its operators and admins.
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                hash: {type: string, description: The hash of the plan that you read}
      responses:
        "200":
          description: The intent
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
        "409":
          $ref: "#/components/responses/Error"
          description: The intent waits, or its plan is missing, blocked or another by now
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/retry:
    post:
      operationId: retryIntent
      tags: [intents]
      summary: Let a failed or paused intent go on
      description: For the cluster's owner, its operators and admins.
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The intent
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
        "409": {$ref: "#/components/responses/Error", description: The call does not fit where the intent stands}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/cancel:
    post:
      operationId: cancelIntent
      tags: [intents]
      summary: Cancel an intent, and those after it
      description: For editors and operators. While a runner is at work this only sets `stop`.
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The intent
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
        "409": {$ref: "#/components/responses/Error", description: The call does not fit where the intent stands}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/pause:
    post:
      operationId: pauseIntent
      tags: [intents]
      summary: Ask a running intent to pause
      description: For editors and operators.
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The intent
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
        "409": {$ref: "#/components/responses/Error", description: The call does not fit where the intent stands}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/answer:
    post:
      operationId: answerIntent
      tags: [intents]
      summary: Cancel an intent and request it again with other params, or do neither
      description: For those who may request it. The patch that came with it, and the intents that wait for it, pass to the new one.
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [params]
              properties:
                params: {type: object, description: All the params of the new request}
      responses:
        "200":
          description: The new intent
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
        "409": {$ref: "#/components/responses/Error", description: The intent is running or over}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/briefing:
    get:
      operationId: getBriefing
      tags: [runner]
      summary: Read all that a runner needs
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The briefing, which holds no credential
          content: {application/json: {schema: {$ref: "#/components/schemas/Briefing"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/plan:
    post:
      operationId: postPlan
      tags: [runner]
      summary: Store a plan
      description: The server computes the hash. Another hash or order of steps, or a blocker, voids an approval.
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [plan]
              properties:
                runner: {type: string}
                plan: {$ref: "#/components/schemas/Plan"}
      responses:
        "200":
          description: The intent
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
        "409": {$ref: "#/components/responses/Error", description: "The intent waits, has started or is over"}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/runners:
    post:
      operationId: reportRunner
      tags: [runner]
      summary: Say which clusters a runner serves, and what keeps it from them
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: At most 128 KiB
              required: [mode, clusters]
              properties:
                runner: {type: string, description: A name for people}
                mode: {type: string, description: "One lower-case word: run, follow, worker, or your own"}
                intent: {type: string, description: The only intent that it serves}
                clusters:
                  type: object
                  description: "By the id of each cluster, 1,000 at most, the start of its CA's fingerprint"
                  additionalProperties: {type: string}
                troubles:
                  type: object
                  description: By the cluster's id
                  additionalProperties:
                    type: object
                    required: [code]
                    properties:
                      code: {type: string, examples: [ca_changed, certificate_expired]}
                      at: {type: string, format: date-time, description: When the certificate expired or becomes valid}
                stopped: {type: boolean, description: This is its last report}
      responses:
        "200":
          description: The receipt
          content:
            application/json:
              schema:
                type: object
                required: [seconds]
                properties:
                  seconds: {type: number, description: When the next report is due}
                  cas: {type: object, additionalProperties: {type: string}, description: The fingerprints that are not as reported}
                  refused: {type: array, items: {type: string}, description: The clusters that the caller does not operate}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/clusters/{id}/runners:
    get:
      operationId: listRunners
      tags: [clusters]
      summary: List the runners that a cluster has seen, the last seen first
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: At most 20, of the last 30 days
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        account: {type: string, description: The name of the user whose token it has}
                        mode: {type: string, description: Empty if it makes no reports}
                        state: {type: string, enum: [serving, troubled, stopped, silent]}
                        trouble: {type: string, description: "A code, or empty"}
                        message: {type: string}
                        last_seen: {$ref: "#/components/schemas/Date"}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/lease:
    post:
      operationId: takeLease
      tags: [runner]
      summary: Take or renew the cluster's lease
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                runner: {type: string, description: A name for people}
                lease: {type: string, description: The lease to renew}
      responses:
        "200":
          description: The lease
          content: {application/json: {schema: {$ref: "#/components/schemas/Lease"}}}
        "409":
          $ref: "#/components/responses/Error"
          description: The cluster is held, the lease is lost, or the intent is not approved
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/start:
    post:
      operationId: startIntent
      tags: [runner]
      summary: Start an approved intent
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [lease, plan]
              properties:
                lease: {type: string}
                plan: {$ref: "#/components/schemas/Plan"}
      responses:
        "200":
          description: The intent
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
        "409": {$ref: "#/components/responses/Error", description: "The lease is lost, or the plan is not the approved one"}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/step:
    post:
      operationId: recordStep
      tags: [runner]
      summary: Record a step's progress, or notes
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [lease]
              properties:
                lease: {type: string}
                step: {type: string}
                message: {type: string}
                state: {$ref: "#/components/schemas/StepState"}
                notes:
                  type: object
                  additionalProperties: {type: string}
                  description: Added to the intent's. An empty value removes one
      responses:
        "200":
          description: The intent
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
        "409": {$ref: "#/components/responses/Error", description: "The lease is lost, or the intent is not running"}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/talosconfig:
    post:
      operationId: storeTalosconfig
      tags: [runner]
      summary: Store the talosconfig of a new cluster, or a renewed one
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [lease, talosconfig]
              properties:
                lease: {type: string}
                talosconfig: {type: string}
      responses:
        "200":
          description: The intent
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
        "409": {$ref: "#/components/responses/Error", description: "The lease is lost, or the intent is not running"}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/finish:
    post:
      operationId: finishIntent
      tags: [runner]
      summary: End the work on an intent, and the lease
      description: After `done` it answers once the result has been scanned and synced.
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [lease, state]
              properties:
                lease: {type: string}
                message: {type: string}
                state: {type: string, enum: [done, failed, paused, cancelled]}
      responses:
        "200":
          description: The intent
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
        "409": {$ref: "#/components/responses/Error", description: "The lease is lost, or the intent is not running"}
        default: {$ref: "#/components/responses/Error"}
  /api/talos/intents/{id}/release:
    post:
      operationId: releaseLease
      tags: [runner]
      summary: End a lease early
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [lease]
              properties:
                lease: {type: string}
      responses:
        "200":
          description: The intent
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "An API token, or a session's. The word Bearer may be left out"}
  parameters: {id: {name: id, in: path, required: true, description: The record's id, schema: {type: string}}}
  responses:
    Error:
      description: "400 for what cannot work as asked, 401 without a valid token, 403 without the right, 404 for a record that you do not see, 429 for too many requests"
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      required: [status, message]
      properties:
        message: {type: string}
        status: {type: integer}
        data: {type: object, additionalProperties: true, description: "For a refused field, its name and {code, message}"}
    Date: {type: string, description: "UTC, or empty if there is none", examples: ["2026-01-31 12:00:00.000Z"]}
    User:
      type: object
      description: A record of users
      required: [id]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        name: {type: string}
        email: {type: string}
        role: {type: string}
        disabled: {type: boolean}
        service: {type: boolean}
        second_factor: {type: boolean}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
      additionalProperties: true
    Machine:
      type: object
      description: A record of machines. docs/api.md lists all its fields
      required: [id]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        network: {type: string}
        cluster: {type: string}
        address: {type: string}
        hostname: {type: string}
        uuid: {type: string}
        serial: {type: string}
        talos_version: {type: string}
        notes: {type: string}
        port: {type: integer}
        role: {type: string, enum: ["", controlplane, worker]}
        lifecycle: {type: string, enum: [maintenance, provisioned, unreachable, unknown]}
        status: {type: string, enum: [unassigned, pending, ready, not_ready, leaving]}
        labels: {type: [object, "null"], additionalProperties: {type: string}}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
      additionalProperties: true
    Snapshot:
      type: object
      description: A record of snapshots. docs/snapshots.md describes the sections
      required: [id]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        machine: {type: string}
        cluster: {type: string}
        taken_at: {$ref: "#/components/schemas/Date"}
        sections:
          type: object
          additionalProperties:
            type: object
            properties:
              error: {type: string}
              data: true
              taken_at: {$ref: "#/components/schemas/Date"}
              failed_at: {$ref: "#/components/schemas/Date"}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Run:
      type: object
      description: A record of runs
      required: [id]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        network: {type: string}
        cluster: {type: string}
        started_by: {type: string}
        error: {type: string}
        kind: {type: string, enum: [scan, sync]}
        state: {type: string, enum: [running, done, failed]}
        sequence: {type: integer}
        remote: {type: boolean}
        done: {type: integer}
        total: {type: integer}
        counts: {type: [object, "null"], additionalProperties: {type: integer}}
        results:
          type: [array, "null"]
          items:
            type: object
            properties:
              outcome: {type: string}
              machine: {type: string}
              address: {type: string}
              hostname: {type: string}
              detail: {type: string}
        finished: {$ref: "#/components/schemas/Date"}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Holder:
      type: object
      properties:
        user: {type: string}
        name: {type: string}
        email: {type: string}
        disabled: {type: boolean}
        service: {type: boolean}
        level: {type: string, enum: [viewer, editor, owner]}
        through:
          type: array
          items:
            type: object
            properties:
              share: {type: string}
              team: {type: string}
              team_name: {type: string}
              kind: {type: string, enum: [owner, admin, operator, share, team]}
              level: {type: string, enum: [viewer, editor, owner]}
    Overview:
      type: object
      properties:
        counts:
          type: object
          properties:
            networks: {type: integer}
            clusters: {type: integer}
            machines: {type: integer}
            by_lifecycle: {type: object, additionalProperties: {type: integer}}
        capacity:
          type: object
          properties:
            assigned: {$ref: "#/components/schemas/Capacity"}
            blank: {$ref: "#/components/schemas/Capacity"}
        attention:
          type: array
          items: {$ref: "#/components/schemas/Concern"}
          description: The 200 worst findings
        attention_total: {type: integer}
        causes:
          type: array
          items: {$ref: "#/components/schemas/Concern"}
          description: The 200 worst causes, each standing for the findings of one kind in one place
        causes_total: {type: integer}
        versions:
          type: array
          items:
            type: object
            properties:
              cluster: {type: string}
              name: {type: string}
              status: {type: string}
              kubernetes_version: {type: string}
              talos: {type: object, additionalProperties: {type: integer}, description: Machines by version}
    Concern:
      type: object
      properties:
        code: {type: string}
        severity: {type: string, enum: [info, warning, error]}
        machine: {type: string}
        message: {type: string}
        remedy: {type: string}
        action: {type: string, description: "What carries out the remedy, if anything in Talos Manager does"}
        intent: {type: string, description: "The intent that it concerns, if any"}
        cluster: {type: string}
        cluster_name: {type: string}
        network: {type: string}
        network_name: {type: string}
        count: {type: integer, description: "Of a cause: how many findings it stands for"}
        findings:
          type: array
          items: {type: object}
          description: "Of a cause with several findings: the first 20, each a Concern"
    Capacity:
      type: object
      properties:
        machines: {type: integer}
        cpu_threads: {type: number}
        memory_size: {type: number}
        disk_size: {type: number}
        unknown: {type: integer, description: Machines without figures}
    Upgrades:
      type: object
      properties:
        talos: {$ref: "#/components/schemas/UpgradeChoices"}
        kubernetes: {$ref: "#/components/schemas/UpgradeChoices"}
        order:
          type: array
          items:
            type: object
            properties:
              machine: {type: string}
              hostname: {type: string}
              role: {type: string}
              talos_version: {type: string}
              last: {type: boolean}
              leader: {type: boolean}
        synced_at: {$ref: "#/components/schemas/Date"}
    UpgradeChoices:
      type: object
      properties:
        running: {type: string}
        reason: {type: string}
        targets:
          type: array
          items:
            type: object
            properties:
              version: {type: string}
              reason: {type: string}
              allowed: {type: boolean}
              suggested: {type: boolean}
    IntentKind:
      type: string
      enum: [add_node, remove_node, apply_config, create_cluster, destroy_cluster, upgrade_talos, upgrade_kubernetes, rollback, reboot, uncordon, etcd_snapshot, renew_talosconfig, run_hook]
    IntentState: {type: string, enum: [pending, planned, approved, running, paused, done, failed, cancelled]}
    StepState: {type: string, enum: [pending, running, done, failed]}
    Intent:
      type: object
      description: A record of intents
      required: [id]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        cluster: {type: string}
        machine: {type: string}
        error: {type: string}
        requested_by: {type: string}
        approved_by: {type: string}
        approved_hash: {type: string}
        second_approval: {type: boolean, description: "It waited under second approval, which binds it for good"}
        barred_as: {type: string, enum: ["", requester, patch_author], description: Why the caller cannot be its second approver}
        cluster_name: {type: string, description: "Set once its cluster is deleted, which empties `cluster`"}
        runner: {type: string}
        kind: {$ref: "#/components/schemas/IntentKind"}
        params: {type: [object, "null"], additionalProperties: true, description: docs/api.md lists those of each kind}
        machines: {type: array, items: {type: string}}
        after: {type: array, items: {type: string}, description: The intents that must be done first}
        waiting: {type: boolean, description: True until they are}
        waiting_reason:
          description: Who it is waiting for, and why. Null if it is over, or a runner is at work on it
          oneOf:
            - type: object
              required: [code, message]
              properties:
                code:
                  type: string
                  enum: [earlier_intent, cluster_held, cluster_empty, blocked, approval, decision, runner, no_runner, runner_gone, credential_refused, runner_trouble]
                message: {type: string}
                intent: {type: string, description: Another intent that the message speaks of}
                secrets_dir: {type: boolean, description: A runner needs --secrets-dir for it}
            - {type: "null"}
        waits_for:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              kind: {$ref: "#/components/schemas/IntentKind"}
              state: {$ref: "#/components/schemas/IntentState"}
        state: {$ref: "#/components/schemas/IntentState"}
        stop: {type: string, enum: ["", paused, cancelled]}
        plan: {oneOf: [{$ref: "#/components/schemas/Plan"}, {type: "null"}]}
        steps:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              title: {type: string}
              machine: {type: string}
              message: {type: string}
              state: {$ref: "#/components/schemas/StepState"}
              started: {$ref: "#/components/schemas/Date"}
              finished: {$ref: "#/components/schemas/Date"}
        notes: {type: object, additionalProperties: {type: string}}
        approved_at: {$ref: "#/components/schemas/Date"}
        started: {$ref: "#/components/schemas/Date"}
        finished: {$ref: "#/components/schemas/Date"}
        may:
          type: object
          description: What the caller may do. Not in a briefing
          properties:
            approve: {type: boolean}
            cancel: {type: boolean}
            pause: {type: boolean}
            retry: {type: boolean}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Plan:
      type: object
      description: Viewers read all but the diffs, so it must hold no secret
      properties:
        hash: {type: string}
        summary: {type: string}
        nodes:
          type: [array, "null"]
          items:
            type: object
            properties:
              machine: {type: string}
              hostname: {type: string}
              address: {type: string}
              uuid: {type: string}
              serial: {type: string}
              role: {type: string}
              disk: {type: string}
              kubernetes_name: {type: string}
              talos_version: {type: string}
              macs: {type: [array, "null"], items: {type: string}}
        steps:
          type: [array, "null"]
          items:
            type: object
            required: [id]
            properties:
              id: {type: string}
              title: {type: string}
              action: {type: string}
              machine: {type: string}
              args: {type: object, additionalProperties: {type: string}}
              boundary: {type: boolean, description: A pause or a cancellation can take effect before this step}
        images:
          type: [array, "null"]
          items:
            type: object
            properties:
              machine: {type: string}
              image: {type: string}
        diffs:
          type: [array, "null"]
          items:
            type: object
            properties:
              machine: {type: string}
              against: {type: string}
              text: {type: string}
              digest: {type: string}
              reboot: {type: string, enum: ["", "yes", "no", unknown]}
        warnings: {type: [array, "null"], items: {type: string}, description: The messages of the notices}
        notices:
          type: array
          items:
            type: object
            properties:
              code: {type: string}
              message: {type: string}
              machine: {type: string}
              acceptable: {type: boolean, description: A request may name the code in params.accept}
              accepted: {type: boolean, description: This request does}
        accept: {type: array, items: {type: string}, description: The codes that the request accepts}
        blockers:
          type: [array, "null"]
          items:
            type: object
            properties:
              code: {type: string}
              acceptable: {type: boolean, description: A request that names the code in params.accept is not blocked by this}
              message: {type: string}
              param: {type: string}
              machine: {type: string}
              choices:
                type: array
                items:
                  type: object
                  properties:
                    value: {type: string}
                    label: {type: string}
    Lease:
      type: object
      required: [lease, seconds]
      properties:
        lease: {type: string}
        seconds: {type: number, description: Renew it well within this time}
    Briefing:
      type: object
      required: [intent, cluster, machines, patches]
      properties:
        intent: {$ref: "#/components/schemas/Intent"}
        cluster:
          type: object
          properties:
            id: {type: string}
            name: {type: string}
            status: {type: string}
            ca_fingerprint: {type: string}
            credential_role: {type: string}
            kubernetes_endpoint: {type: string}
            after_node_hook: {type: string}
            max_kubernetes_version: {type: string}
            installer_registry: {type: string}
            protected: {type: boolean}
            endpoints: {type: array, items: {type: string}}
            nodes: {type: array, items: {type: string}}
            vips: {type: array, items: {type: string}}
            gates:
              type: [array, "null"]
              items:
                type: object
                properties:
                  name: {type: string}
                  api_version: {type: string}
                  resource: {type: string}
                  namespace: {type: string}
                  label_selector: {type: string}
                  expression: {type: string}
        machines:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              address: {type: string}
              hostname: {type: string}
              uuid: {type: string}
              serial: {type: string}
              role: {type: string}
              status: {type: string}
              lifecycle: {type: string}
              port: {type: integer}
              addresses: {type: array, items: {type: string}}
              macs: {type: array, items: {type: string}}
              labels: {type: [object, "null"], additionalProperties: {type: string}}
              network: {type: string, description: The CIDR in which to look for it}
        patches:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              name: {type: string}
              role: {type: string}
              machine: {type: string}
              body: {type: string}
    ImportReport:
      type: object
      properties:
        encoding: {type: string}
        delimiter: {type: string}
        dry_run: {type: boolean}
        columns:
          type: [array, "null"]
          items:
            type: object
            properties:
              header: {type: string}
              field: {type: string}
              label: {type: string}
              ignored: {type: boolean}
        counts:
          type: object
          properties:
            created: {type: integer}
            updated: {type: integer}
            unchanged: {type: integer}
        rows:
          type: [array, "null"]
          items:
            type: object
            properties:
              action: {type: string}
              address: {type: string}
              hostname: {type: string}
              network: {type: string}
              machine: {type: string}
              row: {type: integer}
              changes: {type: [array, "null"], items: {type: string}}
          description: The first 500 that change
        errors:
          type: [array, "null"]
          items:
            type: object
            properties:
              message: {type: string}
              row: {type: integer}
        error_count: {type: integer, description: Includes those that are not listed}
    SelectionOutcome:
      type: object
      required: [done, refused]
      properties:
        done: {type: array, items: {type: string}}
        refused:
          type: array
          items:
            type: object
            properties:
              machine: {type: string}
              status: {type: integer, description: The status with which it would be refused alone}
              message: {type: string}
    ExportedMachine:
      type: object
      description: Its network and cluster are given by name
      properties:
        id: {type: string}
        address: {type: string}
        hostname: {type: string}
        network: {type: string}
        site: {type: string}
        cluster: {type: string}
        role: {type: string}
        status: {type: string}
        lifecycle: {type: string}
        talos_version: {type: string}
        uuid: {type: string}
        serial: {type: string}
        manufacturer: {type: string}
        product: {type: string}
        notes: {type: string}
        port: {type: integer}
        addresses: {type: [array, "null"], items: {type: string}}
        macs: {type: [array, "null"], items: {type: string}}
        cpu_threads: {type: integer}
        memory_size: {type: integer}
        disk_size: {type: integer}
        first_seen: {$ref: "#/components/schemas/Date"}
        last_seen: {$ref: "#/components/schemas/Date"}
        labels: {type: [object, "null"], additionalProperties: {type: string}}
