import { LIMITS } from '../../yaml/read-syntax';

/** The bytes of a stream such as standard input. It stops just past the size of a file that `readManifests` refuses. */
export async function readStream(stream: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > LIMITS.bytes) break;
  }
  return Buffer.concat(chunks);
}
