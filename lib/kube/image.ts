export interface ImageReference {
  /** Registry and path, as written. */
  readonly repository: string;
  readonly tag?: string;
  readonly digest?: string;
}

const HOST = String.raw`(?:[A-Za-z0-9](?:[-A-Za-z0-9.]*[A-Za-z0-9])?|\[[0-9A-Fa-f:]+\])(?::\d+)?`;
const SEGMENT = '[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*';
const DIGEST = 'sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}';
const REFERENCE = new RegExp(
  String.raw`^((?:${HOST}/)?${SEGMENT}(?:/${SEGMENT})*)(?::(\w[\w.-]{0,127}))?(?:@(${DIGEST}))?$`,
);

/** Splits `registry:5000/app:1.2@sha256:…`, or gives `undefined` for text that a container runtime would refuse. */
export function parseImage(image: string): ImageReference | undefined {
  const match = REFERENCE.exec(image);
  return match?.[1] === undefined ? undefined : { repository: match[1], tag: match[2], digest: match[3] };
}
