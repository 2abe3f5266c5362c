export interface YamlLimits {
  depth: number;
  /** Keys and values, with the aliases written out: those can make a small file stand for a huge one. */
  values: number;
}

/** The message says what is wrong and what to do. */
export class YamlFault extends Error {
  constructor(
    message: string,
    readonly line: number,
  ) {
    super(message);
  }
}
