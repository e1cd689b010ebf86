import { at, type Json, mapAt, textAt } from '../../base/json';
import { HIDDEN, isSecretField } from '../../kube/secret-values';
import { DUPLICATE_KEY } from '../../yaml/read-value';
import type { Disk } from './disk';
import type { Built } from './item';
import { isLocalConfig } from './local-config';
import type { Problem } from './problem';
import type { FileContents, OtherDocument } from './read-manifests';

const TEMPLATE = /\{\{|\{%|<%|^#@/m;
/** Other YAML has a `kind` too, but deeper down and with no `apiVersion`. */
const MANIFEST = /^["']?(?:apiVersion|kind)["']?\s*:|\bapiVersion["']?\s*:/m;
/** Settings of programs that have the shape of an object, and that no cluster serves. */
const OTHER_PROGRAMS =
  /^(?:backstage\.io|scaffolder\.backstage\.io|skaffold|kind\.x-k8s\.io|k3d\.io|eksctl\.io|kpt\.dev|kubeadm\.k8s\.io|k0sctl\.k0sproject\.io|kuttl\.dev|cli\.kyverno\.io|[\w.]+\.config\.k8s\.io|audit\.k8s\.io)\//;

/** A file that Flux or kustomize builds: all of it has to be Kubernetes objects. */
export function builtFile(path: string, disk: Disk): Built {
  const contents = disk.read(path);
  const { file, manifests, others, faults } = contents;
  for (const fault of faults) disk.report({ rule: 'kubernetes/unreadable-file', ...fault });

  const nonObjects = others.filter(({ value }) => !isLocalConfig(value));
  for (const other of nonObjects) {
    if (mapAt(other.value, 'sops')) disk.skip(file, 'The file is encrypted.');
    else disk.report(misspeltList(other) ?? incomplete(other) ?? stray(other));
  }
  for (const { oddKey, object, lineOf } of manifests) {
    if (!oddKey || isLocalConfig(object)) continue;
    // A Secret's value in braces is read as a key.
    const key = oddKey.length > 2 && isSecretField(object, oddKey) ? HIDDEN : oddKey.at(-1);
    const message = `The key ${key} is not a string, which can make kustomize fail with 'unsupported type'.`;
    disk.report({ rule: 'flux/unquoted-key', file, line: lineOf(oddKey), message, fix: 'Put it in quotes.', object });
  }
  return { items: itemsIn(path, contents, disk), isComplete: faults.length + nonObjects.length === 0 };
}

/** A file that nothing here applies. It may be a template, or YAML for another program, unless the user has named it. */
export function plainFile(path: string, disk: Disk, isNamed = false): Built {
  const contents = disk.read(path);
  const { file, text, others, faults } = contents;
  const namesKind = /\b(?:apiVersion|kind)"?\s*:/.test(text);
  if (faults.length > 0 && TEMPLATE.test(text)) {
    if (namesKind) disk.skip(file, 'The file is a template, and not yet YAML.');
    return { items: [], isComplete: false };
  }

  for (const fault of faults) {
    // Other programs accept what Kubernetes does not: JSON with comments, duplicate keys.
    if (!namesKind && (path.endsWith('.json') || fault.message.startsWith(DUPLICATE_KEY))) continue;
    if (isNamed || text === '' || MANIFEST.test(text)) disk.report({ rule: 'kubernetes/unreadable-file', ...fault });
    else disk.skip(file, `It is not valid YAML at line ${fault.line}, and does not seem to be meant for Kubernetes.`);
  }
  for (const other of others) {
    const { value } = other;
    if (isForAnotherProgram(value)) continue;
    const isTyped = Boolean(textAt(value, 'kind') || textAt(value, 'apiVersion'));
    const problem = isTyped && textAt(value, 'metadata', 'name') ? incomplete(other) : misspeltList(other);
    // It may be a patch, or input for another program.
    if (problem) disk.report({ ...problem, severity: 'warning' });
    else if (isTyped && (at(value, 'spec') || at(value, 'metadata')) && !isLocalConfig(value)) {
      disk.skip(file, 'A document has no name, so it is not a complete object.');
    }
  }
  const items = itemsIn(path, contents, disk).filter(({ object }) => !isForAnotherProgram(object));
  return { items, isComplete: faults.length === 0 };
}

function isForAnotherProgram(document: Json): boolean {
  return OTHER_PROGRAMS.test(textAt(document, 'apiVersion') ?? '');
}

function itemsIn(path: string, { file, manifests }: FileContents, disk: Disk): Built['items'] {
  return manifests.flatMap((source) => {
    const { object } = source;
    if (isLocalConfig(object) || /^(?:builtin$|kustomize\.config\.k8s\.io\/)/.test(object.apiVersion)) return [];
    if (!object.kind.startsWith('ENC[')) return { object, path, source };
    disk.skip(file, 'The file is encrypted.');
    return [];
  });
}

function incomplete({ file, value, lineOf }: OtherDocument): Problem | undefined {
  const kind = textAt(value, 'kind') || 'object';
  if (!textAt(value, 'kind') && !textAt(value, 'metadata', 'name')) return undefined;
  const rule = 'kubernetes/incomplete-object';
  if (textAt(value, 'metadata', 'generateName')) {
    const message = `This ${kind} has only a 'generateName'. Flux applies objects by name, so the build fails.`;
    return { rule, file, line: lineOf(['metadata', 'generateName']), message, fix: "Give it a 'metadata.name'." };
  }
  const key = ['apiVersion', 'kind'].find((one) => !textAt(value, one)) ?? 'metadata.name';
  const message = `This ${kind} has no '${key}' string, so the build that includes it fails.`;
  return { rule, file, line: lineOf(key.split('.')), message, fix: `Give it one, or move it out of the build.` };
}

function misspeltList({ file, value, lineOf }: OtherDocument): Problem | undefined {
  const kind = textAt(value, 'kind') ?? '';
  if (!/list\W*$/i.test(kind.normalize('NFKC')) || !textAt(value, 'items', 0, 'apiVersion')) return undefined;
  const message = `The kind '${kind}' does not end in 'List', so its items are not read as objects.`;
  return { rule: 'kubernetes/incomplete-object', file, line: lineOf(['kind']), message, fix: "Write 'kind: List'." };
}

function stray({ file, lineOf }: OtherDocument): Problem {
  return {
    rule: 'flux/stray-yaml',
    file,
    line: lineOf(),
    message: `${file.split('/').at(-1)} is not a Kubernetes object, so the build of its folder fails.`,
    fix: "Move it out of the Kustomization's path, or list only the manifests in a kustomization.yaml.",
  };
}
