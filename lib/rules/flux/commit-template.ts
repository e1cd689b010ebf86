import { textAt } from '../../base/json';
import { IMAGE_API, IMAGE_UPDATE_AUTOMATION } from '../../systems/flux/names';
import { fluxMinor, GATE_MINOR } from '../../systems/flux/version';
import type { Rule } from '../core/rule';

const TEMPLATE = ['spec', 'git', 'commit', 'messageTemplate'];

/** `.Updated`, and whatever `.Changed` does not have, such as the `Images` and `Files` of `.Updated`. */
const REMOVED = /(?<![\w)])\.(Updated\b|Changed\.(?!(FileChanges|Changes|Objects)\b)\w+)/;

/** The code in the actions of a Go template, without comments and strings. */
function codeOf(template: string): string {
  const actions = template.replace(/\{\{-?\s*\/\*.*?\*\/\s*-?\}\}/gs, '').match(/\{\{.*?\}\}/gs) ?? [];
  return actions.join(' ').replace(/"(\\.|[^"\\])*"|`[^`]*`/g, '');
}

export const removedTemplateField: Rule = {
  id: 'flux/commit-template-field',
  severity: 'error',
  summary: "An image automation's commit message reads a field that Flux no longer has, such as `.Updated`.",
  types: [IMAGE_UPDATE_AUTOMATION],
  *check(automation, context) {
    const [field] = REMOVED.exec(codeOf(textAt(automation, ...TEMPLATE) ?? '')) ?? [];
    // The controller that serves version 1 has none of these fields, whichever version the manifest names.
    const minor = automation.apiVersion === IMAGE_API ? GATE_MINOR : fluxMinor(context);
    if (!field || (minor !== undefined && minor < GATE_MINOR)) return;
    yield {
      field: TEMPLATE,
      severity: minor === undefined ? 'warning' : 'error',
      message: `Since Flux 2.${GATE_MINOR} a commit message has no '${field}', so the automation stalls at its first update and commits nothing.`,
      fix: "Use '.Changed', as in '{{ range .Changed.Changes }}{{ .OldValue }} -> {{ .NewValue }}{{ end }}'. It also has 'FileChanges' and 'Objects'.",
    };
  },
};
