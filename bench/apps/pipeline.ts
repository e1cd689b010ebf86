import { CommitStatuses, GitOpsApp } from 'cdk8s-rollouts';
import { addGatedService } from './gated-service';
import { ENVIRONMENTS, PROMETHEUS, SERVICES, serviceAt } from './service';

for (const [stage, environment] of ENVIRONMENTS.entries()) {
  const follows = stage === 0 ? undefined : { environments: ENVIRONMENTS.slice(stage - 1, stage) };
  const app = new GitOpsApp({ environment, follows, cluster: { prometheus: PROMETHEUS } });
  const address = 'https://git.example.com/acme/deploy';
  new CommitStatuses(app, 'statuses', { type: 'github', address, secret: 'git', root: { name: 'apps' } });
  for (let position = 0; position < SERVICES; position++) {
    const { name, repository } = serviceAt(position);
    addGatedService(app, name, repository);
  }
  app.synth();
}
