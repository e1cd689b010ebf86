import { Chart } from 'cdk8s';
import { GitOpsApp, Task, Upgrade } from 'cdk8s-rollouts';
import { SERVICES as VERSIONS } from './service';

const app = new GitOpsApp();
const task = (...command: string[]): Task => Task.job({ image: 'ghcr.io/acme/db:1.0.0', command });
const versions = Array.from({ length: VERSIONS }, (_, position) => {
  const version = String(position + 1);
  return { version, pre: task('backup', version), upgrade: task('migrate', version), post: task('verify', version) };
});
new Upgrade(new Chart(app, 'db', { namespace: 'db' }), 'schema', { to: String(VERSIONS), onInstall: 'run', versions });
app.synth();
