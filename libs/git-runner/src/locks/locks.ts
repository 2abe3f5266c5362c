import { closeSync, fstatSync, ftruncateSync, statSync, writeSync } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Lock, LockRequest, Locks } from "@benchgate/registry";
import { infrastructureError } from "@benchgate/task";
import { z } from "zod";
import { openLocked } from "./kernel-lock.js";

const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 250;
/** A holder writes its name in the file just after it gets the lock, so a waiter may have to look again. */
const NAMING_MS = 1000;
const UNKNOWN_HOLDER = "another process";

const holderSchema = z.object({ pid: z.number(), host: z.string(), purpose: z.string(), since: z.string() });

export function createLocks(): Locks {
  return { acquire, tryAcquire };
}

async function acquire({ path, purpose, timeoutSec, signal, onWait }: LockRequest): Promise<Lock> {
  const start = performance.now();
  let announced = false;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
    signal?.throwIfAborted();
    const lock = await tryAcquire(path, purpose);
    if (lock) return lock;

    const holder = await describeHolder(path);
    const waitedMs = performance.now() - start;
    const leftMs = timeoutSec * 1000 - waitedMs;
    if (!announced && (holder !== null || waitedMs > NAMING_MS)) {
      announced = true;
      onWait?.(holder ?? UNKNOWN_HOLDER);
    }
    if (leftMs <= 0) {
      throw infrastructureError(
        "lock-timeout",
        `Waited ${timeoutSec} s for the lock ${path}, which is held by ${holder ?? UNKNOWN_HOLDER}. ` +
          "Run again when that has finished, or stop it: the lock is free as soon as it ends.",
      );
    }
    await sleep(Math.min(pauseMs, leftMs));
  }
}

async function tryAcquire(path: string, purpose: string): Promise<Lock | null> {
  for (;;) {
    await mkdir(dirname(path), { recursive: true });
    const fd = await openLocked(path);
    if (fd === null) return null;
    try {
      if (isStillAt(path, fd)) return hold(fd, purpose);
    } catch (error) {
      closeSync(fd);
      throw error;
    }
    closeSync(fd);
  }
}

/** A lock on a file that its last holder deleted keeps nobody out. */
function isStillAt(path: string, fd: number): boolean {
  const opened = fstatSync(fd, { bigint: true });
  const named = statSync(path, { bigint: true, throwIfNoEntry: false });
  return named?.ino === opened.ino && named.dev === opened.dev;
}

function hold(fd: number, purpose: string): Lock {
  const holder = { pid: process.pid, host: hostname(), purpose, since: new Date().toISOString() };
  ftruncateSync(fd);
  writeSync(fd, `${JSON.stringify(holder)}\n`, 0);
  let held = true;
  return {
    release() {
      if (held) {
        held = false;
        try {
          ftruncateSync(fd);
        } finally {
          closeSync(fd);
        }
      }
      return Promise.resolve();
    },
  };
}

async function describeHolder(path: string): Promise<string | null> {
  try {
    const { pid, host, purpose, since } = holderSchema.parse(JSON.parse(await readFile(path, "utf8")));
    return `${purpose} (process ${pid} on ${host}, since ${since})`;
  } catch {
    return null;
  }
}
