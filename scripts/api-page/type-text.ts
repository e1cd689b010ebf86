import { isIndexedAccessTypeNode, isTypeReferenceNode, type Node, type TypeNode } from 'typescript/ast';
import type { Type, Symbol as TypeSymbol } from 'typescript/sync';
import type { Declarations } from './declarations';

/** Writes types as Markdown, in which each type of this package is a link. */
export class TypeWriter {
  /** Each type that has been linked to, and so needs a section. */
  readonly linked = new Set<TypeSymbol>();

  constructor(
    private readonly declarations: Declarations,
    private readonly anchorOf: (symbol: TypeSymbol) => string,
  ) {}

  link(symbol: TypeSymbol): string {
    this.linked.add(symbol);
    return `[\`${symbol.name}\`](#${this.anchorOf(symbol)})`;
  }

  /** A type as it is declared, on one line, and without the `readonly` that every prop has. */
  declared(node: TypeNode): string {
    const source = node.getSourceFile().text;
    const parts: string[] = [];
    let [text, position] = ['', node.getStart()];
    const takeUpTo = (replaced: Node): void => {
      text += source.slice(position, replaced.getStart());
      position = replaced.end;
    };
    const visit = (child: Node): void => {
      const own = isTypeReferenceNode(child) && this.declarations.ownTypeAt(child.typeName);
      const values = isIndexedAccessTypeNode(child) && literalsOf(this.declarations.checker.getTypeFromTypeNode(child));
      if (own) {
        takeUpTo(child.typeName);
        parts.push(code(text), this.link(own));
        text = '';
      }
      if (!values) return void child.forEachChild(visit);
      takeUpTo(child);
      text += values.map((value) => `'${value}'`).join(' | ');
    };
    visit(node);
    return [...parts, code(text + source.slice(position, node.end))].join('').trim();
  }
}

/** The values of a type that is a set of strings. */
export function literalsOf(type: Type): string[] | undefined {
  const values = membersOf(type).map((member) => (member.isStringLiteralType() ? member.value : undefined));
  return values.every((value) => value !== undefined) ? values : undefined;
}

export function membersOf(type: Type): readonly Type[] {
  return type.isUnionType() ? type.getTypes() : [type];
}

/** A piece of a type. Spaces at its ends stay outside the backticks, so that a long type can wrap there. */
export function code(piece: string): string {
  const text = piece
    .replace(/\/\*\*[\s\S]*?\*\/|\breadonly /g, '')
    .replace(/\s+/g, ' ')
    .replaceAll('; }', ' }')
    .replaceAll('"', "'");
  const [, before, inner, after] = /^( ?)(.*?)( ?)$/.exec(text) ?? [];
  if (!inner || inner === '|') return text;
  return before + (inner.includes('`') ? `\`\` ${inner} \`\`` : `\`${inner}\``) + after;
}
