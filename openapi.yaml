openapi: 3.1.0
info:
  title: dlrce
  version: 0.1.0
  description: |
    Upload a table, queue a job, and read what a treatment does.

    Numbers are finite or null. Replies may gain fields, so clients should ignore those that they
    do not know. An unknown field or query parameter in a request is an error.
  license: {name: MIT, identifier: MIT}
servers:
  - url: /
security:
  - token: []
  - {}
tags:
  - {name: datasets, description: Uploaded tables.}
  - {name: jobs, description: Training.}
  - {name: comparisons, description: One question put to several methods.}
  - {name: models, description: Effects and checkpoints.}
  - name: reports
    description: |
      Flat tables about one model, in the outcome's units. A figure that the data cannot support is
      null, and its row's `note` says why. A method that cannot support a table answers 409
      `not_supported_by_method`. A table that needs the training rows answers 409
      `no_training_rows` without them.
  - {name: service, description: The server itself.}

paths:
  /v1/datasets:
    post:
      tags: [datasets]
      operationId: createDataset
      summary: Upload a table
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
        - {name: name, in: query, schema: {type: string, maxLength: 256}}
        - $ref: "#/components/parameters/separator"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/date_order"
        - $ref: "#/components/parameters/header_row"
        - $ref: "#/components/parameters/types"
        - $ref: "#/components/parameters/missing"
        - $ref: "#/components/parameters/charset"
      requestBody:
        required: true
        description: |
          Delimited text with a header row, JSON rows, or a Stata, SPSS or SAS file. Any of them may
          be gzipped, and may be the one file of a form. The first bytes show the format.
        content:
          text/csv: {schema: {type: string}}
          multipart/form-data: {schema: {$ref: "#/components/schemas/Form"}}
          application/gzip: {}
          application/octet-stream: {}
          application/json: {schema: {$ref: "#/components/schemas/JsonRows"}}
      responses:
        "201":
          description: The table is on disk.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json: {schema: {$ref: "#/components/schemas/Dataset"}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    get:
      tags: [datasets]
      operationId: listDatasets
      summary: List datasets, newest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Page"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Dataset"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/datasets/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      tags: [datasets]
      operationId: getDataset
      summary: Describe a dataset
      responses:
        "200":
          description: The dataset.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Dataset"}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [datasets]
      operationId: deleteDataset
      summary: Delete a dataset
      description: Answers 409 `in_use` while a job or a model depends on it, unless told what to do with those.
      parameters:
        - name: cascade
          in: query
          description: Delete its jobs and models too.
          schema: {type: boolean, default: false}
        - name: keep_models
          in: query
          description: Delete its jobs and all per-row results, and keep its models as if imported.
          schema: {type: boolean, default: false}
      responses:
        "204": {description: Deleted.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/datasets/{id}/rows:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      tags: [datasets]
      operationId: listRows
      summary: Read the table as it was understood, in the file's order
      parameters:
        - name: limit
          in: query
          description: By default 100 as JSON, and every row as CSV.
          schema: {type: integer, minimum: 1, maximum: 500000000}
        - name: after
          in: query
          description: The last `row` that you have.
          schema: {type: integer, minimum: 0, maximum: 500000000}
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The rows.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Page"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Row"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/datasets/{id}/source:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      tags: [datasets]
      operationId: getSource
      summary: Download the file that was uploaded
      responses:
        "200":
          description: The file, byte for byte.
          headers:
            Content-Disposition: {required: true, schema: {type: string, const: attachment}}
          content:
            application/octet-stream: {}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/simulations/{id}:
    parameters:
      - name: id
        in: path
        required: true
        description: A scenario of `dlrce simulate`, such as `both-varied`.
        schema: {type: string}
    get:
      tags: [datasets]
      operationId: getSimulation
      summary: Download a table whose true effects are known
      parameters:
        - {name: rows, in: query, schema: {type: integer, minimum: 1, maximum: 100000, default: 10000}}
        - {name: seed, in: query, schema: {type: integer, minimum: 0, maximum: 4294967295, default: 1}}
      responses:
        "200":
          description: The table. Nothing is stored.
          content:
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/jobs:
    post:
      tags: [jobs]
      operationId: createJob
      summary: Queue a training job
      description: The settings are checked against the data first. A job that cannot run gets 422 and is not queued.
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/JobRequest"}
            example:
              dataset_id: data_0660a1b2c3d4e5f6a7b8c9d0e1
              treatment: w
              outcome: y
              proxies: [q1, q2, q3]
              m_bias: [m1]
      responses:
        "200":
          description: With `validate_only`, what the job would be. Nothing was queued.
          content:
            application/json: {schema: {$ref: "#/components/schemas/JobPreview"}}
        "202":
          description: The job is on disk.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json: {schema: {$ref: "#/components/schemas/Job"}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    get:
      tags: [jobs]
      operationId: listJobs
      summary: List jobs, newest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Page"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Job"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      tags: [jobs]
      operationId: getJob
      summary: Read a job, or wait for its end
      parameters:
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Job"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [jobs]
      operationId: deleteJob
      summary: Delete a job and its events
      description: Its model stays. A job that has not ended answers 409 `in_use`.
      parameters:
        - name: cascade
          in: query
          description: Stop the job if it has not ended, and delete its model too.
          schema: {type: boolean, default: false}
      responses:
        "204": {description: Deleted.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      tags: [jobs]
      operationId: cancelJob
      summary: Cancel a job
      description: A job that has already ended is returned as it is.
      responses:
        "200": {$ref: "#/components/responses/Job"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}/events:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      tags: [jobs]
      operationId: listEvents
      summary: Read a job's loss and progress, oldest first
      description: |
        With `Accept: text/event-stream`, each event is sent as it happens, as the JSON `data` of a
        server-sent event, until the job ends.
      parameters:
        - name: limit
          in: query
          description: By default 1000 as JSON, and 100000 as CSV.
          schema: {type: integer, minimum: 1, maximum: 100000}
        - name: after
          in: query
          description: The `id` of the last event that you have.
          schema: {type: integer, minimum: 0}
        - $ref: "#/components/parameters/format"
        - name: Last-Event-ID
          in: header
          description: As `after`, for a stream that reconnects.
          schema: {type: integer}
      responses:
        "200":
          description: The events.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Page"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Event"}}
            text/csv: {schema: {type: string}}
            text/event-stream: {schema: {type: string}}
        "204": {description: "For a stream: the job has ended, and you have all its events."}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/methods:
    get:
      tags: [jobs]
      operationId: listMethods
      summary: List the methods, with their assumptions and options
      parameters:
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: All of them, the default first.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Page"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Method"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/comparisons:
    post:
      tags: [comparisons]
      operationId: createComparison
      summary: Queue a job for each of several methods
      description: |
        Each job gives the very result that it would give alone. Those whose methods have the same
        `first_stage` and `folds` fit it once between them. If a listed method cannot run, none is
        queued.
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ComparisonRequest"}
            example:
              dataset_id: data_0660a1b2c3d4e5f6a7b8c9d0e1
              treatment: w
              outcome: y
              proxies: [q1, q2, q3]
              methods: [auto, causal-forest, {method: linear-dml, options: {folds: 2}}]
      responses:
        "202":
          description: The jobs are on disk. A warning `method_left_out` names each method that was not listed and cannot run.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Comparison"}]
                required: [warnings]
                properties:
                  warnings: {$ref: "#/components/schemas/Warnings"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    get:
      tags: [comparisons]
      operationId: listComparisons
      summary: List comparisons, newest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Page"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/ComparisonSummary"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/comparisons/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      tags: [comparisons]
      operationId: getComparison
      summary: Read the methods' answers as one table, or wait for them all
      parameters:
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: A row for each job, in the order asked for.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Comparison"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [comparisons]
      operationId: deleteComparison
      summary: Delete its jobs
      description: Their models stay. If a job has not ended, the answer is 409 `in_use`.
      parameters:
        - name: cascade
          in: query
          description: Stop the jobs that have not ended, and delete the models too.
          schema: {type: boolean, default: false}
      responses:
        "204": {description: Deleted.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/comparisons/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      tags: [comparisons]
      operationId: cancelComparison
      summary: Cancel those of its jobs that have not ended
      responses:
        "200":
          description: The comparison.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Comparison"}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models:
    post:
      tags: [models]
      operationId: importModel
      summary: Import a checkpoint
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
        - {name: name, in: query, schema: {$ref: "#/components/schemas/ModelName"}}
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        "201":
          description: The model is on disk. It serves `/ate`, `/predict` and the reports that need no rows.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json: {schema: {$ref: "#/components/schemas/Model"}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    get:
      tags: [models]
      operationId: listModels
      summary: List models, newest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Page"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Model"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [models]
      operationId: getModel
      summary: Describe a model
      responses:
        "200":
          description: The model.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Model"}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [models]
      operationId: deleteModel
      summary: Delete a model
      description: Takes an id, not a name, so that a repeated request cannot delete an older model.
      parameters:
        - name: cascade
          in: query
          description: Has no effect, since nothing depends on a model.
          schema: {type: boolean, default: false}
      responses:
        "204": {description: Deleted.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/ate:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [models]
      operationId: getAte
      summary: Read the average treatment effect
      parameters:
        - $ref: "#/components/parameters/estimand"
        - $ref: "#/components/parameters/level"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The effect, in the outcome's units. For a two-valued outcome, a difference of probabilities.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Ate"}]
                required: [model_id]
                properties:
                  model_id: {type: string}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/cate:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [models]
      operationId: listCate
      summary: Read the effect for each row that was used
      description: A model without its dataset answers 409 `no_training_rows`.
      parameters:
        - name: limit
          in: query
          description: By default 1000 as JSON, and every row as CSV.
          schema: {type: integer, minimum: 1, maximum: 500000000}
        - name: after
          in: query
          description: The last `row` that you have, in whatever order you asked for.
          schema: {type: integer, minimum: 0, maximum: 4294967295}
        - name: sort
          in: query
          description: A minus sign puts the highest first. Rows that tie stay in the file's order.
          schema:
            type: string
            enum: [row, -row, cate, -cate, y0, -y0, y1, -y1, ci_low, -ci_low, ci_high, -ci_high]
            default: row
        - {name: min_cate, in: query, schema: {type: number}}
        - {name: max_cate, in: query, schema: {type: number}}
        - name: min_ci_low
          in: query
          description: Keeps the rows whose effect is clearly at least this.
          schema: {type: number}
        - name: max_ci_high
          in: query
          description: Keeps the rows whose effect is clearly at most this.
          schema: {type: number}
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The rows.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Page"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Effect"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/cate/histogram:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [models]
      operationId: getCateHistogram
      summary: Count the rows by their effect
      description: Weights are not applied. Where every row has the same effect, there is one bin.
      parameters:
        - {name: bins, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 30}}
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: Bins of equal width, from the least effect to the greatest.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Page"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/EffectBin"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/predict:
    parameters:
      - $ref: "#/components/parameters/model"
    post:
      tags: [models]
      operationId: predict
      summary: Work out the effect for new rows
      parameters:
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/separator"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/date_order"
        - $ref: "#/components/parameters/header_row"
        - $ref: "#/components/parameters/types"
        - $ref: "#/components/parameters/missing"
        - $ref: "#/components/parameters/charset"
      requestBody:
        required: true
        description: |
          JSON rows, the id of a dataset, or any file that an upload takes, in 32 MiB at most. The
          parameters other than `format` are for files. Columns are matched by name, and others are
          ignored. Each covariate must be there, if only as null. Results for a file or a dataset
          are streamed.
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/JsonRows"
                - type: object
                  required: [dataset_id]
                  additionalProperties: false
                  properties:
                    dataset_id: {type: string}
          text/csv: {schema: {type: string}}
          multipart/form-data: {schema: {$ref: "#/components/schemas/Form"}}
          application/gzip: {}
          application/octet-stream: {}
      responses:
        "200":
          description: One result for each row, in order.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Page"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Prediction"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/checkpoint:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [models]
      operationId: getCheckpoint
      summary: Download the model as a safetensors file
      responses:
        "200":
          description: The weights, the column schema, the settings and the estimate. No row of the data.
          content:
            application/octet-stream: {}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/subgroups:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getSubgroups
      summary: Read the effect in each group of a column
      description: In ascending order, with missing values last. Needs the training rows.
      parameters:
        - name: by
          in: query
          required: true
          description: Any column of the dataset but the treatment, the outcome and free text.
          schema: {type: string}
        - name: bins
          in: query
          description: Groups of about equal size, for numbers and dates. By default 5, or one for each of up to 12 values.
          schema: {type: integer, minimum: 1, maximum: 100}
        - $ref: "#/components/parameters/estimand"
        - $ref: "#/components/parameters/level"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Subgroup"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/projection:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getProjection
      summary: Read the best linear projection of the effect on some columns
      description: Categories are set against the commonest one. At most 100 terms. Needs the training rows.
      parameters:
        - $ref: "#/components/parameters/columns"
        - $ref: "#/components/parameters/level"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/ProjectionTerm"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/importance:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getImportance
      summary: Read which covariates drive the effect
      description: The most important first.
      parameters:
        - $ref: "#/components/parameters/level"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Importance"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/calibration:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getCalibration
      summary: Test whether the predicted variation is real
      description: One row. Each row's effect is predicted by a fit that did not see it. Needs the training rows.
      parameters:
        - $ref: "#/components/parameters/level"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Calibration"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/quantiles:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getQuantiles
      summary: Read the effect by quantile of predicted effect
      description: The lowest first, by predictions that did not see the rows. Tied rows are shared between quantiles. Needs the training rows.
      parameters:
        - name: bins
          in: query
          description: By default 5. At most a fifth of the rows in the smaller arm.
          schema: {type: integer, minimum: 1, maximum: 100}
        - $ref: "#/components/parameters/level"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/QuantileEffect"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/rate:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getRate
      summary: Read the rank-weighted average effects
      description: The areas under the two curves of `/qini`, above those of a random ranking. Needs the training rows.
      parameters:
        - $ref: "#/components/parameters/better"
        - $ref: "#/components/parameters/level"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Rate"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/qini:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getQini
      summary: Read the Qini and TOC curves
      description: Rows are treated in order of predicted benefit, by predictions that did not see them. Needs the training rows.
      parameters:
        - name: bins
          in: query
          description: Points on the curves. By default 20. At most a fifth of the rows in the smaller arm.
          schema: {type: integer, minimum: 1, maximum: 100}
        - $ref: "#/components/parameters/better"
        - $ref: "#/components/parameters/level"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/QiniPoint"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/policy:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getPolicy
      summary: Read rules for whom to treat
      description: Each row of the data meets exactly one rule. Needs the training rows.
      parameters:
        - $ref: "#/components/parameters/cost"
        - $ref: "#/components/parameters/depth"
        - $ref: "#/components/parameters/columns"
        - $ref: "#/components/parameters/better"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Rule"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/policy/value:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getPolicyValue
      summary: Read what such rules are worth on rows that they did not see
      description: Three rows. Needs the training rows.
      parameters:
        - $ref: "#/components/parameters/cost"
        - $ref: "#/components/parameters/depth"
        - $ref: "#/components/parameters/columns"
        - $ref: "#/components/parameters/better"
        - $ref: "#/components/parameters/level"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/PolicyValue"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/diagnostics:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getDiagnostics
      summary: Read a summary of overlap, balance and fit
      description: One row.
      parameters:
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Diagnostics"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/overlap:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getOverlap
      summary: Read each arm's histogram of propensities
      description: Twenty rows.
      parameters:
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/OverlapBin"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/balance:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getBalance
      summary: Read the arms' means before and after weighting by the propensities
      description: One row for each covariate, or for each of its categories.
      parameters:
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Balance"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/learners:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getLearners
      summary: Read how well each learner fits
      description: For each target, first the fit that the result uses.
      parameters:
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Learner"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/loadings:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getLoadings
      summary: Read how the columns follow their hidden causes
      description: For `dlrce-exact`. A latent's sign is arbitrary.
      parameters:
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Loading"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/sensitivity:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getSensitivity
      summary: Read how strong a further confounder must be to erase the average effect
      description: One row.
      parameters:
        - $ref: "#/components/parameters/level"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Sensitivity"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/benchmarks:
    parameters:
      - $ref: "#/components/parameters/model"
    get:
      tags: [reports]
      operationId: getBenchmarks
      summary: Read what a further confounder as strong as each covariate could do
      description: The strongest first.
      parameters:
        - $ref: "#/components/parameters/level"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Report"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Benchmark"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/models/{id}/refits:
    parameters:
      - $ref: "#/components/parameters/model"
    post:
      tags: [reports]
      operationId: createRefit
      summary: Queue the model's job again, on a placebo or on a subset
      description: The job has the model's settings, and no name.
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                placebo: {$ref: "#/components/schemas/Question/properties/placebo"}
                subset: {$ref: "#/components/schemas/Question/properties/subset"}
                seed: {$ref: "#/components/schemas/Question/properties/seed"}
            example: {placebo: true}
      responses:
        "202":
          description: The job is on disk.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json: {schema: {$ref: "#/components/schemas/Job"}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    get:
      tags: [reports]
      operationId: listRefits
      summary: Read the newest 1000 of those jobs, and whether they agree
      parameters:
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The table.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/Page"}]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Refit"}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /healthz:
    get:
      tags: [service]
      operationId: getHealth
      summary: Ask whether the process answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Ok"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /readyz:
    get:
      tags: [service]
      operationId: getReadiness
      summary: Ask whether it can read its database and is not shutting down
      security: []
      responses:
        "200": {$ref: "#/components/responses/Ok"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /metrics:
    get:
      tags: [service]
      operationId: getMetrics
      summary: Read metrics of requests, limits, the queue and storage
      responses:
        "200":
          description: Prometheus's text format.
          content:
            text/plain: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /openapi.yaml:
    get:
      tags: [service]
      operationId: getContract
      summary: Read this document
      responses:
        "200":
          description: OpenAPI 3.1.
          content:
            application/yaml: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /openapi.json:
    get:
      tags: [service]
      operationId: getContractAsJson
      summary: Read this document as JSON
      responses:
        "200":
          description: OpenAPI 3.1.
          content:
            application/json: {schema: {type: object}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /:
    get:
      tags: [service]
      operationId: getConsole
      summary: Open the web console
      security: []
      responses:
        "200":
          description: Its one page.
          content:
            text/html: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /console/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      tags: [service]
      operationId: getConsoleFile
      summary: Read one of the console's files
      security: []
      responses:
        "200":
          description: The file.
          content:
            text/html: {schema: {type: string}}
            text/javascript: {schema: {type: string}}
            text/css: {schema: {type: string}}
            image/svg+xml: {}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: |
        One of the server's tokens. A read-only one may use GET, HEAD and `/predict`, and gets 403
        elsewhere. A server on loopback may have none.

  headers:
    Location:
      description: The address of what was created.
      required: true
      schema: {type: string}

  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
    model:
      name: id
      in: path
      required: true
      description: A model's id, or a name, which means the newest model of that name.
      schema: {type: string}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    after:
      name: after
      in: query
      description: The `id` of the last item that you have.
      schema: {type: string}
    format:
      name: format
      in: query
      description: Without it, `Accept` decides, and then JSON.
      schema: {type: string, enum: [json, csv]}
    wait:
      name: wait
      in: query
      description: Seconds to wait for the end. More than 50 counts as 50.
      schema: {type: number, minimum: 0, default: 0}
    idempotency_key:
      name: Idempotency-Key
      in: header
      description: |
        The same request with the same key gets what the first one created, for as long as that
        exists, with `Idempotent-Replayed: true`. A different request with that key gets 422.
      schema: {type: string, minLength: 1, maxLength: 255}
    level:
      name: level
      in: query
      description: Of the intervals.
      schema: {type: number, minimum: 0.5, maximum: 0.9999, default: 0.95}
    estimand:
      name: estimand
      in: query
      description: Whom to average over. Everyone, the treated, the untreated, or each row by p(1 - p) of its propensity p.
      schema: {type: string, enum: [ate, att, atc, overlap], default: ate}
    columns:
      name: columns
      in: query
      description: Up to 50 columns of the dataset, with commas between. By default the 20 most important covariates.
      schema: {type: string}
      example: age,income
    cost:
      name: cost
      in: query
      description: Of treating one row, in the outcome's units.
      schema: {type: number, default: 0}
    depth:
      name: depth
      in: query
      description: The most splits on the way to a rule.
      schema: {type: integer, minimum: 1, maximum: 3, default: 2}
    better:
      name: better
      in: query
      description: Which way the outcome should go. With `lower`, a fall counts as a benefit.
      schema: {type: string, enum: [higher, lower], default: higher}
    separator:
      name: separator
      in: query
      description: |
        One ASCII character other than a double quote or a line end, or `comma`, `semicolon`, `tab`,
        `\t`, `bar`, `pipe` or `space`. Detected if not given.
      schema: {type: string}
    decimal:
      name: decimal
      in: query
      description: The decimal mark, for columns such as `1,234` whose cells fit either.
      schema: {type: string, enum: [point, comma]}
    date_order:
      name: date_order
      in: query
      description: The order of day and month, for columns such as `03/04/2021` whose cells fit either.
      schema: {type: string, enum: [month_first, day_first]}
    header_row:
      name: header_row
      in: query
      description: The line that holds the column names, from 1. Detected if not given.
      schema: {type: integer, minimum: 1, maximum: 500000000}
    types:
      name: types
      in: query
      description: Types in place of the detected ones. Each is `number`, `date`, `yes_no`, `category` or `text`.
      schema: {type: string}
      example: "zip:category,age:number"
    missing:
      name: missing
      in: query
      description: Further words that mean missing, with commas between, in 255 bytes at most.
      schema: {type: string, maxLength: 255}
      example: "-99,refused"
    charset:
      name: charset
      in: query
      description: The text's encoding. If not given, the one in `Content-Type`, and then UTF-8.
      schema: {type: string}
      example: windows-1252

  responses:
    Problem:
      description: What went wrong, and what to change. A 429 or 503 has `Retry-After`. After a 5xx the work may yet have been stored, so retry with an `Idempotency-Key`.
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
    Job:
      description: The job.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Job"}}
    Ok:
      description: It does.
      content:
        application/json:
          schema:
            type: object
            required: [status]
            properties:
              status: {type: string, const: ok}

  schemas:
    Problem:
      type: object
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: "Stable, for programs to branch on."}
        detail: {type: string, description: "The cause, and what to change."}
        pointer: {type: string, description: A JSON pointer to the field at fault.}
        line: {type: integer, minimum: 1}
        column: {type: integer, minimum: 1, description: "The field of a table, or the character of JSON."}

    Warnings:
      type: array
      items:
        type: object
        required: [code, message]
        properties:
          code: {type: string}
          message: {type: string}

    Page:
      type: object
      required: [data, has_more]
      properties:
        data: {type: array, items: {}}
        has_more: {type: boolean}

    Time: {type: string, format: date-time}

    ModelName:
      type: [string, "null"]
      pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
      description: Lets `/v1/models/{name}` mean the newest model of this name.

    Form:
      type: object
      description: Holds one file and nothing else.
      properties:
        file: {type: string, contentMediaType: application/octet-stream}

    Cell: {type: [number, string, boolean, "null"]}

    Records:
      type: array
      items:
        type: object
        additionalProperties: {$ref: "#/components/schemas/Cell"}

    JsonRows:
      oneOf:
        - $ref: "#/components/schemas/Records"
        - type: object
          required: [rows]
          additionalProperties: false
          properties:
            rows: {$ref: "#/components/schemas/Records"}
        - type: object
          required: [dataframe_records]
          additionalProperties: false
          properties:
            dataframe_records: {$ref: "#/components/schemas/Records"}
        - type: object
          required: [dataframe_split]
          additionalProperties: false
          properties:
            dataframe_split:
              type: object
              required: [columns, data]
              properties:
                columns: {type: array, uniqueItems: true, items: {type: string}}
                data:
                  type: array
                  items: {type: array, items: {$ref: "#/components/schemas/Cell"}}

    Row:
      type: object
      description: |
        The row's number from 1, as `row`, and a value for each column. If a column is called `row`,
        the number is `_row`. A cell that does not fit its column's type is shown as it was typed.
      additionalProperties: {type: [number, string, "null"]}

    Dataset:
      type: object
      required: [id, name, created_at, bytes, rows, separator, header_row, missing, columns, warnings]
      properties:
        id: {type: string}
        name: {type: [string, "null"]}
        created_at: {$ref: "#/components/schemas/Time"}
        bytes: {type: integer, description: Of the file as it was sent.}
        rows: {type: integer}
        separator: {type: string}
        header_row: {type: integer, minimum: 1}
        missing: {type: string, description: "The upload's `missing` parameter, or empty."}
        columns: {type: array, items: {$ref: "#/components/schemas/Column"}}
        warnings: {$ref: "#/components/schemas/Warnings"}

    Column:
      type: object
      required: [name, type, missing, distinct, position, identifier]
      properties:
        name: {type: string}
        type:
          type: string
          enum: [number, date, yes_no, category, text, empty]
          description: "`text` has too many or too long values to be categories, and a job can use it only as `id_column` or `cluster`."
        missing: {type: integer}
        distinct: {type: integer, description: An estimate where there are many.}
        position: {type: integer, minimum: 1}
        identifier: {type: boolean, description: "It seems to name rows, not to measure them."}
        decimal: {type: string, enum: [point, comma, unknown], description: For numbers.}
        date_order: {type: string, enum: [month_first, day_first, unknown], description: For dates.}
        min: {$ref: "#/components/schemas/Quantile"}
        max: {$ref: "#/components/schemas/Quantile"}
        quantiles:
          type: object
          description: For numbers and dates. Estimates in a long column.
          required: [p5, p25, p50, p75, p95]
          properties:
            p5: {$ref: "#/components/schemas/Quantile"}
            p25: {$ref: "#/components/schemas/Quantile"}
            p50: {$ref: "#/components/schemas/Quantile"}
            p75: {$ref: "#/components/schemas/Quantile"}
            p95: {$ref: "#/components/schemas/Quantile"}
        top:
          type: array
          description: The commonest values.
          maxItems: 10
          items:
            type: object
            required: [value, count]
            properties:
              value: {type: string}
              count: {type: integer}
        codes:
          type: object
          description: The number behind each value label of a Stata, SPSS or SAS file.
          additionalProperties: {type: number}

    Quantile:
      type: [number, string, "null"]
      description: A number, or a date in ISO 8601. Null where the column has no value that can be read.

    Question:
      type: object
      required: [treatment, outcome]
      properties:
        treatment: {type: string, description: "A column with two values, or of numbers with `treated_above`."}
        treated_value:
          type: [string, number, boolean, "null"]
          description: The value that means treated. Needed unless it is plain, as with 0/1 or yes/no.
        treated_above:
          type: [number, "null"]
          description: Rows whose treatment is greater than this are treated. Not with `treated_value`.
        outcome: {type: string, description: "A column of numbers, or of two values."}
        outcome_value:
          type: [string, number, boolean, "null"]
          description: The value of a two-valued outcome whose probability is meant. Needed unless it is plain.
        outcome_above:
          type: [number, "null"]
          description: Makes the outcome whether it is greater than this. Not with `outcome_value`.
        id_column:
          type: [string, "null"]
          description: A column whose cells come back as `id` in `/cate` and `/predict`.
        weights:
          type: [string, "null"]
          description: A column of sampling weights, on any scale. Rows with 0 or none are left out. Not for the autoencoders.
        cluster:
          type: [string, "null"]
          description: A column whose equal values mark rows that are not independent. Not for the autoencoders.
        placebo:
          type: [boolean, "null"]
          default: false
          description: Shuffle the treatment among the rows, so that its true effect is 0. Not with a `name`.
        subset:
          type: [number, "null"]
          minimum: 0.01
          maximum: 1
          description: Keep only this share of the rows, or of the clusters, at random.
        proxies:
          description: Noisy signs of a hidden cause of both the treatment and the outcome.
          type: array
          items: {type: string}
        m_bias:
          description: Columns caused by a hidden cause of the treatment and by a hidden cause of the outcome.
          type: array
          items: {type: string}
        confounders:
          description: |
            Measured causes of the treatment or the outcome. In a request, `rest` means every column
            that has no other part, except identifiers and free text. Replies give the list.
          oneOf:
            - {type: array, items: {type: string}}
            - {type: string, const: rest}
        seed: {type: integer, minimum: 0, maximum: 9007199254740991, default: 1}

    Settings:
      allOf: [{$ref: "#/components/schemas/Question"}]
      properties:
        method: {$ref: "#/components/schemas/MethodName"}
        options: {$ref: "#/components/schemas/Options"}

    MethodName:
      type: string
      default: auto
      description: |
        One that `/v1/methods` lists. `auto` is `dlrce-exact` where the roles fit the data, and
        `aipw` otherwise. The result says which.

    Options:
      type: object
      description: |
        `/v1/methods` lists each method's own. Null takes the default. In a job, `auto` ignores
        those of other methods, with a warning.
      additionalProperties: {type: [number, "null"]}

    Method:
      type: object
      required: [name, summary, assumptions, takes_weights_and_clusters, first_stage, options]
      properties:
        name: {type: string}
        summary: {type: [string, "null"]}
        assumptions: {type: array, items: {type: string}}
        takes_weights_and_clusters: {type: boolean}
        first_stage: {type: [string, "null"], description: "In a comparison, methods with the same one and the same `folds` fit it once."}
        options:
          type: array
          items:
            type: object
            required: [name, type, default, minimum, maximum, help]
            properties:
              name: {type: string}
              type: {type: string, enum: [integer, number]}
              default: {type: [number, "null"], description: "Null where the method chooses. The finished job shows its choice."}
              minimum: {type: number}
              maximum: {type: number}
              help: {type: string}

    ComparisonRequest:
      allOf: [{$ref: "#/components/schemas/Question"}]
      required: [dataset_id]
      properties:
        dataset_id: {type: string}
        exclude: {type: array, items: {type: string}, description: As in a job.}
        methods:
          description: By default, every method that can take the question.
          type: [array, "null"]
          minItems: 1
          maxItems: 32
          items:
            oneOf:
              - $ref: "#/components/schemas/MethodName"
              - type: object
                required: [method]
                additionalProperties: false
                properties:
                  method: {$ref: "#/components/schemas/MethodName"}
                  options: {$ref: "#/components/schemas/Options"}

    ComparisonSummary:
      type: object
      description: |
        It ends when all its jobs have: `cancelled` if any was, else `failed` if any did, else
        `succeeded`. It lasts as long as any of them.
      required: [id, dataset_id, treatment, outcome, status, progress, jobs, created_at]
      properties:
        id: {type: string}
        dataset_id: {type: string}
        treatment: {type: string}
        outcome: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        progress: {type: number, minimum: 0, maximum: 1}
        jobs: {type: integer}
        created_at: {$ref: "#/components/schemas/Time"}

    Comparison:
      allOf:
        - $ref: "#/components/schemas/ComparisonSummary"
        - $ref: "#/components/schemas/Page"
      properties:
        data:
          type: array
          items:
            type: object
            description: The figures are the average effect and its 95% interval, and null until there is a model.
            required:
              [method, method_used, estimate, std_error, ci_low, ci_high, rows_used, warnings,
               status, progress, job_id, model_id, error]
            properties:
              method: {type: string}
              method_used: {type: [string, "null"], description: "Differs from `method` only for `auto`."}
              estimate: {type: [number, "null"]}
              std_error: {type: [number, "null"]}
              ci_low: {type: [number, "null"]}
              ci_high: {type: [number, "null"]}
              rows_used: {type: [integer, "null"]}
              warnings: {type: string, description: "Their codes, with spaces between. The model's `/ate` has the messages."}
              status: {$ref: "#/components/schemas/Status"}
              progress: {type: number, minimum: 0, maximum: 1}
              job_id: {type: string}
              model_id: {type: [string, "null"]}
              error: {type: [string, "null"], description: Why the job failed.}

    JobRequest:
      allOf: [{$ref: "#/components/schemas/Settings"}]
      required: [dataset_id]
      properties:
        dataset_id: {type: string}
        name: {$ref: "#/components/schemas/ModelName"}
        exclude:
          type: array
          items: {type: string}
          description: Columns that `rest` leaves out. Only with `rest`.
        validate_only:
          type: [boolean, "null"]
          default: false
          description: Check the settings against the data, and queue nothing.

    FullSettings:
      description: Every setting, with defaults filled in.
      allOf: [{$ref: "#/components/schemas/Settings"}]
      required:
        [treated_value, treated_above, outcome_value, outcome_above, id_column, weights, cluster,
         placebo, subset, proxies, m_bias, confounders, method, seed, options]
      properties:
        confounders: {type: array, items: {type: string}}

    JobPreview:
      allOf: [{$ref: "#/components/schemas/FullSettings"}]
      required: [dataset_id, name, rows_used, rows_treated, rows_dropped, memory_bytes, warnings]
      properties:
        memory_bytes: {type: integer, description: "An estimate of the job's peak, which errs high."}
        dataset_id: {type: string}
        name: {$ref: "#/components/schemas/ModelName"}
        rows_used: {type: integer}
        rows_treated: {type: integer}
        rows_dropped: {type: integer, description: "For lack of a treatment, an outcome, a weight or a cluster, or by `subset`."}
        warnings: {$ref: "#/components/schemas/Warnings"}

    Status: {type: string, enum: [queued, running, succeeded, failed, cancelled]}

    Job:
      allOf: [{$ref: "#/components/schemas/FullSettings"}]
      required:
        [id, dataset_id, name, status, progress, model_id, refit_of, comparison_id, error, warnings,
         created_at, started_at, finished_at, memory_bytes]
      properties:
        id: {type: string}
        memory_bytes: {type: integer, description: "An estimate of the job's peak, which errs high."}
        dataset_id: {type: string}
        name: {$ref: "#/components/schemas/ModelName"}
        status: {$ref: "#/components/schemas/Status"}
        progress: {type: number, minimum: 0, maximum: 1}
        model_id: {type: [string, "null"], description: "Set once the job succeeds, until the model is deleted."}
        refit_of: {type: [string, "null"], description: "The model that a refit checks, until that is deleted."}
        comparison_id: {type: [string, "null"]}
        error:
          type: [object, "null"]
          required: [code, detail]
          properties:
            code: {type: string}
            detail: {type: string}
        warnings: {$ref: "#/components/schemas/Warnings"}
        created_at: {$ref: "#/components/schemas/Time"}
        started_at: {type: [string, "null"], format: date-time}
        finished_at: {type: [string, "null"], format: date-time}

    Event:
      type: object
      description: A change of status, where `stage` is null, or a step of training.
      required: [id, created_at, status, progress, stage, step, loss, held_out_loss]
      properties:
        id: {type: integer, minimum: 1}
        created_at: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Status"}
        progress: {type: number, minimum: 0, maximum: 1}
        stage:
          type: [string, "null"]
          description: The part of the method that this comes from; each method has its own.
        step: {type: [integer, "null"], description: "The epoch, or how many parts of the stage are done."}
        loss: {type: [number, "null"]}
        held_out_loss: {type: [number, "null"]}

    Estimate:
      type: object
      required: [estimate, std_error, ci_low, ci_high, level, method]
      properties:
        estimate: {type: number}
        std_error: {type: [number, "null"]}
        ci_low: {type: [number, "null"]}
        ci_high: {type: [number, "null"]}
        level: {type: number}
        method: {type: string, description: The one that was used.}

    Ate:
      allOf: [{$ref: "#/components/schemas/Estimate"}]
      required:
        [estimand, rows_used, rows_treated, assumptions, warnings, cross_checks, mean_untreated,
         mean_treated, lift, risk_ratio, odds_ratio]
      properties:
        estimand: {type: string, enum: [ate, att, atc, overlap]}
        mean_untreated: {type: [number, "null"], description: "The mean outcome of that population if none were treated. Null for the autoencoders."}
        mean_untreated_ci_low: {type: [number, "null"]}
        mean_untreated_ci_high: {type: [number, "null"]}
        mean_treated: {type: [number, "null"], description: "The same if all were."}
        mean_treated_ci_low: {type: [number, "null"]}
        mean_treated_ci_high: {type: [number, "null"]}
        lift: {type: [number, "null"], description: "The effect over mean_untreated. Null unless both means are clearly above 0."}
        lift_ci_low: {type: [number, "null"]}
        lift_ci_high: {type: [number, "null"]}
        risk_ratio: {type: [number, "null"], description: "For a two-valued outcome."}
        risk_ratio_ci_low: {type: [number, "null"]}
        risk_ratio_ci_high: {type: [number, "null"]}
        odds_ratio: {type: [number, "null"], description: "For a two-valued outcome."}
        odds_ratio_ci_low: {type: [number, "null"]}
        odds_ratio_ci_high: {type: [number, "null"]}
        rows_used: {type: integer}
        rows_treated: {type: integer}
        assumptions: {type: array, items: {type: string}}
        warnings: {$ref: "#/components/schemas/Warnings"}
        cross_checks:
          description: |
            The same effect by other methods: `raw_difference`, `adjustment`, and where they apply
            `adjustment_without_m_bias`, `proximal_least_squares`, `refits_alone` and a rejected
            `dlrce-exact`. Empty for any estimand but `ate`.
          type: array
          items: {$ref: "#/components/schemas/Estimate"}

    Model:
      allOf: [{$ref: "#/components/schemas/FullSettings"}]
      required: [id, name, job_id, dataset_id, created_at, checkpoint_bytes, ate]
      properties:
        id: {type: string}
        name: {$ref: "#/components/schemas/ModelName"}
        job_id: {type: [string, "null"]}
        dataset_id: {type: [string, "null"], description: Null for a model without its training rows.}
        created_at: {$ref: "#/components/schemas/Time"}
        checkpoint_bytes: {type: integer}
        ate: {$ref: "#/components/schemas/Ate"}

    Effect:
      type: object
      required: [row, cate, y0, y1, ci_low, ci_high]
      properties:
        row: {type: integer, minimum: 1, description: "Counts the data rows from 1, dropped ones included."}
        cate: {type: number, description: y1 - y0}
        y0: {type: number, description: The expected outcome without treatment.}
        y1: {type: number, description: The expected outcome with treatment.}
        ci_low: {type: [number, "null"], description: "Of the 95% interval for the mean effect on rows like this. Null for the autoencoders."}
        ci_high: {type: [number, "null"]}
        id:
          type: [string, "null"]
          description: The row's cell in `id_column`. Present only if the model has one.

    EffectBin:
      type: object
      required: [cate_from, cate_to, rows, rows_above_zero, rows_below_zero]
      properties:
        cate_from: {type: number}
        cate_to: {type: number}
        rows: {type: integer}
        rows_above_zero: {type: [integer, "null"], description: "Those whose whole interval is. Null for the autoencoders."}
        rows_below_zero: {type: [integer, "null"]}

    Prediction:
      allOf: [{$ref: "#/components/schemas/Effect"}]
      required: [flags]
      properties:
        flags:
          type: [string, "null"]
          description: Any of `unknown_category`, `out_of_range` and `unexpected_missing`, with spaces between.

    Report:
      description: A whole table. The header `Dlrce-Warnings` lists the warnings' codes, for CSV too.
      allOf: [{$ref: "#/components/schemas/Page"}]
      required: [model_id, warnings]
      properties:
        model_id: {type: string}
        warnings: {$ref: "#/components/schemas/Warnings"}

    Subgroup:
      type: object
      required:
        [group, low, high, rows, rows_treated, estimate, std_error, ci_low, ci_high, mean_untreated,
         mean_treated, note]
      properties:
        group: {type: string, description: "A value, a range as [low, high], or (missing)."}
        low: {type: [number, "null"], description: "The group's least value, for a column of numbers."}
        high: {type: [number, "null"]}
        rows: {type: integer}
        rows_treated: {type: integer}
        estimate: {type: [number, "null"]}
        std_error: {type: [number, "null"]}
        ci_low: {type: [number, "null"]}
        ci_high: {type: [number, "null"]}
        mean_untreated: {type: [number, "null"]}
        mean_treated: {type: [number, "null"]}
        note: {type: [string, "null"], enum: [one_arm_only, too_few_rows, too_few_clusters, poor_overlap, null]}

    ProjectionTerm:
      type: object
      required: [column, value, estimate, std_error, ci_low, ci_high, note]
      properties:
        column: {type: string, description: "The first row is (intercept)."}
        value: {type: [string, "null"], description: "A category, or (missing)."}
        estimate: {type: [number, "null"], description: "The change in the effect for one unit of the column, or for one day of a date."}
        std_error: {type: [number, "null"]}
        ci_low: {type: [number, "null"]}
        ci_high: {type: [number, "null"]}
        note: {type: [string, "null"], enum: [one_arm_only, too_few_rows, too_few_clusters, collinear, null]}

    Importance:
      type: object
      required: [column, role, estimate, ci_low, ci_high, note]
      properties:
        column: {type: string}
        role: {type: string, enum: [proxies, m_bias, confounders]}
        estimate: {type: [number, "null"], description: "The standard deviation of the part of the effect that only this column explains."}
        ci_low: {type: [number, "null"]}
        ci_high: {type: [number, "null"]}
        note: {type: [string, "null"], enum: [screened_out, null]}

    Calibration:
      type: object
      required: [estimate, std_error, ci_low, ci_high, p_value, predicted_spread, note]
      properties:
        estimate: {type: [number, "null"], description: "The slope of real effects on predicted ones. 1 is calibrated, and 0 is no skill."}
        std_error: {type: [number, "null"]}
        ci_low: {type: [number, "null"]}
        ci_high: {type: [number, "null"]}
        p_value: {type: [number, "null"], description: "One-sided, against a slope of 0 or less."}
        predicted_spread: {type: [number, "null"], description: "The standard deviation of the predicted effects."}
        note: {type: [string, "null"], enum: [no_variation_predicted, null]}

    QuantileEffect:
      type: object
      required:
        [quantile, share_from, share_to, predicted, estimate, std_error, ci_low, ci_high, note]
      properties:
        quantile: {type: integer}
        share_from: {type: [number, "null"]}
        share_to: {type: [number, "null"]}
        predicted: {type: [number, "null"]}
        estimate: {type: [number, "null"]}
        std_error: {type: [number, "null"]}
        ci_low: {type: [number, "null"]}
        ci_high: {type: [number, "null"]}
        note: {type: [string, "null"], enum: [no_variation_predicted, null]}

    Rate:
      type: object
      required: [curve, estimate, std_error, ci_low, ci_high, p_value, note]
      properties:
        curve: {type: string, enum: [autoc, qini]}
        estimate: {type: [number, "null"]}
        std_error: {type: [number, "null"]}
        ci_low: {type: [number, "null"]}
        ci_high: {type: [number, "null"]}
        p_value: {type: [number, "null"], description: "One-sided, against a ranking no better than chance."}
        note: {type: [string, "null"], enum: [no_variation_predicted, null]}

    QiniPoint:
      type: object
      required:
        [share, qini, qini_ci_low, qini_ci_high, random, toc, toc_ci_low, toc_ci_high, note]
      properties:
        share: {type: [number, "null"], description: "Of the rows, that is treated."}
        qini: {type: [number, "null"], description: "The benefit of that, per row of the whole population."}
        qini_ci_low: {type: [number, "null"]}
        qini_ci_high: {type: [number, "null"]}
        random: {type: [number, "null"], description: "The same for rows picked at random."}
        toc: {type: [number, "null"], description: "The mean benefit in those rows, less that in all."}
        toc_ci_low: {type: [number, "null"]}
        toc_ci_high: {type: [number, "null"]}
        note: {type: [string, "null"], enum: [no_variation_predicted, null]}

    Rule:
      type: object
      required: [rule, action, rows, share, predicted]
      properties:
        rule: {type: string}
        action: {type: string, enum: [treat, do_not_treat]}
        rows: {type: integer}
        share: {type: [number, "null"]}
        predicted: {type: [number, "null"], description: "The mean of the rows' cate. It chose the rule, so judge the rules by /policy/value."}

    PolicyValue:
      type: object
      required: [policy, against, share_treated, estimate, std_error, ci_low, ci_high]
      properties:
        policy: {type: string, enum: [tree, treat_all]}
        against: {type: string, enum: [treat_none, treat_all]}
        share_treated: {type: [number, "null"]}
        estimate: {type: [number, "null"], description: "The gain per row of the whole population, after costs."}
        std_error: {type: [number, "null"]}
        ci_low: {type: [number, "null"]}
        ci_high: {type: [number, "null"]}

    Diagnostics:
      type: object
      required:
        [rows_untreated, rows_treated, clusters, effective_rows_untreated, effective_rows_treated,
         propensity_min, propensity_max, share_without_counterpart, rows_clipped,
         worst_difference_before, worst_difference_after, outcome_r_squared, treatment_r_squared]
      properties:
        rows_untreated: {type: integer}
        rows_treated: {type: integer}
        clusters: {type: [integer, "null"]}
        effective_rows_untreated: {type: [number, "null"], description: "Kish's effective sample size, after weighting by the propensities."}
        effective_rows_treated: {type: [number, "null"]}
        propensity_min: {type: [number, "null"]}
        propensity_max: {type: [number, "null"]}
        share_without_counterpart: {type: [number, "null"]}
        rows_clipped: {type: integer, description: "Those whose chance of their own arm was raised to the floor."}
        worst_difference_before: {type: [number, "null"], description: "The largest in /balance, without its sign."}
        worst_difference_after: {type: [number, "null"]}
        outcome_r_squared: {type: [number, "null"]}
        treatment_r_squared: {type: [number, "null"]}

    OverlapBin:
      type: object
      required:
        [propensity_from, propensity_to, rows_untreated, rows_treated, share_of_untreated,
         share_of_treated]
      properties:
        propensity_from: {type: [number, "null"]}
        propensity_to: {type: [number, "null"]}
        rows_untreated: {type: integer}
        rows_treated: {type: integer}
        share_of_untreated: {type: [number, "null"]}
        share_of_treated: {type: [number, "null"]}

    Balance:
      type: object
      required:
        [column, value, role, untreated_before, treated_before, difference_before, untreated_after,
         treated_after, difference_after]
      properties:
        column: {type: string}
        value: {type: [string, "null"], description: "A category, or (missing). The means are then shares."}
        role: {type: string, enum: [proxies, m_bias, confounders]}
        untreated_before: {type: [number, "null"]}
        treated_before: {type: [number, "null"]}
        difference_before: {type: [number, "null"], description: "In pooled standard deviations."}
        untreated_after: {type: [number, "null"]}
        treated_after: {type: [number, "null"]}
        difference_after: {type: [number, "null"]}

    Learner:
      type: object
      required: [target, learner, weight, rmse, r_squared, judged_on]
      properties:
        target: {type: string, enum: [outcome, treatment]}
        learner: {type: string}
        weight: {type: [number, "null"], description: "In the stack."}
        rmse: {type: [number, "null"]}
        r_squared: {type: [number, "null"]}
        judged_on: {type: string, enum: [held_out, training]}

    Loading:
      type: object
      required: [column, role, latent, loading, column_r_squared, latent_r_squared, note]
      properties:
        column: {type: string}
        role: {type: string, enum: [proxies, m_bias]}
        latent: {type: string, enum: [Z, Z2, L, F]}
        loading: {type: [number, "null"], description: "The correlation of the column's normal scores with the latent."}
        column_r_squared: {type: [number, "null"], description: "The share of the column's variance that its latents explain."}
        latent_r_squared: {type: [number, "null"], description: "The share of the latent's variance that a row's columns and treatment reveal."}
        note: {type: [string, "null"], enum: [not_identified, null]}

    Sensitivity:
      type: object
      required:
        [estimate, std_error, ci_low, ci_high, robustness_value, robustness_value_ci, e_value,
         e_value_ci, note]
      properties:
        estimate: {type: [number, "null"]}
        std_error: {type: [number, "null"]}
        ci_low: {type: [number, "null"]}
        ci_high: {type: [number, "null"]}
        robustness_value: {type: [number, "null"], description: "The share of both the outcome's and the treatment's unexplained variation that it must explain."}
        robustness_value_ci: {type: [number, "null"], description: "The same, to bring the interval to 0."}
        e_value: {type: [number, "null"], description: "The risk ratio that it must have with both. An approximation for a numeric outcome."}
        e_value_ci: {type: [number, "null"]}
        note: {type: [string, "null"], enum: [risk_near_zero, null]}

    Benchmark:
      type: object
      required: [column, outcome_share, treatment_share, bias, ci_low, ci_high, note]
      properties:
        column: {type: string}
        outcome_share: {type: [number, "null"], description: "On the scale of robustness_value."}
        treatment_share: {type: [number, "null"]}
        bias: {type: [number, "null"], description: "The most that it could move the average effect."}
        ci_low: {type: [number, "null"], description: "The effect's interval, widened by that."}
        ci_high: {type: [number, "null"]}
        note: {type: [string, "null"], enum: [screened_out, unbounded, null]}

    Refit:
      type: object
      required:
        [job_id, status, kind, subset, seed, model_id, method, estimate, ci_low, ci_high, expected,
         verdict]
      properties:
        job_id: {type: string}
        status: {type: string, enum: [queued, running, succeeded, failed, cancelled]}
        kind: {type: string, enum: [placebo, subset]}
        subset: {type: [number, "null"]}
        seed: {type: integer}
        model_id: {type: [string, "null"]}
        method: {type: [string, "null"]}
        estimate: {type: [number, "null"]}
        ci_low: {type: [number, "null"]}
        ci_high: {type: [number, "null"]}
        expected: {type: [number, "null"], description: "0 for a placebo, and the model's own estimate for a subset."}
        verdict: {type: [string, "null"], enum: [agrees, disagrees, null], description: "Whether the interval holds that."}
