import type { Metadata, Ref } from '../objects';

// The parts of a Pod that the stand-in kubelet reads.

/** A ConfigMap or Secret, as a volume or `envFrom` names it. */
export interface DataSource {
  name?: string;
  secretName?: string;
  key?: string;
  optional?: boolean;
  items?: { key: string; path: string }[];
}

export interface FieldSource {
  fieldRef?: { fieldPath: string };
}

export interface VolumeSource {
  configMap?: DataSource;
  secret?: DataSource;
  downwardAPI?: { items?: (FieldSource & { path: string })[] };
  serviceAccountToken?: { path: string; audience?: string; expirationSeconds?: number };
  projected?: { sources?: VolumeSource[] };
}

export interface Container {
  name: string;
  image: string;
  command?: string[];
  args?: string[];
  workingDir?: string;
  env?: {
    name: string;
    value?: string;
    valueFrom?: FieldSource & { configMapKeyRef?: DataSource; secretKeyRef?: DataSource };
  }[];
  envFrom?: { prefix?: string; configMapRef?: DataSource; secretRef?: DataSource }[];
  volumeMounts?: { name: string; mountPath: string; subPath?: string }[];
  terminationMessagePath: string;
  terminationMessagePolicy: string;
}

export interface Pod extends Ref {
  metadata: Metadata & { namespace: string; uid: string };
  spec: {
    nodeName?: string;
    serviceAccountName: string;
    containers: [Container, ...Container[]];
    volumes?: (VolumeSource & { name: string })[];
  };
  status: { phase: string; podIP?: string };
}

/** The name of the Job that owns a pod. */
export function jobOf(pod: Pod): string | undefined {
  return pod.metadata.ownerReferences?.find(({ kind }) => kind === 'Job')?.name;
}
