import type { Image } from "@benchgate/registry";
import { turnsOf, type Task } from "@benchgate/task";
import type { ImageControl, Images } from "./images.js";
import { agentPlace, verifierPlace, type Place } from "./place.js";

/** The agent's, and then each separate verifier's. */
export function placesOf(task: Task): Place[] {
  const ofVerifiers = turnsOf(task).flatMap((turn) =>
    turn.verifier.separate ? [verifierPlace(turn, turn.verifier.separate)] : [],
  );
  return [agentPlace(task), ...ofVerifiers];
}

/** Every image that a task names, its side services' too, in a fixed order. Their ids are part of a cached trial's key. */
export async function imagesOfTask(task: Task, images: Images, control: ImageControl): Promise<Image[]> {
  const places = placesOf(task);
  // Whatever is refused in one is refused before anything is built.
  const compositions = await Promise.all(places.map((place) => images.compositionOf(place)));
  const made: Image[] = [];
  for (const [index, place] of places.entries())
    made.push(...(await images.forServices(place, compositions[index] ?? null, control)).values());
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
