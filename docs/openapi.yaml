openapi: 3.1.0
info:
  title: Berth's JSON API
  version: "1"
  license: {name: Apache-2.0, identifier: Apache-2.0}
  description: |
    docs/api.md explains signing, retries, paging and limits. A reply holds every property of its schema but those
    marked `x-omittable`, with null for what does not apply; a null end means no end. A request's unknown fields and
    parameters are refused by name.
    `x-access` says who may call: `anyone`; any valid `key`; an `account`'s key, which the operator's is too; the
    `operator`; or the `cluster` named in the path, by a key limited to it or by the operator's.
    `GET /v1/routes` also gives the least role that the key's user needs; docs/people.md explains the roles.
security: [{sigv4: []}, {session: []}]

paths:
  /healthz:
    get:
      operationId: health
      summary: Whether the process answers
      x-access: anyone
      security: []
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      operationId: readiness
      summary: Whether the ledger and its database answer; 503 if not
      x-access: anyone
      security: []
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics, which name no account and hold no money
      x-access: anyone
      security: []
      responses:
        "200": {description: OK, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/routes:
    get:
      operationId: listRoutes
      summary: Every route of this server, and who may call it
      x-access: key
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  routes: {type: array, items: {$ref: "#/components/schemas/Route"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/whoami:
    get:
      operationId: whoami
      summary: The caller, and the server's time
      x-access: key
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Whoami"}}}}
        default: {$ref: "#/components/responses/Error"}

  # Signing a browser in.
  /v1/session:
    post:
      operationId: signIn
      summary: Exchange a key or a one-time link for a cookie, which lasts 12 hours and dies with the key
      x-access: anyone
      security: []
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SignIn"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Whoami"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: signOut
      summary: End the session whose cookie this request carries
      x-access: account
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/sign-in-links:
    post:
      operationId: createSignInLink
      summary: A link that signs one browser in with the caller's key, within 15 minutes; a session cannot make one
      x-access: account
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/SignInLink"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/withdrawals:
    post:
      operationId: withdrawRequest
      summary: Make sure that an unanswered request never acts; IdempotentParameterMismatch if it already has
      x-access: account
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Withdrawal"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
        default: {$ref: "#/components/responses/Error"}

  # Single sign-on.
  /v1/sso:
    get:
      operationId: getSso
      summary: Whether single sign-on is on
      x-access: anyone
      security: []
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/SsoStatus"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/sso/session:
    post:
      operationId: signInWithSso
      summary: Take a browser one step through single sign-on
      x-access: anyone
      security: []
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SsoSignIn"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/SsoStep"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/sso/device:
    post:
      operationId: startLogin
      summary: Begin a login from a terminal
      x-access: anyone
      security: []
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/DeviceCode"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/sso/login:
    post:
      operationId: finishLogin
      summary: Ask whether the person has approved, and get the login's secret
      x-access: anyone
      security: []
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/LoginAttempt"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/LoginProgress"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/sso/keys:
    post:
      operationId: renewLoginKey
      summary: Exchange a login's secret for a short-lived key
      x-access: anyone
      security: []
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/LoginSecret"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/LoginKey"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/sso/logout:
    post:
      operationId: endLogin
      summary: End a login and its keys
      x-access: anyone
      security: []
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/LoginSecret"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
        default: {$ref: "#/components/responses/Error"}

  # What is for sale.
  /v1/catalog:
    get:
      operationId: getCatalog
      summary: Each instance type in each zone, and the terms of sale
      x-access: account
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Catalog"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/prices:
    get:
      operationId: listPrices
      summary: Rates per instance-hour
      x-access: account
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  prices: {type: array, items: {$ref: "#/components/schemas/Price"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/quotas:
    get:
      operationId: listQuotas
      summary: The account's limits, and what it holds now
      description: With `start` or `end`, `used` is the most that it holds at one time between them.
      x-access: account
      parameters:
        - $ref: "#/components/parameters/account"
        - {name: start, in: query, description: By default now., schema: {$ref: "#/components/schemas/Time"}}
        - {name: end, in: query, description: By default never., schema: {$ref: "#/components/schemas/Time"}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  quotas: {type: array, items: {$ref: "#/components/schemas/Quota"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/calendar:
    get:
      operationId: getCalendar
      summary: Free capacity and the rate of blocks, by day
      x-access: account
      parameters:
        - {name: instance_type, in: query, schema: {type: string}}
        - {name: region, in: query, schema: {type: string}}
        - {name: zone, in: query, schema: {type: string}}
        - {name: days, in: query, schema: {type: integer, minimum: 1, maximum: 366, default: 14}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  pools: {type: array, items: {$ref: "#/components/schemas/PoolCalendar"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/calendar/hours:
    get:
      operationId: getHours
      summary: Free GPUs by the hour, in each pool of whole nodes that sells blocks
      x-access: account
      parameters:
        - {name: accelerator, in: query, schema: {type: string}}
        - {name: zone, in: query, schema: {type: string}}
        - {name: start, in: query, required: true, schema: {$ref: "#/components/schemas/Time"}}
        - {name: end, in: query, required: true, schema: {$ref: "#/components/schemas/Time"}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  pools: {type: array, items: {$ref: "#/components/schemas/PoolHours"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/calendar/feed-address:
    get:
      operationId: getFeedAddress
      summary: The address of the account's calendar feed, which works until the caller's key is revoked
      x-access: account
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/FeedAddress"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/calendar/feed.ics:
    get:
      operationId: getFeed
      summary: An account's dated bookings as iCalendar; the token stands in for a signature
      x-access: anyone
      security: []
      parameters:
        - {name: token, in: query, required: true, schema: {type: string}}
      responses:
        "200": {description: OK, content: {text/calendar: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/block-offerings:
    get:
      operationId: listBlockOfferings
      summary: Up to six blocks that can be bought now, earliest first
      x-access: account
      parameters:
        - {name: instance_type, in: query, schema: {type: string}}
        - {name: region, in: query, schema: {type: string}}
        - {name: zone, in: query, schema: {type: string}}
        - {name: count, in: query, schema: {type: integer, default: 1}}
        - {name: days, in: query, description: Give this or `hours`., schema: {type: integer}}
        - {name: hours, in: query, schema: {type: integer}}
        - {name: earliest_start, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - {name: latest_end, in: query, schema: {$ref: "#/components/schemas/Time"}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  offerings: {type: array, items: {$ref: "#/components/schemas/BlockOffering"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/subscription-quote:
    get:
      operationId: quoteSubscription
      summary: The price and instalments of a subscription; refused if it would not fit
      x-access: account
      parameters:
        - {name: instance_type, in: query, schema: {type: string}}
        - {name: zone, in: query, schema: {type: string}}
        - {name: island, in: query, schema: {type: string}}
        - {name: count, in: query, required: true, schema: {type: integer}}
        - {name: months, in: query, required: true, schema: {$ref: "#/components/schemas/Months"}}
        - {name: start, in: query, schema: {$ref: "#/components/schemas/Time"}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Quote"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/split-quote:
    get:
      operationId: quoteSplit
      summary: The fees of a count split evenly into blocks for the same dates, bought largest first
      x-access: account
      parameters:
        - {name: instance_type, in: query, required: true, schema: {type: string}}
        - {name: zone, in: query, required: true, schema: {type: string}}
        - {name: count, in: query, required: true, schema: {type: integer}}
        - {name: pieces, in: query, required: true, schema: {type: integer}}
        - {name: start, in: query, required: true, schema: {$ref: "#/components/schemas/Time"}}
        - {name: end, in: query, required: true, schema: {$ref: "#/components/schemas/Time"}}
      responses:
        "200":
          description: Each sale may raise the next one's rate. There are no fees unless every piece is sure to fit.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SplitQuote"}
        default: {$ref: "#/components/responses/Error"}
  /v1/pod-rates:
    get:
      operationId: getPodRates
      summary: What one reserved pod costs per hour, used and idle
      x-access: account
      parameters:
        - {name: accelerator, in: query, required: true, schema: {type: string}}
        - {name: gpus, in: query, required: true, schema: {type: integer}}
        - {name: millicpus, in: query, schema: {type: integer}}
        - {name: memory_mib, in: query, schema: {type: integer}}
        - {name: cluster, in: query, description: For the price in its region. Without it the lowest anywhere., schema: {type: string}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PodRates"}}}}
        default: {$ref: "#/components/responses/Error"}

  # Reservations, in all four forms.
  /v1/reservations:
    get:
      operationId: listReservations
      summary: The caller's reservations and those shared with it, oldest first
      x-access: account
      parameters:
        - {name: form, in: query, schema: {$ref: "#/components/schemas/Form"}}
        - {name: history, in: query, schema: {type: boolean, description: Include those that have ended.}}
        - {name: recent, in: query, schema: {type: boolean, description: Include those that ended within about the last hour.}}
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/all_accounts"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  reservations: {type: array, items: {$ref: "#/components/schemas/Reservation"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createReservation
      summary: Create a capacity reservation
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewReservation"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/blocks:
    post:
      operationId: purchaseBlock
      summary: Buy a block at exactly the fee offered
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewBlock"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/booking-quote:
    get:
      operationId: quoteBooking
      summary: What a booking would buy and cost or, if it does not fit, the nearest times and sizes that would
      x-access: account
      parameters:
        - {name: gpus, in: query, description: Give this or `instance_type`., schema: {type: integer}}
        - {name: accelerator, in: query, description: With `gpus`. In any letter case., schema: {type: string}}
        - {name: instance_type, in: query, schema: {type: string}}
        - {name: count, in: query, description: With `instance_type`., schema: {type: integer, default: 1}}
        - {name: region, in: query, schema: {type: string}}
        - {name: zone, in: query, schema: {type: string}}
        - {name: start, in: query, description: By default the soonest that fits., schema: {$ref: "#/components/schemas/Time"}}
        - {name: seconds, in: query, required: true, schema: {type: integer}}
        - {name: every, in: query, description: Needs `start` and `until`., schema: {$ref: "#/components/schemas/Repeat"}}
        - {name: until, in: query, description: Every date starts before this., schema: {$ref: "#/components/schemas/Time"}}
        - {name: cluster, in: query, description: "Books whole nodes that this cluster can get, and hands them to it.", schema: {type: string}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/BookingQuote"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/bookings:
    post:
      operationId: book
      summary: Find and buy a block, or one for each date of a series
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewBooking"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/BookingOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/wait-quote:
    get:
      operationId: quoteWait
      summary: What joining the wait list would come to, and the place in line
      x-access: account
      parameters:
        - {name: gpus, in: query, description: Give this or `instance_type`., schema: {type: integer}}
        - {name: accelerator, in: query, description: With `gpus`. In any letter case., schema: {type: string}}
        - {name: instance_type, in: query, schema: {type: string}}
        - {name: count, in: query, description: With `instance_type`., schema: {type: integer, default: 1}}
        - {name: region, in: query, schema: {type: string}}
        - {name: zone, in: query, schema: {type: string}}
        - {name: start, in: query, description: The earliest that will do. By default now., schema: {$ref: "#/components/schemas/Time"}}
        - {name: start_by, in: query, description: "The latest. By default `start` or, with none, twice the booking horizon away.", schema: {$ref: "#/components/schemas/Time"}}
        - {name: seconds, in: query, required: true, schema: {type: integer}}
        - {name: max_total, in: query, description: It is not filled at a higher price., schema: {$ref: "#/components/schemas/Money"}}
        - {name: cluster, in: query, description: "Books whole nodes that this cluster can get, and hands them to it.", schema: {type: string}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/WaitQuote"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/wait-list:
    get:
      operationId: listWaitingRequests
      summary: The caller's requests that wait for room, oldest first
      x-access: account
      parameters:
        - {name: history, in: query, schema: {type: boolean, description: Include those that expired or were cancelled.}}
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/all_accounts"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  requests: {type: array, items: {$ref: "#/components/schemas/WaitingRequest"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: joinWaitList
      summary: Wait for a block, which is bought as soon as it fits
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewWaitingRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/WaitOutcomeOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/wait-list/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getWaitOutcome
      summary: One request, or the block that it became
      x-access: account
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/WaitOutcome"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/wait-list/{id}/cancel:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: leaveWaitList
      summary: Leave the wait list; refused once the request has been filled
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/WaitCancellation"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/WaitingRequestOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/subscriptions:
    post:
      operationId: createSubscription
      summary: Subscribe to nodes
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewSubscription"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/pod-reservations:
    post:
      operationId: reservePods
      summary: Reserve room for pods of one shape
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewPodReservation"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getReservation
      summary: One reservation, ended or not; the operator may read anyone's
      x-access: account
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Reservation"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: modifyReservation
      summary: Resize a capacity or pod reservation, or move its end
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ReservationChange"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/change-quote:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: quoteChange
      summary: What a change to a block would cost or refund, and whether it fits
      x-access: account
      parameters:
        - {name: start, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - {name: seconds, in: query, description: The whole new length., schema: {type: integer}}
        - {name: gpus, in: query, schema: {type: integer}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ChangeQuote"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/changes:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: changeBlock
      summary: Move, lengthen, shorten or resize a block
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BlockChange"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/cancellation-quote:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: quoteCancellation
      summary: What cancelling now would end and refund
      x-access: account
      parameters:
        - {name: series, in: query, description: Every date of its series that has not ended., schema: {type: boolean}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/CancellationQuote"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/cancel:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: cancelReservation
      summary: Cancel a capacity or pod reservation, or a block or its series if its terms allow
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Cancellation"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/share:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: shareReservation
      summary: Let other accounts launch into a capacity reservation or block, with a cap and a rate for each
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Sharing"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/lend:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: lendReservation
      summary: Lend a reservation's idle slots to interruptible work
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/LendingChange"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/split:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: splitReservation
      summary: Hand slots of a capacity reservation to a new one or to another, and answer with that one
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ReservationSplit"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/associations/{cluster}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
      - {name: cluster, in: path, required: true, schema: {type: string}}
    put:
      operationId: associate
      summary: Set how many of a reservation's nodes a cluster gets; 0 takes them all back
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewAssociation"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/extension-offerings:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: listExtensionOfferings
      summary: The offer to extend a block, or none if its island is sold
      x-access: account
      parameters:
        - {name: days, in: query, description: Give this or `hours`., schema: {type: integer}}
        - {name: hours, in: query, schema: {type: integer}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  offerings: {type: array, items: {$ref: "#/components/schemas/ExtensionOffering"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/extensions:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: extendBlock
      summary: Buy an extension at exactly the fee offered
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewExtension"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/renewal-quote:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: quoteRenewal
      summary: The price and instalments of a further term
      x-access: account
      parameters:
        - {name: months, in: query, required: true, schema: {$ref: "#/components/schemas/Months"}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Quote"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reservations/{id}/renewals:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: renewSubscription
      summary: Add a term to a subscription
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewRenewal"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ReservationOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}

  # The rest of an account's things.
  /v1/instances:
    get:
      operationId: listInstances
      summary: The caller's instances, oldest first
      x-access: account
      parameters:
        - {name: reservation_id, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/all_accounts"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  instances: {type: array, items: {$ref: "#/components/schemas/Instance"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
  /v1/instances/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getInstance
      summary: One instance, with any notice of termination
      x-access: account
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Instance"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/clusters:
    get:
      operationId: listClusters
      summary: The clusters that the caller may use, with its own grants; the operator sees all
      x-access: account
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  clusters: {type: array, items: {$ref: "#/components/schemas/Cluster"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/events:
    get:
      operationId: listEvents
      summary: Events, oldest first
      x-access: account
      parameters:
        - {name: resource, in: query, schema: {type: string, description: The id of a reservation or instance.}}
        - $ref: "#/components/parameters/all_accounts"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/EventPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/events/stream:
    get:
      operationId: streamEvents
      summary: Server-sent events; each has a cursor as its id and an Event as its data
      x-access: account
      description: Starts after the header Last-Event-ID, or else `after`, or else now. It ends when its key is revoked.
      parameters:
        - $ref: "#/components/parameters/all_accounts"
        - $ref: "#/components/parameters/after"
      responses:
        "200": {description: OK, content: {text/event-stream: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/webhooks:
    get:
      operationId: listWebhooks
      summary: The caller's webhooks
      x-access: account
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  webhooks: {type: array, items: {$ref: "#/components/schemas/Webhook"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createWebhook
      summary: Have events posted to a URL; only this reply holds the secret
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewWebhook"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/webhooks/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    delete:
      operationId: deleteWebhook
      summary: Stop a webhook
      x-access: account
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/bill:
    get:
      operationId: getBill
      summary: Charges up to now, summed
      x-access: account
      parameters:
        - $ref: "#/components/parameters/month"
        - {name: by, in: query, schema: {type: string, pattern: "^(account|user|reservation|month|kind|tag:.+)$", default: reservation}}
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/all_accounts"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Bill"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/bill/focus:
    get:
      operationId: getFocusBill
      summary: Every charge, in FinOps FOCUS columns
      x-access: account
      parameters:
        - $ref: "#/components/parameters/month"
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/all_accounts"
      responses:
        "200": {description: OK, content: {text/csv: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/gpu-hours:
    get:
      operationId: getGpuHours
      summary: Booked, used and idle GPU-hours in a month
      x-access: account
      parameters:
        - {name: month, in: query, description: "In the fleet's time zone; by default this one.", schema: {type: string, pattern: '^\d{4}-\d\d$'}}
        - {name: by, in: query, schema: {type: string, pattern: "^(account|user|type|tag:.+)$", default: account}}
        - {name: account, in: query, description: "For the operator's account, which by default sees all.", schema: {type: string}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/GpuHours"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/statements:
    get:
      operationId: listStatements
      summary: Closed monthly statements, oldest first
      x-access: account
      parameters:
        - $ref: "#/components/parameters/month"
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/all_accounts"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  statements: {type: array, items: {$ref: "#/components/schemas/StatementSummary"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
  /v1/statements/{statement}:
    parameters:
      - {name: statement, in: path, required: true, description: "Its number, or a month such as 2027-01.", schema: {type: string}}
    get:
      operationId: getStatement
      summary: One statement; a month that is not closed gives a draft
      x-access: account
      parameters:
        - $ref: "#/components/parameters/account"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Statement"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/statements/{statement}/csv:
    parameters:
      - {name: statement, in: path, required: true, description: "Its number, or a month such as 2027-01.", schema: {type: string}}
    get:
      operationId: getStatementCsv
      summary: The same, for a spreadsheet
      x-access: account
      parameters:
        - $ref: "#/components/parameters/account"
      responses:
        "200": {description: OK, content: {text/csv: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/budgets:
    get:
      operationId: listBudgets
      summary: A week's and a month's budget, for the account and for the caller
      x-access: account
      parameters:
        - $ref: "#/components/parameters/account"
        - {name: user, in: query, description: "In place of the caller.", schema: {type: string}}
        - {name: all_users, in: query, description: "Each user who has spent, or has a limit of their own.", schema: {type: boolean}}
        - {name: at, in: query, description: "A time in a later week or month than this one.", schema: {$ref: "#/components/schemas/Time"}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  budgets: {type: array, items: {$ref: "#/components/schemas/Budget"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/terms:
    get:
      operationId: getTerms
      summary: The account's limits and rates, what it owes, and whether it is suspended
      x-access: account
      parameters:
        - $ref: "#/components/parameters/account"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AccountTerms"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/allowances:
    patch:
      operationId: setAllowance
      summary: As an admin, set one user's limits, or the default for each
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/AllowanceChange"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/BudgetLimits"}}}}
        default: {$ref: "#/components/responses/Error"}

  # People, their keys and their mail.
  /v1/users:
    get:
      operationId: listUsers
      summary: The account's users
      x-access: account
      parameters:
        - {name: search, in: query, description: "Only those whose name or address has this in it, in any case.", schema: {type: string}}
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/all_accounts"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  users: {type: array, items: {$ref: "#/components/schemas/User"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addUser
      summary: As an admin, add a user; only this reply holds their first key's secret
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewUser"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AddedUser"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/users/{user}:
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}}
    patch:
      operationId: changeUser
      summary: As an admin, change a user's role or address
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/UserChange"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/users/{user}/removal:
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}}
    post:
      operationId: removeUser
      summary: As an admin, remove a user, end their access, and hand over or end what they hold
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewRemoval"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Removal"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/user-imports:
    post:
      operationId: importUsers
      summary: As an admin, add and change users from a spreadsheet, all or none
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewUserImport"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/UserImport"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/mail:
    get:
      operationId: getMailChoices
      summary: The caller's address, and which mail they get
      x-access: account
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/MailChoices"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: changeMailChoices
      summary: Turn topics on or off for the caller
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/MailChoicesChange"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/MailChoices"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/keys:
    get:
      operationId: listKeys
      summary: One's own keys, or as an admin the account's; the operator may name another account, or all
      x-access: account
      parameters:
        - {name: user, in: query, description: "Only this user's.", schema: {type: string}}
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/all_accounts"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  keys: {type: array, items: {$ref: "#/components/schemas/Key"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createKey
      summary: Make a key; only this reply holds the secret
      x-access: account
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewKey"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/keys/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    delete:
      operationId: revokeKey
      summary: Revoke one's own key, as an admin the account's, or as the operator anyone's, but never the operator's last
      x-access: account
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
        default: {$ref: "#/components/responses/Error"}

  # For a cluster's controller.
  /v1/clusters/{cluster}/state:
    parameters:
      - {name: cluster, in: path, required: true, schema: {type: string}}
    get:
      operationId: getClusterState
      summary: Everything that the controller must enforce
      x-access: cluster
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ClusterState"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/clusters/{cluster}/nodes:
    parameters:
      - {name: cluster, in: path, required: true, schema: {type: string}}
    put:
      operationId: reportClusterNodes
      summary: Replace the list of the fleet's nodes that are in the cluster
      x-access: cluster
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NodeReport"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/NodeReportResult"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/clusters/{cluster}/queue:
    parameters:
      - {name: cluster, in: path, required: true, schema: {type: string}}
    put:
      operationId: reportQueue
      summary: Replace the list of a Slurm cluster's nodes, renew its leases, and name its bookings' nodes
      x-access: cluster
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/QueueReport"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/NodeReportResult"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/clusters/{cluster}/nodes/{node}/drained:
    parameters:
      - {name: cluster, in: path, required: true, schema: {type: string}}
      - {name: node, in: path, required: true, schema: {type: string}}
    post:
      operationId: reportDrained
      summary: A drain order is done; a stale report does nothing
      x-access: cluster
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/DrainReport"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/clusters/{cluster}/nodes/{node}/fail:
    parameters:
      - {name: cluster, in: path, required: true, schema: {type: string}}
      - {name: node, in: path, required: true, schema: {type: string}}
    post:
      operationId: reportDeadNode
      summary: One of the cluster's nodes is dead; 409 while it is an EC2 instance
      x-access: cluster
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/clusters/{cluster}/nodes/{node}/restore:
    parameters:
      - {name: cluster, in: path, required: true, schema: {type: string}}
      - {name: node, in: path, required: true, schema: {type: string}}
    post:
      operationId: reportRecoveredNode
      summary: A node that this cluster reported dead is back; other failures stay
      x-access: cluster
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/clusters/{cluster}/slots:
    parameters:
      - {name: cluster, in: path, required: true, schema: {type: string}}
    post:
      operationId: claimSlot
      summary: Find a pod its room; the same uid gets the same slot. 409 says why it must wait
      x-access: cluster
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Claim"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Slot"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/clusters/{cluster}/slots/{pod_uid}:
    parameters:
      - {name: cluster, in: path, required: true, schema: {type: string}}
      - {name: pod_uid, in: path, required: true, schema: {type: string}}
    delete:
      operationId: releaseSlot
      summary: The pod is gone; a repeat does nothing
      x-access: cluster
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
        default: {$ref: "#/components/responses/Error"}

  # For the operator. Wherever an account is named, its id or its name will do.
  /v1/admin/accounts:
    get:
      operationId: listAccounts
      summary: Every account, oldest first
      x-access: operator
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  accounts: {type: array, items: {$ref: "#/components/schemas/Account"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createAccount
      summary: Make an account and its first key
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewAccount"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/CreatedAccount"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/accounts/{account}:
    parameters:
      - {name: account, in: path, required: true, schema: {type: string}}
    patch:
      operationId: setAccountLimits
      summary: Change the limits named; the account keeps what it holds
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Limits"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/accounts/{account}/terms:
    parameters:
      - {name: account, in: path, required: true, schema: {type: string}}
    patch:
      operationId: setTerms
      summary: Change an account's budgets, its cap on what it owes, or its rates
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/TermsChange"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AccountTerms"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/accounts/{account}/suspension:
    parameters:
      - {name: account, in: path, required: true, schema: {type: string}}
    post:
      operationId: suspendAccount
      summary: Stop an account's purchases and launches; nothing is ended
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AccountTerms"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: resumeAccount
      summary: End a suspension
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AccountTerms"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/accounts/{account}/adjustments:
    parameters:
      - {name: account, in: path, required: true, schema: {type: string}}
    post:
      operationId: adjustAccount
      summary: Enter a credit, a charge or a payment
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Adjustment"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AccountTerms"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/clusters:
    post:
      operationId: registerCluster
      summary: Register a Kubernetes or Slurm cluster
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewCluster"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/clusters/{cluster}/grants/{namespace}:
    parameters:
      - {name: cluster, in: path, required: true, schema: {type: string}}
      - {name: namespace, in: path, required: true, schema: {type: string}}
    put:
      operationId: grantNamespace
      summary: Let a namespace's pods use, and bill, an account
      description: On Slurm, `namespace` is user:NAME, group:NAME or account:NAME, and says who may run jobs in the account's bookings.
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewGrant"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: revokeGrant
      summary: Take a grant back
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/islands:
    get:
      operationId: listIslands
      summary: Each island, and who holds what on it from now on
      x-access: operator
      parameters:
        - {name: island, in: query, schema: {type: string}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  islands: {type: array, items: {$ref: "#/components/schemas/Island"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/nodes:
    get:
      operationId: listNodes
      summary: Nodes, in the fleet's order
      x-access: operator
      parameters:
        - {name: island, in: query, schema: {type: string}}
        - {name: health, in: query, schema: {$ref: "#/components/schemas/Health"}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/nodes/{node}/fail:
    parameters:
      - {name: node, in: path, required: true, schema: {type: string}}
    post:
      operationId: failNode
      summary: Take a node out of service
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/nodes/{node}/restore:
    parameters:
      - {name: node, in: path, required: true, schema: {type: string}}
    post:
      operationId: restoreNode
      summary: Return a node to service
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/maintenance:
    get:
      operationId: listMaintenance
      summary: Windows that have not ended
      x-access: operator
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  maintenance: {type: array, items: {$ref: "#/components/schemas/Maintenance"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: scheduleMaintenance
      summary: Hold nodes for maintenance; 409 lists the promises in the way
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewMaintenance"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/MaintenanceOrDryRun"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/maintenance/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    delete:
      operationId: cancelMaintenance
      summary: Cancel a window, or end it early
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/revocations:
    post:
      operationId: revoke
      summary: Cancel anyone's reservation, waiting request or instance, refunding time that has not passed
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewRevocation"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Revocation"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/fleet:
    get:
      operationId: getFleet
      summary: The fleet in force, as a fleet file
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/FleetFile"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: applyFleet
      summary: Replace the fleet; 409 names what that would break
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewFleet"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/FleetChange"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/clock:
    post:
      operationId: moveClock
      summary: Move a sandbox's clock, or confirm a held one; answers once everything due has happened
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ClockMove"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Clock"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/audit:
    get:
      operationId: listAudit
      summary: Who changed what, oldest first; with resource or newest_first, a page may be short or empty before the end
      x-access: operator
      parameters:
        - {name: resource, in: query, description: Only entries that have this id or name among their resources. An entry has ten at most., schema: {type: string}}
        - {name: user, in: query, description: "Only what users of this name did.", schema: {type: string}}
        - {name: newest_first, in: query, schema: {type: boolean}}
        - $ref: "#/components/parameters/account"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  records: {type: array, items: {$ref: "#/components/schemas/AuditRecord"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/set-aside:
    get:
      operationId: listSetAside
      summary: The records that stand still because their timers meet a bug in Berth
      x-access: operator
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  set_aside: {type: array, items: {$ref: "#/components/schemas/SetAsideRecord"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/sso:
    get:
      operationId: getSsoSettings
      summary: The identity provider, and what its groups give
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/SsoConfiguration"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: setSsoSettings
      summary: Turn single sign-on on, or replace its settings
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SsoSettings"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/SsoConfiguration"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteSsoSettings
      summary: Turn single sign-on off, and end every login
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/SsoConfiguration"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/mail:
    get:
      operationId: getMailServer
      summary: The SMTP server, and how delivery is going
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/MailServer"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: setMailServer
      summary: Set the SMTP server
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewMailServer"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/MailServer"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteMailServer
      summary: Turn mail off, and discard what waits
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/MailServer"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/mail/test:
    post:
      operationId: testMail
      summary: Send one message now, and wait for the SMTP server
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/MailTest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/prometheus:
    get:
      operationId: getPrometheus
      summary: The Prometheus that measures use, and what its last answer matched
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Prometheus"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: setPrometheus
      summary: Name the Prometheus that measures use
      x-access: operator
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewPrometheus"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Prometheus"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deletePrometheus
      summary: Stop measuring use
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Prometheus"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/backups:
    post:
      operationId: backUp
      summary: Copy the database and master key to a new folder under the server's data folder
      x-access: operator
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Backup"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/demand:
    get:
      operationId: listDemand
      summary: What waits, by type of node and zone, most GPU-hours first
      x-access: operator
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                properties:
                  demand: {type: array, items: {$ref: "#/components/schemas/Demand"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/admin/usage:
    get:
      operationId: getUsage
      summary: Sold, used and idle time, and revenue, by UTC day
      x-access: operator
      parameters:
        - {name: month, in: query, schema: {type: string, description: "Like 2027-01, in place of `from` and `days`."}}
        - {name: from, in: query, schema: {$ref: "#/components/schemas/Time", description: By default 30 days ago.}}
        - {name: days, in: query, schema: {type: integer, minimum: 1, maximum: 366, default: 31}}
        - {name: instance_type, in: query, schema: {type: string}}
        - {name: zone, in: query, schema: {type: string}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Usage"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    sigv4: {type: apiKey, in: header, name: Authorization, description: "AWS Signature Version 4, service `berth`, any region."}
    session: {type: apiKey, in: header, name: Cookie, description: "From signIn. Anything but GET also needs the header X-CSRF-Token."}
  parameters:
    account: {name: account, in: query, description: Another account's id or name; for the operator., schema: {type: string}}
    all_accounts: {name: all_accounts, in: query, description: For the operator., schema: {type: boolean}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
    after: {name: after, in: query, description: A cursor from an earlier reply., schema: {type: string}}
    month: {name: month, in: query, description: By default all time., schema: {type: string, pattern: '^\d{4}-\d\d$'}}
  responses:
    Error:
      description: 400 bad input, 401 no valid key, 403 forbidden, 404, 405, 409 capacity or state, 413, 429, 503 retry.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Time: {type: string, format: date-time}
    TimeOrNull: {type: [string, "null"], format: date-time}
    Money: {type: string, pattern: '^-?\d+(\.\d{1,6})?$', description: US dollars.}
    Next: {type: [string, "null"], description: Pass as `after` for the next page; null on the last.}
    Months: {type: integer, enum: [1, 12, 36]}
    Error:
      type: object
      properties:
        error: {type: object, properties: {code: {type: string}, message: {type: string}}}
    Done: {type: object, properties: {}}
    DryRun:
      type: object
      properties:
        dry_run: {const: true, description: It would have succeeded. Nothing has changed.}
    DryRunOnly:
      type: object
      deprecated: true
      description: The part of a Cancellation that older servers take.
      properties:
        dry_run: {type: boolean}
    # scripts/generate-api writes the rest of this file from src/api.
    QuotaName: {type: string, enum: [instances, block-instances, spot-instances, subscription-nodes, pod-gpus, gpus]}
    QuotaLimits: {type: object, additionalProperties: {type: [integer, "null"]}}
    Quota:
      type: object
      properties:
        name: {$ref: "#/components/schemas/QuotaName"}
        limit: {type: [integer, "null"], description: "Null means none."}
        used: {type: integer}
    Account:
      type: object
      properties:
        account_id: {type: string}
        name: {type: string}
        operator: {type: boolean}
        created_at: {$ref: "#/components/schemas/Time"}
        forms: {type: array, items: {$ref: "#/components/schemas/Form"}}
        quotas: {type: array, items: {$ref: "#/components/schemas/Quota"}}
        requests_per_second: {type: [integer, "null"], description: "Null means the fleet's; 0, no limit."}
        suspended: {type: boolean}
        idle_exempt: {type: boolean, description: "Nothing of its own is taken back for being measured as idle."}
    NewAccount:
      type: object
      required: [name]
      properties:
        name: {type: string}
    CreatedAccount:
      type: object
      properties:
        account_id: {type: string}
        name: {type: string}
        access_key_id: {type: string}
        secret_access_key: {type: string}
    Limits:
      type: object
      properties:
        quotas: {$ref: "#/components/schemas/QuotaLimits", description: "By name. Null lifts one."}
        forms: {type: array, items: {$ref: "#/components/schemas/Form"}}
        requests_per_second: {type: [integer, "null"]}
        idle_exempt: {type: boolean}
    Activity:
      type: object
      description: "An empty slot counts as GPUs that do nothing."
      properties:
        measured_at: {$ref: "#/components/schemas/Time", description: "The end of the last interval in which all of it was measured."}
        busy_percent: {type: [integer, "null"], description: "In that interval. Null if that is too long ago to speak for now."}
        average_busy_percent: {type: integer, description: "Over all such intervals."}
        idle_since: {$ref: "#/components/schemas/TimeOrNull", description: "Null unless it is known to have done no work since then."}
        reclaim_at: {$ref: "#/components/schemas/TimeOrNull", description: "Once it has been warned: when it is taken back, unless it works first."}
        reclaimed: {type: boolean, description: "It ended or was stopped for being idle."}
    RecordKind: {type: string, enum: [reservation, instance, maintenance, budget, request]}
    NewRevocation:
      type: object
      required: [id]
      properties:
        id: {type: string}
        reason: {type: string}
        dry_run: {type: boolean}
        only_if_waiting: {type: boolean, description: "Refuses unless it is on the wait list, and so spares the block of a request that has just been filled."}
    Revocation:
      type: object
      properties:
        id: {type: string}
        refund: {$ref: "#/components/schemas/Money"}
        dry_run: {type: boolean}
    ClockMove:
      type: object
      properties:
        set: {$ref: "#/components/schemas/Time"}
        advance: {type: string, description: "Such as 90s, 2h or 1d12h."}
        confirm: {$ref: "#/components/schemas/Time", description: "The `machine_time` that /v1/whoami gave, to say that it is right."}
    Clock:
      type: object
      properties:
        time: {$ref: "#/components/schemas/Time"}
    AuditRecord:
      type: object
      properties:
        time: {$ref: "#/components/schemas/Time"}
        account_id: {type: string}
        key_id: {type: string}
        action: {type: string}
        resources: {$ref: "#/components/schemas/Names"}
        detail: {type: string}
        request_id: {type: string}
        account_name: {type: [string, "null"], description: "Who acted. Null if the server did."}
        key_name: {type: [string, "null"], description: "Null once the key has been revoked."}
        owner_name: {type: [string, "null"], description: "The account that the first resource is, or belongs to, where that is still known."}
        user: {type: [string, "null"], description: "Who acted. Null if the server or a cluster's controller did."}
    SetAsideRecord:
      type: object
      properties:
        id: {type: string}
        kind: {$ref: "#/components/schemas/RecordKind"}
        account_id: {type: [string, "null"]}
        since: {$ref: "#/components/schemas/Time"}
        reason: {type: string}
    Backup:
      type: object
      properties:
        path: {type: string, description: "On the server. Serve it with --data to restore."}
    BillRow:
      type: object
      properties:
        key: {type: [string, "null"], description: "An account's name, a user's, a reservation's id, a month, a kind of charge or a tag's value."}
        fees: {$ref: "#/components/schemas/Money", description: "Blocks, extensions, instalments and the operator's charges."}
        usage: {$ref: "#/components/schemas/Money", description: "Billed by the second, while in use."}
        idle: {$ref: "#/components/schemas/Money", description: "Billed by the second, while reserved and unused."}
        credits: {$ref: "#/components/schemas/Money", description: "Credits and refunds, negative."}
        total: {$ref: "#/components/schemas/Money", description: "The sum of those four."}
        prepaid_idle: {$ref: "#/components/schemas/Money", description: "The part of fees that went unused; not owed again."}
        accounts: {$ref: "#/components/schemas/Names", description: "The names of those that were charged."}
        adjustments: {$ref: "#/components/schemas/Money", description: "The part of fees and credits that the operator made by hand."}
        used_gpu_hours: {type: number}
        idle_gpu_hours: {type: number}
        reserved_use: {$ref: "#/components/schemas/Money", x-omittable: true, description: "The part of fees and usage that paid for reserved time that was used."}
    BillTotal:
      type: object
      description: "The sums of the rows."
      properties:
        key: {type: "null", description: "Always null."}
        fees: {$ref: "#/components/schemas/Money"}
        usage: {$ref: "#/components/schemas/Money"}
        idle: {$ref: "#/components/schemas/Money"}
        credits: {$ref: "#/components/schemas/Money"}
        total: {$ref: "#/components/schemas/Money"}
        prepaid_idle: {$ref: "#/components/schemas/Money"}
        adjustments: {$ref: "#/components/schemas/Money"}
        used_gpu_hours: {type: number}
        idle_gpu_hours: {type: number}
        reserved_use: {$ref: "#/components/schemas/Money", x-omittable: true}
    Bill:
      type: object
      properties:
        by: {type: string}
        as_of: {$ref: "#/components/schemas/Time"}
        rows: {type: array, items: {$ref: "#/components/schemas/BillRow"}}
        total: {$ref: "#/components/schemas/BillTotal"}
    GpuHoursRow:
      type: object
      properties:
        name: {type: [string, "null"], description: "An account's or a user's name, an instance type, the GPU model of pods or a tag's value. Null for what has no user or no such tag, and in the total."}
        account: {type: [string, "null"], description: "The name of a user's account; null in other rows."}
        booked_gpu_hours: {type: number, description: "The sum of the next three."}
        used_gpu_hours: {type: number}
        idle_gpu_hours: {type: number}
        upcoming_gpu_hours: {type: number, description: "Reserved for the rest of the month."}
        undelivered_gpu_hours: {type: number, description: "Reserved and not delivered, and so not counted as booked."}
        lent_gpu_hours: {type: number, description: "The part of idle that was borrowed. It is used time of the borrower's."}
    GpuHours:
      type: object
      properties:
        month: {type: string}
        by: {type: string}
        time_zone: {type: string}
        as_of: {$ref: "#/components/schemas/Time"}
        rows: {type: array, items: {$ref: "#/components/schemas/GpuHoursRow"}}
        total: {$ref: "#/components/schemas/GpuHoursRow"}
        uncounted_hours: {type: number, description: "Hours of nodes or pods that count for nothing: they have no whole GPU, or an older version stored them without their number of GPUs."}
    FleetHours:
      type: object
      description: "Where the fleet's time has gone, in GPU-hours. Time still to come is in none of these."
      properties:
        fleet: {type: number, description: "The sum of the next five, and leased."}
        worked: {type: number, description: "By holders, guests, on-demand machines, and interruptible work on unsold GPUs."}
        idle: {type: number, description: "Booked with nothing running, or running and measured as idle."}
        lent: {type: number, description: "Booked, and borrowed by interruptible work."}
        unsold: {type: number, description: "Spares too, and nodes between two holders."}
        down: {type: number, description: "Failed, or in maintenance."}
        turned_away: {type: number, description: "No part of the sum: what requests asked for that expired on the wait list for want of room."}
        measured: {type: number, description: "Of GPUs that something ran on."}
        measured_idle: {type: number, description: "The part of `idle` that only measurement shows."}
        busy_percent: {type: [number, "null"], description: "The average over `measured`; null if nothing was."}
        leased: {type: number, description: "Held for a Slurm queue, whether or not it ran jobs."}
    UsageDay:
      type: object
      properties:
        day: {$ref: "#/components/schemas/Time"}
        capacity_hours: {type: number, description: "In node-hours, as are the next six; of the nodes that the fleet had then."}
        sold_hours: {type: number, description: "Used, idle and undelivered so far; for time to come, what is booked."}
        used_hours: {type: number, description: "A pod counts by its share of its node's GPUs."}
        idle_hours: {type: number}
        undelivered_hours: {type: number, description: "Booked, but short, or taken back for the next holder."}
        unsold_hours: {type: number, description: "Including those of interruptible work and of Slurm's queue."}
        spot_hours: {type: number, description: "Of interruptible work, on unsold nodes."}
        pod_hours: {type: number, description: "In hours of one pod."}
        billed: {$ref: "#/components/schemas/Money", description: "Fees count when charged."}
        earned: {$ref: "#/components/schemas/Money", description: "Fees count as their time passes."}
    UsageTotal:
      type: object
      description: "The sums of the days."
      properties:
        capacity_hours: {type: number}
        sold_hours: {type: number}
        used_hours: {type: number}
        idle_hours: {type: number}
        undelivered_hours: {type: number}
        unsold_hours: {type: number}
        spot_hours: {type: number}
        pod_hours: {type: number}
        billed: {$ref: "#/components/schemas/Money"}
        earned: {$ref: "#/components/schemas/Money"}
    Usage:
      type: object
      properties:
        days: {type: array, items: {$ref: "#/components/schemas/UsageDay"}}
        total: {$ref: "#/components/schemas/UsageTotal"}
        daily_gpu_hours: {type: array, items: {$ref: "#/components/schemas/FleetHours"}, description: "One for each of `days`."}
        gpu_hours: {$ref: "#/components/schemas/FleetHours", description: "Of them all."}
        as_of: {$ref: "#/components/schemas/Time", description: "Where those end."}
        down_known_from: {$ref: "#/components/schemas/TimeOrNull", description: "Set if these days begin before the server kept down time. Until then, it counts as unsold."}
    Repeat: {type: string, enum: [day, week]}
    AlternativeKind: {type: string, enum: [earlier, later, scattered, larger, smaller]}
    BookingOrDryRun: {oneOf: [{$ref: "#/components/schemas/Booking"}, {$ref: "#/components/schemas/DryRun"}]}
    NewBooking:
      type: object
      description: "From `gpus` to `until`, and `cluster`, as in the query for a quote. It buys every date or none."
      required: [seconds]
      properties:
        gpus: {type: integer}
        accelerator: {type: string}
        instance_type: {type: string}
        count: {type: integer}
        region: {type: string}
        zone: {type: string}
        start: {$ref: "#/components/schemas/TimeOrNull"}
        seconds: {type: integer}
        every: {$ref: "#/components/schemas/Repeat"}
        until: {$ref: "#/components/schemas/TimeOrNull"}
        max_total: {$ref: "#/components/schemas/Money", description: "Of all dates. A higher price is refused, not charged."}
        tags: {$ref: "#/components/schemas/Tags"}
        dry_run: {type: boolean}
        cluster: {type: string}
    BookingDate:
      type: object
      properties:
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        terminate_at: {$ref: "#/components/schemas/Time", description: "When its instances are ended."}
        fee: {$ref: "#/components/schemas/Money"}
        fits: {type: boolean}
    BookingAlternative:
      type: object
      description: "A booking that would fit, with every one of its dates: `earlier` and `later` are the nearest starts, `scattered` has the GPUs in more instances, `larger` is of another type that has enough, and `smaller` has fewer."
      properties:
        kind: {$ref: "#/components/schemas/AlternativeKind"}
        instance_type: {type: string}
        zone: {type: string}
        count: {type: integer}
        gpus: {type: integer, description: "In all."}
        start: {$ref: "#/components/schemas/Time", description: "Of its first date, as is the end."}
        end: {$ref: "#/components/schemas/Time"}
        total: {$ref: "#/components/schemas/Money"}
    BookingQuote:
      type: object
      description: "What the same request would buy now. If it does not fit, the choice that came nearest."
      properties:
        instance_type: {type: string}
        region: {type: string}
        zone: {type: string}
        accelerator: {type: string}
        count: {type: integer}
        gpus: {type: integer, description: "In all; more than were asked for if no size is exact."}
        dates: {type: array, items: {$ref: "#/components/schemas/BookingDate"}, description: "One, unless it repeats."}
        total: {$ref: "#/components/schemas/Money"}
        fits: {type: boolean, description: "Every date does, within the quotas and budgets."}
        code: {type: [string, "null"], description: "If it does not fit, the error code of buying it: InsufficientInstanceCapacity, InstanceLimitExceeded or BudgetExceeded."}
        reason: {type: [string, "null"], description: "The same in sentences, with the dates but not the alternatives."}
        alternatives: {type: array, items: {$ref: "#/components/schemas/BookingAlternative"}, description: "Empty if it fits."}
        change_terms: {oneOf: [{$ref: "#/components/schemas/ChangeTerms"}, {type: "null"}], description: "Of its first date. Null if it would be final."}
    Booking:
      type: object
      properties:
        reservations: {type: array, items: {$ref: "#/components/schemas/Reservation"}, description: "The blocks, in order of start."}
    BlockChange:
      type: object
      description: "From `start` to `gpus`, as in the query for a quote."
      properties:
        start: {$ref: "#/components/schemas/TimeOrNull"}
        seconds: {type: integer}
        gpus: {type: integer}
        max_total: {$ref: "#/components/schemas/Money", description: "Refused if the fee, less the refund, is higher. Give 0 for a negative total."}
        dry_run: {type: boolean}
    ChangeQuote:
      type: object
      description: "The block as it would be. A change that its terms forbid is an error; one that lacks room does not fit."
      properties:
        instance_type: {type: string}
        count: {type: integer}
        gpus: {type: integer, description: "In all."}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        terminate_at: {$ref: "#/components/schemas/Time"}
        fee: {$ref: "#/components/schemas/Money", description: "For the time and GPUs that it gains."}
        refund: {$ref: "#/components/schemas/Money", description: "For those that it gives back."}
        forfeit: {$ref: "#/components/schemas/Money", description: "What was paid for those, and is not refunded."}
        total: {$ref: "#/components/schemas/Money", description: "The fee less the refund, so it may be negative."}
        fits: {type: boolean}
        code: {type: [string, "null"], description: "These two as in the quote for a booking."}
        reason: {type: [string, "null"]}
    CancelledDate:
      type: object
      properties:
        reservation_id: {type: string}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/TimeOrNull"}
        used: {type: integer, description: "Slots in use. A block's instances get two minutes' notice."}
        refund: {$ref: "#/components/schemas/Money"}
        forfeit: {$ref: "#/components/schemas/Money", description: "What was paid for time to come, and is not refunded."}
    CancellationQuote:
      type: object
      description: "What cancelling now would end. It is an error wherever cancelling would be."
      properties:
        dates: {type: array, items: {$ref: "#/components/schemas/CancelledDate"}, description: "In order of start."}
        refund: {$ref: "#/components/schemas/Money"}
        forfeit: {$ref: "#/components/schemas/Money"}
    BudgetPeriod: {type: string, enum: [week, month]}
    OverBudget: {type: string, enum: [allow, end]}
    AdjustmentKind: {type: string, enum: [credit, charge, payment, payment-reversal]}
    BudgetLimits:
      type: object
      description: "In a change, null removes a limit, and one that is left out stays as it is. In a reply, null is no limit."
      properties:
        gpu_hours_per_week: {type: [integer, "null"]}
        gpu_hours_per_month: {type: [integer, "null"]}
        spend_per_week: {oneOf: [{$ref: "#/components/schemas/Money"}, {type: "null"}]}
        spend_per_month: {oneOf: [{$ref: "#/components/schemas/Money"}, {type: "null"}]}
    Budget:
      type: object
      description: "One week or month, of the account or of one of its users."
      properties:
        user: {type: [string, "null"], description: "Null for the whole account."}
        per: {$ref: "#/components/schemas/BudgetPeriod"}
        start: {$ref: "#/components/schemas/Time"}
        renews_at: {$ref: "#/components/schemas/Time"}
        gpu_hours: {type: number, description: "Used so far, and booked for the rest of it."}
        gpu_hours_limit: {type: [integer, "null"]}
        spend: {$ref: "#/components/schemas/Money", description: "The price of those hours."}
        spend_limit: {oneOf: [{$ref: "#/components/schemas/Money"}, {type: "null"}]}
    AllowanceChange:
      type: object
      required: [limits]
      properties:
        account: {type: string, description: "For the operator."}
        user: {type: string, description: "Left out, the limits are for each user who has none of their own."}
        limits: {$ref: "#/components/schemas/BudgetLimits"}
    OwnPrice:
      type: object
      required: [instance_type]
      properties:
        instance_type: {type: string, description: "Of a whole node. Its sizes and pods cost their share."}
        price: {oneOf: [{$ref: "#/components/schemas/Money"}, {type: "null"}], description: "Per hour. In a change, null goes back to the fleet's."}
    Suspension:
      type: object
      properties:
        since: {$ref: "#/components/schemas/Time"}
        reason: {type: string}
    AccountTerms:
      type: object
      properties:
        account_id: {type: string}
        name: {type: string}
        limits: {$ref: "#/components/schemas/BudgetLimits"}
        each_user: {$ref: "#/components/schemas/BudgetLimits"}
        over_budget: {$ref: "#/components/schemas/OverBudget", description: "What happens to use with no end date when it reaches a budget."}
        owed: {$ref: "#/components/schemas/Money", description: "All that it has been charged or has booked, less the payments that the operator has noted."}
        max_owed: {oneOf: [{$ref: "#/components/schemas/Money"}, {type: "null"}]}
        discount_percent: {type: integer, description: "On every type that is not in `prices`."}
        prices: {type: array, items: {$ref: "#/components/schemas/OwnPrice"}}
        suspension: {oneOf: [{$ref: "#/components/schemas/Suspension"}, {type: "null"}]}
    TermsChange:
      type: object
      description: "What is left out stays as it is."
      properties:
        limits: {$ref: "#/components/schemas/BudgetLimits"}
        over_budget: {oneOf: [{$ref: "#/components/schemas/OverBudget"}, {type: "null"}], description: "Null goes back to the fleet's rule."}
        max_owed: {oneOf: [{$ref: "#/components/schemas/Money"}, {type: "null"}]}
        discount_percent: {type: integer}
        prices: {type: array, items: {$ref: "#/components/schemas/OwnPrice"}}
    Adjustment:
      type: object
      description: "A credit or a charge goes on the bill, with its reason. A payment only lowers what the account owes."
      required: [kind, amount]
      properties:
        kind: {$ref: "#/components/schemas/AdjustmentKind"}
        amount: {$ref: "#/components/schemas/Money"}
        reason: {type: string}
    Hour:
      type: object
      description: "What could be sold as blocks, without moving anything. An hour that is over has nothing free."
      properties:
        start: {$ref: "#/components/schemas/Time"}
        free_gpus: {type: integer, description: "For all that is left of the hour."}
        largest_size: {type: integer, description: "The most GPUs that are sold together on one node, and free."}
    PoolHours:
      type: object
      description: "A pool of whole nodes, which includes its sizes."
      properties:
        instance_type: {type: string}
        zone: {type: string}
        accelerator: {type: string}
        sellable_gpus: {type: integer}
        hours: {type: array, items: {$ref: "#/components/schemas/Hour"}}
    FeedAddress:
      type: object
      properties:
        url: {type: string, description: "Whoever has it can read the account's bookings, until the key that it names is revoked."}
    HolderRole: {type: string, enum: [machine, cluster-node, pod-host]}
    Grants: {type: object, additionalProperties: {type: string}}
    Cluster:
      type: object
      properties:
        name: {type: string}
        account_id: {type: [string, "null"], description: "Pays for namespaces granted to nobody. Shown to that account and the operator."}
        connected: {type: boolean}
        nodes: {type: integer}
        grants: {$ref: "#/components/schemas/Grants"}
        scheduler: {$ref: "#/components/schemas/Scheduler"}
        reported_at: {$ref: "#/components/schemas/TimeOrNull", description: "The real time of its controller's last report. Null if there has been none since the server started."}
        silent: {type: boolean, description: "That report, or else that start, was over two minutes ago."}
    NewCluster:
      type: object
      required: [name]
      properties:
        name: {type: string}
        account: {type: string, description: "Pays for namespaces granted to nobody. By default the operator."}
        scheduler: {$ref: "#/components/schemas/Scheduler", description: "By default kubernetes."}
    NewGrant:
      type: object
      required: [account]
      properties:
        account: {type: string}
    ClusterIsland:
      type: object
      properties:
        name: {type: string}
        instance_type: {type: string}
        region: {type: string}
        zone: {type: string}
        accelerator: {type: string}
        gpus: {type: integer}
        nodes: {$ref: "#/components/schemas/Names"}
    Lease:
      type: object
      description: "A Slurm queue's right to a node that is not sold."
      properties:
        open_until: {$ref: "#/components/schemas/Time", description: "The fence starts here."}
        held_until: {$ref: "#/components/schemas/Time", description: "The node is sold only from then."}
        clear_at: {$ref: "#/components/schemas/Time", description: "When the jobs that were reported will be gone, turnaround included. If that is after `held_until`, the node was sold before they were known, and they are in the way."}
    Holder:
      type: object
      properties:
        instance_id: {type: string}
        role: {$ref: "#/components/schemas/HolderRole", description: "A machine is an EC2 instance and takes no pods."}
        state: {$ref: "#/components/schemas/InstanceState"}
        reservation_id: {type: [string, "null"], description: "Set for a cluster-node that has no lease."}
        account_id: {type: [string, "null"]}
        form: {oneOf: [{$ref: "#/components/schemas/Form"}, {type: "null"}]}
        namespaces: {$ref: "#/components/schemas/Names", description: "Those entitled to a cluster-node."}
        warn_at: {$ref: "#/components/schemas/TimeOrNull"}
        terminate_at: {$ref: "#/components/schemas/TimeOrNull"}
        lease: {oneOf: [{$ref: "#/components/schemas/Lease"}, {type: "null"}]}
    ClusterNode:
      type: object
      properties:
        name: {type: string}
        island: {type: string}
        instance_type: {type: string}
        accelerator: {type: string}
        gpus: {type: integer}
        health: {$ref: "#/components/schemas/Health"}
        failed_by_cluster: {type: boolean, description: "Only then can the controller restore it."}
        maintenance: {type: boolean}
        drain_order: {type: [integer, "null"], description: "Empty the node, then post this to `drained`."}
        holder: {oneOf: [{$ref: "#/components/schemas/Holder"}, {type: "null"}]}
        pod_millicpus: {type: integer, x-omittable: true, description: "As the cluster last reported, or 0. Servers of version 0.1 leave out this and the next."}
        pod_memory_mib: {type: integer, x-omittable: true}
        known_since: {$ref: "#/components/schemas/TimeOrNull", description: "On Slurm, its first report. Jobs from before then were adopted."}
    Pod:
      type: object
      required: [uid, namespace, name]
      properties:
        uid: {type: string}
        namespace: {type: string}
        name: {type: string}
    Slot:
      type: object
      properties:
        id: {type: string}
        account_id: {type: string}
        reservation_id: {type: [string, "null"], description: "Null for an unreserved pod."}
        node: {type: [string, "null"], description: "Null while it has none."}
        ready: {type: boolean, description: "Its node is in the cluster and running."}
        shape: {$ref: "#/components/schemas/PodShape"}
        interruptible: {type: boolean}
        pod: {oneOf: [{$ref: "#/components/schemas/Pod"}, {type: "null"}]}
        warn_at: {$ref: "#/components/schemas/TimeOrNull"}
        evict_at: {$ref: "#/components/schemas/TimeOrNull"}
    ClusterReservation:
      type: object
      properties:
        id: {type: string}
        account_id: {type: string}
        instance_type: {type: string}
        form: {$ref: "#/components/schemas/Form"}
        state: {$ref: "#/components/schemas/State"}
        count: {type: integer, description: "Its slots, or its nodes for this cluster."}
        delivered: {type: integer}
        waiting_for: {type: [string, "null"]}
        namespaces: {$ref: "#/components/schemas/Names"}
        shape: {oneOf: [{$ref: "#/components/schemas/PodShape"}, {type: "null"}]}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/TimeOrNull"}
        warn_at: {$ref: "#/components/schemas/TimeOrNull"}
        terminate_at: {$ref: "#/components/schemas/TimeOrNull"}
        nodes: {$ref: "#/components/schemas/Names", description: "On Slurm, those that it has or, before its start, is to get. Fewer than `count` if some cannot be had."}
    ClusterState:
      type: object
      properties:
        cluster: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        account_id: {type: string, description: "Pays for namespaces granted to nobody."}
        grants: {$ref: "#/components/schemas/Grants"}
        islands: {type: array, items: {$ref: "#/components/schemas/ClusterIsland"}, description: "The whole fleet, so that the controller knows which nodes to report."}
        nodes: {type: array, items: {$ref: "#/components/schemas/ClusterNode"}, description: "Those in the cluster, or joining or leaving it."}
        slots: {type: array, items: {$ref: "#/components/schemas/Slot"}}
        reservations: {type: array, items: {$ref: "#/components/schemas/ClusterReservation"}, description: "Its pod reservations and associations, scheduled or active."}
        scheduler: {$ref: "#/components/schemas/Scheduler"}
        turnaround_seconds: {type: integer, description: "The fleet's: what a node needs between two holders."}
    ReportedNode:
      type: object
      description: "With what is allocatable, less DaemonSets."
      required: [name]
      properties:
        name: {type: string}
        pod_millicpus: {type: integer}
        pod_memory_mib: {type: integer}
    NodeReport:
      type: object
      required: [nodes]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/ReportedNode"}}
    NodeReportResult:
      type: object
      properties:
        accepted: {type: integer}
        ignored: {$ref: "#/components/schemas/Names", description: "Not in the fleet, or in another cluster."}
    QueueNode:
      type: object
      description: "A node of a Slurm cluster, which must be fenced already."
      required: [name, lease_until, fenced_from]
      properties:
        name: {type: string}
        lease_until: {$ref: "#/components/schemas/Time", description: "How far ahead the queue would like it. A past time asks for no lease."}
        fenced_from: {$ref: "#/components/schemas/Time", description: "No job that Slurm may yet start there ends later. A past time if none can start."}
        busy_until: {$ref: "#/components/schemas/Time", description: "When the last of its jobs ends, not counting those of bookings."}
    QueueBooking:
      type: object
      required: [id, used]
      properties:
        id: {type: string}
        ends_at: {$ref: "#/components/schemas/Time", description: "Of its reservation in Slurm, if it has one."}
        used: {type: boolean, description: "A job has run in it or waits to, or none could. It is then no no-show."}
    QueueReport:
      type: object
      required: [nodes, bookings, watched_since]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/QueueNode"}}
        bookings: {type: array, items: {$ref: "#/components/schemas/QueueBooking"}}
        watched_since: {$ref: "#/components/schemas/Time", description: "Without a break. A booking that began earlier may have been used unseen."}
    DrainReport:
      type: object
      required: [order]
      properties:
        order: {type: integer}
    Claim:
      type: object
      required: [pod, shape]
      properties:
        pod: {$ref: "#/components/schemas/Pod"}
        shape: {$ref: "#/components/schemas/PodShape"}
        nodes: {$ref: "#/components/schemas/Names", description: "Those that the pod's own selectors allow. By default any."}
        running_on: {type: string, description: "Adopts a pod that is already on this node."}
    Form: {type: string, enum: [on-demand, reservations, blocks, pods, subscriptions]}
    State: {type: string, enum: [scheduled, active, expired, cancelled]}
    InstanceState: {type: string, enum: [pending, running, stopping, stopped, shutting-down, terminated]}
    Health: {type: string, enum: [healthy, failed, restoring]}
    Scheduler: {type: string, enum: [kubernetes, slurm]}
    Role: {type: string, enum: [viewer, member, admin]}
    UserOrigin: {type: string, enum: [added, key, single-sign-on]}
    Names: {type: array, items: {type: string}}
    Tags: {type: object, additionalProperties: {type: string}}
    PodShape:
      type: object
      required: [gpus]
      properties:
        accelerator: {type: string, description: "The GPU model. In a claim, leave it out to accept any."}
        gpus: {type: integer}
        millicpus: {type: integer}
        memory_mib: {type: integer}
    Instalment:
      type: object
      properties:
        due: {$ref: "#/components/schemas/Time"}
        amount: {$ref: "#/components/schemas/Money"}
        charged: {type: boolean}
    SetAside:
      type: object
      description: "A bug in Berth keeps what has fallen due from happening. It is tried again by itself."
      properties:
        since: {$ref: "#/components/schemas/Time"}
    Reason:
      type: object
      properties:
        reason: {type: string}
    Event:
      type: object
      description: "EventBridge's envelope. It has a key with a hyphen, \"detail-type\", so its codec is written by hand."
      properties:
        version: {type: string}
        id: {type: string}
        detail-type: {type: string}
        source: {type: string}
        account: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        region: {type: string}
        resources: {$ref: "#/components/schemas/Names"}
        detail: {type: object, description: "An object, whose members depend on the type."}
        user: {type: string, x-omittable: true, description: "Whose booking, machine or allowance it concerns, if anyone's."}
    EventPage:
      type: object
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next: {type: [string, "null"], description: "Pass as `after` for the next page; null on the last."}
        cursor: {type: string, description: "Where this page ends; resume the stream from it."}
    NewWebhook:
      type: object
      required: [url]
      properties:
        url: {type: string}
        types: {$ref: "#/components/schemas/Names", description: "Values of detail-type, with * and ? as wildcards. By default all."}
        resources: {$ref: "#/components/schemas/Names", description: "Ids or ARNs. By default all."}
        all_accounts: {type: boolean, description: "For the operator."}
    Webhook:
      type: object
      properties:
        id: {type: string}
        url: {type: string}
        types: {$ref: "#/components/schemas/Names"}
        resources: {$ref: "#/components/schemas/Names"}
        all_accounts: {type: boolean}
        created_at: {$ref: "#/components/schemas/Time"}
        delivered: {type: integer}
        last_delivered_at: {$ref: "#/components/schemas/TimeOrNull"}
        failures: {type: integer, description: "Since the last delivery."}
        last_error: {type: [string, "null"]}
        secret: {type: [string, "null"]}
        user: {type: [string, "null"], description: "Who made it. Members and viewers are shown only their own."}
    HoldKind: {type: string, enum: [reservations, blocks, subscriptions, pods, on-demand, interruptible, maintenance, leases]}
    MaintenanceOrDryRun: {oneOf: [{$ref: "#/components/schemas/Maintenance"}, {$ref: "#/components/schemas/DryRun"}]}
    HeldPods:
      type: object
      description: "The hold's count and used are nodes, and a shared node counts for whoever holds it longest. Its short_by and at_risk are pods, and are given on only one of a reservation's islands."
      properties:
        count: {type: integer, description: "Pods that have room on this island."}
        used: {type: integer}
        held_from: {$ref: "#/components/schemas/Time", description: "When its nodes are first held, which may be before the start."}
    Hold:
      type: object
      properties:
        id: {type: [string, "null"], description: "Null for an account's unreserved instances or pods, and for a queue's leases, which are counted together."}
        kind: {$ref: "#/components/schemas/HoldKind"}
        account: {type: [string, "null"], description: "Its name."}
        count: {type: integer}
        used: {type: integer}
        short_by: {type: integer}
        at_risk: {type: integer}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/TimeOrNull"}
        pods: {oneOf: [{$ref: "#/components/schemas/HeldPods"}, {type: "null"}]}
        gpus: {type: integer, description: "Of all its slots if they are of a size, and its counts are then of slots. Otherwise 0."}
        cluster: {type: [string, "null"], description: "The Slurm cluster whose queue has the leases."}
    Island:
      type: object
      properties:
        name: {type: string}
        instance_type: {type: string}
        region: {type: string}
        zone: {type: string}
        nodes: {type: integer}
        spares: {type: integer}
        down: {type: integer}
        sellable: {type: integer}
        sold: {type: integer, description: "Nodes held now, for customers or for maintenance."}
        maintenance: {type: integer, description: "The part of sold that is held for maintenance."}
        holds: {type: array, items: {$ref: "#/components/schemas/Hold"}}
        node_gpus: {type: integer, description: "Of each node."}
        leased: {type: integer, description: "Nodes held now for a Slurm queue. They are no part of sold."}
    NodeMachine:
      type: object
      description: "An instance that has part of a node."
      properties:
        id: {type: string}
        account: {type: [string, "null"]}
        reservation_id: {type: [string, "null"]}
        gpus: {type: array, items: {type: integer}, description: "Which of the node's, counted from 0."}
    Node:
      type: object
      properties:
        name: {type: string}
        island: {type: string}
        instance_type: {type: string}
        health: {$ref: "#/components/schemas/Health"}
        reason: {type: [string, "null"], description: "Why it failed or, if it is healthy, which machine was not released."}
        cluster: {type: [string, "null"]}
        occupant: {type: [string, "null"], description: "An instance, the first of `machines`, or a maintenance window."}
        account: {type: [string, "null"]}
        reservation_id: {type: [string, "null"]}
        orders: {$ref: "#/components/schemas/Names", description: "What the driver or the cluster has still to do."}
        machines: {type: array, items: {$ref: "#/components/schemas/NodeMachine"}, description: "Those that share it, oldest first. Empty unless it is shared."}
        leased_until: {$ref: "#/components/schemas/TimeOrNull", description: "Set while a Slurm queue has it: when it will be gone."}
    Maintenance:
      type: object
      properties:
        id: {type: string}
        island: {type: string}
        state: {$ref: "#/components/schemas/State"}
        count: {type: integer}
        node: {type: [string, "null"]}
        reason: {type: [string, "null"]}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        forced: {type: boolean}
        nodes: {$ref: "#/components/schemas/Names", description: "Taken out so far."}
    NewMaintenance:
      type: object
      required: [end]
      properties:
        island: {type: string, description: "Name an island and a count, or a node."}
        node: {type: string}
        reason: {type: string}
        count: {type: integer}
        start: {$ref: "#/components/schemas/TimeOrNull"}
        end: {$ref: "#/components/schemas/Time"}
        force: {type: boolean, description: "Go ahead, and credit the reservations that fall short."}
        dry_run: {type: boolean}
    FleetFile:
      type: object
      properties:
        fleet: {type: string}
    NewFleet:
      type: object
      required: [fleet]
      properties:
        fleet: {type: string, description: "A fleet file's text. Its driver must be the one in force."}
        dry_run: {type: boolean}
    FleetChange:
      type: object
      properties:
        changes: {$ref: "#/components/schemas/Names", description: "In words."}
        dry_run: {type: boolean}
    Market: {type: string, enum: [on-demand, spot, capacity-block]}
    Instance:
      type: object
      properties:
        id: {type: string}
        account_id: {type: string}
        instance_type: {type: string}
        region: {type: string}
        zone: {type: string}
        state: {$ref: "#/components/schemas/InstanceState"}
        market: {$ref: "#/components/schemas/Market"}
        reason: {type: [string, "null"]}
        island: {type: [string, "null"]}
        node: {type: [string, "null"]}
        reservation_id: {type: [string, "null"]}
        interruptible: {type: boolean}
        launched_at: {$ref: "#/components/schemas/Time"}
        warn_at: {$ref: "#/components/schemas/TimeOrNull"}
        terminate_at: {$ref: "#/components/schemas/TimeOrNull", description: "By its timetable, which an extension can move, or by notice. Null once it is clear that it runs on."}
        noticed: {type: boolean, description: "It has been given notice, so terminate_at is near."}
        tags: {$ref: "#/components/schemas/Tags"}
        account_name: {type: string}
        target_reservation_id: {type: [string, "null"], description: "The one that its launch named, even after it has left it."}
        rate: {$ref: "#/components/schemas/Money", description: "Per hour while it runs; 0 in a prepaid slot."}
        set_aside: {oneOf: [{$ref: "#/components/schemas/SetAside"}, {type: "null"}]}
        waiting_for: {type: [string, "null"], description: "In words, what keeps it pending, stopping or shutting down."}
        address: {type: [string, "null"], description: "An IP address or a host's name, from the node's driver or else the fleet file. Null while it has no node."}
        port: {type: [integer, "null"], description: "Of its SSH server, if the driver has named one."}
        login: {type: [string, "null"], description: "The user to log in as, once the driver has named one."}
        note: {type: [string, "null"], description: "From the driver to its user, such as when its data will go."}
        gpus: {type: array, items: {type: integer}, description: "Which of its node's GPUs it has, counted from 0. Empty if it has the whole node, or none yet."}
        user: {type: [string, "null"], description: "Whose it is. Null if it is the account's alone."}
        sublet_rate: {$ref: "#/components/schemas/Money", description: "Per hour on top of `rate`, to the holder of the shared reservation that it is in."}
        reclaim_idle_after_seconds: {type: [integer, "null"], description: "Measured as idle for this long, it is stopped, unless its account is exempt. Null unless it is on-demand."}
        activity: {oneOf: [{$ref: "#/components/schemas/Activity"}, {type: "null"}], description: "Null until it has been measured, and in a slot, where it is measured as part of its reservation."}
    Key:
      type: object
      properties:
        access_key_id: {type: string}
        account_id: {type: string}
        name: {type: string}
        cluster: {type: [string, "null"]}
        created_at: {$ref: "#/components/schemas/Time"}
        secret_access_key: {type: [string, "null"]}
        user: {type: [string, "null"], description: "Null for a cluster's."}
        made_by: {type: [string, "null"], description: "As NAME, or as ACCOUNT/NAME if they are of another account."}
        expires_at: {$ref: "#/components/schemas/TimeOrNull"}
    NewKey:
      type: object
      required: [name]
      properties:
        name: {type: string}
        account: {type: string, description: "For the operator."}
        cluster: {type: string, description: "For the operator. The key can then call only that cluster's routes."}
        user: {type: string, description: "For an admin. By default the caller or, in another account, a new admin who is named for the key."}
        expires_in: {type: string, description: "Counted in real time, even in a sandbox. Someone who signs in by single sign-on must give it for a key of their own, and at most 30d."}
    MailTopic: {type: string, enum: [starting, ending, changed, shortfall, budget, waiting]}
    MailChoicesChange:
      type: object
      description: "A topic in neither list stays as it is."
      properties:
        "on": {type: array, items: {$ref: "#/components/schemas/MailTopic"}}
        "off": {type: array, items: {$ref: "#/components/schemas/MailTopic"}}
    MailChoices:
      type: object
      properties:
        enabled: {type: boolean, description: "Whether the operator has set an SMTP server."}
        email: {type: [string, "null"], description: "The caller's address. Without one, they get no mail."}
        "on": {type: array, items: {$ref: "#/components/schemas/MailTopic"}}
        "off": {type: array, items: {$ref: "#/components/schemas/MailTopic"}}
    NewMailServer:
      type: object
      description: "Replaces every setting."
      required: [url, from]
      properties:
        url: {type: string, description: "smtp://HOST[:PORT], which must offer STARTTLS, or smtps://HOST[:PORT]."}
        from: {type: string, description: "The sender's address."}
        user: {type: string}
        password: {type: string, description: "Never shown again."}
        ca: {type: string, description: "PEM: authorities to trust in place of the system's."}
        no_tls: {type: boolean, description: "Does without STARTTLS. So does loopback, if there is no `user` or `ca`."}
        console_url: {type: string, description: "Where people reach the console, for links."}
    MailServer:
      type: object
      properties:
        url: {type: [string, "null"], description: "Null while mail is off."}
        from: {type: [string, "null"]}
        user: {type: [string, "null"]}
        tls: {type: boolean}
        custom_ca: {type: boolean}
        console_url: {type: [string, "null"]}
        pending: {type: integer}
        delivered: {type: integer, description: "Accepted by the SMTP server."}
        dropped: {type: integer, description: "Given up on: refused for good, too old, or with no room to wait."}
        last_delivered_at: {$ref: "#/components/schemas/TimeOrNull"}
        last_error: {type: [string, "null"], description: "It stays after later deliveries."}
        last_error_at: {$ref: "#/components/schemas/TimeOrNull"}
    MailTest:
      type: object
      required: [to]
      properties:
        to: {type: string}
    Pool:
      type: object
      properties:
        instance_type: {type: string}
        region: {type: string}
        zone: {type: string}
        accelerator: {type: string}
        gpus: {type: integer}
        vcpus: {type: integer}
        memory_mib: {type: integer}
        price: {$ref: "#/components/schemas/Money"}
        sells: {type: array, items: {$ref: "#/components/schemas/Form"}}
        subscription_islands: {$ref: "#/components/schemas/Names", description: "Those that a subscription may name."}
        part_of: {type: [string, "null"], description: "For a size, the instance type of its node."}
    Term:
      type: object
      properties:
        months: {$ref: "#/components/schemas/Months"}
        discount_percent: {type: number}
    Catalog:
      type: object
      properties:
        pools: {type: array, items: {$ref: "#/components/schemas/Pool"}}
        max_block_size: {type: integer}
        booking_horizon_days: {type: integer}
        any_block_days: {type: boolean, description: "Otherwise 1 to 14 days, or whole weeks up to 182."}
        terms: {type: array, items: {$ref: "#/components/schemas/Term"}}
        account_block_limit: {type: integer, description: "The block-instances quota of an account that has none of its own."}
        terminate_before_seconds: {type: integer, description: "How long before a block's end its instances are terminated."}
        block_step_seconds: {type: integer, description: "3600 if blocks start on any hour and last whole hours. Otherwise, or if it is left out, they last days."}
        time_zone: {type: string, description: "An IANA name, such as Europe/Berlin. If it is left out, UTC."}
        max_booking_length_seconds: {type: [integer, "null"], description: "Of a hold of any form."}
        free_cancellation_seconds: {type: [integer, "null"], description: "Until this long before its start, a block can be changed or cancelled with a full refund."}
        give_back_refund_percent: {type: number, description: "Of time that is given back later than that."}
        no_show_after_seconds: {type: [integer, "null"], description: "A dated booking still unused by then is released."}
        wait_list_limit: {type: integer, description: "The most requests that an account may have waiting. 0 means no wait list."}
        lend_by_default: {type: boolean, description: "New reservations, blocks and subscriptions lend their idle slots."}
        lending_credit_percent: {type: number, description: "A holder's share of what a borrower pays."}
        reclaim_idle_after_seconds: {type: [integer, "null"], description: "Measured as idle for this long, a booking or an on-demand machine is taken back. A subscription never is."}
        idle_exempt: {type: boolean, description: "The operator spares the caller's account that, for now."}
    Price:
      type: object
      properties:
        instance_type: {type: string}
        region: {type: string}
        zone: {type: string}
        on_demand: {$ref: "#/components/schemas/Money"}
        spot: {$ref: "#/components/schemas/Money"}
    Day:
      type: object
      properties:
        start: {$ref: "#/components/schemas/Time", description: "The first day starts now; the others, when blocks do, or at midnight if hours are sold."}
        end: {$ref: "#/components/schemas/Time"}
        sellable: {type: integer}
        free: {type: integer, description: "All day long."}
        largest_block: {type: integer, description: "In one island."}
        block_rate: {$ref: "#/components/schemas/Money"}
    PoolCalendar:
      type: object
      properties:
        instance_type: {type: string}
        region: {type: string}
        zone: {type: string}
        days: {type: array, items: {$ref: "#/components/schemas/Day"}}
    BlockOffering:
      type: object
      properties:
        instance_type: {type: string}
        region: {type: string}
        zone: {type: string}
        offering_id: {type: string}
        count: {type: integer}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        fee: {$ref: "#/components/schemas/Money"}
    SplitQuote:
      type: object
      properties:
        fees: {type: array, items: {$ref: "#/components/schemas/Money"}}
    ExtensionOffering:
      type: object
      properties:
        offering_id: {type: string}
        reservation_id: {type: string}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        fee: {$ref: "#/components/schemas/Money"}
    Quote:
      type: object
      properties:
        instance_type: {type: string}
        zone: {type: string}
        count: {type: integer}
        months: {type: integer}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        rate: {$ref: "#/components/schemas/Money", description: "Per node-hour, after the discount."}
        discount_percent: {type: number}
        total: {$ref: "#/components/schemas/Money"}
        instalments: {type: array, items: {$ref: "#/components/schemas/Instalment"}}
    PodRates:
      type: object
      properties:
        used: {$ref: "#/components/schemas/Money"}
        idle: {$ref: "#/components/schemas/Money"}
    NewPrometheus:
      type: object
      description: "Replaces every setting."
      required: [url]
      properties:
        url: {type: string, description: "What comes before /api/v1/query."}
        query: {type: string, description: "A series selector, with no function or range. The default suits NVIDIA's DCGM exporter."}
        node_label: {type: string, default: "Hostname"}
        gpu_label: {type: string, default: gpu, description: "Holds the GPU's place on its node, from 0."}
        domain: {type: string, description: "Taken off the end of a node's label, as in node1.example.org."}
        interval_seconds: {type: integer, description: "How often to ask. Prometheus must scrape at least as often."}
        user: {type: string}
        password: {type: string, description: "Never shown again."}
        token: {type: string, description: "A bearer token, in place of a user. Never shown again."}
        ca: {type: string, description: "PEM: authorities to trust in place of the system's."}
    MeasuringProblem:
      type: object
      description: "One reason why something in the last answer was not used."
      properties:
        problem: {type: string}
        count: {type: integer, description: "Of nodes, or of names that are no node's."}
        examples: {$ref: "#/components/schemas/Names", description: "Ten at most."}
    Prometheus:
      type: object
      properties:
        url: {type: [string, "null"], description: "Null while nothing is measured, as are the other settings."}
        query: {type: [string, "null"]}
        node_label: {type: [string, "null"]}
        gpu_label: {type: [string, "null"]}
        domain: {type: [string, "null"]}
        interval_seconds: {type: [integer, "null"]}
        user: {type: [string, "null"]}
        has_token: {type: boolean}
        custom_ca: {type: boolean}
        asked_at: {$ref: "#/components/schemas/TimeOrNull", description: "Of the last try that has ended. Null until one has."}
        error: {type: [string, "null"], description: "Why that try measured nothing."}
        measured_until: {$ref: "#/components/schemas/TimeOrNull", description: "Null until the ledger has had a reading, and always in a sandbox."}
        gpus: {type: integer, description: "In the fleet, at that try."}
        measured_gpus: {type: integer}
        problems: {type: array, items: {$ref: "#/components/schemas/MeasuringProblem"}}
    ReservationOrDryRun: {oneOf: [{$ref: "#/components/schemas/Reservation"}, {$ref: "#/components/schemas/DryRun"}]}
    Lot:
      type: object
      properties:
        count: {type: integer}
        rate: {$ref: "#/components/schemas/Money"}
        idle_rate: {$ref: "#/components/schemas/Money"}
    IslandShare:
      type: object
      properties:
        name: {type: string}
        count: {type: integer}
    PodTerms:
      type: object
      properties:
        cluster: {type: string}
        namespaces: {$ref: "#/components/schemas/Names"}
        shape: {$ref: "#/components/schemas/PodShape"}
        idle_rate: {$ref: "#/components/schemas/Money"}
    Period:
      type: object
      properties:
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        rate: {$ref: "#/components/schemas/Money"}
        fee: {$ref: "#/components/schemas/Money"}
        bought_at: {$ref: "#/components/schemas/Time"}
    Association:
      type: object
      properties:
        cluster: {type: string}
        count: {type: integer}
        delivered: {type: integer, description: "Nodes chosen for the cluster, whether it has them yet or not."}
        ready: {type: integer, description: "Those that the driver has joined or the cluster's controller has reported."}
        waiting_for: {type: [string, "null"]}
        nodes: {$ref: "#/components/schemas/Names", description: "On Slurm, those that it has or, before its start, is to get."}
        sbatch: {type: [string, "null"], description: "On Slurm, the command that submits a job to them."}
    DailyIdleCost:
      type: object
      description: "What a day costs with as many slots unused as now."
      properties:
        amount: {$ref: "#/components/schemas/Money"}
        exact: {type: boolean, description: "Otherwise the slots' prices differ, and the dearest are counted."}
    ChangeTerms:
      type: object
      description: "What a block's owner gets back for time that they give up. Fixed at the sale."
      properties:
        free_until: {$ref: "#/components/schemas/TimeOrNull", description: "Up to then, all that was paid. It may have passed; null means never."}
        refund_percent: {type: number, description: "Afterwards."}
    Lending:
      type: object
      description: "Idle slots that interruptible work may use until their holder wants them."
      properties:
        count: {type: [integer, "null"], description: "The most slots. Null means all, and 0 that it does not lend."}
        credit_percent: {type: number, description: "The holder's share of what a borrower pays. Fixed at the sale."}
        borrowed_gpus: {type: integer, description: "Now."}
    Guest:
      type: object
      description: "An account that a reservation is shared with."
      properties:
        account_id: {type: string}
        max_count: {type: [integer, "null"], description: "Of slots at one time. Null means no cap."}
        rate: {$ref: "#/components/schemas/Money", description: "Per slot-hour, to the holder, for what it launches from now on."}
        used: {type: integer, description: "Slots."}
    Reservation:
      type: object
      description: "An account with which it is only shared sees nothing of the owner's from `fee` to `account_name`."
      properties:
        id: {type: string}
        arn: {type: string}
        account_id: {type: string}
        form: {$ref: "#/components/schemas/Form"}
        state: {$ref: "#/components/schemas/State"}
        instance_type: {type: string}
        region: {type: string}
        zone: {type: string}
        open: {type: boolean, description: "Matches instances that do not name it."}
        count: {type: integer}
        used: {type: integer}
        available: {type: integer}
        short_by: {type: integer, description: "Slots that cannot be delivered now, and are credited."}
        at_risk: {type: integer, description: "Slots that cannot be delivered later, unless nodes come back."}
        created_at: {$ref: "#/components/schemas/Time"}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/TimeOrNull"}
        finished_at: {$ref: "#/components/schemas/TimeOrNull"}
        warn_at: {$ref: "#/components/schemas/TimeOrNull"}
        terminate_at: {$ref: "#/components/schemas/TimeOrNull"}
        rate: {$ref: "#/components/schemas/Money", description: "Per slot-hour; that of its first slots if it has grown at other prices."}
        rates: {type: array, items: {$ref: "#/components/schemas/Lot"}, description: "Its slots by the price that they were sold at, oldest first."}
        set_aside: {oneOf: [{$ref: "#/components/schemas/SetAside"}, {type: "null"}]}
        islands: {type: array, items: {$ref: "#/components/schemas/IslandShare"}, description: "Until it starts, these may change."}
        pods: {oneOf: [{$ref: "#/components/schemas/PodTerms"}, {type: "null"}]}
        fee: {$ref: "#/components/schemas/Money", description: "Of all periods of a block or subscription."}
        idle_cost: {$ref: "#/components/schemas/Money", description: "What unused slots have cost so far, whether prepaid or not."}
        periods: {type: array, items: {$ref: "#/components/schemas/Period"}}
        instalments: {type: array, items: {$ref: "#/components/schemas/Instalment"}}
        associations: {type: array, items: {$ref: "#/components/schemas/Association"}}
        shared_with: {$ref: "#/components/schemas/Names"}
        tags: {$ref: "#/components/schemas/Tags"}
        account_name: {type: [string, "null"], description: "The owner's."}
        platform: {type: string, description: "As EC2 names it."}
        daily_idle_cost: {$ref: "#/components/schemas/DailyIdleCost"}
        gpus: {type: integer, description: "Of all its slots together."}
        series_id: {type: [string, "null"], description: "Shared by the dates of a repeating booking."}
        change_terms: {oneOf: [{$ref: "#/components/schemas/ChangeTerms"}, {type: "null"}], description: "Null unless it is a block that may be changed and cancelled. Any block may be lengthened."}
        no_show_at: {$ref: "#/components/schemas/TimeOrNull", description: "When it is released unless something has run in it; null once something has. On one that is cancelled, it means that this is what happened."}
        part_of: {type: [string, "null"], description: "If its type is a size, the instance type of the node."}
        user: {type: [string, "null"], description: "Whose it is. Null if it is the account's alone, or only shared."}
        personal: {type: boolean, description: "Only its user and admins may launch into it."}
        no_show_warned: {type: boolean}
        reclaim_idle_after_seconds: {type: [integer, "null"], description: "Measured as idle for this long, it is taken back, unless its account is exempt. Fixed at the sale."}
        activity: {oneOf: [{$ref: "#/components/schemas/Activity"}, {type: "null"}], description: "Null until it has been measured."}
        lending: {oneOf: [{$ref: "#/components/schemas/Lending"}, {type: "null"}], description: "Null for a pod reservation, or if it is only shared."}
        guests: {type: array, items: {$ref: "#/components/schemas/Guest"}, description: "A guest sees only itself."}
    NewReservation:
      type: object
      required: [instance_type, zone, count]
      properties:
        instance_type: {type: string}
        zone: {type: string}
        platform: {type: string}
        count: {type: integer}
        open: {type: boolean, default: true}
        start: {$ref: "#/components/schemas/TimeOrNull"}
        end: {$ref: "#/components/schemas/TimeOrNull"}
        tags: {$ref: "#/components/schemas/Tags"}
        dry_run: {type: boolean}
    NewBlock:
      type: object
      required: [offering_id]
      properties:
        offering_id: {type: string}
        tags: {$ref: "#/components/schemas/Tags"}
        dry_run: {type: boolean}
    NewSubscription:
      type: object
      required: [count, months]
      properties:
        instance_type: {type: string}
        zone: {type: string}
        island: {type: string}
        count: {type: integer}
        months: {$ref: "#/components/schemas/Months"}
        start: {$ref: "#/components/schemas/TimeOrNull"}
        max_total: {$ref: "#/components/schemas/Money", description: "A higher price is refused, not charged."}
        tags: {$ref: "#/components/schemas/Tags"}
        dry_run: {type: boolean}
    NewPodReservation:
      type: object
      required: [cluster, shape, count]
      properties:
        cluster: {type: string}
        namespaces: {$ref: "#/components/schemas/Names", description: "By default, all that the account has been granted."}
        shape: {$ref: "#/components/schemas/PodShape"}
        count: {type: integer}
        start: {$ref: "#/components/schemas/TimeOrNull"}
        end: {$ref: "#/components/schemas/TimeOrNull"}
        tags: {$ref: "#/components/schemas/Tags"}
        dry_run: {type: boolean}
    ReservationChange:
      type: object
      properties:
        count: {type: integer}
        end: {$ref: "#/components/schemas/TimeOrNull", description: "Null makes it unlimited."}
        open: {type: boolean}
        dry_run: {type: boolean}
    Cancellation:
      type: object
      properties:
        dry_run: {type: boolean}
        series: {type: boolean, description: "Cancels every date of the block's series that has not ended, instead of this one alone."}
        min_refund: {$ref: "#/components/schemas/Money", description: "Refused if the refund has become lower, as it may at a deadline."}
    Sharing:
      type: object
      properties:
        add: {$ref: "#/components/schemas/Names", description: "Accounts, by name or id."}
        remove: {$ref: "#/components/schemas/Names"}
        dry_run: {type: boolean}
        max_count: {type: [integer, "null"], description: "The most slots that each account in `add` may use at one time. Null lifts the cap; left out, it stays."}
        rate: {$ref: "#/components/schemas/Money", description: "What each of them pays the holder per slot-hour. Left out, it stays."}
    LendingChange:
      type: object
      properties:
        count: {type: [integer, "null"], description: "The most idle slots to lend. By default all; 0 ends lending."}
        dry_run: {type: boolean}
    ReservationSplit:
      type: object
      required: [count]
      properties:
        count: {type: integer, description: "Of the slots to hand over."}
        into: {type: string, description: "Another capacity reservation of the account's, to move them to. By default a new one gets them."}
        tags: {$ref: "#/components/schemas/Tags", description: "Of a new one."}
        dry_run: {type: boolean}
    NewAssociation:
      type: object
      required: [count]
      properties:
        count: {type: integer}
        dry_run: {type: boolean}
    NewExtension:
      type: object
      required: [offering_id]
      properties:
        offering_id: {type: string}
        dry_run: {type: boolean}
    NewRenewal:
      type: object
      required: [months]
      properties:
        months: {$ref: "#/components/schemas/Months"}
        max_total: {$ref: "#/components/schemas/Money"}
        dry_run: {type: boolean}
    Access: {type: string, enum: [anyone, key, account, operator, cluster]}
    ClockStatus: {type: string, enum: [ok, held, behind]}
    Status:
      type: object
      properties:
        status: {type: string}
    RouteField:
      type: object
      properties:
        name: {type: string}
        required: {type: boolean}
    Route:
      type: object
      properties:
        method: {type: string}
        path: {type: string}
        operation: {type: string}
        access: {$ref: "#/components/schemas/Access"}
        fields: {type: array, items: {$ref: "#/components/schemas/RouteField"}, description: "Of the query for GET, and otherwise of the body."}
        role: {oneOf: [{$ref: "#/components/schemas/Role"}, {type: "null"}], description: "The least role that a user needs, which for the operator's routes is in the operator's account. Null if `access` is anyone or key."}
    Withdrawal:
      type: object
      required: [idempotency_key]
      properties:
        idempotency_key: {type: string, description: "That of the request to withdraw."}
    MachineClock:
      type: object
      description: "How the clock of the server's machine stands to the ledger's."
      properties:
        status: {$ref: "#/components/schemas/ClockStatus"}
        machine_time: {$ref: "#/components/schemas/Time"}
        selling: {type: boolean, description: "False after a start whose clock is held, until it is corrected or confirmed."}
    Whoami:
      type: object
      properties:
        account_id: {type: string}
        account_name: {type: string}
        key_id: {type: string}
        operator: {type: boolean}
        sandbox: {type: boolean}
        cluster: {type: [string, "null"], description: "Set if the key is limited to one."}
        time: {$ref: "#/components/schemas/Time"}
        csrf_token: {type: [string, "null"], description: "In a session, what to send as X-CSRF-Token."}
        clock: {$ref: "#/components/schemas/MachineClock"}
        disk_full: {type: boolean, description: "Changes are refused for want of room."}
        time_zone: {type: string, description: "The fleet's."}
        user: {type: [string, "null"], description: "Null for a cluster's key, as are the next two."}
        role: {oneOf: [{$ref: "#/components/schemas/Role"}, {type: "null"}]}
        origin: {oneOf: [{$ref: "#/components/schemas/UserOrigin"}, {type: "null"}]}
        auditor: {type: boolean, description: "A viewer of the operator's account, who may read all that the operator may."}
        priced: {type: boolean, default: true, description: "False if everything is free for this account, so show GPU-hours and no dollars."}
    SignIn:
      type: object
      properties:
        access_key_id: {type: string}
        secret_access_key: {type: string}
        link: {type: string, description: "In place of a key: what follows #sign-in= in a link."}
    SignInLink:
      type: object
      properties:
        url: {type: string}
        expires_at: {$ref: "#/components/schemas/Time"}
    SsoGroup:
      type: object
      description: "Gives the people in one of the provider's groups a role in an account."
      required: [group, account, role]
      properties:
        group: {type: string}
        account: {type: string, description: "Its name or id."}
        role: {$ref: "#/components/schemas/Role"}
    SsoSettings:
      type: object
      required: [issuer, client_id, groups]
      properties:
        issuer: {type: string}
        client_id: {type: string}
        client_secret: {type: string, x-omittable: true, description: "Never in a reply."}
        scopes: {$ref: "#/components/schemas/Names", description: "By default openid, profile, email and offline_access."}
        name_claim: {type: string, default: preferred_username}
        email_claim: {type: string, default: email}
        groups_claim: {type: string, default: groups}
        access_lasts: {type: string, description: "From each time that the provider confirms it."}
        ca: {type: string, description: "In PEM, the authorities to trust for the provider in place of the system's."}
        groups: {type: array, items: {$ref: "#/components/schemas/SsoGroup"}}
    SsoConfiguration:
      type: object
      properties:
        settings: {oneOf: [{$ref: "#/components/schemas/SsoSettings"}, {type: "null"}], description: "Null while single sign-on is off."}
        has_client_secret: {type: boolean}
    SsoStatus:
      type: object
      properties:
        enabled: {type: boolean}
    SsoAccount:
      type: object
      description: "An account that a person's groups let them into."
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
    SsoSignIn:
      type: object
      description: "With neither member, it begins a sign-in."
      properties:
        response: {type: string, description: "The query with which the provider sent the browser back."}
        account: {type: string, description: "The choice among the last step's accounts."}
    SsoStep:
      type: object
      properties:
        url: {type: [string, "null"], description: "Send the browser there."}
        accounts: {type: array, items: {$ref: "#/components/schemas/SsoAccount"}, description: "If there are any, the person must choose one."}
        signed_in: {type: boolean}
    DeviceCode:
      type: object
      properties:
        attempt: {type: string, description: "A secret, with which to finish the login."}
        url: {type: string, description: "For the person to open."}
        user_code: {type: string}
        interval: {type: string, description: "How long to wait before each try to finish."}
        expires_at: {$ref: "#/components/schemas/Time"}
    LoginAttempt:
      type: object
      required: [attempt]
      properties:
        attempt: {type: string}
        account: {type: string, description: "Needed only by someone who is in several."}
    Login:
      type: object
      properties:
        secret: {type: string, description: "Shown once. It gets keys, and ends the login."}
        account_name: {type: string}
        user: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        region: {type: string, description: "The fleet's first."}
        expires_at: {$ref: "#/components/schemas/Time"}
    LoginProgress:
      type: object
      description: "With no login and no accounts, the person has not yet approved."
      properties:
        login: {oneOf: [{$ref: "#/components/schemas/Login"}, {type: "null"}]}
        accounts: {type: array, items: {$ref: "#/components/schemas/SsoAccount"}, description: "If there are any, the person must choose one."}
        slow_down: {type: boolean, description: "Add five seconds to the interval."}
    LoginSecret:
      type: object
      required: [secret]
      properties:
        secret: {type: string}
    LoginKey:
      type: object
      properties:
        access_key_id: {type: string}
        secret_access_key: {type: string}
        expires_at: {$ref: "#/components/schemas/Time"}
    StatementSummary:
      type: object
      description: "A closed statement, without its lines."
      properties:
        number: {type: integer, description: "From 1, with no gaps, across all accounts."}
        month: {type: string, description: "Such as 2027-01."}
        account_id: {type: string}
        account_name: {type: string}
        closed_at: {$ref: "#/components/schemas/Time"}
        gpu_hours: {type: number}
        total: {$ref: "#/components/schemas/Money"}
    StatementLine:
      type: object
      description: "One kind of charge for one booking or machine and one user, or one adjustment."
      properties:
        resource: {type: [string, "null"], description: "A reservation's id, a machine's, or the namespace of pods that had no reservation."}
        instance_type: {type: [string, "null"], description: "For pods, the GPU model."}
        user: {type: [string, "null"]}
        kind: {type: string, description: "Of charge, as the bill names it."}
        description: {type: string, description: "For an adjustment, its reason."}
        gpu_hours: {type: number, description: "Used or left idle. A fee has none: its hours are on the lines for their use."}
        amount: {$ref: "#/components/schemas/Money", description: "Negative for credits and refunds."}
    Statement:
      type: object
      properties:
        number: {type: [integer, "null"], description: "Null for a draft, which may still change."}
        month: {type: string}
        account_id: {type: string}
        account_name: {type: string}
        closed_at: {$ref: "#/components/schemas/TimeOrNull", description: "Null for a draft."}
        gpu_hours: {type: number, description: "The sum of the lines', as is the total."}
        total: {$ref: "#/components/schemas/Money"}
        lines: {type: array, items: {$ref: "#/components/schemas/StatementLine"}}
    ImportOutcome: {type: string, enum: [added, changed, unchanged]}
    User:
      type: object
      properties:
        name: {type: string}
        account_id: {type: string}
        account_name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        email: {type: [string, "null"], description: "Shown to admins, to auditors and to the user."}
        origin: {$ref: "#/components/schemas/UserOrigin"}
        created_at: {$ref: "#/components/schemas/Time"}
        added_by: {type: [string, "null"], description: "As NAME, or as ACCOUNT/NAME if they are of another account."}
        confirmed_until: {$ref: "#/components/schemas/TimeOrNull", description: "With single sign-on, when their access stops unless the identity provider has confirmed it again."}
    NewUser:
      type: object
      required: [name, role]
      properties:
        name: {type: string, description: "1 to 64 letters, digits and . _ - @ : +"}
        role: {$ref: "#/components/schemas/Role"}
        email: {type: string}
        account: {type: string, description: "By default the caller's. Only the operator may name another."}
    AddedUser:
      type: object
      description: "A user with their first key, which has their name."
      properties:
        name: {type: string}
        account_id: {type: string}
        account_name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        email: {type: [string, "null"]}
        access_key_id: {type: string}
        secret_access_key: {type: string}
    UserChange:
      type: object
      properties:
        role: {$ref: "#/components/schemas/Role"}
        email: {type: string, description: "Empty removes it."}
        account: {type: string}
    NewRemoval:
      type: object
      properties:
        account: {type: string, description: "By default the caller's or, for the operator, every account that has a user of this name."}
        hand_over_to: {type: string, description: "Who gets their bookings and machines. By default the account does."}
        end: {type: boolean, description: "Cancel and terminate them instead, where that is possible."}
        dry_run: {type: boolean}
    LeftBehind:
      type: object
      description: "A booking or a machine of someone who is removed."
      properties:
        id: {type: string}
        instance_type: {type: string, description: "For pods, the GPU model."}
        count: {type: integer}
        state: {type: string}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/TimeOrNull"}
        ended: {type: boolean, description: "Otherwise it is handed over."}
        reason: {type: [string, "null"], description: "Why it could not be ended."}
        refund: {$ref: "#/components/schemas/Money", description: "Of a booking that is ended."}
        forfeit: {$ref: "#/components/schemas/Money", description: "What was paid for its unused time, and is not refunded."}
    RemovedUser:
      type: object
      description: "What went with a user, in one account."
      properties:
        user: {$ref: "#/components/schemas/User"}
        keys: {type: array, items: {$ref: "#/components/schemas/Key"}, description: "Their own, with every session, sign-in link, stream and feed."}
        keys_made: {type: array, items: {$ref: "#/components/schemas/Key"}, description: "For others, in any account. These are revoked too."}
        webhooks: {$ref: "#/components/schemas/Names", description: "Ids."}
        key_pairs: {$ref: "#/components/schemas/Names", description: "The names of their SSH key pairs."}
        bookings: {type: array, items: {$ref: "#/components/schemas/LeftBehind"}}
        machines: {type: array, items: {$ref: "#/components/schemas/LeftBehind"}}
        handed_to: {type: [string, "null"], description: "Null means the account."}
        users_added: {type: array, items: {$ref: "#/components/schemas/User"}, description: "Who stay."}
        open_machines: {$ref: "#/components/schemas/Names", description: "Those that go on and may still let them in by SSH: their own, and any launched with their key pairs."}
        left_without_key: {$ref: "#/components/schemas/Names", description: "Those whose every key is among keys_made, and who have no single sign-on. As NAME, or as ACCOUNT/NAME."}
        account_names: {type: object, additionalProperties: {type: string}, description: "By id, for the accounts of keys and keys_made."}
    Removal:
      type: object
      properties:
        removed: {type: array, items: {$ref: "#/components/schemas/RemovedUser"}}
        dry_run: {type: boolean}
    NewUserImport:
      type: object
      required: [file]
      properties:
        file: {type: string, description: "The bytes of a CSV or other delimited file, in base64."}
        account: {type: string, description: "For rows that name none. By default the caller's, but the operator has no default."}
        role: {$ref: "#/components/schemas/Role", description: "For new users whose rows name none. By default member."}
        dry_run: {type: boolean}
        new_keys: {type: boolean, description: "Replace the first key of each user who is listed, except the caller. One who has no key gets one anyway."}
    ImportedUser:
      type: object
      properties:
        row: {type: integer, description: "As a spreadsheet numbers it."}
        name: {type: string}
        account_name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        email: {type: [string, "null"]}
        outcome: {$ref: "#/components/schemas/ImportOutcome"}
        new_key: {type: boolean}
        access_key_id: {type: [string, "null"], description: "Of the new key, unless it is a dry run."}
        secret_access_key: {type: [string, "null"]}
    UserImport:
      type: object
      description: "If any row has a fault, nothing changes, and the error's message has a line for each fault."
      properties:
        users: {type: array, items: {$ref: "#/components/schemas/ImportedUser"}}
        notes: {$ref: "#/components/schemas/Names", description: "How the file was read, such as which columns were left out."}
        dry_run: {type: boolean}
    WaitState: {type: string, enum: [waiting, expired, cancelled]}
    Obstacle: {type: string, enum: [price, quota, budget, account]}
    WaitOutcomeOrDryRun: {oneOf: [{$ref: "#/components/schemas/WaitOutcome"}, {$ref: "#/components/schemas/DryRun"}]}
    WaitingRequestOrDryRun: {oneOf: [{$ref: "#/components/schemas/WaitingRequest"}, {$ref: "#/components/schemas/DryRun"}]}
    NewWaitingRequest:
      type: object
      description: "From `gpus` to `max_total`, and `cluster`, as in the query for a quote. Give the quote's `highest_total` as `max_total`, and it holds even if prices rise."
      required: [seconds]
      properties:
        gpus: {type: integer}
        accelerator: {type: string}
        instance_type: {type: string}
        count: {type: integer}
        region: {type: string}
        zone: {type: string}
        start: {$ref: "#/components/schemas/TimeOrNull"}
        start_by: {$ref: "#/components/schemas/TimeOrNull"}
        seconds: {type: integer}
        max_total: {$ref: "#/components/schemas/Money"}
        tags: {$ref: "#/components/schemas/Tags", description: "For its block."}
        dry_run: {type: boolean}
        cluster: {type: string}
    WaitChoice:
      type: object
      description: "One block that would fill a request."
      properties:
        instance_type: {type: string}
        zone: {type: string}
        count: {type: integer}
    WaitBooking:
      type: object
      description: "The block that a request would get at once."
      properties:
        instance_type: {type: string}
        zone: {type: string}
        count: {type: integer}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        fee: {$ref: "#/components/schemas/Money"}
    WaitQuote:
      type: object
      description: "What joining now would come to. The block gets the terms that the catalog has when it is filled."
      properties:
        choices: {type: array, items: {$ref: "#/components/schemas/WaitChoice"}, description: "Never empty."}
        gpus: {type: integer, description: "Of any of them, in all."}
        start: {$ref: "#/components/schemas/Time", description: "The earliest and the latest that it could be given."}
        start_by: {$ref: "#/components/schemas/Time"}
        seconds: {type: integer}
        highest_total: {$ref: "#/components/schemas/Money", description: "The most that the block could cost at today's prices, and within `max_total`."}
        place: {type: [integer, "null"], description: "That it would have in line. Null if it would be booked at once."}
        booked: {oneOf: [{$ref: "#/components/schemas/WaitBooking"}, {type: "null"}], description: "Null unless its window has room already. That room is not held."}
    WaitingRequest:
      type: object
      description: "It holds nothing and costs nothing. Once filled it is no request any more, but the block of the same id."
      properties:
        id: {type: string}
        account_id: {type: string}
        account_name: {type: [string, "null"]}
        user: {type: [string, "null"], description: "Whose it is. Null if it is the account's alone."}
        state: {$ref: "#/components/schemas/WaitState"}
        place: {type: [integer, "null"], description: "From 1, among those who wait for the same nodes at any of the same time. Null once it has ended, and in the list of all accounts, whose order is the line."}
        choices: {type: array, items: {$ref: "#/components/schemas/WaitChoice"}, description: "Never empty."}
        gpus: {type: integer, description: "Of any of them, in all."}
        start: {$ref: "#/components/schemas/Time", description: "The earliest that will do."}
        start_by: {$ref: "#/components/schemas/Time", description: "The latest. It expires then."}
        seconds: {type: integer}
        max_total: {oneOf: [{$ref: "#/components/schemas/Money"}, {type: "null"}]}
        highest_total: {oneOf: [{$ref: "#/components/schemas/Money"}, {type: "null"}], description: "As in its quote. Null once it has ended."}
        passed_over: {oneOf: [{$ref: "#/components/schemas/Obstacle"}, {type: "null"}], description: "Why it was not filled, when last there was room for it."}
        created_at: {$ref: "#/components/schemas/Time"}
        finished_at: {$ref: "#/components/schemas/TimeOrNull"}
        reason: {type: [string, "null"], description: "Why it ended, unless its own account cancelled it."}
        tags: {$ref: "#/components/schemas/Tags"}
        cluster: {type: [string, "null"], description: "That its block is to be handed to."}
    WaitOutcome:
      type: object
      description: "What has become of a request. Exactly one of these is null."
      properties:
        request: {oneOf: [{$ref: "#/components/schemas/WaitingRequest"}, {type: "null"}]}
        reservation: {oneOf: [{$ref: "#/components/schemas/Reservation"}, {type: "null"}], description: "It has been filled."}
    WaitCancellation:
      type: object
      properties:
        dry_run: {type: boolean}
    Demand:
      type: object
      description: "What waits for one type of node in one zone. Each request counts once, under its first choice."
      properties:
        instance_type: {type: string, description: "Of the node, even if sizes of it were asked for."}
        zone: {type: string}
        accelerator: {type: string}
        requests: {type: integer}
        gpu_hours: {type: number}
        flexible_gpu_hours: {type: number, description: "Those of them for which another type of node or zone would do."}
        peak_gpus: {type: integer, description: "The most wanted at one time, if each started as early as it may."}
        peak_nodes: {type: integer, description: "The same in nodes, rounded up."}
        longest_wait_seconds: {type: integer}
        passed_over: {type: integer, description: "Further requests, which lack something other than room, and are in no other figure."}
