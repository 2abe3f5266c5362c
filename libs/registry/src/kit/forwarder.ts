/** The name of the channel's process in a sandbox. The network starts it, and a trial tells it from an agent's by this. */
export const FORWARDER_TITLE = "benchgate-link";
