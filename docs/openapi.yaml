openapi: "3.1.0"
info:
  title: Talos Manager
  version: "1"
  description: The routes that Talos Manager adds to PocketBase. Its collections are served by PocketBase's records API (see docs/api.md), and their records are among the schemas. A route that writes answers 507 while the disk is full.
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
          content: {application/json: {schema: {$ref: "#/components/schemas/WebhookDelivery"}}}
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
                  record: {$ref: "#/components/schemas/ApiToken"}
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
                required: [networks, clusters, teams]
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
                required: [rehomed, out_of_range]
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
                required: [current, contexts]
                properties:
                  current: {type: string}
                  contexts:
                    type: array
                    items:
                      type: object
                      required: [name, role, endpoints, nodes, expires, problem, notice, needs_endpoints, ca_fingerprint]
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
                    required: [cidr, port, expected, snapshots]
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
                    required: [kubernetes_endpoint, endpoints, nodes, control_planes, recorded, vips]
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
                required: [service, fetched_at, lines, truncated]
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
      description: "The body is the file as it was saved: CSV, TSV or an export. See docs/commands.md."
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
                    required: [name, machines]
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
                      required: [name, account, mode, state, trouble, message, last_seen]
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
      required: [message, status]
      properties:
        message: {type: string}
        status: {type: integer}
        data: {type: object, additionalProperties: {$ref: "#/components/schemas/FieldError"}, description: By the name of each refused field}
    FieldError:
      type: object
      required: [code, message]
      properties:
        code: {type: string}
        message: {type: string}
        params:
          type: object
          description: "Details, of which these are given for an intent's params"
          properties:
            param: {type: string, description: The one at fault}
            machine: {type: string, description: Whose part of it}
            problem: {type: string, description: "What is wrong, such as \"must be a version\""}
            sentence: {type: string, description: "The same as a whole sentence, to show at a form's field"}
    Date: {type: string, description: "UTC, or empty if there is none", examples: ["2026-01-31 12:00:00.000Z"]}
    Duration: {type: string, examples: [10m]}
    Access:
      type: string
      description: The caller's level of access. Admins are owners of everything
      enum: [viewer, editor, owner]
    MachineRole: {type: string, enum: ["", controlplane, worker]}
    ClusterStatus: {type: string, enum: [pending, ready, degraded, deleting]}
    User:
      type: object
      description: A record of users
      required: [
        id, collectionId, collectionName, name, email, avatar, role, emailVisibility, verified, disabled, service,
        second_factor, created, updated
        ]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        name: {type: string}
        email: {type: string}
        avatar: {type: string}
        role: {type: string, enum: [admin, member, viewer]}
        emailVisibility: {type: boolean}
        verified: {type: boolean}
        disabled: {type: boolean}
        service: {type: boolean, description: "An account for a program, which has API tokens and cannot sign in"}
        second_factor: {type: boolean, description: Signing in with a password also takes a mailed code}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Team:
      type: object
      description: A record of teams
      required: [id, collectionId, collectionName, name, owner, members, created, updated]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        name: {type: string}
        owner: {type: string}
        members: {type: array, items: {type: string}}
        expand:
          type: object
          properties:
            owner: {$ref: "#/components/schemas/User"}
            members: {type: array, items: {$ref: "#/components/schemas/User"}}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    ApiToken:
      type: object
      description: A record of api_tokens. The token itself is in no record
      required: [id, collectionId, collectionName, user, name, prefix, expires, last_used, created, updated]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        user: {type: string}
        name: {type: string}
        prefix: {type: string, description: The token's first characters}
        expires: {$ref: "#/components/schemas/Date"}
        last_used: {$ref: "#/components/schemas/Date"}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Share:
      type: object
      description: A record of shares. It grants one network or cluster to one user or team
      required: [id, collectionId, collectionName, network, cluster, user, team, level, created, updated]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        network: {type: string}
        cluster: {type: string}
        user: {type: string}
        team: {type: string}
        level: {type: string, enum: [viewer, editor]}
        expand:
          type: object
          properties:
            user: {$ref: "#/components/schemas/User"}
            team: {$ref: "#/components/schemas/Team"}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Network:
      type: object
      description: A record of networks
      required: [id, collectionId, collectionName, name, cidr, description, site, owner, port, last_scanned, access, created, updated]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        name: {type: string}
        cidr: {type: string}
        description: {type: string}
        site: {type: string}
        owner: {type: string}
        port: {type: integer}
        last_scanned: {$ref: "#/components/schemas/Date"}
        access: {$ref: "#/components/schemas/Access"}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Cluster:
      type: object
      description: A record of clusters
      required: [
        id, collectionId, collectionName, name, description, context, kubernetes_endpoint, site, owner, talosconfig,
        clear_talosconfig, has_talosconfig, endpoints, nodes, vips, status, operators, protected, require_second_approval,
        gates, after_node_hook, max_kubernetes_version, installer_registry, ca_fingerprint, ca_key_id, credential_role,
        connection_error, talos_version, kubernetes_version, findings, members, credential_expires, last_synced, access,
        can_operate, created, updated
        ]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        name: {type: string}
        description: {type: string}
        context: {type: string}
        kubernetes_endpoint: {type: string}
        site: {type: string}
        owner: {type: string}
        talosconfig: {type: string, description: "Can be written, and always reads as empty"}
        clear_talosconfig: {type: boolean}
        has_talosconfig: {type: boolean}
        endpoints: {type: [array, "null"], items: {type: string}}
        nodes: {type: [array, "null"], items: {type: string}}
        vips: {type: [array, "null"], items: {type: string}}
        status: {$ref: "#/components/schemas/ClusterStatus"}
        operators: {type: array, items: {type: string}}
        protected: {type: boolean, description: A protected cluster cannot be destroyed}
        require_second_approval: {type: boolean}
        gates: {type: [array, "null"], items: {$ref: "#/components/schemas/Gate"}}
        after_node_hook: {type: string, description: The manifest of a Kubernetes Job}
        max_kubernetes_version: {type: string}
        installer_registry: {type: string}
        ca_fingerprint: {type: string, description: Empty until the cluster has a CA}
        ca_key_id: {type: string}
        credential_role: {type: string}
        connection_error: {type: string}
        talos_version: {type: string}
        kubernetes_version: {type: string}
        findings: {type: [array, "null"], items: {$ref: "#/components/schemas/Finding"}}
        members: {type: [array, "null"], items: {$ref: "#/components/schemas/Member"}}
        credential_expires: {$ref: "#/components/schemas/Date"}
        last_synced: {$ref: "#/components/schemas/Date"}
        access: {$ref: "#/components/schemas/Access"}
        can_operate: {type: boolean, description: Whether the caller may approve and run its intents}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Gate:
      type: object
      description: A cluster's own condition for going on to the next node of a rollout
      required: [name, api_version, resource, expression]
      properties:
        name: {type: string}
        api_version: {type: string}
        resource: {type: string}
        namespace: {type: string}
        label_selector: {type: string}
        expression: {type: string}
    Member:
      type: object
      description: A node as the last sync saw it
      required: [machine, hostname, address, talos_version, kubelet_version, outcome, role, answered, ready, discovery, kubernetes, etcd]
      properties:
        machine: {type: string}
        hostname: {type: string}
        address: {type: string}
        talos_version: {type: string}
        kubelet_version: {type: string}
        outcome: {type: string}
        role: {$ref: "#/components/schemas/MachineRole"}
        answered: {type: boolean}
        ready: {type: boolean}
        discovery: {$ref: "#/components/schemas/Presence"}
        kubernetes: {$ref: "#/components/schemas/Presence"}
        etcd: {$ref: "#/components/schemas/Presence"}
        departed: {type: boolean, description: A removed node that only discovery still lists}
    Presence:
      type: string
      description: Whether a source lists a node
      enum: ["yes", "no", unknown, n/a]
    Finding:
      type: object
      description: docs/findings.md lists the codes
      required: [code, machine, message, remedy, severity]
      properties:
        code: {type: string}
        machine: {type: string}
        message: {type: string}
        remedy: {type: string}
        severity: {$ref: "#/components/schemas/Severity"}
        action: {$ref: "#/components/schemas/FindingAction"}
        intent: {type: string, description: The intent that it concerns}
    Severity: {type: string, enum: [info, warning, error]}
    FindingAction:
      type: string
      description: What in Talos Manager carries out a finding's remedy. One that requests an intent is named as its kind
      enum: [
        uncordon, reboot, remove_node, apply_config, etcd_snapshot, upgrade_talos, upgrade_kubernetes, renew_talosconfig,
        sync, scan, release, delete_machine, edit_labels, edit_cluster, edit_network, replace_talosconfig, logs, open_intent
        ]
    Machine:
      type: object
      description: A record of machines
      required: [
        id, collectionId, collectionName, network, cluster, address, hostname, uuid, serial, manufacturer, product,
        issuer_key_id, common_name, talos_version, notes, port, role, lifecycle, status, labels, addresses, overlay_addresses,
        macs, duplicate_uuid, out_of_range, serial_mismatch, cpu_threads, memory_size, disk_size, first_seen, last_seen,
        last_probed, access, cluster_access, created, updated
        ]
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
        manufacturer: {type: string}
        product: {type: string}
        issuer_key_id: {type: string}
        common_name: {type: string}
        talos_version: {type: string}
        notes: {type: string}
        port: {type: integer}
        role: {$ref: "#/components/schemas/MachineRole"}
        lifecycle: {type: string, enum: [maintenance, provisioned, unreachable, unknown]}
        status: {type: string, enum: [unassigned, pending, ready, not_ready, leaving]}
        labels: {type: [object, "null"], additionalProperties: {type: string}}
        addresses: {type: [array, "null"], items: {type: string}}
        overlay_addresses: {type: [array, "null"], items: {type: string}}
        macs: {type: [array, "null"], items: {type: string}}
        duplicate_uuid: {type: boolean}
        out_of_range: {type: boolean, description: "Its address or port is not its network's, so no scan checks it"}
        serial_mismatch: {type: boolean, description: It reports another serial than the imported one}
        cpu_threads: {type: number}
        memory_size: {type: number}
        disk_size: {type: number}
        first_seen: {$ref: "#/components/schemas/Date"}
        last_seen: {$ref: "#/components/schemas/Date"}
        last_probed: {$ref: "#/components/schemas/Date"}
        access: {type: string, enum: ["", viewer, editor, owner], description: Empty if releasing it has ended the caller's access}
        cluster_access: {type: string, enum: ["", viewer, editor, owner]}
        search_rank: {type: integer, description: "In a search, how well it matches, from 0 (exactly) to 2"}
        expand:
          type: object
          description: A relation that the caller may not see is left out
          properties:
            network: {$ref: "#/components/schemas/Network"}
            cluster: {$ref: "#/components/schemas/Cluster"}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Snapshot:
      type: object
      description: A record of snapshots. Sizes are in bytes. See docs/inventory.md
      required: [id, collectionId, collectionName, machine, cluster, taken_at, sections, created, updated]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        machine: {type: string}
        cluster: {type: string}
        taken_at: {$ref: "#/components/schemas/Date"}
        sections:
          type: object
          description: A section that does not apply to the machine is absent
          properties:
            hardware:
              type: object
              required: [data, error, taken_at, failed_at]
              properties:
                data: {oneOf: [{$ref: "#/components/schemas/Hardware"}, {type: "null"}], description: The last that was read}
                error: {type: string, description: Why there is nothing newer}
                taken_at: {$ref: "#/components/schemas/Date"}
                failed_at: {$ref: "#/components/schemas/Date"}
            status:
              type: object
              required: [data, error, taken_at, failed_at]
              properties:
                data: {oneOf: [{$ref: "#/components/schemas/MachineStatus"}, {type: "null"}], description: The last that was read}
                error: {type: string, description: Why there is nothing newer}
                taken_at: {$ref: "#/components/schemas/Date"}
                failed_at: {$ref: "#/components/schemas/Date"}
            disks:
              type: object
              required: [data, error, taken_at, failed_at]
              properties:
                data: {oneOf: [{$ref: "#/components/schemas/Disks"}, {type: "null"}], description: The last that was read}
                error: {type: string, description: Why there is nothing newer}
                taken_at: {$ref: "#/components/schemas/Date"}
                failed_at: {$ref: "#/components/schemas/Date"}
            network:
              type: object
              required: [data, error, taken_at, failed_at]
              properties:
                data: {oneOf: [{$ref: "#/components/schemas/Links"}, {type: "null"}], description: The last that was read}
                error: {type: string, description: Why there is nothing newer}
                taken_at: {$ref: "#/components/schemas/Date"}
                failed_at: {$ref: "#/components/schemas/Date"}
            services:
              type: object
              required: [data, error, taken_at, failed_at]
              properties:
                data: {oneOf: [{$ref: "#/components/schemas/Services"}, {type: "null"}], description: The last that was read}
                error: {type: string, description: Why there is nothing newer}
                taken_at: {$ref: "#/components/schemas/Date"}
                failed_at: {$ref: "#/components/schemas/Date"}
            extensions:
              type: object
              required: [data, error, taken_at, failed_at]
              properties:
                data: {oneOf: [{$ref: "#/components/schemas/Extensions"}, {type: "null"}], description: The last that was read}
                error: {type: string, description: Why there is nothing newer}
                taken_at: {$ref: "#/components/schemas/Date"}
                failed_at: {$ref: "#/components/schemas/Date"}
            etcd:
              type: object
              required: [data, error, taken_at, failed_at]
              properties:
                data: {oneOf: [{$ref: "#/components/schemas/Etcd"}, {type: "null"}], description: The last that was read}
                error: {type: string, description: Why there is nothing newer}
                taken_at: {$ref: "#/components/schemas/Date"}
                failed_at: {$ref: "#/components/schemas/Date"}
            kubernetes:
              type: object
              required: [data, error, taken_at, failed_at]
              properties:
                data: {oneOf: [{$ref: "#/components/schemas/KubernetesNode"}, {type: "null"}], description: The last that was read}
                error: {type: string, description: Why there is nothing newer}
                taken_at: {$ref: "#/components/schemas/Date"}
                failed_at: {$ref: "#/components/schemas/Date"}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Hardware:
      type: object
      required: [manufacturer, product, serial, uuid, cpus, memory, cpu_threads, memory_size, from_os]
      properties:
        manufacturer: {type: string}
        product: {type: string}
        serial: {type: string}
        uuid: {type: string}
        cpus:
          type: [array, "null"]
          items:
            type: object
            required: [socket, manufacturer, model, cores, threads, speed_mhz]
            properties:
              socket: {type: string}
              manufacturer: {type: string}
              model: {type: string}
              cores: {type: integer}
              threads: {type: integer}
              speed_mhz: {type: integer}
        memory:
          type: [array, "null"]
          items:
            type: object
            required: [slot, manufacturer, product, serial, size, speed_mhz]
            properties:
              slot: {type: string}
              manufacturer: {type: string}
              product: {type: string}
              serial: {type: string}
              size: {type: integer}
              speed_mhz: {type: integer}
        cpu_threads: {type: integer}
        memory_size: {type: integer}
        from_os: {type: boolean, description: "A total is the operating system's, because the firmware gave none"}
    MachineStatus:
      type: object
      required: [stage, platform, arch, ready, secure_boot, unmet, dns_servers, ntp_servers, config_staged]
      properties:
        stage: {type: string}
        platform: {type: string}
        arch: {type: string}
        ready: {type: boolean}
        secure_boot: {type: boolean}
        unmet:
          type: [array, "null"]
          items:
            type: object
            required: [name, reason]
            properties:
              name: {type: string}
              reason: {type: string}
        dns_servers: {type: [array, "null"], items: {type: string}}
        ntp_servers: {type: [array, "null"], items: {type: string}}
        config_staged: {type: [boolean, "null"], description: Null where the credential's role or the Talos version cannot tell}
    Disks:
      type: object
      required: [disks, volumes]
      properties:
        disks: {type: [array, "null"], items: {$ref: "#/components/schemas/Disk"}}
        volumes: {type: [array, "null"], items: {$ref: "#/components/schemas/Volume"}}
    Disk:
      type: object
      required: [name, path, model, serial, wwid, transport, size, rotational, read_only, cdrom, system]
      properties:
        name: {type: string}
        path: {type: string}
        model: {type: string}
        serial: {type: string}
        wwid: {type: string}
        transport: {type: string}
        size: {type: integer}
        rotational: {type: boolean}
        read_only: {type: boolean}
        cdrom: {type: boolean}
        system: {type: boolean, description: It holds Talos}
    Volume:
      type: object
      required: [id, type, phase, filesystem, location, error, disk, size, encrypted]
      properties:
        id: {type: string}
        type: {type: string}
        phase: {type: string}
        filesystem: {type: string}
        location: {type: string}
        error: {type: string}
        disk: {type: string, description: The name of its disk}
        size: {type: integer}
        key_slot: {type: integer}
        encrypted: {type: boolean}
    Links:
      type: object
      required: [links, routes]
      properties:
        links: {type: [array, "null"], items: {$ref: "#/components/schemas/NetworkLink"}}
        routes: {type: [array, "null"], items: {$ref: "#/components/schemas/GatewayRoute"}}
    NetworkLink:
      type: object
      required: [name, kind, mac, state, driver, speed_mbit, mtu, physical, pod, overlay, addresses, vips]
      properties:
        name: {type: string}
        kind: {type: string}
        mac: {type: string}
        state: {type: string}
        driver: {type: string}
        model: {type: string}
        speed_mbit: {type: integer, description: Zero if unknown}
        mtu: {type: integer}
        physical: {type: boolean}
        pod: {type: boolean}
        overlay: {type: boolean}
        addresses: {type: [array, "null"], items: {type: string}}
        vips: {type: [array, "null"], items: {type: string}}
    GatewayRoute:
      type: object
      required: [destination, gateway, link, table, metric]
      properties:
        destination: {type: string}
        gateway: {type: string}
        link: {type: string}
        table: {type: string}
        metric: {type: integer}
    Services:
      type: object
      required: [services]
      properties:
        services: {type: [array, "null"], items: {$ref: "#/components/schemas/Service"}}
    Service:
      type: object
      required: [id, state, message, health]
      properties:
        id: {type: string}
        state: {type: string}
        message: {type: string}
        health: {type: string, enum: [healthy, unhealthy, unknown]}
    Extensions:
      type: object
      required: [extensions, schematic]
      properties:
        extensions:
          type: [array, "null"]
          items:
            type: object
            required: [name, version, author, description]
            properties:
              name: {type: string}
              version: {type: string}
              author: {type: string}
              description: {type: string}
        schematic: {type: string}
        schematic_author: {type: string}
    Etcd:
      type: object
      required: [members, member_id, leader_id, alarms, errors]
      properties:
        members:
          type: [array, "null"]
          items:
            type: object
            required: [id, hostname, learner]
            properties:
              id: {type: string}
              hostname: {type: string}
              learner: {type: boolean}
              addresses: {type: [array, "null"], items: {type: string}}
        member_id: {type: string}
        leader_id: {type: string, description: Empty if there is no leader}
        alarms:
          type: [array, "null"]
          items:
            type: object
            required: [member_id, alarm]
            properties:
              member_id: {type: string}
              alarm: {type: string}
        errors: {type: [array, "null"], items: {type: string}}
    KubernetesNode:
      type: object
      required: [
        name, uuid, kubelet_version, os_image, kernel_version, container_runtime, architecture, addresses, control_plane, ready,
        cordoned, conditions, taints, labels, allocatable
        ]
      properties:
        name: {type: string}
        uuid: {type: string}
        kubelet_version: {type: string}
        os_image: {type: string}
        kernel_version: {type: string}
        container_runtime: {type: string}
        architecture: {type: string}
        addresses: {type: [array, "null"], items: {type: string}}
        control_plane: {type: boolean}
        ready: {type: boolean}
        cordoned: {type: boolean}
        conditions: {type: [array, "null"], items: {$ref: "#/components/schemas/NodeCondition"}}
        taints:
          type: [array, "null"]
          items:
            type: object
            required: [key, value, effect]
            properties:
              key: {type: string}
              value: {type: string}
              effect: {type: string}
        labels: {type: [object, "null"], additionalProperties: {type: string}}
        allocatable:
          type: object
          required: [cpu_millis, memory, pods]
          properties:
            cpu_millis: {type: integer}
            memory: {type: integer}
            pods: {type: integer}
    NodeCondition:
      type: object
      required: [type, status, reason, message]
      properties:
        type: {type: string}
        status: {type: string}
        reason: {type: string}
        message: {type: string}
        since: {type: string, format: date-time}
    Run:
      type: object
      description: A record of runs
      required: [
        id, collectionId, collectionName, network, cluster, started_by, error, kind, state, sequence, done, total, remote,
        counts, results, finished, created, updated
        ]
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
        done: {type: integer}
        total: {type: integer}
        remote: {type: boolean}
        counts: {type: [object, "null"], additionalProperties: {type: integer}}
        results: {type: [array, "null"], items: {$ref: "#/components/schemas/RunResult"}, description: Up to 32 MiB}
        finished: {$ref: "#/components/schemas/Date"}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    RunResult:
      type: object
      required: [outcome, machine, address, hostname, detail]
      properties:
        outcome: {type: string}
        machine: {type: string}
        address: {type: string}
        hostname: {type: string}
        detail: {type: string}
    Event:
      type: object
      description: A record of events. One entry of the history
      required: [
        id, collectionId, collectionName, action, message, actor, removed_actor, actor_name, subject, subject_id, subject_name,
        machine, network, cluster, user, cluster_only, everyone, before, after, created
        ]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        action: {type: string, description: "The subject's kind and what happened to it, such as machine.moved"}
        message: {type: string}
        actor: {type: string}
        removed_actor: {type: string}
        actor_name: {type: string, description: Empty for what a scan or sync noticed}
        subject: {type: string, description: "The subject's collection, such as machines"}
        subject_id: {type: string}
        subject_name: {type: string}
        machine: {type: string}
        network: {type: string}
        cluster: {type: string}
        user: {type: string}
        cluster_only: {type: boolean}
        everyone: {type: boolean}
        before: {}
        after: {}
        created: {$ref: "#/components/schemas/Date"}
    Webhook:
      type: object
      description: A record of webhooks
      required: [id, collectionId, collectionName, name, url, last_error, secret, events, enabled, last_delivery, created, updated]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        name: {type: string}
        url: {type: string}
        last_error: {type: string}
        secret: {type: string, description: "Can be written, and always reads as empty"}
        events: {type: array, items: {$ref: "#/components/schemas/WebhookEvent"}, description: Empty for all}
        enabled: {type: boolean}
        last_delivery: {$ref: "#/components/schemas/Date"}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    WebhookEvent: {type: string, enum: [machine.created, machine.lifecycle, cluster.status, intent.state]}
    WebhookDelivery:
      type: object
      description: A record of webhook_deliveries
      required: [id, collectionId, collectionName, webhook, event_type, error, state, payload, attempts, next_attempt, created, updated]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        webhook: {type: string}
        event_type: {type: string}
        error: {type: string}
        state: {type: string, enum: [pending, delivered, failed]}
        payload: {type: [object, "null"], additionalProperties: true}
        attempts: {type: integer}
        next_attempt: {$ref: "#/components/schemas/Date"}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Patch:
      type: object
      description: "A record of patches. It changes the config of all of a cluster's nodes, of one role, or of one machine"
      required: [id, collectionId, collectionName, cluster, name, machine, body, role, created, updated]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        cluster: {type: string}
        name: {type: string}
        machine: {type: string}
        body: {type: string}
        role: {$ref: "#/components/schemas/MachineRole"}
        expand:
          type: object
          properties:
            machine: {$ref: "#/components/schemas/Machine"}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    Holder:
      type: object
      description: Someone who has access to a network or cluster
      required: [user, name, email, disabled, service, level, through]
      properties:
        user: {type: string}
        name: {type: string}
        email: {type: string}
        disabled: {type: boolean}
        service: {type: boolean}
        level: {$ref: "#/components/schemas/Access"}
        through: {type: array, items: {$ref: "#/components/schemas/Grant"}}
    Grant:
      type: object
      description: One of the reasons for which someone has access
      required: [kind, level, share, team, team_name]
      properties:
        kind: {type: string, enum: [owner, admin, operator, share, team]}
        level: {$ref: "#/components/schemas/Access"}
        share: {type: string}
        team: {type: string}
        team_name: {type: string}
    Overview:
      type: object
      required: [counts, capacity, attention, attention_total, causes, causes_total, versions]
      properties:
        counts:
          type: object
          required: [networks, clusters, machines, by_lifecycle]
          properties:
            networks: {type: integer}
            clusters: {type: integer}
            machines: {type: integer}
            by_lifecycle: {type: object, additionalProperties: {type: integer}}
        capacity:
          type: object
          required: [assigned, blank]
          properties:
            assigned: {$ref: "#/components/schemas/Capacity"}
            blank: {$ref: "#/components/schemas/Capacity"}
        attention: {type: array, items: {$ref: "#/components/schemas/Concern"}, description: The 200 worst findings}
        attention_total: {type: integer}
        causes: {type: array, items: {$ref: "#/components/schemas/Concern"}, description: "The 200 worst causes, each standing for the findings of one kind in one place"}
        causes_total: {type: integer}
        versions:
          type: array
          items:
            type: object
            required: [cluster, name, kubernetes_version, status, talos]
            properties:
              cluster: {type: string}
              name: {type: string}
              kubernetes_version: {type: string}
              status: {$ref: "#/components/schemas/ClusterStatus"}
              talos: {type: object, additionalProperties: {type: integer}, description: Machines by version}
    Concern:
      type: object
      description: "A Finding, and where it was made"
      required: [code, machine, message, remedy, severity, cluster, cluster_name, network, network_name]
      properties:
        code: {type: string}
        machine: {type: string}
        message: {type: string}
        remedy: {type: string}
        severity: {$ref: "#/components/schemas/Severity"}
        action: {$ref: "#/components/schemas/FindingAction"}
        intent: {type: string, description: The intent that it concerns}
        cluster: {type: string}
        cluster_name: {type: string}
        network: {type: string}
        network_name: {type: string}
        count: {type: integer, description: "Of a cause: how many findings it stands for"}
        findings: {type: array, items: {$ref: "#/components/schemas/Concern"}, description: "Of a cause with several findings: the first 20"}
    Capacity:
      type: object
      required: [machines, cpu_threads, memory_size, disk_size, unknown]
      properties:
        machines: {type: integer}
        cpu_threads: {type: number}
        memory_size: {type: number}
        disk_size: {type: number}
        unknown: {type: integer, description: Machines without figures}
    Upgrades:
      type: object
      required: [talos, kubernetes, order, synced_at]
      properties:
        talos: {$ref: "#/components/schemas/UpgradeChoices"}
        kubernetes: {$ref: "#/components/schemas/UpgradeChoices"}
        order:
          type: array
          items:
            type: object
            required: [machine, hostname, talos_version, role, last, leader]
            properties:
              machine: {type: string}
              hostname: {type: string}
              talos_version: {type: string}
              role: {$ref: "#/components/schemas/MachineRole"}
              last: {type: boolean}
              leader: {type: boolean}
        synced_at: {$ref: "#/components/schemas/Date"}
    UpgradeChoices:
      type: object
      required: [running, reason, targets]
      properties:
        running: {type: string, description: The oldest version in the cluster}
        reason: {type: string, description: Why that is unknown}
        targets:
          type: array
          items:
            type: object
            required: [version, reason, allowed, suggested]
            properties:
              version: {type: string}
              reason: {type: string, description: "Why it is not allowed, or what to mind if it is"}
              allowed: {type: boolean}
              suggested: {type: boolean}
    IntentKind:
      type: string
      enum: [add_node, remove_node, apply_config, create_cluster, destroy_cluster, upgrade_talos, upgrade_kubernetes, rollback, reboot, uncordon, etcd_snapshot, renew_talosconfig, run_hook]
    IntentParams:
      type: object
      description: The params of each kind of intent. Every kind also takes `accept`, a list of the NoticeCodes whose risk is accepted
      required: [
        add_node, remove_node, apply_config, create_cluster, destroy_cluster, upgrade_talos, upgrade_kubernetes, rollback,
        reboot, uncordon, etcd_snapshot, renew_talosconfig, run_hook
        ]
      properties:
        add_node:
          type: object
          required: [role]
          properties:
            role: {type: string, enum: [controlplane, worker]}
            install_disk: {type: string}
            hostname: {type: string}
            schematic: {type: string}
            like: {type: string, description: "The member whose config is copied, by id, hostname or address"}
            patch: {type: string, description: "A config patch for this machine, which the server moves to the patches collection"}
        remove_node:
          type: object
          properties:
            dead: {type: boolean, description: "Removes a machine that does not answer, without touching it"}
            evict_bare_pods: {type: boolean}
            drain_timeout: {$ref: "#/components/schemas/Duration"}
        apply_config:
          type: object
          properties:
            reboot: {type: boolean, description: "Reboots the nodes whose change needs it, instead of staging it"}
            try_timeout: {$ref: "#/components/schemas/Duration"}
            gate_timeout: {$ref: "#/components/schemas/Duration"}
            drain_timeout: {$ref: "#/components/schemas/Duration"}
            reboot_timeout: {$ref: "#/components/schemas/Duration"}
        create_cluster:
          type: object
          required: [machines]
          properties:
            machines: {type: array, items: {$ref: "#/components/schemas/NewMember"}}
            kubernetes_endpoint: {type: string}
            kubernetes_version: {type: string}
            talos_version: {type: string}
        destroy_cluster:
          type: object
          required: [confirm]
          properties:
            confirm: {type: string, description: The cluster's name}
        upgrade_talos:
          type: object
          required: [version]
          properties:
            version: {type: string}
            schematics: {type: object, additionalProperties: {type: string}, description: "By a node's id, hostname or address"}
            registry: {type: string}
            pause_after_first_worker: {type: boolean}
            acknowledge_unknown: {type: boolean}
            gate_timeout: {$ref: "#/components/schemas/Duration"}
            drain_timeout: {$ref: "#/components/schemas/Duration"}
            reboot_timeout: {$ref: "#/components/schemas/Duration"}
            no_drain: {type: array, items: {type: string}, description: "Nodes that restart without a drain, by id, hostname or address"}
            evict_bare_pods: {type: boolean}
        upgrade_kubernetes:
          type: object
          required: [version]
          properties:
            version: {type: string}
            via: {type: array, items: {type: string}, description: The release to use for each minor version on the way}
            acknowledge_unknown: {type: boolean}
            gate_timeout: {$ref: "#/components/schemas/Duration"}
            drain_timeout: {$ref: "#/components/schemas/Duration"}
            reboot_timeout: {$ref: "#/components/schemas/Duration"}
        rollback:
          type: object
          properties:
            gate_timeout: {$ref: "#/components/schemas/Duration"}
            drain_timeout: {$ref: "#/components/schemas/Duration"}
            reboot_timeout: {$ref: "#/components/schemas/Duration"}
            no_drain: {type: array, items: {type: string}, description: "Nodes that restart without a drain, by id, hostname or address"}
            evict_bare_pods: {type: boolean}
        reboot:
          type: object
          properties:
            powercycle: {type: boolean}
            gate_timeout: {$ref: "#/components/schemas/Duration"}
            drain_timeout: {$ref: "#/components/schemas/Duration"}
            reboot_timeout: {$ref: "#/components/schemas/Duration"}
            no_drain: {type: array, items: {type: string}, description: "Nodes that restart without a drain, by id, hostname or address"}
            evict_bare_pods: {type: boolean}
        uncordon:
          type: object
          properties: {}
        etcd_snapshot:
          type: object
          properties:
            keep: {type: integer}
        renew_talosconfig:
          type: object
          properties:
            days: {type: integer}
        run_hook:
          type: object
          properties:
            gate_timeout: {$ref: "#/components/schemas/Duration"}
            drain_timeout: {$ref: "#/components/schemas/Duration"}
            reboot_timeout: {$ref: "#/components/schemas/Duration"}
    NewMember:
      type: object
      description: One machine of a new cluster
      required: [machine, role]
      properties:
        machine: {type: string}
        role: {type: string, enum: [controlplane, worker]}
        install_disk: {type: string}
        hostname: {type: string}
        schematic: {type: string}
        like: {type: string, description: "The member whose config is copied, by id, hostname or address"}
    IntentState: {type: string, enum: [pending, planned, approved, running, paused, done, failed, cancelled]}
    StepState: {type: string, enum: [pending, running, done, failed]}
    Intent:
      type: object
      description: A record of intents
      required: [
        id, collectionId, collectionName, kind, cluster, machine, machines, params, after, waiting, waits_for, state, stop,
        plan, steps, notes, error, requested_by, approved_by, approved_hash, runner, started, approved_at, finished,
        second_approval, barred_as, cluster_name, may, created, updated
        ]
      properties:
        id: {type: string}
        collectionId: {type: string}
        collectionName: {type: string}
        kind: {$ref: "#/components/schemas/IntentKind"}
        cluster: {type: string}
        machine: {type: string}
        machines: {type: array, items: {type: string}, description: Those that it holds}
        params: {type: [object, "null"], additionalProperties: true, description: See IntentParams}
        after: {type: array, items: {type: string}, description: The intents that must be done first}
        waiting: {type: boolean, description: True until they are}
        waits_for: {type: array, items: {$ref: "#/components/schemas/AwaitedIntent"}}
        waiting_reason: {oneOf: [{$ref: "#/components/schemas/WaitingReason"}, {type: "null"}], description: "Null if it is over, or a runner is at work on it"}
        state: {$ref: "#/components/schemas/IntentState"}
        stop: {type: string, enum: ["", paused, cancelled], description: Set once someone has asked a running intent to stop}
        plan: {oneOf: [{$ref: "#/components/schemas/Plan"}, {type: "null"}]}
        steps: {type: [array, "null"], items: {$ref: "#/components/schemas/Progress"}}
        notes: {type: [object, "null"], additionalProperties: {type: string}, description: "What steps recorded. `rolled_back:MACHINE` marks a node whose upgrade was rolled back"}
        error: {type: string}
        requested_by: {type: string}
        approved_by: {type: string}
        approved_hash: {type: string}
        runner: {type: string}
        started: {$ref: "#/components/schemas/Date"}
        approved_at: {$ref: "#/components/schemas/Date"}
        finished: {$ref: "#/components/schemas/Date"}
        second_approval: {type: boolean, description: "It waited under second approval, which binds it for good"}
        barred_as: {type: string, enum: ["", requester, patch_author], description: Why the caller cannot be its second approver}
        cluster_name: {type: string, description: "Set once its cluster is deleted, which empties `cluster`"}
        may:
          type: object
          description: What the caller may do
          required: [approve, cancel, pause, retry]
          properties:
            approve: {type: boolean}
            cancel: {type: boolean}
            pause: {type: boolean}
            retry: {type: boolean}
        expand:
          type: object
          properties:
            cluster: {$ref: "#/components/schemas/Cluster"}
            machine: {$ref: "#/components/schemas/Machine"}
            machines: {type: array, items: {$ref: "#/components/schemas/Machine"}}
            requested_by: {$ref: "#/components/schemas/User"}
            approved_by: {$ref: "#/components/schemas/User"}
            after: {type: array, items: {$ref: "#/components/schemas/Intent"}}
        created: {$ref: "#/components/schemas/Date"}
        updated: {$ref: "#/components/schemas/Date"}
    AwaitedIntent:
      type: object
      required: [id, kind, state]
      properties:
        id: {type: string}
        kind: {$ref: "#/components/schemas/IntentKind"}
        state: {$ref: "#/components/schemas/IntentState"}
    WaitingReason:
      type: object
      description: What an open intent is waiting for
      required: [code, message]
      properties:
        code: {$ref: "#/components/schemas/WaitingCode"}
        message: {type: string}
        intent: {type: string, description: Another intent that the message speaks of}
        secrets_dir: {type: boolean, description: A runner needs --secrets-dir for it}
    WaitingCode:
      type: string
      enum: [
        earlier_intent, cluster_held, cluster_empty, blocked, approval, decision, runner, no_runner, runner_gone,
        credential_refused, runner_trouble
        ]
    Progress:
      type: object
      description: How far one step of the plan has come
      required: [id, title, machine, message, state, started, finished]
      properties:
        id: {type: string}
        title: {type: string}
        machine: {type: string}
        message: {type: string}
        state: {$ref: "#/components/schemas/StepState"}
        started: {$ref: "#/components/schemas/Date"}
        finished: {$ref: "#/components/schemas/Date"}
    Plan:
      type: object
      description: "Viewers read all but the diffs, so it must hold no secret. A runner may leave out what has a default, and replies always have it"
      properties:
        hash: {type: string, default: "", description: What an approval is bound to}
        summary: {type: string, default: ""}
        nodes: {type: [array, "null"], items: {$ref: "#/components/schemas/PlanNode"}, default: null}
        steps: {type: [array, "null"], items: {$ref: "#/components/schemas/PlanStep"}, default: null}
        images:
          type: [array, "null"]
          default: null
          items:
            type: object
            properties:
              machine: {type: string, default: ""}
              image: {type: string, default: ""}
        diffs: {type: [array, "null"], items: {$ref: "#/components/schemas/PlanDiff"}, default: null}
        warnings: {type: [array, "null"], items: {type: string}, default: null, description: The messages of the notices}
        notices: {type: array, items: {$ref: "#/components/schemas/Notice"}, description: Absent if the runner gives no codes}
        accept: {type: array, items: {type: string}, description: The codes that the request accepts}
        blockers: {type: [array, "null"], items: {$ref: "#/components/schemas/Blocker"}, default: null}
    PlanNode:
      type: object
      properties:
        machine: {type: string, default: ""}
        hostname: {type: string, default: ""}
        address: {type: string, default: ""}
        uuid: {type: string, default: ""}
        serial: {type: string, default: ""}
        disk: {type: string, default: ""}
        kubernetes_name: {type: string, default: ""}
        talos_version: {type: string, default: ""}
        role: {$ref: "#/components/schemas/MachineRole", default: ""}
        macs: {type: [array, "null"], items: {type: string}, default: null}
    PlanStep:
      type: object
      required: [id]
      properties:
        id: {type: string}
        title: {type: string, default: ""}
        action: {type: string, default: "", description: "A StepAction, or a word of another runner's own"}
        machine: {type: string, default: "", description: Empty for a step of the whole cluster}
        args: {type: object, additionalProperties: {type: string}}
        boundary: {type: boolean, default: false, description: A pause or a cancellation can take effect before this step}
    StepAction:
      type: string
      description: What the steps of this release's runner do
      enum: [
        apiserver, apply, bootstrap, configure, controller_manager, delete_node, drain, find, gate, hand_over, health, hook,
        install, kubelet, leave_etcd, manifests, pause, proxy, pull, ready, reboot, record_image, remove_etcd_member, renew,
        reset, rollback, scheduler, secrets, snapshot, store, uncordon, upgrade, verify, vote
        ]
    PlanDiff:
      type: object
      description: "The change to one node's config, with secrets masked"
      properties:
        machine: {type: string, default: ""}
        against: {type: string, default: ""}
        text: {type: string, default: ""}
        digest: {type: string, default: ""}
        reboot: {type: string, enum: ["", "yes", "no", unknown], default: ""}
    Notice:
      type: object
      description: A warning
      properties:
        code: {type: string, default: "", description: "A NoticeCode, or a word of another runner's own"}
        message: {type: string, default: ""}
        machine: {type: string}
        acceptable: {type: boolean, description: A request may name the code in params.accept}
        accepted: {type: boolean, description: This request does}
    Blocker:
      type: object
      description: "Why a plan cannot be carried out. With a `param` it is a question"
      properties:
        code: {type: string, description: As in a Notice}
        acceptable: {type: boolean, description: A request that names the code in params.accept is not blocked by this}
        message: {type: string, default: ""}
        param: {type: string}
        machine: {type: string}
        choices:
          type: array
          items:
            type: object
            properties:
              value: {type: string, default: ""}
              label: {type: string, default: ""}
    NoticeCode:
      type: string
      description: The codes that this release's runner gives to blockers and warnings
      enum: [
        cluster_unwell, shared_identity, no_address, fails_at_boot, unfilled_placeholder, version_downgrade, version_skew,
        kernel_args_lost, extensions_lost, signing_keys_change, removed_flag, removed_api, network_not_copied,
        storage_not_copied, setting_not_copied, disk_key_lost, encryption_changed, secrets_changed, etcd_downgrade, quorum_lost,
        talos_too_old, cannot_plan, remark, needs_param, node_silent, node_unrecorded, invalid_config, unsupported_version,
        not_checked, downtime, not_drained, drain_blocked, pod_deleted, cordoned, gate_waits, gates_skipped, restarts,
        at_next_boot, staged_config, trial_pending, config_warning, config_generated, patch_sets_image, schematic_changes,
        manifests_reset, deprecated_api, other_tools, even_members, endpoint_is_node, no_cni, install_disk, secrets_remain,
        other_boot_entry, snapshots_pruned, certificate_expiring
        ]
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
        intent:
          type: object
          description: These fields of its Intent
          required: [
            id, kind, cluster, machine, machines, params, after, waiting, waits_for, state, stop, plan, steps, notes, error,
            requested_by, approved_by, approved_hash, runner, started
            ]
          properties:
            id: {type: string}
            kind: {$ref: "#/components/schemas/IntentKind"}
            cluster: {type: string}
            machine: {type: string}
            machines: {type: array, items: {type: string}}
            params: {type: [object, "null"], additionalProperties: true}
            after: {type: array, items: {type: string}}
            waiting: {type: boolean}
            waits_for: {type: array, items: {$ref: "#/components/schemas/AwaitedIntent"}}
            waiting_reason: {oneOf: [{$ref: "#/components/schemas/WaitingReason"}, {type: "null"}]}
            state: {$ref: "#/components/schemas/IntentState"}
            stop: {type: string, enum: ["", paused, cancelled]}
            plan: {oneOf: [{$ref: "#/components/schemas/Plan"}, {type: "null"}]}
            steps: {type: [array, "null"], items: {$ref: "#/components/schemas/Progress"}}
            notes: {type: [object, "null"], additionalProperties: {type: string}}
            error: {type: string}
            requested_by: {type: string}
            approved_by: {type: string}
            approved_hash: {type: string}
            runner: {type: string}
            started: {$ref: "#/components/schemas/Date"}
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
            gates: {type: [array, "null"], items: {$ref: "#/components/schemas/Gate"}}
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
      required: [encoding, delimiter, dry_run, columns, counts, rows, errors, error_count]
      properties:
        encoding: {type: string}
        delimiter: {type: string}
        dry_run: {type: boolean}
        columns:
          type: array
          items:
            type: object
            required: [header]
            properties:
              header: {type: string}
              field: {type: string}
              label: {type: string}
              ignored: {type: boolean}
        counts:
          type: object
          required: [created, updated, unchanged]
          properties:
            created: {type: integer}
            updated: {type: integer}
            unchanged: {type: integer}
        rows:
          type: array
          description: The first 500 that change
          items:
            type: object
            required: [action, address, hostname, network, machine, row, changes]
            properties:
              action: {type: string, enum: [create, update]}
              address: {type: string}
              hostname: {type: string}
              network: {type: string}
              machine: {type: string}
              row: {type: integer}
              changes: {type: array, items: {type: string}}
        errors:
          type: array
          items:
            type: object
            required: [message, row]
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
            required: [machine, message, status]
            properties:
              machine: {type: string}
              message: {type: string}
              status: {type: integer, description: The status with which it would be refused alone}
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
