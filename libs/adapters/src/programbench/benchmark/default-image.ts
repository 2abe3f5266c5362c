/** Where upstream publishes each instance's image. */
export const DEFAULT_IMAGE = { org: "programbench", tag: "task_cleanroom_v6" };
