// The screens of the console's own APIs. Each needs the right of the Kafka API that tells as much.
import {
  type DescribeBacklogs,
  type DescribeLoad,
  type DescribeSegments,
  errorFields,
  type SurveyCluster,
  type SurveyPartitions,
  type SurveyTopics,
} from '@lograft/protocol';
import { onCluster, onResource, type Screen } from '../screen.ts';

const topicOf = ({ topic }: { topic: string }): string => topic;

export const screenSurveyCluster: Screen<typeof SurveyCluster> = async (request, access, serve) => {
  const reply = await serve(request, access.topicFilter());
  return (
    reply && (access.has('DESCRIBE', 'CLUSTER') ? reply : { ...reply, mayDescribeCluster: false, term: -1 })
  );
};

export const screenSurveyTopics: Screen<typeof SurveyTopics> = (request, access, serve) =>
  serve(request, access.topicFilter());

export const screenDescribeBacklogs: Screen<typeof DescribeBacklogs> = (request, access, serve) =>
  serve(request, access.topicFilter());

export const screenSurveyPartitions = onResource<typeof SurveyPartitions>(
  'DESCRIBE',
  'TOPIC',
  topicOf,
  errorFields,
);

export const screenDescribeSegments = onResource<typeof DescribeSegments>(
  'DESCRIBE',
  'TOPIC',
  topicOf,
  errorFields,
);

export const screenDescribeLoad = onCluster<typeof DescribeLoad>('DESCRIBE', errorFields);
