import { randomInt } from "node:crypto";
import { existsSync } from "node:fs";
import { networkInterfaces } from "node:os";
import type { GroupMember, GroupSpec } from "@benchgate/registry";
import type Docker from "dockerode";
import { RUN_LABEL } from "../../shared/index.js";
import type { Engine } from "../engine/engine.js";
import { isRefusal } from "../engine/errors.js";
import { removeResource } from "../engine/remove.js";

/** Docker's own pools hold some 30 networks. This range holds 1,024, of 61 members each. */
const RANGE = "10.231";
const SIZE = 64;
const TAKEN = /overlap|already (being )?used/i;
const TRIES = 50;

interface Subnet {
  /** The engine's name for it. */
  id: string;
  online: boolean;
  /** The address with that number. */
  address: (host: number) => string;
}

export interface Attachment {
  request: Pick<Docker.ContainerCreateOptions, "HostConfig" | "NetworkingConfig">;
  /** Older engines take only one network at a container's creation. */
  later: [id: string, endpoint: Docker.EndpointSettings][];
  offline: boolean;
  /** The addresses of the members on its networks. */
  peers: string[];
}

/**
 * A group's networks. Every member's address is fixed beforehand and is in the others' `/etc/hosts`, so names
 * work without the engine's DNS, and for members that have yet to start.
 */
export class GroupNetworks {
  private readonly subnets = new Map<string, Subnet>();

  constructor(
    private readonly engine: Engine,
    private readonly spec: GroupSpec,
    private readonly prefix: string,
  ) {}

  async create(): Promise<void> {
    for (const [index, { name, online }] of this.spec.networks.entries()) {
      this.spec.signal.throwIfAborted();
      this.subnets.set(name, await this.subnet(`${this.prefix}-${index}`, online));
    }
  }

  async remove(): Promise<void> {
    await Promise.all([...this.subnets.values()].map(({ id }) => removeResource(this.engine, "network", id)));
  }

  attachment(member: GroupMember): Attachment {
    const joined = member.networks.flatMap(({ network, names }) => {
      const subnet = this.subnets.get(network);
      return subnet ? [{ network, names, subnet }] : [];
    });
    const [first, ...later] = joined.map(({ names, subnet }): Attachment["later"][number] => [
      subnet.id,
      { IPAMConfig: { IPv4Address: this.addressOf(member, subnet) }, Aliases: [...names] },
    ]);
    if (!first) return { request: { HostConfig: { NetworkMode: "none" } }, later, offline: false, peers: [] };

    const hosts = joined.flatMap(({ network, subnet }) =>
      this.spec.members.flatMap((other) =>
        other.networks
          .filter((each) => each.network === network)
          .flatMap(({ names }) => names.map((name) => `${name}:${this.addressOf(other, subnet)}`)),
      ),
    );
    const peers = joined.flatMap(({ subnet }) =>
      this.spec.members.map((each) => this.addressOf(each, subnet)),
    );
    const offline = joined.every(({ subnet }) => !subnet.online);
    const HostConfig = { NetworkMode: first[0], ExtraHosts: hosts, ...(offline && this.offlineSettings()) };
    return {
      request: { HostConfig, NetworkingConfig: { EndpointsConfig: { [first[0]]: first[1] } } },
      later,
      offline,
      peers,
    };
  }

  /** An engine's resolver may pass names on to the internet, and Podman's bridge has a link-local address. */
  private offlineSettings(): Docker.HostConfig {
    const linkLocal = this.engine.podman !== null && existsSync("/proc/sys/net/ipv6");
    const Sysctls = { "net.ipv6.conf.all.disable_ipv6": "1", "net.ipv6.conf.lo.disable_ipv6": "0" };
    return { Dns: ["127.0.0.1"], ...(linkLocal && { Sysctls }) };
  }

  private addressOf(member: GroupMember, subnet: Subnet): string {
    return subnet.address(2 + this.spec.members.indexOf(member));
  }

  private async subnet(id: string, online: boolean): Promise<Subnet> {
    const { engine, spec } = this;
    for (let attempt = 1; ; attempt += 1) {
      const [block, start] = [`${RANGE}.${randomInt(256)}.`, SIZE * randomInt(256 / SIZE)];
      const address = (host: number): string => `${block}${start + host}`;
      const own = Object.values(networkInterfaces()).flat();
      if (attempt < TRIES / 2 && own.some((each) => each?.address.startsWith(block))) continue;
      const request = {
        Name: id,
        Driver: "bridge",
        Internal: !online,
        Labels: { [RUN_LABEL]: spec.runId },
        IPAM: { Driver: "default", Config: [{ Subnet: `${address(0)}/26` }] },
        // Otherwise Docker gives the host an address even on an internal network.
        ...(!online &&
          engine.podman === null && { Options: { "com.docker.network.bridge.inhibit_ipv4": "true" } }),
      };
      try {
        await engine.call("create a network", ({ abortSignal }) =>
          engine.docker.createNetwork({ ...request, abortSignal }),
        );
        return { id, online, address };
      } catch (error) {
        if (!isRefusal(error, TAKEN) || attempt === TRIES) throw error;
      }
    }
  }
}
