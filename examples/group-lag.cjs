// Prints how far each group is behind. This one is CommonJS.
const { Admin } = require('lograft/client');

async function main() {
  const admin = new Admin({ bootstrapServers: 'localhost:9092' });
  for (const { groupId } of await admin.listGroups()) {
    for (const { topic, partition, lag } of await admin.describeGroupLag(groupId))
      console.log(`${groupId} is ${lag} behind on ${topic}-${partition}`);
  }
  await admin.close();
}

void main();
