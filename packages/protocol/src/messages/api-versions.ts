import { bool, defineApi, int16, int32, int64, string, structs } from '../schema/index.ts';

export const ApiVersions = defineApi({
  name: 'ApiVersions',
  key: 18,
  versions: { min: 0, max: 4 },
  flexibleFrom: 3,
  request: {
    clientSoftwareName: string.since(3),
    clientSoftwareVersion: string.since(3),
  },
  response: {
    errorCode: int16,
    apiKeys: structs({ apiKey: int16, minVersion: int16, maxVersion: int16 }),
    throttleTimeMs: int32.since(1),
    supportedFeatures: structs({ name: string, minVersion: int16, maxVersion: int16 }).tag(0),
    finalizedFeaturesEpoch: int64.tag(1).default(-1),
    finalizedFeatures: structs({ name: string, maxVersionLevel: int16, minVersionLevel: int16 }).tag(2),
    zkMigrationReady: bool.tag(3),
  },
});
