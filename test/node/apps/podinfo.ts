// What the tutorial uses of the image podinfo, which the node cannot pull: its port, two paths and one setting.
import { createServer } from 'node:http';

const { VERSION: version, PODINFO_UNREADY } = process.env;

createServer(({ url }, response) => {
  if (url === '/version') response.end(JSON.stringify({ commit: 'unknown', version }, null, 2));
  else if (url === '/readyz') response.writeHead(PODINFO_UNREADY === 'true' ? 503 : 200).end();
  else response.writeHead(404).end();
}).listen(9898);
process.on('SIGTERM', () => process.exit(0));
