import { GitOpsApp } from 'cdk8s-rollouts';
import { addGatedService } from './gated-service';
import { PROMETHEUS, SERVICES, serviceAt } from './service';

const app = new GitOpsApp({ cluster: { prometheus: PROMETHEUS }, flux: { path: 'dist' } });
for (let position = 0; position < SERVICES; position++) {
  const { name, image } = serviceAt(position);
  addGatedService(app, name, image);
}
app.synth();
