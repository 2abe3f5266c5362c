// What a name says about its value. Names are read as words, in any case style.

const wordSet = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/));

/** Each counts as a word of its own, and at the end of a longer one, as in `PGPASSWORD`. */
const SECRET_ENDING =
  /^(.*?)(secrets?|passwords?|passwd|passphrase|passcode|pass|pwd|tokens?|credentials?|creds|keys?|auth|authori[sz]ation|cookies?)$/;
/** Too short to be told at the end of a longer word. */
const SECRET_WORDS = wordSet("pat pw psk jwt bearer cred");
/** At the start of a longer name, these are mostly verbs or other words, as in `PASS_ENV`. */
const AMBIGUOUS_FIRST = wordSet("pass pat pw pwd");

const KEY_KINDS =
  wordSet(`sort sorting order group primary foreign partition shard range row index lookup join merge cache
  object bucket s3 map dict json config setting result reward score metric answer label input output text prompt id
  unique idempotency routing public pub publishable hot short mon don tur turn hoc joc whis lac`);
const TOKEN_KINDS =
  wordSet(`max min num n total new input output prompt completion answer thinking reasoning context
  cache cached per pad eos bos unk sep cls mask stop start end special image next first last page be`);
const PASS_KINDS =
  wordSet(`by com sur tres over under ask first second single multi one two forward backward render
  must should all to min max num n test tests`);
/** By secret word: the words before it, joined to it or not, that give it another meaning. */
const OTHER_MEANINGS: ReadonlyMap<string, ReadonlySet<string>> = new Map([
  ["key", KEY_KINDS],
  ["token", TOKEN_KINDS],
  ["pass", PASS_KINDS],
  ["pwd", wordSet("old")],
]);

/** After a secret word, these make the name one of a fact about the secret, as in `API_KEY_FILE`. */
const FACTS =
  wordSet(`file files filename path paths dir directory folder location sock socket url uri endpoint host
  hostname server domain port region name names id ids arn user username email env var variable helper command cmd
  mode type kind method scheme provider backend source strategy policy format encoding algorithm alg version
  prefix suffix pattern regex separator delimiter field fields column columns col order scope scopes issuer audience
  length len size bits count limit limits budget max min rate ratio threshold score percent cost price usage per
  ttl timeout expiry expires expiration lifetime age interval seconds sec ms days retries attempts
  enabled disabled required optional level style map layout binding bindings`);

/**
 * `secret`: any value is one. `maybe`: the name may as well be a count's or a setting's, so the value decides.
 */
export type NameVerdict = "secret" | "maybe" | "plain";

export function judgeName(name: string): NameVerdict {
  const words = wordsOf(name);
  // The shell's working folder.
  if (name === "PWD") return "plain";
  // These are one half of a credential, and are replaced together with the other.
  if (/(accesskey|apikey|modaltoken)id$/.test(words.join(""))) return "secret";
  const verdicts = words.map((word, index): NameVerdict => {
    const [, joined = "", ending = SECRET_WORDS.has(word) ? word : undefined] =
      SECRET_ENDING.exec(word) ?? [];
    const after = words.slice(index + 1);
    if (ending === undefined || after.some((later) => FACTS.has(later))) return "plain";
    const singular = ending.replace(/^(key|token)s$/, "$1");
    if (OTHER_MEANINGS.get(singular)?.has(joined || (words[index - 1] ?? ""))) return "plain";
    const leads = index === 0 && joined === "" && after.length > 0;
    if (leads && AMBIGUOUS_FIRST.has(ending)) return "plain";
    return singular !== ending || (leads && ["key", "auth"].includes(ending)) ? "maybe" : "secret";
  });
  return (["secret", "maybe"] as const).find((verdict) => verdicts.includes(verdict)) ?? "plain";
}

/** In lower case, less a number at a word's end, as in `KEY2`. */
function wordsOf(name: string): string[] {
  return name
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z]{2})/g, "$1$2 ")
    .toLowerCase()
    .replace(/pass[^a-z]?(word|phrase|code)/g, "pass$1")
    .split(/[^a-z\d]+/)
    .map((word) => (word === "s3" ? word : word.replace(/\d{1,9}$/, "")))
    .filter(Boolean);
}
