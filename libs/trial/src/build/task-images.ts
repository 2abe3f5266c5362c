import type { Image } from "@benchgate/registry";
import type { Task } from "@benchgate/task";
import { agentSourceOf, verifierSourcesOf } from "../spec/environment-source.js";
import type { ImageControl } from "../spec/spec.js";
import type { Images } from "./images.js";

/** Every image that a task names, its side services' too, in a fixed order. Their ids are part of a cached trial's key. */
export async function imagesOfTask(task: Task, images: Images, control: ImageControl): Promise<Image[]> {
  const sources = [agentSourceOf(task), ...verifierSourcesOf(task)];
  // A Compose file is refused before anything is built.
  const compositions = await Promise.all(sources.map((source) => images.compositionOf(source)));
  const made: Image[] = [];
  for (const [index, source] of sources.entries())
    made.push(...(await images.forServices(source, compositions[index] ?? null, control)).values());
  return made;
}

/** The id of each `wanted` prebuilt or parent image of a task, by the name that it is asked for by. */
export async function tagsOfTask(
  task: Task,
  images: Images,
  wanted: (name: string) => boolean,
  control: ImageControl,
): Promise<Map<string, string>> {
  const names = new Set<string>();
  await imagesOfTask(
    task,
    images.dry((name) => names.add(name)),
    control,
  );
  const tags = new Map<string, string>();
  for (const name of [...names].filter(wanted))
    tags.set(name, (await images.named(name, task.environment.buildTimeoutSec, control)).id);
  return tags;
}
