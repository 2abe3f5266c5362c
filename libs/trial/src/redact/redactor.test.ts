import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { Redactor } from "./redactor.js";

const redactorOf = (key) => new Redactor({ API_KEY: key, LANGUAGE: "plain-value" }, ["API_KEY", "LANGUAGE"]);

async function redactFile(key, content) {
  const dir = tempFolder({ "deep/file": content });
  await redactorOf(key).folder(dir);
  return readFileSync(join(dir, "deep/file"));
}

describe("redaction", () => {
  it("renames files and folders that are named after a secret, and writes over none", async () => {
    const dir = tempFolder({ "made-up-key/made-up-key.txt": "a", "made-up-key/redacted-API_KEY.txt": "b" });
    await redactorOf("made-up-key").folder(dir);
    expect(readdirSync(dir, { recursive: true }).sort()).toEqual([
      "redacted-API_KEY",
      "redacted-API_KEY/2-redacted-API_KEY.txt",
      "redacted-API_KEY/redacted-API_KEY.txt",
    ]);
  });

  it("keeps JSON valid whatever stands beside the key", async () => {
    const awkward = fc.string({ unit: fc.constantFrom("\\", '"', "\n", "n", "é"), maxLength: 4 });
    await fc.assert(
      fc.asyncProperty(
        awkward,
        awkward,
        fc.constantFrom("sk-made-up-1", "n-made-up-2", 'made"up\\key\\'),
        async (before, after, key) => {
          const text = (
            await redactFile(key, JSON.stringify([before + key + after, `\n${key.slice(1)}`]))
          ).toString();
          expect(JSON.parse(text)[0]).not.toContain(key);
          expect(text).not.toContain(key);
        },
      ),
      { seed: 1, numRuns: 60 },
    );
  });

  it("finds a key that spans two reads, and leaves other bytes alone", async () => {
    const filler = Buffer.alloc(65_536 - 4, 0xff);
    const around = (middle) => Buffer.concat([filler, Buffer.from(middle), filler]);
    expect(
      (await redactFile("sk-made-up-1", around("sk-made-up-1"))).equals(around("redacted:API_KEY")),
    ).toBe(true);
  });

  it.each([
    ["as a word", "hunter2", "login hunter2 hunter22 xhunter2", "login # hunter22 xhunter2"],
    [
      "under a secret's name",
      "abc",
      'abc DB_PASS=abc {"password": "abc", "id": "abc"}',
      'abc DB_PASS=# {"password": "#", "id": "abc"}',
    ],
    [
      "in a URL",
      "postgres",
      "postgres://postgres:postgres@db --password postgres",
      "postgres://postgres:#@db --password #",
    ],
    ["outside numbers", "12345678", "0.12345678 123456789 12345678", "0.12345678 123456789 #"],
  ])("replaces a short or common secret only %s", async (_, key, text, expected) => {
    expect((await redactFile(key, text)).toString()).toBe(expected.replaceAll("#", "redacted:API_KEY"));
  });

  it("finds a secret that is escaped or encoded", async () => {
    const key = `made up/"é"&${"0123456789".repeat(8)}`;
    const base64 = (text) => Buffer.from(text).toString("base64");
    for (const text of [
      encodeURIComponent(key),
      JSON.stringify(JSON.stringify(key)),
      JSON.stringify(key).replace("é", "\\u00e9"),
      key.replace("&", "&amp;").replaceAll('"', "&quot;"),
      Buffer.from(key).toString("hex"),
      base64(`${key}\n`).replace(/.{76}/g, "$&\n"),
      ...["", "a:", "ab:", "abc:"].map((user) => base64(`${user}${key}\n`)),
    ])
      expect((await redactFile(key, text)).toString(), text).toMatch(/^.{0,8}redacted:API_KEY.{0,8}$/);
  });

  it("takes only the password of a URL, also as a client sends it", () => {
    const redactor = new Redactor({ DB: "https://me:p%40ssw0rd!@db.test/app" }, ["DB"]);
    const login = Buffer.from("me:p@ssw0rd!").toString("base64");
    expect(redactor.data(["https://me:p%40ssw0rd!@db.test/app", "p@ssw0rd!", login])).toEqual([
      "https://me:redacted:DB@db.test/app",
      "redacted:DB",
      "redacted:DB",
    ]);
  });

  it("gives the same wherever a read ends", async () => {
    const text = "abc DB_PASS=abc abcd";
    for (let cut = 0; cut < 160; cut += 4) {
      const filler = " ".repeat(65_536 - cut);
      expect((await redactFile("abc", filler + text + filler)).toString()).toBe(
        `${filler}abc DB_PASS=redacted:API_KEY abcd${filler}`,
      );
    }
  });

  it("keeps a file's mode and time, and follows no link", async () => {
    const outside = tempFolder({ file: "sk-made-up-1" });
    const dir = tempFolder({ run: "sk-made-up-1" });
    symlinkSync(outside, join(dir, "folder"));
    symlinkSync(join(outside, "file"), join(dir, "file"));
    chmodSync(join(dir, "run"), 0o750);
    utimesSync(join(dir, "run"), 1000, 1000);
    await redactorOf("sk-made-up-1").folder(dir);
    expect(statSync(join(dir, "run"))).toMatchObject({ mode: 0o100750, mtimeMs: 1_000_000, size: 16 });
    expect(readFileSync(join(outside, "file"), "utf8")).toBe("sk-made-up-1");
  });

  it("redacts a result, but not placeholders or variables that are no secret", () => {
    expect(redactorOf("sk-made-up-1").data({ a: ["x sk-made-up-1 plain-value"], n: 1 })).toEqual({
      a: ["x redacted:API_KEY plain-value"],
      n: 1,
    });
    expect(redactorOf("none").data("none of it")).toBe("none of it");
  });
});
