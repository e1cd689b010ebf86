import { printable } from '../shared/terminal';
import { CATALOG } from './catalog';
import type { Located, Report, Reported } from './report';
import { nameOf, summaryOf } from './text';

export function asJson({ objects, findings, unchecked, baselined }: Report): string {
  const reported = findings.map(
    ({ rule, severity, message, fix, file, line, object }): Reported => ({
      rule,
      severity,
      message,
      fix,
      file,
      line,
      object,
    }),
  );
  return `${JSON.stringify({ objects, findings: reported, unchecked, baselined }, undefined, 2)}\n`;
}

function wholeMessage(finding: Located): string {
  const name = nameOf(finding);
  return `${name && `${name}: `}${finding.message}\nFix: ${finding.fix}`;
}

/** SARIF 2.1.0, for code scanning. */
export function asSarif({ findings, unchecked }: Report, version: string): string {
  const used = new Set(findings.map(({ rule }) => rule));
  const rules = CATALOG.filter(({ id }) => used.has(id));
  const place = (file: string, line?: number): object[] => {
    const uri = file
      .split('/')
      .map((step) => encodeURIComponent(Buffer.from(step).toString()))
      .join('/');
    return [{ physicalLocation: { artifactLocation: { uri }, region: line && { startLine: line } } }];
  };
  // In a SARIF message, square brackets make a link and braces a placeholder.
  const plain = (text: string): object => ({ text: text.replace(/[[\]\\]/g, '\\$&').replace(/[{}]/g, '$&$&') });

  const driver = {
    name: 'cdk8s-rollouts',
    version,
    rules: rules.map(({ id, severity, summary }) => ({
      id,
      shortDescription: { text: summary },
      defaultConfiguration: { level: severity },
    })),
  };
  const results = findings.map((finding) => ({
    ruleId: finding.rule,
    ruleIndex: rules.findIndex(({ id }) => id === finding.rule),
    level: finding.severity,
    message: plain(wholeMessage(finding)),
    locations: place(finding.file, finding.isInBase ? undefined : finding.line),
  }));
  const notes = unchecked.map(({ file, reason }) => ({
    level: 'note',
    message: plain(reason),
    locations: place(file),
  }));
  const run = {
    tool: { driver },
    invocations: [{ executionSuccessful: true, toolExecutionNotifications: notes }],
    results,
  };
  const log = { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] };
  return `${JSON.stringify(log, undefined, 2)}\n`;
}

/** Workflow commands, which GitHub Actions shows on the lines of a pull request. */
export function asGithub(report: Report): string {
  const data = (text: string): string =>
    text.split('\n').map(printable).join('\n').replace(/[%\n]/g, encodeURIComponent);
  const property = (text: string): string => data(text).replace(/[:,]/g, encodeURIComponent);
  const lines = report.findings.map((finding) => {
    const { severity, file, line, rule, isInBase } = finding;
    const place = `file=${property(file)}${isInBase ? '' : `,line=${line}`}`;
    return `::${severity === 'note' ? 'notice' : severity} ${place},title=${property(rule)}::${data(wholeMessage(finding))}`;
  });
  return `${[...lines, summaryOf(report)].join('\n')}\n`;
}
