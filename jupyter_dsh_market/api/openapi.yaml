openapi: 3.1.0
info:
  title: jupyter-dsh-market
  version: 0.2.0
  description: |
    Sources and plugins, for the market view and for scripts. Authenticate as for any Jupyter API.
    An authorizer sees the resource `dsh`, with the action `read` for GET and `write` for the rest.

    A request is answered when its work is done. With `job=true` the answer is a job instead, whose
    progress is sent on `api/events/subscribe` as events of `urn:jupyter-dsh-market:event`. Changes
    to the store, by any process, are announced there too, while a client has asked with `/watch`.
  license: { name: BSD-3-Clause, identifier: BSD-3-Clause }
servers:
  - url: "{base_url}dsh/api"
    variables: { base_url: { default: / } }
security: [{ token: [] }]

paths:
  /settings:
    parameters: [&folder { $ref: "#/components/parameters/folder" }]
    get:
      operationId: get_settings
      summary: What the administrator allows, and what could not be set up or loaded.
      responses:
        "200":
          description: The settings.
          content: { application/json: { schema: { $ref: "#/components/schemas/Settings" } } }
        4XX: &error { $ref: "#/components/responses/Error" }

  /watch:
    parameters: [*folder]
    get:
      operationId: watch
      summary: Announce changes to the store as events, for a limited time.
      description: >
        The store is polled only while some client is watching. Ask again before the time is up to
        go on watching. This is a GET because it needs only the permission to read.
      parameters:
        - name: client
          in: query
          required: true
          description: Any name that tells this client from the others.
          schema: { $ref: "#/components/schemas/Name" }
        - name: seconds
          in: query
          required: true
          description: How long to watch from now. Zero ends this client's watch.
          schema: { type: integer, minimum: 0, maximum: 3600 }
      responses:
        "200":
          description: How long the watch lasts.
          content:
            application/json:
              schema:
                { type: object, required: [seconds], properties: { seconds: { type: integer } } }
        4XX: *error

  /sources:
    parameters: [*folder]
    get:
      operationId: list_sources
      summary: The same array as `source list --json`.
      responses:
        "200":
          description: The sources.
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Source" } }
        4XX: *error
    post:
      operationId: add_source
      summary: Add a source. Adding one again changes nothing.
      parameters: [&job { $ref: "#/components/parameters/job" }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [url]
              additionalProperties: false
              properties:
                url: &url
                  $ref: "#/components/schemas/Name"
                  description: A git URL, `owner/repo`, or a folder.
                ref: &ref
                  $ref: "#/components/schemas/Text"
                  description: A branch, tag or commit. Empty for the default branch.
      responses: &source
        "200":
          description: The source.
          content: { application/json: { schema: { $ref: "#/components/schemas/Source" } } }
        "202": &accepted { $ref: "#/components/responses/Job" }
        4XX: *error

  /sources/{id}:
    parameters: &source_id
      - { name: id, in: path, required: true, schema: { $ref: "#/components/schemas/Name" } }
      - *folder
    patch:
      operationId: edit_source
      summary: Point a source elsewhere. Its id and its installs stay.
      parameters: [*job]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              minProperties: 1
              additionalProperties: false
              properties: { url: *url, ref: *ref }
      responses: *source
    delete:
      operationId: remove_source
      summary: Remove a source and uninstall its plugins.
      parameters:
        - name: project
          in: query
          description: Also remove its plugins from `dsh.lock`.
          schema: { type: boolean }
      responses: &removed
        "200":
          description: The ids of the plugins that were uninstalled.
          content: { application/json: { schema: { type: array, items: { type: string } } } }
        4XX: *error

  /sources/{id}/refresh:
    parameters: *source_id
    post:
      operationId: refresh_source
      summary: Bring what a source offers up to date. Installs keep their pins.
      parameters: [*job]
      responses: *source

  /plugins:
    parameters: [*folder]
    get:
      operationId: list_plugins
      summary: The same array as `list --json`.
      parameters:
        - { name: installed, in: query, schema: { type: boolean } }
        - { name: source, in: query, schema: &text { $ref: "#/components/schemas/Text" } }
      responses:
        "200": &plugins
          description: The plugins.
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Plugin" } }
        4XX: *error

  /search:
    parameters: [*folder]
    get:
      operationId: search
      summary: One page of the plugins that pass the filters, best match first.
      parameters:
        - { name: query, in: query, schema: *text }
        - { name: tab, in: query, schema: { $ref: "#/components/schemas/Tab" } }
        - { name: source, in: query, schema: *text }
        - { name: category, in: query, schema: *text }
        - { name: component, in: query, schema: { $ref: "#/components/schemas/Kind" } }
        - { name: offset, in: query, schema: { type: integer, minimum: 0, maximum: 1000000 } }
        - name: limit
          in: query
          schema: { type: integer, minimum: 1, maximum: 1000, default: 50 }
      responses:
        "200":
          description: The page.
          content: { application/json: { schema: { $ref: "#/components/schemas/Page" } } }
        4XX: *error

  /suggestions:
    parameters: [*folder]
    get:
      operationId: get_suggestions
      summary: The skills on offer, and the well-known marketplaces not yet added, that match.
      description: With no query it gives every such marketplace, and no skill. It fetches nothing.
      parameters:
        - { name: query, in: query, schema: *text }
      responses:
        "200":
          description: The skills and the marketplaces, best first.
          content:
            application/json:
              schema:
                type: object
                required: [skills, marketplaces]
                properties:
                  skills: { type: array, items: { $ref: "#/components/schemas/Skill" } }
                  marketplaces: { type: array, items: { $ref: "#/components/schemas/Marketplace" } }
        4XX: *error

  /plugins/{id}:
    parameters: &plugin_id [{ $ref: "#/components/parameters/plugin" }, *folder]
    get:
      operationId: get_plugin
      summary: The same object as `info --json`. A remote entry is fetched for it.
      parameters: [*job]
      responses:
        "200":
          description: The plugin, with each of its components.
          content: { application/json: { schema: { $ref: "#/components/schemas/PluginDetail" } } }
        "202": *accepted
        4XX: *error

  /plugins/{id}/preview:
    parameters: *plugin_id
    get:
      operationId: get_preview
      summary: A component's Markdown or, for a hook or a server, what it runs.
      parameters:
        - name: key
          in: query
          required: true
          schema: &key
            $ref: "#/components/schemas/Name"
            description: A component's `key`, from the plugin's `previews`.
      responses:
        "200":
          description: The text, as its author wrote it.
          content:
            application/json:
              schema: { type: object, required: [text], properties: { text: { type: string } } }
        4XX: *error

  /installs:
    parameters: [*folder]
    post:
      operationId: install
      summary: Install all of these plugins and what they depend on, or none.
      parameters: [*job]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [plugins]
              additionalProperties: false
              properties:
                plugins:
                  type: array
                  minItems: 1
                  items: { $ref: "#/components/schemas/Name" }
                  description: Each is `name`, `name@source`, or a source that holds one plugin.
                trust: { type: boolean, description: Let their hooks and servers run. }
                project: { type: boolean, description: Pin them in `dsh.lock`. }
      responses: { "200": *plugins, "202": *accepted, 4XX: *error }

  /installs/{id}:
    parameters: *plugin_id
    patch:
      operationId: switch
      summary: Switch a plugin, or one of its components, on or off.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [enabled]
              additionalProperties: false
              properties: { enabled: { type: boolean }, key: *key }
      responses:
        "200": &plugin
          description: The plugin.
          content: { application/json: { schema: { $ref: "#/components/schemas/Plugin" } } }
        4XX: *error
    delete:
      operationId: uninstall
      summary: Uninstall a plugin. Its data folder stays.
      parameters: [&project { $ref: "#/components/parameters/project" }]
      responses: *removed

  /installs/{id}/trust:
    parameters: *plugin_id
    get:
      operationId: get_trust
      summary: What trusting a plugin would let it run and connect to.
      responses: &trust
        "200":
          description: The trust request.
          content: { application/json: { schema: { $ref: "#/components/schemas/Trust" } } }
        4XX: *error
    put:
      operationId: trust
      summary: Trust a plugin, unless its content has changed since the request was read.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [digest]
              additionalProperties: false
              properties: { digest: { $ref: "#/components/schemas/Name" } }
      responses: *trust
    delete:
      operationId: untrust
      summary: Withdraw trust from every version of a plugin.
      responses: *trust

  /installs/{id}/options:
    parameters: *plugin_id
    get:
      operationId: get_options
      summary: A plugin's options. Sensitive values are never sent back.
      responses: &options
        "200":
          description: The options.
          content: { application/json: { schema: { $ref: "#/components/schemas/Options" } } }
        4XX: *error
    patch:
      operationId: set_options
      summary: Set options. Others keep their values, and null clears one.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [values]
              additionalProperties: false
              properties: { values: { type: object, additionalProperties: true } }
      responses: *options

  /installs/{id}/update:
    parameters: *plugin_id
    get:
      operationId: get_update
      summary: How the plugin would change if it moved to what its source offers.
      parameters: [*job, *project]
      responses: &update
        "200":
          description: The update.
          content: { application/json: { schema: { $ref: "#/components/schemas/Update" } } }
        "202": *accepted
        4XX: *error
    post:
      operationId: update
      summary: Move a plugin to what its source offers.
      parameters: [*job, *project]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                digest:
                  $ref: "#/components/schemas/Text"
                  description: >
                    The hash of the new content that the user reviewed. Any other
                    update is held. Without it, a trusted plugin stays at its pin.
      responses: *update

  /installs/{id}/rollback:
    parameters: *plugin_id
    post:
      operationId: rollback
      summary: Return a plugin to the pin that it had before its last update.
      parameters: [*job, *project]
      responses: { "200": *plugin, "202": *accepted, 4XX: *error }

  /sync:
    parameters: [*folder]
    post:
      operationId: sync
      summary: Fetch and check what `dsh.lock` pins. This trusts nothing.
      parameters: [*job]
      responses:
        "200":
          description: The same array as `sync --json`.
          content: { application/json: { schema: { type: array, items: { type: object } } } }
        "202": *accepted
        4XX: *error

  /jobs/{id}:
    parameters:
      - { name: id, in: path, required: true, schema: { type: string } }
    get:
      operationId: get_job
      summary: A job's progress, or its answer.
      responses: { "200": *accepted, 4XX: *error }
    delete:
      operationId: cancel_job
      summary: Ask a job to stop. Its answer is then an error, unless it had already finished.
      responses: { "200": *accepted, 4XX: *error }

components:
  securitySchemes:
    token: { type: apiKey, in: header, name: Authorization, description: "`token <token>`" }

  parameters:
    job:
      name: job
      in: query
      description: Answer with a job, without waiting for the work to end.
      schema: { type: boolean }
    folder:
      name: folder
      in: query
      description: >
        A folder of the project that the request is about, relative to the server's root folder.
        The default is that root folder.
      schema: { $ref: "#/components/schemas/Text" }
    project:
      name: project
      in: query
      description: Act on the pin in `dsh.lock`.
      schema: { type: boolean }
    plugin:
      name: id
      in: path
      required: true
      description: "`name` or `name@source`; never a URL or a folder."
      schema: { $ref: "#/components/schemas/Name", pattern: '^[^./\\:~][^/\\:]*$' }

  responses:
    Error:
      description: >
        400 for a bad request or a failed operation, 403 if it is not allowed, 404 for an unknown
        name, 409 once cancelled, and 413 for a body above 64 KiB.
      content: { application/json: { schema: { $ref: "#/components/schemas/Error" } } }
    Job:
      description: The job.
      content: { application/json: { schema: { $ref: "#/components/schemas/Job" } } }

  schemas:
    Text: { type: string, maxLength: 2048, pattern: '^[^\x00]*$' }
    Name: { $ref: "#/components/schemas/Text", minLength: 1 }
    Kind: { enum: [skills, commands, agents, rules, hooks, mcp_servers, lsp_servers] }
    Tab: { enum: [all, installed, updates] }
    Error:
      type: object
      required: [message]
      properties: { message: &string { type: string }, remedy: *string }
    Job:
      type: object
      required: [id, label, fraction, answer]
      properties:
        id: *string
        label: *string
        fraction: { type: [number, "null"] }
        answer:
          description: It is null until the job ends, and then holds the request's response.
          type: [object, "null"]
          required: [status, body]
          properties: { status: &integer { type: integer }, body: {} }
    Settings:
      type: object
      required: [project, read_only, allowed_urls, suggested_sources, requirement, diagnostics]
      properties:
        project: { type: string, description: The path of the project's folder. }
        read_only: &boolean { type: boolean }
        allowed_urls: { type: [array, "null"], items: *string }
        suggested_sources: &strings { type: array, items: *string }
        requirement: { type: string, description: What pip needs to install this very release. }
        diagnostics: { $ref: "#/components/schemas/Diagnostics" }
    Skill:
      type: object
      required: [id, name, plugin, description, installed, score]
      properties:
        id: { type: string, description: "`plugin@source:skill`, which installs it alone." }
        name: *string
        plugin: *string
        description: *string
        installed: *boolean
        score: { type: number }
    Marketplace:
      type: object
      required: [src, description]
      properties:
        src: *string
        description: *string
    Diagnostics: { type: array, items: { $ref: "#/components/schemas/Diagnostic" } }
    Diagnostic:
      type: object
      required: [path, message]
      properties:
        { path: *string, message: *string, remedy: *string, severity: { enum: [error, warning] } }
    Source:
      type: object
      required:
        [id, kind, url, ref, commit, description, plugins, installed, updates, managed, diagnostics]
      properties:
        id: *string
        kind: { enum: [git, folder, bundled] }
        url: *string
        ref: *string
        commit: *string
        description: *string
        plugins: *integer
        installed: *integer
        updates: *integer
        managed: { type: boolean, description: The administrator added it. }
        changed: { type: boolean, description: This request changed what is on offer. }
        diagnostics: { $ref: "#/components/schemas/Diagnostics" }
    Plugin:
      type: object
      required:
        [id, name, source, title, description, version, author, category, dialect, installable,
         installed, enabled, trusted, needs_trust, configurable, update_available, remote, project,
         managed, commit, tokens, components, matches, diagnostics, pins, disabled, missing_options,
         needs_fetch]
      properties:
        id: *string
        name: *string
        source: *string
        title: *string
        description: *string
        version: *string
        author: *string
        category: *string
        dialect: *string
        installable: *boolean
        installed: *boolean
        enabled: *boolean
        trusted: *boolean
        needs_trust: { type: boolean, description: It holds something that runs or connects. }
        configurable: *boolean
        update_available: *boolean
        remote: *boolean
        project: { type: boolean, description: The project's `dsh.lock` pins it. }
        managed: { type: boolean, description: The administrator installed it for everyone. }
        commit:
          description: The pin of an installed plugin, or else the commit that its source offers.
          type: [string, "null"]
        tokens: { type: [integer, "null"], description: The cost of listing it to the model. }
        components:
          description: The names of each kind. It is null for a remote entry that is not fetched.
          type: [object, "null"]
          additionalProperties: *strings
        matches: *strings
        pins:
          description: The project's pin and the user's own. The one in effect comes first.
          type: array
          items: { $ref: "#/components/schemas/Pin" }
        disabled: *strings
        missing_options: *strings
        needs_fetch: { type: boolean, description: Its files are missing from the store or damaged. }
        diagnostics: { $ref: "#/components/schemas/Diagnostics" }
    Pin:
      type: object
      required: [id, project, commit, update_available, previous_commit]
      properties:
        id: *string
        project: { type: boolean, description: It is in `dsh.lock`. }
        commit: { type: [string, "null"] }
        update_available: *boolean
        previous_commit: { type: [string, "null"], description: Where a rollback would lead. }
    PluginDetail:
      allOf:
        - $ref: "#/components/schemas/Plugin"
        - type: object
          required:
            [namespace, url, homepage, license, keywords, dependencies, previous_commit, runs,
             previews]
          properties:
            namespace: *string
            url: *string
            homepage: *string
            license: *string
            keywords: *strings
            dependencies: *strings
            previous_commit: { type: [string, "null"] }
            runs: *strings
            previews: { type: array, items: { $ref: "#/components/schemas/Component" } }
            evaluation:
              oneOf: [{ $ref: "#/components/schemas/LastEvaluation" }, { type: "null" }]
    LastEvaluation:
      type: object
      required: [subject, model, date, commit, cases, with_skill, without_skill, is_clear]
      properties:
        subject: *string
        model: *string
        date: *string
        commit: { type: [string, "null"] }
        cases: *integer
        with_skill: { type: number }
        without_skill: { type: number }
        is_clear: *boolean
    Component:
      type: object
      required: [key, kind, name, description, path, tokens, body_tokens, enabled, missing]
      properties:
        key: *string
        kind: { $ref: "#/components/schemas/Kind" }
        name: *string
        description: *string
        path: *string
        tokens: *integer
        body_tokens: *integer
        enabled: *boolean
        missing: *strings
    Page:
      type: object
      required: [plugins, total, offset, counts, categories, unfetched]
      properties:
        plugins: { type: array, items: { $ref: "#/components/schemas/Plugin" } }
        total: *integer
        offset: *integer
        counts:
          type: object
          required: [all, installed, updates]
          properties: { all: *integer, installed: *integer, updates: *integer }
        categories: { type: object, additionalProperties: *integer }
        unfetched:
          description: How many remote entries the `component` filter cannot judge yet.
          type: integer
    Trust:
      type: object
      required: [id, digest, lines, trusted]
      properties: { id: *string, digest: *string, lines: *strings, trusted: *boolean }
    Options:
      type: object
      required: [id, schema, values, stored, missing]
      properties:
        id: *string
        schema:
          description: The JSON Schema of a flat object.
          type: object
          required: [properties]
          properties:
            properties:
              type: object
              additionalProperties: { $ref: "#/components/schemas/OptionSchema" }
            required: *strings
        values:
          description: A whole number from 2^53 on is sent as text, so that it stays exact.
          type: object
          additionalProperties: true
        stored: *strings
        missing: *strings
    OptionSchema:
      type: object
      required: [type]
      properties:
        type: { enum: [string, number, boolean, array] }
        title: *string
        description: *string
        default: {}
        writeOnly: { type: boolean, description: The option is sensitive. }
        minimum: { type: number }
        maximum: { type: number }
    Update:
      type: object
      required:
        [id, status, old_commit, new_commit, old_version, new_version, needs_trust, runs, diff,
         digest, message, changes, new_id]
      properties:
        id: *string
        status: { enum: [current, available, updated, held, failed] }
        new_id: *string
        old_commit: *string
        new_commit: *string
        old_version: *string
        new_version: *string
        needs_trust: *boolean
        runs: *strings
        diff: *string
        digest: *string
        message: *string
        changes:
          type: array
          items:
            type: object
            required: [kind, name, change]
            properties:
              kind: *string
              name: *string
              change: { enum: [added, removed, changed] }
              before: *string
              after: *string
