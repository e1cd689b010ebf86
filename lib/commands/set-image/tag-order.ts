import { compareVersions } from '../../base/versions';

/** Any other suffix, such as a commit's hash or `-alpine`, says nothing about the order. */
const PRERELEASE = /^(alpha|beta|pre|rc)[.-]?\d*$/;

/** Whether a tag is known to be an earlier version than another. Tags such as commit hashes have no order. */
export function isEarlierTag(tag: string, other: string): boolean {
  const [[version = '', suffix = ''], [otherVersion = '', otherSuffix = '']] = [partsOf(tag), partsOf(other)];
  const order = compareVersions(version, otherVersion);
  if (order !== 0) return order < 0;
  if (!PRERELEASE.test(suffix)) return false;
  if (otherSuffix === '') return true;
  return PRERELEASE.test(otherSuffix) && suffix.localeCompare(otherSuffix, 'en', { numeric: true }) < 0;
}

function partsOf(tag: string): string[] {
  return tag.split(/-(.*)/, 2);
}
