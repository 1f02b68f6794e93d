import { createHmac } from 'node:crypto';
import type { ScramCredential, UserImage, UserState } from '@lograft/metadata';
import { SCRAM, SCRAM_ITERATIONS, scramSalt } from '@lograft/protocol';

/** All that a stranger can see of a credential, or infer from the time that it takes. */
interface Shape {
  readonly mechanism: number;
  readonly iterations: number;
  /** Undefined for a salt in the form of `scramSalt`. */
  readonly saltBytes: number | undefined;
}

/** Without a mechanism, the newest: by PLAIN a changed password must not live on in the user's other credential. */
export function credentialOf(user: UserState | undefined, mechanism?: number): ScramCredential | undefined {
  return user?.credentials.findLast((each) => mechanism === undefined || each.mechanism === mechanism);
}

/**
 * Makes up credentials for names that have none, so that their logins go on like any other and fail only at the end.
 * A decoy has the commonest shape among the real ones, and the same salt each time and on every node.
 */
export class Decoys {
  private readonly shapes = new Map<number | undefined, Shape>();
  private revision = -1;

  constructor(private readonly users: UserImage) {}

  credentialFor(username: string, wanted?: number): ScramCredential {
    const { mechanism, iterations, saltBytes } = this.commonestShape(wanted);
    const entropy = (block: number): Buffer =>
      createHmac('sha512', this.users.decoyKey ?? '')
        .update(`${mechanism} ${block} ${username}`)
        .digest();
    const blocks = Array.from({ length: Math.ceil((saltBytes ?? 0) / 64) }, (_, block) => entropy(block));
    const salt = saltBytes === undefined ? scramSalt(entropy(0)) : Buffer.concat(blocks, saltBytes);
    // No hash is empty, so no password matches.
    return { mechanism, iterations, salt, storedKey: Buffer.alloc(0), serverKey: Buffer.alloc(0) };
  }

  private commonestShape(mechanism: number | undefined): Shape {
    if (this.revision !== this.users.revision) this.shapes.clear();
    this.revision = this.users.revision;
    const shape = this.shapes.get(mechanism) ?? this.survey(mechanism);
    this.shapes.set(mechanism, shape);
    return shape;
  }

  private survey(wanted: number | undefined): Shape {
    const counts = new Map<string, number>();
    const mechanism = wanted ?? SCRAM['SCRAM-SHA-256'].code;
    let best = { count: 0, shape: { mechanism, iterations: SCRAM_ITERATIONS.min } as Shape };
    for (const user of this.users.byName.values()) {
      const credential = credentialOf(user, wanted);
      if (credential === undefined) continue;
      const shape = shapeOf(credential);
      const key = Object.values(shape).join();
      const count = (counts.get(key) ?? 0) + 1;
      counts.set(key, count);
      if (count > best.count) best = { count, shape };
    }
    return best.shape;
  }
}

function shapeOf({ mechanism, iterations, salt }: ScramCredential): Shape {
  const isText = /^[\da-z]{20,26}$/.test(salt.toString('latin1'));
  return { mechanism, iterations, saltBytes: isText ? undefined : salt.length };
}
