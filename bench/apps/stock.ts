import { ApiObject, App, Chart } from 'cdk8s';
import { canaryObjects, configMap, deployment, NAMESPACE, SERVICES, serviceAt } from './service';

const app = new App();
for (let position = 0; position < SERVICES; position++) {
  const { name, image } = serviceAt(position);
  const chart = new Chart(app, name, { namespace: NAMESPACE });
  for (const manifest of [configMap(name), deployment(name, image), ...canaryObjects(name)]) {
    new ApiObject(chart, manifest.kind, manifest);
  }
}
app.synth();
