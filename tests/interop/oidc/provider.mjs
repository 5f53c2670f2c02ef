// An identity provider for tests: oidc-provider on loopback, with the plainest of pages. It prints its URL.
// A test changes its state by posting part of that to /control, which answers with the whole.

import { createHmac, createPublicKey, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { json, text } from "node:stream/consumers";
import Provider from "oidc-provider";

const state = {
  people: {}, // the claims of each subject; one who is missing is disabled
  redirect_uris: ["http://127.0.0.1/"],
  algorithm: "RS256",
  key_id: "first", // changing it rotates the key
  down: false,
  forge: null, // a name in `forgeries`, to apply to each ID token
  requests: {}, // counted by path
};

const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
const newKey = () =>
  state.algorithm === "ES256"
    ? generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey
    : generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;

const keys = new Map();
const key = () => keys.get(state.key_id) ?? keys.set(state.key_id, newKey()).get(state.key_id);

function token(claims, alg = "RS256", signer = (bytes) => sign("sha256", bytes, key())) {
  const body = `${encode({ alg, kid: state.key_id })}.${encode(claims)}`;
  return `${body}.${signer(Buffer.from(body)).toString("base64url")}`;
}

let lastHonestToken;
const forgeries = {
  nothing: (claims) => token(claims),
  expired: (claims) => token({ ...claims, exp: claims.iat - 120 }),
  early: (claims) => token({ ...claims, nbf: claims.iat + 600 }),
  old: (claims) => token({ ...claims, iat: claims.iat - 600 }),
  replayed: () => lastHonestToken,
  audience: (claims) => token({ ...claims, aud: "another" }),
  party: (claims) => token({ ...claims, aud: [claims.aud, "another"], azp: "another" }),
  issuer: (claims) => token({ ...claims, iss: "http://127.0.0.1:1" }),
  subject: (claims) => token({ ...claims, sub: "another" }),
  overage: (claims) => token({ ...claims, _claim_names: { groups: "elsewhere" } }),
  unsigned: (claims) => token(claims, "none", () => Buffer.alloc(0)),
  stranger: (claims) => token(claims, "RS256", (bytes) => sign("sha256", bytes, newKey())),
  symmetric: (claims) => {
    const secret = createPublicKey(key()).export({ type: "spki", format: "pem" });
    return token(claims, "HS256", (bytes) => createHmac("sha256", secret).update(bytes).digest());
  },
};

// Kept here, so that it outlives a change of keys, which needs a new Provider.
const records = new Map();
const adapter = (model) => {
  const findBy = (field) => async (value) =>
    [...records].find(([name, record]) => name.startsWith(`${model}:`) && record[field] === value)?.[1];
  return {
    upsert: async (id, record) => void records.set(`${model}:${id}`, record),
    find: async (id) => records.get(`${model}:${id}`),
    findByUid: findBy("uid"),
    findByUserCode: findBy("userCode"),
    consume: async (id) => void (records.get(`${model}:${id}`).consumed = true),
    destroy: async (id) => void records.delete(`${model}:${id}`),
    revokeByGrantId: async (id) =>
      records.forEach((record, name) => record.grantId === id && records.delete(name)),
  };
};

const page = (body) => `<!doctype html><html lang="en"><title>Provider</title>${body}</html>`;
const show = (body) => async (context, form) => {
  context.type = "html";
  context.body = page(body + (typeof form === "string" ? form : ""));
};
const cookieKey = randomUUID();

function configuration() {
  const client = {
    redirect_uris: state.redirect_uris,
    grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
    id_token_signed_response_alg: state.algorithm,
  };
  const lives = ["AccessToken", "DeviceCode", "Grant", "IdToken", "Interaction", "RefreshToken", "Session"];
  return {
    adapter,
    clients: [
      { ...client, client_id: "berth", client_secret: "dummy: secret+" },
      { ...client, client_id: "public", token_endpoint_auth_method: "none" },
    ],
    jwks: { keys: [{ ...key().export({ format: "jwk" }), kid: state.key_id }] },
    cookies: { keys: [cookieKey] },
    claims: { profile: ["preferred_username", "groups"], email: ["email", "email_verified"] },
    findAccount: (_, sub) =>
      state.people[sub] && { accountId: sub, claims: () => ({ sub, ...state.people[sub] }) },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    ttl: Object.fromEntries(lives.map((name) => [name, 600])),
    renderError: (context, out) => void (context.body = out),
    features: {
      devInteractions: { enabled: false },
      deviceFlow: {
        enabled: true,
        userCodeInputSource: show("Enter the code"),
        userCodeConfirmSource: show("Confirm the code"),
        successSource: show("Approved"),
      },
    },
  };
}

function newProvider() {
  const made = new Provider(issuer, configuration());
  made.use(async (context, next) => {
    await next();
    const { body } = context;
    if (body?.device_code) body.interval = 1;
    if (!body?.id_token) return;
    const claims = JSON.parse(Buffer.from(body.id_token.split(".")[1], "base64url"));
    if (state.forge) body.id_token = forgeries[state.forge](claims);
    else lastHonestToken = body.id_token;
  });
  return { provider: made, answer: made.callback() };
}

// Whoever gives a subject is that person, and consents to everything.
async function interact(request, response) {
  const { provider } = current;
  const { params, session } = await provider.interactionDetails(request, response);
  const accountId = session?.accountId ?? new URLSearchParams(await text(request)).get("subject");
  if (!accountId) {
    response.setHeader("Content-Type", "text/html");
    return response.end(page('<form method="post"><label>Subject <input name="subject"></label></form>'));
  }
  if (!state.people[accountId])
    return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

async function route(request, response) {
  const path = request.url.split("?")[0];
  if (path === "/control") {
    const changes = await json(request);
    Object.assign(state, changes);
    if (changes.key_id || changes.redirect_uris) current = newProvider();
    return response.end(JSON.stringify(state));
  }
  state.requests[path] = (state.requests[path] ?? 0) + 1;
  if (state.down) return request.socket.destroy();
  return path.startsWith("/interaction/") ? interact(request, response) : current.answer(request, response);
}

const [certificate, certificateKey] = process.argv.slice(2).map((file) => readFileSync(file));
const server = certificate
  ? https.createServer({ cert: certificate, key: certificateKey }, route)
  : http.createServer(route);
await once(server.listen(0, "127.0.0.1"), "listening");
const issuer = `${certificate ? "https" : "http"}://127.0.0.1:${server.address().port}`;
let current = newProvider();
console.log(`listening on ${issuer}`);
