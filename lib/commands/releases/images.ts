import { append } from '../../base/maps';
import { imageSites } from '../../kube/image-sites';
import { RUNNER_FILE } from '../../protocol/output-layout';
import { objectsIn } from '../../synth/stored/parse';
import type { StoredChart } from '../../synth/stored/stored-chart';

/** The tags of a chart's images, by repository, without the runner's. An image with no tag has its digest. */
export function imagesIn(chart: StoredChart | undefined): Map<string, string> {
  const tags = new Map<string, string[]>();
  for (const [path, text] of chart?.files ?? []) {
    if (path === `gate/${RUNNER_FILE}` || !/image|repository/i.test(text)) continue;
    for (const { repository, holder, field, tagKey } of objectsIn(`${chart?.name}/${path}`, text).flatMap(imageSites)) {
      const version = String(
        tagKey ? (holder[tagKey] ?? '') : String(holder[field.at(-1) ?? '']).slice(repository.length + 1),
      );
      append(tags, repository, version.replace(/(sha\d+:\w{12})\w*/, '$1') || 'latest');
    }
  }
  return new Map([...tags].sort().map(([repository, all]) => [repository, [...new Set(all)].sort().join(', ')]));
}

/** Such as `ghcr.io/acme/web 1.4.0 → 1.5.0`, for each image of `after` that is new or has another tag. */
export function imageChanges(before: StoredChart | undefined, after: StoredChart | undefined): string[] {
  const old = imagesIn(before);
  return [...imagesIn(after)].flatMap(([repository, tag]) =>
    old.get(repository) === tag ? [] : `${repository} ${old.has(repository) ? `${old.get(repository)} → ` : ''}${tag}`,
  );
}
