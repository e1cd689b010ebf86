import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { count, port, type Shape, strict, text, textMap } from '../../lib/base/schema';
import { positiveSeconds, secondsOf, wholeSeconds } from '../core/values';
import { type ContainerOptions, containerShape, containerSpec } from '../pod/container';

/**
 * A health check, with exactly one of `httpGet`, `tcpSocket`, `exec` and `grpc`. A port defaults to the serving one.
 */
export interface KnativeProbe {
  /**
   * Passes when a GET is answered with a status from 200 to 399.
   *
   * @default - one of the other three checks is used
   */
  readonly httpGet?: {
    readonly path?: string;
    readonly port?: number | string;
    readonly host?: string;
    readonly scheme?: 'HTTP' | 'HTTPS';
    readonly headers?: Readonly<Record<string, string>>;
  };

  /**
   * Passes when the port accepts a connection.
   *
   * @default - one of the other three checks is used
   */
  readonly tcpSocket?: { readonly port?: number | string; readonly host?: string };

  /**
   * Passes when the command, run in the container, exits with 0.
   *
   * @default - one of the other three checks is used
   */
  readonly exec?: { readonly command: readonly string[] };

  /**
   * Passes when gRPC's health service answers `SERVING`.
   *
   * @default - one of the other three checks is used
   */
  readonly grpc?: { readonly port?: number; readonly service?: string };

  /**
   * How long after the container's start the first check runs.
   *
   * @default - none
   */
  readonly initialDelay?: Duration;

  /**
   * The time between checks.
   *
   * @default - many times a second until a readiness probe passes, and 10 seconds for other probes
   */
  readonly period?: Duration;

  /**
   * How long one check may take. On a readiness probe, it also needs `period`.
   *
   * @default Duration.seconds(1)
   */
  readonly timeout?: Duration;

  /**
   * The number of checks in a row that must pass after a failure.
   *
   * @default 1
   */
  readonly successThreshold?: number;

  /**
   * The number of checks in a row that must fail. On a readiness probe, it also needs `period`.
   *
   * @default 3
   */
  readonly failureThreshold?: number;
}

/** A container that runs beside the serving one. Its probes need the feature flag `multi-container-probing`. */
export interface KnativeSidecar extends ContainerOptions {
  /**
   * Decides when the container is ready for requests.
   *
   * @default - the serving container is ready once its port is open; a sidecar, once it runs
   */
  readonly readinessProbe?: KnativeProbe;
  /**
   * Restarts the container when it fails.
   *
   * @default - the container is restarted only when it exits
   */
  readonly livenessProbe?: KnativeProbe;
  /**
   * Delays the other probes until it has passed.
   *
   * @default - the other probes start at once
   */
  readonly startupProbe?: KnativeProbe;
}

/** The container that gets the requests. */
export interface KnativeContainer extends KnativeSidecar {
  /**
   * The port that the container listens on. Knative passes it in the variable `PORT`.
   *
   * @default 8080
   */
  readonly port?: number;

  /**
   * The protocol of that port. `h2c` is HTTP/2 without TLS, which gRPC needs.
   *
   * @default 'http1'
   */
  readonly protocol?: 'http1' | 'h2c';
}

type Handler<K extends keyof KnativeProbe> = NonNullable<KnativeProbe[K]>;

const probePort = z.union([port, text]).optional();
const probe = strict<KnativeProbe>({
  httpGet: strict<Handler<'httpGet'>>({
    path: text.optional(),
    port: probePort,
    host: text.optional(),
    scheme: z.enum(['HTTP', 'HTTPS']).optional(),
    headers: textMap.optional(),
  }).optional(),
  tcpSocket: strict<Handler<'tcpSocket'>>({ port: probePort, host: text.optional() }).optional(),
  exec: strict<Handler<'exec'>>({ command: z.array(z.string()).min(1) }).optional(),
  grpc: strict<Handler<'grpc'>>({ port: port.optional(), service: z.string().optional() }).optional(),
  initialDelay: wholeSeconds.optional(),
  period: positiveSeconds.optional(),
  timeout: positiveSeconds.optional(),
  successThreshold: count.min(1).optional(),
  failureThreshold: count.min(1).optional(),
}).optional();

/** @internal */
export const sidecarShape: Shape<KnativeSidecar> = {
  ...containerShape,
  readinessProbe: probe,
  livenessProbe: probe,
  startupProbe: probe,
};

/** @internal */
export const servingSchema = strict<KnativeContainer>({
  ...sidecarShape,
  port: port.optional(),
  protocol: z.enum(['http1', 'h2c']).optional(),
});

const DEFAULT_PORT = 8080;

/** @internal */
export function servingSpec(container: KnativeContainer, hasSidecars: boolean): object {
  const { port: containerPort = DEFAULT_PORT, protocol: name } = container;
  // Among several containers, Knative knows the serving one by its port.
  const needsPort = hasSidecars || container.port !== undefined || name !== undefined;
  return { ...sidecarSpec(container, containerPort), ports: needsPort ? [{ containerPort, name }] : undefined };
}

/** @internal */
export function sidecarSpec(container: KnativeSidecar, servingPort?: number): object {
  const { readinessProbe, livenessProbe, startupProbe } = container;
  return {
    ...containerSpec(container),
    readinessProbe: readinessProbe && probeSpec(readinessProbe, servingPort),
    livenessProbe: livenessProbe && probeSpec(livenessProbe, servingPort),
    startupProbe: startupProbe && probeSpec(withPort(startupProbe, servingPort), servingPort),
  };
}

/** Knative aims the other probes at the serving port, and hands a startup probe to the pod as it is. */
function withPort({ httpGet, tcpSocket, ...rest }: KnativeProbe, servingPort?: number): KnativeProbe {
  return {
    ...rest,
    httpGet: httpGet && { ...httpGet, port: httpGet.port ?? servingPort },
    tcpSocket: tcpSocket && { ...tcpSocket, port: tcpSocket.port ?? servingPort },
  };
}

function probeSpec({ httpGet, grpc, initialDelay, period, timeout, ...rest }: KnativeProbe, grpcPort?: number): object {
  const { headers, ...request } = httpGet ?? {};
  const httpHeaders = headers && Object.entries(headers).map(([name, value]) => ({ name, value }));
  return {
    ...rest,
    httpGet: httpGet && { ...request, httpHeaders },
    grpc: grpc && { ...grpc, port: grpc.port ?? grpcPort },
    initialDelaySeconds: secondsOf(initialDelay),
    periodSeconds: secondsOf(period),
    timeoutSeconds: secondsOf(timeout),
  };
}
