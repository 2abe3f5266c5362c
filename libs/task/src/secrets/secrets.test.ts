import { describe, expect, it } from "vitest";
import { isSecret, maskSecrets, maskSecretsIn, secretsOf } from "./index.js";

const names = (text) => text.trim().split(/\s+/);
const VALUE = "made-up-value";
const GITHUB = `ghp_${"a1B2".repeat(9)}`;

describe("the secret rule", () => {
  it("knows a secret's name in any case style", () => {
    const secret = names(`
      aws_secret_access_key awsSecretAccessKey AWS_ACCESS_KEY_ID AWS_SESSION_TOKEN GH_PAT githubPat DB_PASS dbPass DBPASS
      SSHPASS PGPASSWORD MYSQL_PWD pwd DB_PW APIKEY apiKey APIKey x-api-key OPENAIKEY API_KEY_2 KEY2 API_KEY_PROD KEY
      SECRET_KEY_BASE CLIENT_SECRET clientsecret TOKEN HF_TOKEN TOKEN_GITHUB authToken _authToken NPM_CONFIG__AUTH
      Authorization Proxy-Authorization Cookie Set-Cookie BASIC_AUTH CREDENTIALS GCP_CREDENTIALS_JSON DB_CREDS passphrase
      PASS_PHRASE passWord DB_PASS_PROD API_KEYS ACCESS_TOKENS PRIVATE_KEY INPUT_SSH-KEY INPUT_GITHUB-TOKEN JWT
      CLAUDE_CODE_OAUTH_TOKEN FILE_SERVER_PASSWORD AUTH_HEADER KEY_OPENAI db.password TOKENIZER_API_KEY`);
    expect(secret.filter((name) => !isSecret(name, VALUE))).toEqual([]);
  });

  it("leaves names alone that only look like one", () => {
    const plain = names(`
      TOKENIZER TOKENIZERS_PARALLELISM tokenizerName AUTHOR GIT_AUTHOR_NAME AUTHORITY XAUTHORITY MAX_TOKENS maxTokens
      max_new_tokens TOKEN_LIMIT TOKEN_BUDGET EOS_TOKEN pad_token_id STOP_TOKENS KEYBOARD KEYWORDS KEYSPACE MONKEY HOTKEY
      SORT_KEY sortKey PRIMARY_KEY CACHE_KEY PUBLIC_KEY rewardKey KEY_COLUMN PASS_RATE PASS_AT_K PASSTHROUGH BYPASS COMPASS
      FAIL_TO_PASS PASS_TO_PASS PASSAGE AUTH_MODE AUTH_URL OAUTH_CLIENT_ID SSH_AUTH_SOCK GIT_ASKPASS PATH PYTHONPATH PATTERN
      PATCH COMPAT PWD OLDPWD SSH_KEY_FILE API_KEY_PATH PASSWORD_FILE PGPASSFILE SECRET_NAME SECRETARY KEY_NAME constructor`);
    expect(plain.filter((name) => isSecret(name, VALUE))).toEqual([]);
  });

  it.each([
    ["USE_AUTH", "true"],
    ["BUDGET_TOKENS", "100_000_000"],
    ["API_KEY", ""],
    ["API_KEY", "${OTHER}"],
    ["GOOGLE_APPLICATION_CREDENTIALS", "/keys/account.json"],
    ["A", "https://host.test:8443/org/name@v1"],
    ["A", "ssh://git@host.test/a.git"],
    ["A", "postgres://reader@db.test/app?sslmode=require&sort_key=id"],
    ["A", "postgres://app:${PASSWORD}@db.test/app"],
    ["A", "docker://ubuntu:22.04@sha256:0123"],
    ["A", "Basic arithmetic. The key: use sorted(rows, key=len), with max_tokens=100000000."],
    ["A", "task-with-a-very-long-name-0123456789"],
  ])("finds none in %s=%s", (name, value) => {
    expect(secretsOf(name, value)).toEqual([]);
  });

  it.each([
    ["postgres://app:pw@db.test:5432/app", "postgres://app:****@db.test:5432/app"],
    ["redis://:p@ss/w0rd@db.test/0", "redis://:****@db.test/0"],
    ["amqp://a:one@x.test,amqp://b:two@y.test", "amqp://a:****@x.test,amqp://b:****@y.test"],
    ["smtp://me@mail.test:pw@mail.test", "smtp://me@mail.test:****@mail.test"],
    ["https://0123456789abcdef0123@host.test/1", "https://****@host.test/1"],
    [
      "https://host.test/v1?model=a&access_token=abc&n=1",
      "https://host.test/v1?model=a&access_token=****&n=1",
    ],
    ["https://host.test/?key=abc&sig=d%2F", "https://host.test/?key=****&sig=****"],
    ["Server=db.test;User Id=sa;Password=abc;", "Server=db.test;User Id=sa;Password=****;"],
    ["host=db.test password='a b'", "host=db.test password='****'"],
    ["-Xmx1g -Ddb.password=abc --api-key def", "-Xmx1g -Ddb.password=**** --api-key ****"],
    ['{"region": "eu", "apiKey": "abc"}', '{"region": "eu", "apiKey": "****"}'],
    ["X-Team: a\nX-Api-Key: abc", "X-Team: a\nX-Api-Key: ****"],
    ["Bearer made-up-1", "Bearer ****"],
    [`use ${GITHUB}.`, "use ****."],
    [`sk-ant-api03-${"x".repeat(40)}`, "****"],
    ["-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----\n", "****\n"],
  ])("masks only the secret part of %s, under any name", (value, masked) => {
    expect(maskSecrets(value, "SETTING")).toBe(masked);
  });

  it("masks nested data", () => {
    const data = (secret, pin) => ({
      llm: { model: "m", extra_headers: { Authorization: secret }, max_tokens: 4096 },
      auth: { type: "basic", password: pin },
      api_keys: { first: secret },
      env: [{ name: "DB_PASS", value: secret }],
      args: ["--token", secret, "--port", "80"],
    });
    expect(maskSecretsIn(data(VALUE, 123456))).toEqual(data("****", "****"));
  });
});
