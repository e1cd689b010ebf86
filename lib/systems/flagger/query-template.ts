/** The functions that Flagger gives to the Go template of a query. */
export const QUERY_FUNCTIONS: readonly string[] = [
  'name',
  'namespace',
  'target',
  'service',
  'ingress',
  'route',
  'interval',
  'variables',
];

const GO_WORDS = new Set(
  (
    'and block break call continue define else end eq false ge gt html if index js le len lt ne nil not or print ' +
    'printf println range slice template true urlquery with'
  ).split(' '),
);

const ACTION = /\{\{((?:"(?:\\.|[^"\\])*"|`[^`]*`|\/\*[\s\S]*?\*\/|[^"`])*?)\}\}/y;
const LITERAL = /"(?:\\.|[^"\\])*"|`[^`]*`|'(?:\\.|[^'\\])*'|\/\*[\s\S]*?\*\//g;

export interface QueryTemplate {
  /** Flagger's functions that it calls. */
  readonly functions: ReadonlySet<string>;
  /** The keys that it reads as `variables.key`. */
  readonly variables: ReadonlySet<string>;
  /** What Go would refuse: unknown functions, fields of the data (there is none), and `{{` that is never closed. */
  readonly faults: readonly string[];
}

/** Reads the actions of a query, as far as is needed to tell whether Flagger can fill them in. */
export function readQueryTemplate(query: string): QueryTemplate {
  const [functions, variables, faults] = [new Set<string>(), new Set<string>(), new Set<string>()];
  let hasData = false;
  for (let start = query.indexOf('{{'); start >= 0; start = query.indexOf('{{', ACTION.lastIndex)) {
    ACTION.lastIndex = start;
    const action = ACTION.exec(query)?.[1];
    if (action === undefined) {
      faults.add('{{');
      break;
    }
    for (const [word] of action.replace(LITERAL, ' ').matchAll(/\)?[\w$.]+/g)) {
      const [head = '', key] = word.split('.');
      hasData ||= ['with', 'range', 'define', 'block'].includes(head);
      if (QUERY_FUNCTIONS.includes(head)) functions.add(head);
      else if (/^[A-Za-z_]/.test(head) ? !GO_WORDS.has(head) : /^\.[A-Za-z_]/.test(word) && !hasData) faults.add(word);
      if (head === 'variables' && key) variables.add(key);
    }
  }
  return { functions, variables, faults: [...faults] };
}
