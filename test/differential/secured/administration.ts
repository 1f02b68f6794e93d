// The APIs for ACLs and for SCRAM users, from a super user.
import {
  AclOperation,
  AclPatternType,
  AclPermissionType,
  AclResourceType,
  AlterUserScramCredentials,
  CreateAcls,
  DeleteAcls,
  DescribeAcls,
  DescribeUserScramCredentials,
  type RequestInput,
} from '@lograft/protocol';
import { aclOf, EVERY_ACL } from '../../support/guarded-requests.ts';
import { type Script, versionsOf } from '../harness.ts';
import { countAcls } from '../grants.ts';

type Filter = RequestInput<typeof DescribeAcls>;
type Alteration = RequestInput<typeof AlterUserScramCredentials>;

export const scripts: Record<string, Script> = {
  async acls(probe) {
    await probe.actAs('admin');
    const principal = `User:${probe.name('user')}`;
    const sound = aclOf('READ TOPIC', 'a-1', principal);
    const creations = [
      sound,
      aclOf('WRITE TOPIC', 'a-', principal, '192.0.2.1'),
      aclOf('ALL TOPIC', '*', principal, '*', false),
      aclOf('READ TOPIC', 'b', principal, '192.0.2.0/24'),
      aclOf('READ GROUP', 'a-1', principal, '2001:db8::/32'),
      aclOf('ALTER CLUSTER', '', principal),
      aclOf('CREATE_TOKENS USER', 'a-1', principal),
    ];
    const filters: Partial<Filter>[] = [
      {},
      { resourceTypeFilter: AclResourceType.GROUP },
      ...Object.values(AclPatternType).flatMap((patternTypeFilter) =>
        [null, 'a-1', 'a-', '*', ''].flatMap((resourceNameFilter) =>
          [AclResourceType.ANY, AclResourceType.TOPIC].map((resourceTypeFilter) => ({
            patternTypeFilter,
            resourceNameFilter,
            resourceTypeFilter,
          })),
        ),
      ),
      ...['*', '192.0.2.1', '192.0.2.0/24'].map((hostFilter) => ({ hostFilter })),
      { operation: AclOperation.ALL },
      { operation: AclOperation.DESCRIBE },
      { permissionType: AclPermissionType.DENY },
    ];
    const ours = (filter: Partial<Filter>): Filter => ({
      ...EVERY_ACL,
      principalFilter: principal,
      ...filter,
    });
    const before = await countAcls(probe);
    for (const version of versionsOf(CreateAcls)) {
      await probe.call(CreateAcls, version, { creations: [] });
      await probe.call(CreateAcls, version, { creations: [...creations, sound] });
      await probe.call(CreateAcls, version, { creations: [sound] }, { about: 'again' });
      for (const fault of [
        { resourceName: '' },
        { resourceType: AclResourceType.CLUSTER },
        { principal: 'untyped' },
        { host: '192.0.2.0/33' },
        { host: 'name/8' },
      ])
        await probe.call(
          CreateAcls,
          version,
          { creations: [{ ...sound, ...fault }, sound] },
          { about: JSON.stringify(fault) },
        );
      await countAcls(probe, (count) => count === before + creations.length);
      for (const filter of filters)
        await probe.call(DescribeAcls, version, ours(filter), { about: JSON.stringify(filter) });

      const covering = ours({ resourceNameFilter: 'a-1', patternTypeFilter: AclPatternType.MATCH });
      const overlapping = [covering, ours({ operation: AclOperation.WRITE }), ours({ hostFilter: 'none' })];
      await probe.call(DeleteAcls, version, { filters: [] });
      await probe.call(DeleteAcls, version, { filters: overlapping });
      await probe.call(DeleteAcls, version, { filters: [ours({})] });
      await countAcls(probe, (count) => count === before);
    }
  },

  async users(probe) {
    await probe.actAs('admin');
    const [name, other] = [probe.name('one'), probe.name('other')];
    const sound = {
      name,
      mechanism: 1,
      iterations: 4096,
      salt: Buffer.of(1),
      saltedPassword: Buffer.alloc(32, 1),
    };
    const alter = (about: string, { deletions = [], upsertions = [] }: Partial<Alteration>) =>
      probe.call(AlterUserScramCredentials, 0, { deletions, upsertions }, { about });
    async function describe(credentialCount: number) {
      const request = { users: [{ name }] };
      await probe.until(
        DescribeUserScramCredentials,
        0,
        request,
        ({ results }) => results[0]!.credentialInfos.length === credentialCount,
      );
      for (const names of [[name, other], [name, name], [''], []])
        await probe.call(
          DescribeUserScramCredentials,
          0,
          { users: names.map((each) => ({ name: each })) },
          { about: names.join() },
        );
      await probe.call(DescribeUserScramCredentials, 0, { users: null });
    }
    for (const fault of [
      { name: '' },
      { mechanism: 0 },
      { mechanism: 3 },
      { iterations: 4095 },
      { iterations: 16_385 },
    ])
      await alter(JSON.stringify(fault), { upsertions: [{ ...sound, ...fault }] });
    await alter('nothing', {});
    await alter('absent', { deletions: [sound] });
    await alter('twice', { upsertions: [sound, sound] });
    await describe(0);
    await alter('beside a fault', { upsertions: [sound], deletions: [{ name: other, mechanism: 1 }] });
    await alter('a second hash', {
      upsertions: [{ ...sound, mechanism: 2, iterations: 16_384, saltedPassword: Buffer.alloc(64) }],
    });
    await describe(2);
    await alter('set and deleted', { upsertions: [sound], deletions: [sound] });
    await alter('one hash', { deletions: [sound] });
    await describe(1);
    await alter('the last hash', { deletions: [{ name, mechanism: 2 }] });
    await describe(0);
  },
};
