import { CrdError, reasonOf } from './error';
import type { GitHubSource, ModuleSource, Source } from './pins';
import { readZipFile } from './zip';

export interface DownloadOptions {
  /** Where `GOPROXY` and `ROLLOUTS_GITHUB_RAW` are read. @default process.env */
  readonly env?: NodeJS.ProcessEnv;
  /** The time limit of each download. @default - five minutes */
  readonly timeoutMs?: number;
}

type Download =
  | { readonly ok: true; readonly body: Buffer }
  | { readonly ok: false; readonly notFound: boolean; readonly reason: string };

export function sourceName(source: Source): string {
  return 'module' in source ? `${source.module}@${source.version}` : `${source.repository}@${source.commit}`;
}

/** The text of each of a source's files, in the order of its `paths`. */
export function download(source: Source, options: DownloadOptions): Promise<string[]> {
  return 'module' in source ? fromModule(source, options) : fromGitHub(source, options);
}

async function fromModule(source: ModuleSource, options: DownloadOptions): Promise<string[]> {
  const name = sourceName(source);
  // The proxy protocol writes a capital letter as '!' and the small letter.
  const path = `${source.module}/@v/${source.version}.zip`.replace(/[A-Z]/g, (letter) => `!${letter.toLowerCase()}`);
  const reasons: string[] = [];
  for (const { url, nextOnAnyError } of goProxies((options.env ?? process.env).GOPROXY)) {
    const result = await get(url, path, options);
    if (result.ok) {
      try {
        return source.paths.map((file) => readZipFile(result.body, `${name}/${file}`).toString());
      } catch (error) {
        throw new CrdError(`Cannot read ${name} from ${url.origin}: ${reasonOf(error)}. Check GOPROXY.`);
      }
    }
    reasons.push(result.reason);
    if (!result.notFound && !nextOnAnyError) break;
  }
  throw new CrdError(`Cannot download ${name}: ${reasons.join('; ')}. Try again, or set GOPROXY to another proxy.`);
}

async function fromGitHub(source: GitHubSource, options: DownloadOptions): Promise<string[]> {
  const mirror = (options.env ?? process.env).ROLLOUTS_GITHUB_RAW;
  const url = httpUrl('ROLLOUTS_GITHUB_RAW', mirror || 'https://raw.githubusercontent.com');
  const texts: string[] = [];
  for (const path of source.paths) {
    const result = await get(url, `${source.repository}/${source.commit}/${path}`, options);
    if (!result.ok) {
      throw new CrdError(
        `Cannot download ${sourceName(source)}: ${result.reason}. Try again, or set ROLLOUTS_GITHUB_RAW to a mirror.`,
      );
    }
    texts.push(result.body.toString());
  }
  return texts;
}

/** As in Go, the next proxy is tried after a 404 or 410 if a comma follows, and after any error if a `|` follows. */
function goProxies(setting: string | undefined): { url: URL; nextOnAnyError: boolean }[] {
  const proxies = [];
  for (const [, entry = '', separator] of (setting || 'https://proxy.golang.org').matchAll(/([^,|\s]+)\s*([,|]?)/g)) {
    if (entry === 'off' || entry === 'direct') break;
    const url = httpUrl('GOPROXY', entry.includes('://') ? entry : `https://${entry}`);
    proxies.push({ url, nextOnAnyError: separator === '|' });
  }
  if (proxies.length > 0) return proxies;
  throw new CrdError("GOPROXY names no proxy before 'off' or 'direct'. Unset it, or set it to a proxy's URL.");
}

function httpUrl(variable: string, value: string): URL {
  if (URL.canParse(value) && /^https?:\/\//.test(value)) return new URL(value);
  // The value is not shown, because it may hold a password.
  throw new CrdError(`${variable} must be an http:// or https:// URL. Fix it, or unset it.`);
}

async function get(base: URL, path: string, { timeoutMs = 300_000 }: DownloadOptions): Promise<Download> {
  const url = `${base.origin}${base.pathname.replace(/\/+$/, '')}/${path}`;
  const failure = (reason: string, notFound = false): Download => ({
    ok: false,
    notFound,
    reason: `GET ${url} failed (${reason})`,
  });
  try {
    const response = await fetch(url, { headers: basicAuth(base), signal: AbortSignal.timeout(timeoutMs) });
    if (response.ok) return { ok: true, body: Buffer.from(await response.arrayBuffer()) };
    await response.body?.cancel();
    return failure(`HTTP ${response.status}`, response.status === 404 || response.status === 410);
  } catch (error) {
    return failure(reasonOf(error));
  }
}

/** Private proxies take a login in their URL, which `fetch` refuses. */
function basicAuth({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { authorization: `Basic ${Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64')}` };
}
