import {
  type ClassDeclaration,
  type FunctionDeclaration,
  isClassDeclaration,
  isConstructorDeclaration,
  isFunctionDeclaration,
  isInterfaceDeclaration,
  isMethodDeclaration,
  isMethodSignatureDeclaration,
  isTypeAliasDeclaration,
  isTypeReferenceNode,
  type Node,
  SyntaxKind,
} from 'typescript/ast';
import { SymbolFlags, type Type, type Symbol as TypeSymbol } from 'typescript/sync';
import { commentOn, type Declarations, declarationOf, isOwn } from './declarations';
import { type Prop, PropReader, type Props } from './props';
import { code, membersOf, type TypeWriter } from './type-text';

type Signature = Pick<FunctionDeclaration, 'parameters' | 'type'> & Node;

/** Writes the text under the heading of one class, function or type. */
export class SectionWriter {
  /** By the type of a class's props: that class, whose section has the table. */
  readonly owners = new Map<TypeSymbol, TypeSymbol>();
  private readonly props: PropReader;

  constructor(
    private readonly declarations: Declarations,
    private readonly types: TypeWriter,
    private readonly exported: readonly TypeSymbol[],
  ) {
    this.props = new PropReader(declarations, types);
    for (const symbol of exported) {
      const props = exported.find(({ name }) => name === `${symbol.name}Props`);
      if (props) this.owners.set(props, symbol);
    }
  }

  /** Its paragraphs. */
  write(symbol: TypeSymbol): string[] {
    const node = declarationOf(symbol);
    const owner = this.owners.get(symbol);
    if (!node) return [];
    if (owner) return [`The props of ${this.types.link(owner)}, which are listed there.`];
    if (isFunctionDeclaration(node)) return this.callable(symbol.name, node);
    const body = isClassDeclaration(node) ? this.class(symbol, node) : this.shape(symbol, 'Field');
    return [commentOn(node).text, ...body, ...this.methods(symbol, node)];
  }

  private class(symbol: TypeSymbol, node: ClassDeclaration): string[] {
    const [props] = [...this.owners].find(([, owner]) => owner === symbol) ?? [];
    const create = node.members.filter(isConstructorDeclaration).find((one) => !has(one, SyntaxKind.PrivateKeyword));
    const base = node.heritageClauses?.[0]?.types[0]?.getFirstToken();
    const ownBase = base && this.declarations.ownTypeAt(base);
    // Such as `isMetric`, by which the package recognizes its own values.
    const isBrand = (prop: TypeSymbol): boolean => prop.name === `is${symbol.name}`;
    const isListed = (prop: TypeSymbol): boolean => {
      const member = declarationOf(prop);
      const isPublic = member?.parent === node && !has(member, SyntaxKind.PrivateKeyword);
      return isPublic && !(prop.flags & SymbolFlags.Method) && !isBrand(prop);
    };
    const { rows } = this.props.read(this.typeOf(symbol), isListed);
    const property = ({ name, type, comment, need }: Prop): string[] => [
      `\`${name}\``,
      type + (need === 'optional' ? ' or `undefined`' : ''),
      comment.text,
    ];
    return [
      create ? `\`new ${symbol.name}(${parametersOf(create).join(', ')})\`` : '',
      ...(props ? [commentOn(declarationOf(props)).text, ...this.shape(props, 'Prop')] : []),
      table(['Property', 'Type', 'Description'], rows.map(property)),
      ownBase ? `It also has the properties and methods of ${this.types.link(ownBase)}.` : '',
    ];
  }

  private methods({ name }: TypeSymbol, node: Node): string[] {
    const members: readonly Node[] = isClassDeclaration(node) || isInterfaceDeclaration(node) ? node.members : [];
    return members.flatMap((member) => {
      if (!isMethodDeclaration(member) && !isMethodSignatureDeclaration(member)) return [];
      if (has(member, SyntaxKind.PrivateKeyword)) return [];
      const method = member.name.getText();
      const called = has(member, SyntaxKind.StaticKeyword) ? `${name}.${method}` : method;
      return [`#### ${name}.${method}`, ...this.callable(called, member)];
    });
  }

  private callable(name: string, node: Signature): string[] {
    const { text, throws } = commentOn(node);
    const parameters = parametersOf(node).map((parameter, position) => {
      const type = node.parameters[position]?.type;
      return `${parameter}: ${type ? this.types.declared(type) : ''}`;
    });
    const result = node.type && node.type.kind !== SyntaxKind.VoidKeyword ? `: ${this.types.declared(node.type)}` : '';
    return [`**${name}**(${parameters.join(', ')})${result}`, text, throws ? `Throws ${throws}.` : ''];
  }

  /** An interface or a type alias. */
  private shape(symbol: TypeSymbol, heading: string): string[] {
    const node = declarationOf(symbol);
    const type = this.typeOf(symbol);
    const isPlain = (member: Type): boolean =>
      member.isIntersectionType() ? member.getTypes().every(isPlain) : isData(member, this.declarations);
    if (node && isTypeAliasDeclaration(node) && !membersOf(type).every(isPlain)) {
      // The definition of a generic type says less than its comment.
      return node.typeParameters ? [] : [`Type: ${this.types.declared(node.type)}`];
    }
    // What comes from a large exported type is not repeated.
    const bases = this.basesOf(node).filter((base) => this.typeOf(base).getProperties().length > 8);
    const inherited = bases.map((base) => ({
      base,
      names: this.typeOf(base)
        .getProperties()
        .map(({ name }) => name),
    }));
    const isOwnProp = ({ name, flags }: TypeSymbol): boolean =>
      !(flags & SymbolFlags.Method) && !inherited.some(({ names }) => names.includes(name));
    return [
      ...propsTable(heading, this.props.read(type, isOwnProp)),
      ...inherited.map(
        ({ base, names }) => `Also takes the fields of ${this.types.link(base)}: ${names.map(code).join(', ')}.`,
      ),
    ];
  }

  private basesOf(node: Node | undefined): TypeSymbol[] {
    const clauses = node && isInterfaceDeclaration(node) ? (node.heritageClauses?.[0]?.types ?? []) : [];
    return [...clauses].flatMap((clause) => {
      const name = isTypeReferenceNode(clause) ? clause.typeName : clause.getFirstToken();
      const base = name && this.declarations.ownTypeAt(name);
      return base && this.exported.includes(base) ? [base] : [];
    });
  }

  private typeOf(symbol: TypeSymbol): Type {
    return this.declarations.checker.getDeclaredTypeOfSymbol(symbol);
  }
}

/** An object type of this package that is written as a literal, so not a class, a list or a map. */
function isData(type: Type, { checker }: Declarations): boolean {
  const symbol = type.isObjectType() ? type.getSymbol() : undefined;
  if (!symbol || symbol.flags & SymbolFlags.Class || checker.getIndexInfosOfType(type).length > 0) return false;
  return type.isMappedType() || isOwn(declarationOf(symbol));
}

function has(node: Node, modifier: SyntaxKind): boolean {
  return node.getModifiers()?.some(({ kind }) => kind === modifier) ?? false;
}

function parametersOf({ parameters }: Pick<Signature, 'parameters'>): string[] {
  return parameters.map(({ name, questionToken }) => name.getText() + (questionToken ? '?' : ''));
}

function propsTable(heading: string, { rows, discriminator }: Props): string[] {
  const cells = ({ name, type, comment, need, onlyFor }: Prop): string[] => {
    const given = comment.default ?? '';
    const fallback = given.startsWith('- ') ? given.slice(2) : /\s.*\s/.test(given) ? given : code(given);
    const only = onlyFor && name !== discriminator && `Only with \`${discriminator}\` ${onlyFor.map(code).join(', ')}.`;
    const required = { required: 'yes', alternative: 'one of', optional: '' }[need];
    return [`\`${name}\``, type, required, fallback, [comment.text, only].filter(Boolean).join(' ')];
  };
  return [table([heading, 'Type', 'Required', 'Default', 'Description'], rows.map(cells))];
}

export function table(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replace(/\s+/g, ' ').replaceAll('|', '\\|')).join(' | ')} |`;
  return rows.length === 0 ? '' : [headings, headings.map(() => '---'), ...rows].map(line).join('\n');
}
