import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import {
  isBinaryExpression,
  isImportDeclaration,
  isNoSubstitutionTemplateLiteral,
  isStringLiteral,
  isTemplateExpression,
  type Node,
  SyntaxKind,
} from 'typescript/ast';
import { API } from 'typescript/sync';
import { checkout } from './shared';

/** A string in the source. Strings that are joined with `+` count as one, and `…` stands for each value put into it. */
export interface SourceText {
  readonly file: string;
  readonly text: string;
  readonly node: Node;
}

/** Every string of the TypeScript files under these folders of the checkout. */
export function textsIn(...folders: string[]): SourceText[] {
  const files = folders.flatMap((folder) =>
    readdirSync(join(checkout, folder), { recursive: true, encoding: 'utf8' })
      .filter((file) => file.endsWith('.ts'))
      .map((file) => `${folder}/${file.replaceAll('\\', '/')}`),
  );
  const api = new API({ cwd: checkout });
  const texts: SourceText[] = [];
  try {
    for (const file of files) {
      const visit = (node: Node): void => {
        if (isImportDeclaration(node)) return;
        const text = isJoin(node.parent) ? undefined : textOf(node);
        if (text !== undefined) texts.push({ file, text, node });
        node.forEachChild(visit);
      };
      api.createSourceFileFromFile(join(checkout, file)).sourceFile.forEachChild(visit);
    }
  } finally {
    api.close();
  }
  return texts;
}

function isJoin(node: Node) {
  return isBinaryExpression(node) && node.operatorToken.kind === SyntaxKind.PlusToken;
}

function textOf(node: Node): string | undefined {
  if (isStringLiteral(node) || isNoSubstitutionTemplateLiteral(node)) return node.text;
  if (isTemplateExpression(node))
    return [node.head, ...node.templateSpans.map(({ literal }) => literal)].map(({ text }) => text).join('…');
  if (!isBinaryExpression(node) || !isJoin(node)) return undefined;
  const sides = [node.left, node.right].map(textOf);
  return sides.some((side) => side !== undefined) ? sides.map((side) => side ?? '…').join('') : undefined;
}
