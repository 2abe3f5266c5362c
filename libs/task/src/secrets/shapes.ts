// What a text gives away by its shape. Every repeat has a bound, so a search takes linear time.

/** Providers' keys, in their exact form. */
export const KEY_SHAPES: Readonly<Record<string, RegExp>> = {
  "an Anthropic key": /sk-ant-[a-z]{3,5}\d\d-[\w-]{32,200}/,
  "an OpenAI key": /sk-(?:proj|svcacct|admin)-[\w-]{40,200}|sk-[A-Za-z\d]{20}T3BlbkFJ[A-Za-z\d]{20}/,
  "a Google API key": /AIza[\w-]{35}/,
  "a GitHub token": /gh[pousr]_[A-Za-z\d]{36}|github_pat_\w{82}/,
  "a GitLab token": /glpat-[\w-]{20,100}/,
  "an AWS access key": /A[KS]IA[A-Z\d]{16}/,
  "a Hugging Face token": /hf_[A-Za-z\d]{34}/,
  "a Slack token": /xox[abprs]-\d{8,14}-[A-Za-z\d-]{20,100}/,
  "a Stripe key": /[sr]k_live_[A-Za-z\d]{24,100}/,
  "an npm token": /npm_[A-Za-z\d]{36}/,
  "a PyPI token": /pypi-AgE[\w-]{50,300}/,
};

/** Like enough to a key to be hidden, though not for a check to report it. */
const LIKELY_KEYS = [
  /(?:sk-(?:ant|proj|or)-|gh[pousr]_|github_pat_|xox[abprs]-)[\w-]{12,400}/,
  /(?:sk-|hf_|gsk_|xai-|dtn_|[sr]k_(?:live|test)_)[A-Za-z\d]{20,400}/,
  /eyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{8,2000}/,
];
const ANY_KEY = [...LIKELY_KEYS, ...Object.values(KEY_SHAPES)].map(({ source }) => source).join("|");

/** In each, the first group is the secret. */
export const SECRET_PATTERNS: readonly RegExp[] = [
  new RegExp(`(?<![A-Za-z\\d])(${ANY_KEY})(?![\\w-])`, "dg"),
  /(-----BEGIN [A-Z ]{0,12}PRIVATE KEY(?: BLOCK)?-----(?:[^-]|-(?!----)){0,16000}(?:-----END [A-Z ]{0,32}-----)?)/dg,
  // A URL's password may hold an @ or a slash that was not escaped. A port, or an image's digest, is no password.
  /:\/\/[^\s/:[]{0,200}:(?!\d{1,5}[/?#,])([^\s"]{1,1000}?)@(?!sha256:)(?=[^\s@,"]{0,2000}(?:[\s,"]|$)|[\w-]{1,64}[.:][\w.:-]{1,200}\/)/dg,
  // A token in the place of the user.
  /\bhttps?:\/\/([^\s/:@]{16,1000})(?::[^\s/@]{0,20})?@/dgi,
  /\b(?:Bearer|Basic) (?=[\w.~+/-]{0,200}[\d_=-])([\w.~+/-]{8,4000}={0,2})/dg,
  /\b(?:hooks\.slack\.com\/services|discord(?:app)?\.com\/api\/webhooks)\/([\w/-]{16,200})/dg,
  /[?&](?:key|auth|pass|sig|signature|x-(?:amz|goog)-signature)=([^\s&#"']{1,4000})/dgi,
];

/** A name and its value within a text: in a query or a connection string, a command line, JSON, or a header. */
export const ASSIGNMENT_PATTERNS: readonly RegExp[] = [
  /(?<![\w.-])([\w.-]{1,80})=["']?(?=((?<=")[^"\n]{1,4000}|(?<=')[^'\n]{1,4000}|[^\s&;"'=][^\s&;"']{0,4000}))/dg,
  /(?<![\w-])--([\w-]{1,80}) (?=([^\s"'-][^\s"']{0,4000}))/dg,
  /["']([\w.-]{1,80})["'] ?: ?["'](?=([^"'\n]{1,4000}))/dg,
  /(?<![\w-])((?:\w{1,20}-){1,4}\w{1,20}|Authorization|Cookie): (?=([^"'\n]{1,4000}))/dg,
];
