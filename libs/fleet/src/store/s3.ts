import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import { paginateListObjectsV2, S3, type _Object as StoredObject } from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import type { Services } from "@benchgate/registry";
import { codeOf, infrastructureError, messageOf, usageError, type BenchgateError } from "@benchgate/task";
import type { Listed, Store } from "./store.js";

const DENIED =
  /^(AccessDenied|Forbidden|InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|CredentialsProviderError)$/;

/** A bucket of S3, or of a server that speaks its API. */
export class S3Store implements Store {
  readonly #client: S3;
  readonly #bucket: string;
  readonly #prefix: string;
  readonly #endpoint: string | undefined;

  constructor(
    readonly name: string,
    env: Services["env"],
  ) {
    const [bucket = "", ...folders] = name.slice("s3://".length).split("/").filter(Boolean);
    this.#bucket = bucket;
    this.#prefix = folders.map((folder) => `${folder}/`).join("");
    const first = (...names: string[]): string | undefined => names.map((one) => env[one]).find(Boolean);
    const endpoint = (this.#endpoint = first("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"));
    if (endpoint !== undefined && !(/^https?:\/\//.test(endpoint) && URL.canParse(endpoint)))
      throw usageError(
        "bad-endpoint",
        "AWS_ENDPOINT_URL is not an http:// or https:// URL. Correct it, or unset it.",
      );
    const [accessKeyId, secretAccessKey] = [first("AWS_ACCESS_KEY_ID"), first("AWS_SECRET_ACCESS_KEY")];
    this.#client = new S3({
      endpoint,
      forcePathStyle: endpoint !== undefined,
      region: first("AWS_REGION", "AWS_DEFAULT_REGION") ?? "us-east-1",
      followRegionRedirects: true,
      profile: first("AWS_PROFILE"),
      credentials:
        accessKeyId && secretAccessKey
          ? { accessKeyId, secretAccessKey, sessionToken: first("AWS_SESSION_TOKEN") }
          : undefined,
      // Not every server has S3's newer checksums, and digests are checked anyway.
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
      requestHandler: { connectionTimeout: 10_000, socketTimeout: 30_000 },
    });
  }

  async put(key: string, content: string | { file: string }): Promise<void> {
    const Body = typeof content === "string" ? content : createReadStream(content.file);
    await this.#explained(
      new Upload({ client: this.#client, params: { ...this.#object(key), Body } }).done(),
    );
  }

  async get(key: string): Promise<Readable | null> {
    const found = await this.#unlessMissing(this.#client.getObject(this.#object(key)));
    return found && (found.Body as Readable);
  }

  async has(key: string): Promise<boolean> {
    return (await this.#unlessMissing(this.#client.headObject(this.#object(key)))) !== null;
  }

  async list(folder: string): Promise<Listed[]> {
    const start = `${this.#prefix}${folder}/`.length;
    return (await this.#explained(this.#under(folder, "/")))
      .map(({ Key = "", LastModified }) => ({
        name: Key.slice(start),
        modifiedAt: LastModified?.getTime() ?? 0,
      }))
      .filter(({ name }) => name !== "");
  }

  async remove(key: string): Promise<void> {
    await this.#explained(this.#client.deleteObject(this.#object(key)));
  }

  async removeFolder(folder: string): Promise<void> {
    const keys = (await this.#explained(this.#under(folder))).map(({ Key }) => ({ Key }));
    for (let start = 0; start < keys.length; start += 1000) {
      const Delete = { Objects: keys.slice(start, start + 1000), Quiet: true };
      await this.#explained(this.#client.deleteObjects({ Bucket: this.#bucket, Delete }));
    }
  }

  close(): void {
    this.#client.destroy();
  }

  #object(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.#bucket, Key: this.#prefix + key };
  }

  async #under(folder: string, delimiter?: string): Promise<StoredObject[]> {
    const request = { Bucket: this.#bucket, Prefix: `${this.#prefix}${folder}/`, Delimiter: delimiter };
    const objects: StoredObject[] = [];
    for await (const page of paginateListObjectsV2({ client: this.#client }, request))
      objects.push(...(page.Contents ?? []));
    return objects;
  }

  #unlessMissing<T>(request: Promise<T>): Promise<T | null> {
    return request.catch((error: unknown) => {
      if (error instanceof Error && ["NoSuchKey", "NotFound"].includes(error.name)) return null;
      throw this.#explain(error);
    });
  }

  #explained<T>(request: Promise<T>): Promise<T> {
    return request.catch((error: unknown) => Promise.reject(this.#explain(error)));
  }

  #explain(error: unknown): BenchgateError {
    const name = error instanceof Error ? error.name : "";
    const where = this.#endpoint === undefined ? "AWS" : new URL(this.#endpoint).origin;
    if (name === "NoSuchBucket" || name === "InvalidBucketName") {
      const message = `There is no bucket ${this.#bucket} at ${where}. Create it, or correct --store or AWS_ENDPOINT_URL.`;
      return usageError("store-missing", message, error);
    }
    if (DENIED.test(name)) {
      const message = `The store ${this.name} at ${where} refused the key (${name}). Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to one that may list, read, write and delete there.`;
      return infrastructureError("store-denied", message, error);
    }
    const message = `Cannot use the store ${this.name} at ${where} (${messageOf(error) || (codeOf(error) ?? name)}). Check AWS_ENDPOINT_URL and the network.`;
    return infrastructureError("store-failed", message, error);
  }
}
