import {
  isGetAccessorDeclaration,
  isPropertyDeclaration,
  isPropertySignatureDeclaration,
  isTypeLiteralNode,
  type Node,
  type TypeNode,
} from 'typescript/ast';
import { SymbolFlags, type Type, TypeFlags, type Symbol as TypeSymbol } from 'typescript/sync';
import { append } from '../../lib/base/maps';
import { type Comment, commentOn, type Declarations, declarationOf } from './declarations';
import { code, literalsOf, membersOf, type TypeWriter } from './type-text';

/** One row of a table of props. */
export interface Prop {
  /** A prop of an inline object has its path: `root.name`. */
  readonly name: string;
  readonly type: string;
  readonly comment: Comment;
  /** `alternative`: it is required in some forms of a union, and not allowed in others. */
  readonly need: 'required' | 'optional' | 'alternative';
  /** The values of the union's discriminator, such as `provider`, that allow it. Left out if all do. */
  readonly onlyFor?: readonly string[];
}

export interface Props {
  readonly rows: readonly Prop[];
  readonly discriminator?: string;
}

/** One member of a union. `tags` are its values of the discriminator. */
interface Form {
  readonly type: Type;
  readonly tags: readonly string[];
}

/** A prop in one form. */
interface Use extends Form {
  readonly symbol: TypeSymbol;
}

/** Flattens an object type, or a union of them, into rows. */
export class PropReader {
  constructor(
    private readonly declarations: Declarations,
    private readonly types: TypeWriter,
  ) {}

  read(type: Type, isWanted: (prop: TypeSymbol) => boolean = () => true): Props {
    const members = membersOf(type);
    const tagsOf = (member: Type, name: string): string[] | undefined => {
      const prop = this.declarations.checker.getTypeOfPropertyOfType(member, name);
      return prop && literalsOf(prop);
    };
    const discriminator = ['provider', 'type'].find(
      (name) => members.length > 1 && members.every((member) => tagsOf(member, name)),
    );
    const forms = members.map((member) => ({
      type: member,
      tags: (discriminator && tagsOf(member, discriminator)) || [],
    }));
    return { discriminator, rows: this.rows(forms, '', tagsIn(forms), discriminator, isWanted) };
  }

  private rows(
    forms: readonly Form[],
    prefix: string,
    allTags: readonly string[],
    discriminator?: string,
    isWanted: (prop: TypeSymbol) => boolean = () => true,
  ): Prop[] {
    const { checker } = this.declarations;
    const byName = new Map<string, Use[]>();
    for (const form of forms) {
      for (const symbol of checker.getPropertiesOfType(form.type).filter(isWanted)) {
        const type = checker.getNonNullableType(checker.getTypeOfSymbol(symbol));
        const isAllowed = !(type.flags & TypeFlags.Never) && type.getSymbol()?.name !== 'Unsupported';
        if (isAllowed) append(byName, symbol.name, { symbol, type, tags: form.tags });
      }
    }
    const rows = [...byName].flatMap(([name, all]) => {
      const isAlternative = (uses: readonly Use[]): boolean => {
        const fits = ({ tags }: Form): boolean => tags.length === 0 || tags.some((tag) => tagsIn(uses).includes(tag));
        return all.filter(fits).length < forms.filter(fits).length;
      };
      // Forms can describe one prop differently, and then each gets a row.
      const byText = new Map<string, Use[]>();
      for (const use of all) {
        const node = declarationOf(use.symbol);
        append(byText, JSON.stringify([commentOn(node), name === discriminator || typeNodeOf(node)?.getText()]), use);
      }
      return [...byText.values()].map((uses) => {
        const isOptional = uses.some(({ symbol }) => symbol.flags & SymbolFlags.Optional);
        const need = isOptional ? 'optional' : isAlternative(uses) ? 'alternative' : 'required';
        return this.row(prefix + name, uses, need, allTags, name === discriminator);
      });
    });
    const order = ['required', 'alternative', 'optional'];
    const rank = ([first]: Prop[]): number => (first?.name === discriminator ? -1 : order.indexOf(first?.need ?? ''));
    return rows.sort((a, b) => rank(a) - rank(b)).flat();
  }

  /** A prop, followed by those of its value if that has no name to link to. */
  private row(name: string, uses: Use[], need: Prop['need'], allTags: readonly string[], isTag: boolean): Prop[] {
    const { checker } = this.declarations;
    const node = uses[0] && declarationOf(uses[0].symbol);
    const typeNode = typeNodeOf(node);
    const tags = tagsIn(uses);
    const row = { name, need, comment: commentOn(node), onlyFor: tags.length < allTags.length ? tags : undefined };
    if (isTag) return [{ ...row, type: code(tags.map((tag) => `'${tag}'`).join(' | ')) }];
    if (!typeNode)
      return [{ ...row, type: code([...new Set(uses.map(({ type }) => checker.typeToString(type)))].join(' | ')) }];

    const isGeneric = checker.getTypeFromTypeNode(typeNode).flags & TypeFlags.TypeParameter;
    const isLong = isTypeLiteralNode(typeNode) && typeNode.getText().replace(/\s+|readonly/g, '').length > 70;
    if (!isGeneric && !isLong) return [{ ...row, type: this.types.declared(typeNode) }];

    const itemOf = (type: Type): Type | undefined =>
      checker.isArrayLikeType(type) ? type.getNumberIndexType() : undefined;
    const isList = uses.every(({ type }) => itemOf(type));
    const forms = uses.map(({ type, tags }) => ({ type: itemOf(type) ?? type, tags }));
    const inner = this.rows(forms, `${name}${isList ? '[]' : ''}.`, allTags);
    return [{ ...row, type: isList ? 'list of objects' : 'object' }, ...inner];
  }
}

function tagsIn(forms: readonly Form[]): string[] {
  return [...new Set(forms.flatMap(({ tags }) => tags))].sort();
}

function typeNodeOf(node: Node | undefined): TypeNode | undefined {
  const hasType =
    node && (isPropertySignatureDeclaration(node) || isPropertyDeclaration(node) || isGetAccessorDeclaration(node));
  return hasType ? node.type : undefined;
}
