import { ConfigResourceType, ErrorCode, ListConfigResources } from '@lograft/protocol';
import { screenListConfigResources } from '../access/screens/settings.ts';
import type { BrokerContext } from '../context.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

/** ListConfigResources names what has settings. Version 0 asks only for client metrics, of which there are none. */
export function listConfigResources({ cluster: { image } }: Pick<BrokerContext, 'cluster'>): Handler {
  const namesByType = new Map<number, () => string[]>([
    [ConfigResourceType.TOPIC, () => [...image.topics.values()].map(({ name }) => name)],
    [ConfigResourceType.BROKER, () => image.liveBrokers().map(({ id }) => String(id))],
    [ConfigResourceType.GROUP, () => [...image.groupSettings.keys()]],
    [ConfigResourceType.BROKER_LOGGER, () => []],
    [ConfigResourceType.CLIENT_METRICS, () => []],
  ]);
  return defineHandler(ListConfigResources, screenListConfigResources, ({ resourceTypes }, { version }) => {
    if (!resourceTypes.every((type) => namesByType.has(type)))
      return { errorCode: ErrorCode.UNSUPPORTED_VERSION, configResources: [] };
    const wanted = new Set(version === 0 ? [ConfigResourceType.CLIENT_METRICS] : resourceTypes);
    const configResources = [...namesByType]
      .filter(([type]) => wanted.size === 0 || wanted.has(type))
      .flatMap(([resourceType, names]) => names().map((resourceName) => ({ resourceType, resourceName })));
    return { errorCode: ErrorCode.NONE, configResources };
  });
}
