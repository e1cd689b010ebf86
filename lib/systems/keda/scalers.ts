/** The trigger types of KEDA 2.20. Other versions and distributions have more. */
export const SCALER_TYPES: readonly string[] = (
  'activemq apache-kafka arangodb artemis-queue aws-cloudwatch aws-dynamodb aws-dynamodb-streams aws-kinesis-stream ' +
  'aws-sqs-queue azure-app-insights azure-blob azure-data-explorer azure-eventhub azure-log-analytics azure-monitor ' +
  'azure-pipelines azure-queue azure-servicebus beanstalkd cassandra clickhouse couchdb cpu cron datadog dynatrace ' +
  'elastic-forecast elasticsearch etcd external external-push forgejo-runner gcp-cloudtasks gcp-pubsub gcp-spanner ' +
  'gcp-stackdriver gcp-storage github-runner graphite huawei-cloudeye ibmmq influxdb kafka kubernetes-resource ' +
  'kubernetes-workload liiklus loki memory metrics-api mongodb mssql mysql nats-jetstream new-relic nsq opensearch ' +
  'openstack-metric openstack-swift postgresql predictkube prometheus pulsar rabbitmq redis redis-cluster ' +
  'redis-cluster-streams redis-sentinel redis-sentinel-streams redis-streams selenium-grid solace-direct-messaging ' +
  'solace-event-queue solarwinds solr splunk splunk-observability sumologic temporal'
).split(' ');

/** These scalers never read `metricType`. */
export const IGNORE_METRIC_TYPE: readonly string[] = ['pulsar', 'splunk-observability'];

/** What a scaler does not start without. */
export interface ScalerNeeds {
  /** Keys of the trigger's `metadata`. Some scalers also take one as `<key>FromEnv`. */
  readonly metadata: readonly string[];
  /** Keys that the trigger's authentication can supply instead. */
  readonly orAuthentication?: readonly string[];
}

const QUERIED = { metadata: ['serverAddress', 'query', 'threshold'] };
const KAFKA = { metadata: ['bootstrapServers', 'consumerGroup'] };
const REDIS = ['redis', 'redis-cluster', 'redis-sentinel'];

/** The settings that the common scalers of KEDA 2.20 require. */
export const SCALER_NEEDS: ReadonlyMap<string, ScalerNeeds> = new Map<string, ScalerNeeds>([
  ['apache-kafka', KAFKA],
  ['aws-sqs-queue', { metadata: ['queueURL'], orAuthentication: ['awsRegion'] }],
  ['azure-queue', { metadata: ['queueName'] }],
  ['external', { metadata: ['scalerAddress'] }],
  ['external-push', { metadata: ['scalerAddress'] }],
  ['kafka', KAFKA],
  ['kubernetes-workload', { metadata: ['podSelector'] }],
  ['loki', QUERIED],
  ['metrics-api', { metadata: ['url', 'valueLocation'] }],
  ['mysql', { metadata: ['query', 'queryValue'] }],
  ['nats-jetstream', { metadata: ['stream', 'consumer'], orAuthentication: ['natsServerMonitoringEndpoint'] }],
  ['postgresql', { metadata: ['query'] }],
  ['prometheus', QUERIED],
  ['pulsar', { metadata: ['adminURL', 'topic', 'subscription'] }],
  ['rabbitmq', { metadata: ['queueName'], orAuthentication: ['host'] }],
  ...REDIS.flatMap((type): [string, ScalerNeeds][] => [
    [type, { metadata: ['listName'] }],
    [`${type}-streams`, { metadata: ['stream'] }],
  ]),
]);
