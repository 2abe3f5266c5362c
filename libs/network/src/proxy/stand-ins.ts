import { INTERCEPTION } from "@benchgate/registry";

const MOST = 65_534;

/** The addresses that a trial's sandboxes get for outside names. An address keeps its name for the whole trial. */
export class StandIns {
  private readonly addresses = new Map<string, string>();
  private readonly names = new Map<string, string>();

  /** Undefined once all are taken. */
  addressOf(name: string): string | undefined {
    if (!this.addresses.has(name) && this.addresses.size < MOST) {
      const number = this.addresses.size + 1;
      const address = `${INTERCEPTION.standIns}.${number >> 8}.${number & 0xff}`;
      this.addresses.set(name, address);
      this.names.set(address, name);
    }
    return this.addresses.get(name);
  }

  nameOf(address: string): string | undefined {
    return this.names.get(address);
  }
}
