import { join } from 'node:path';
import { getTextOfJSDocComment, type Node } from 'typescript/ast';
import { API, type Checker, ModuleKind, SymbolFlags, type Symbol as TypeSymbol } from 'typescript/sync';

const build = join(__dirname, '../../build');

/** The built package's type declarations, as the compiler reads them. */
export class Declarations {
  private readonly api = new API({ cwd: build });
  private readonly program = this.api.createProgram([join(build, 'constructs/index.d.ts')], {
    strict: true,
    module: ModuleKind.NodeNext,
    types: [],
  });
  readonly checker: Checker = this.program.getProject().checker;

  /** What `constructs/FOLDER` exports, or with `''` the whole package. */
  exportsOf(folder: string): TypeSymbol[] {
    const module = this.checker.getSymbolOfSourceFile(join(build, 'constructs', folder, 'index.d.ts'));
    if (!module) throw new Error(`constructs/${folder} is not built. Run 'npm run build'.`);
    return this.checker.getExportsOfModule(module).map((symbol) => this.resolve(symbol));
  }

  /** The type of this package that a name refers to, if it is one. */
  ownTypeAt(name: Node): TypeSymbol | undefined {
    const found = this.checker.getSymbolAtLocation(name);
    const symbol = found && this.resolve(found);
    const isType = symbol && symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface | SymbolFlags.TypeAlias);
    return isType && isOwn(declarationOf(symbol)) ? symbol : undefined;
  }

  close(): void {
    this.api.close();
  }

  private resolve(symbol: TypeSymbol): TypeSymbol {
    return symbol.flags & SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }
}

export function declarationOf(symbol: TypeSymbol): Node | undefined {
  return symbol.declarations[0]?.resolve();
}

export function isOwn(node: Node | undefined): boolean {
  return node?.getSourceFile().fileName.startsWith(build.replaceAll('\\', '/')) ?? false;
}

export interface Comment {
  readonly text: string;
  readonly default?: string;
  readonly throws?: string;
}

export function commentOn(node: Node | undefined): Comment {
  const doc = node?.jsDoc?.at(-1);
  const tag = (name: string): string | undefined =>
    doc?.tags
      ?.find(({ tagName }) => tagName.text === name)
      ?.getText()
      .replace(/^@\w+|\n *\*\/?/g, ' ')
      .replace(/\s+/g, ' ')
      .trim();
  return { text: getTextOfJSDocComment(doc?.comment)?.trim() ?? '', default: tag('default'), throws: tag('throws') };
}
