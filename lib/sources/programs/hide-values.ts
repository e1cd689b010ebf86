import { HIDDEN } from '../../kube/secret-values';

/** The places where kustomize, Helm and Go's YAML reader quote their input. Each keeps the text of its two groups. */
const QUOTED_INPUT = [
  /(unknown anchor ).*?( referenced)/gs,
  /(anchor )'.*?'( value contains itself)/gs,
  /(cannot (?:decode|unmarshal) !!\w+ )`.*?`( as a | into )/gs,
  /(literal sources ).*(: invalid literal source )/gs,
  /(invalid literal source ).*(, expected key=value)/gs,
  /(: line )\[[\d ]*\]( has invalid utf8 bytes).*/gs,
  /(missing [\w.]+ in object )\{\{.*?\]\}\}('|$)/gs,
  /(with config: )`.*`(: )/gs,
  /(\[patch: )".*"(\])/gs,
  /(^|: )map\[\w+\]interface \{\}\{.*\}(: json: )/gs,
  /(invalid map key: |node contents:\s?|out of bounds for value ).*()/gs,
];

/** A program's error without the values that it quotes, since those may be a Secret's. */
export function hideValues(error: string): string {
  return QUOTED_INPUT.reduce((text, pattern) => text.replace(pattern, `$1${HIDDEN}$2`), error);
}
